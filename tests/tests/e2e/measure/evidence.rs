//! A simulated machine that has booted an image, and whose registers say so.

use std::fs;
use std::path::Path;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair as RsaKeyPair, KeySize};
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256,
};
use cloister_attestation::simulator::{Chip, Simulator};
use cloister_attestation::{Evidence, Hex, Platform, Vtpm, saved};
use serde_json::{Value, json};

use super::image::put;

/// Each byte of a register that no image decides.
pub const FIRMWARE: u8 = 0xF1;
/// In a quote of version 5.
const BODY: usize = 54;
const RTMRS: usize = BODY + 328;

pub struct Machine(Simulator);

impl Machine {
    pub fn new() -> Self {
        let chip = Chip::generate(Platform::Tdx).unwrap();
        Self(Simulator { chip, program: Hex([0; 48]), debug: false })
    }

    pub fn root(&self) -> String {
        self.0.chip.root().to_string()
    }

    /// Saves evidence with the registers that `measure --json` has predicted.
    pub fn boot(&self, predicted: &Value, folder: &Path) {
        let bank = |name, count, bytes| {
            let value = |index| predicted["registers"][format!("{name}{index}")].as_str();
            let value =
                |index| value(index).map_or(vec![FIRMWARE; bytes], |it| hex::decode(it).unwrap());
            Vec::from_iter((0..count).flat_map(value))
        };
        let evidence = match predicted["platform"].as_str() {
            Some("tdx") => self.with_rtmrs(&bank("rtmr", 4, 48)),
            _ => self.with_pcrs(bank("pcr", 24, 32)),
        };
        fs::create_dir(folder).unwrap();
        for (name, bytes) in saved::to_files(evidence).unwrap() {
            fs::write(folder.join(name), bytes).unwrap();
        }
    }

    fn with_rtmrs(&self, rtmrs: &[u8]) -> Evidence {
        let mut evidence = self.0.evidence(&Hex([0; 64])).unwrap();
        evidence.statement.event_log = None;
        let quote = &mut evidence.statement.report;
        put(quote, RTMRS, rtmrs);
        let end = BODY + u32::from_le_bytes(quote[BODY - 4..BODY].try_into().unwrap()) as usize;
        let key: Vec<u8> = serde_json::from_value(json!(self.0.chip)["key"].take()).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key).unwrap();
        let signature = key.sign(&SystemRandom::new(), &quote[..end]).unwrap();
        put(quote, end + 4, signature.as_ref());
        evidence
    }

    fn with_pcrs(&self, pcrs: Vec<u8>) -> Evidence {
        let key = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
        let modulus = key.public_key().modulus();
        let (hcl_report, mut evidence) =
            self.0.hcl_report(modulus.big_endian_without_leading_zero(), &Hex([0; 64])).unwrap();
        // No name, nonce or clock, and then all PCRs of the SHA-256 bank.
        let start = [&b"\xffTCG\x80\x18"[..], &[0; 29], b"\0\0\0\x01\0\x0b\x03\xff\xff\xff\0\x20"];
        let quote = [&start.concat()[..], &Hex::sha256(&pcrs).0].concat();
        let mut signature = vec![0; 256];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), &quote, &mut signature).unwrap();
        evidence.statement.vtpm = Some(Vtpm { hcl_report, quote, signature, pcrs });
        evidence
    }
}
