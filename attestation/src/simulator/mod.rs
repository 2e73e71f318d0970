//! A software SEV-SNP chip under a throwaway root. It protects nothing: whoever can read its key
//! can sign any report.

mod certificate;

use std::io::{self, Read};

use aws_lc_rs::digest::SHA384;
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair as RsaKeyPair, KeySize};
use aws_lc_rs::signature::{ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::snp::report::{self, at};
use crate::{Attester, Evidence, Fingerprint, Hex, Measurement, NoEvidence, ReportData};

const TCB: [u8; 8] = [4, 0, 0, 0, 0, 0, 24, 219];
const CHIP_ID: [u8; 64] = [0x04; 64];
const MILAN_B0: [u8; 3] = [0x19, 0x01, 0x01];
const REPORT_VERSION: u32 = 3;

/// A simulated chip's key and certificates. The keys that issued them are not kept.
#[derive(Clone, Serialize, Deserialize)]
pub struct Chip {
    key: Zeroizing<Vec<u8>>,
    vcek: Vec<u8>,
    ask: Vec<u8>,
    ark: Vec<u8>,
}

/// A simulated VM: a chip, and the code that was launched on it.
pub struct Simulator {
    /// The chip that signs.
    pub chip: Chip,
    /// See [`measure`].
    pub measurement: Measurement,
    /// Whether its reports say that the operator may debug the VM.
    pub debug: bool,
}

/// The simulator's measurement of a program: the SHA-384 of its file.
pub fn measure(program: impl Read) -> io::Result<Measurement> {
    Hex::hash(&SHA384, program)
}

impl Chip {
    /// The format version under which a chip is stored.
    pub const FORMAT: u8 = 1;

    /// Makes a new root, and a chip under it. Takes about a second, for two RSA-4096 keys.
    pub fn generate() -> Result<Self, NoEvidence> {
        Self::try_generate().map_err(|_| NoEvidence("a key could not be generated"))
    }

    /// The fingerprint that a policy must name to accept this chip.
    pub fn root(&self) -> Fingerprint {
        Fingerprint::sha256(&self.ark)
    }

    fn try_generate() -> Result<Self, Unspecified> {
        let generate = || RsaKeyPair::generate(KeySize::Rsa4096);
        let ark = std::thread::spawn(generate);
        let (ask, ark) = (generate()?, ark.join().map_err(|_| Unspecified)??);
        let vcek = EcdsaKeyPair::generate(&ECDSA_P384_SHA384_FIXED_SIGNING)?;
        Ok(Self {
            key: Zeroizing::new(vcek.to_pkcs8v1()?.as_ref().to_vec()),
            vcek: certificate::vcek(&ask, &vcek, &CHIP_ID, TCB)?,
            ask: certificate::ask(&ark, &ask)?,
            ark: certificate::ark(&ark)?,
        })
    }

    pub(crate) fn sign(&self, mut report: Vec<u8>) -> Result<Evidence, Unspecified> {
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P384_SHA384_FIXED_SIGNING, &self.key)?;
        let signed = report.get(..at::SIGNATURE_R).ok_or(Unspecified)?;
        let signature = key.sign(&SystemRandom::new(), signed)?;
        let scalars = signature.as_ref().chunks(report::SCALAR_LEN);
        for (offset, scalar) in [at::SIGNATURE_R, at::SIGNATURE_S].into_iter().zip(scalars) {
            put(&mut report, offset, scalar.iter().rev());
        }
        Ok(Evidence::Snp {
            report,
            vcek: self.vcek.clone(),
            ask: self.ask.clone(),
            ark: self.ark.clone(),
        })
    }
}

impl Simulator {
    pub(crate) fn unsigned_report(&self, data: &ReportData) -> Vec<u8> {
        let policy = report::POLICY_ALWAYS_SET | if self.debug { report::POLICY_DEBUG } else { 0 };
        let mut report = vec![0; report::LEN];
        put(&mut report, at::VERSION, &REPORT_VERSION.to_le_bytes());
        put(&mut report, at::GUEST_POLICY, &policy.to_le_bytes());
        put(&mut report, at::ALGORITHM, &report::ECDSA_P384_SHA384.to_le_bytes());
        put(&mut report, at::DATA, &data.0);
        put(&mut report, at::MEASUREMENT, &self.measurement.0);
        put(&mut report, at::CPUID, &MILAN_B0);
        put(&mut report, at::CHIP_ID, &CHIP_ID);
        for offset in [at::CURRENT_TCB, at::REPORTED_TCB, at::COMMITTED_TCB, at::LAUNCH_TCB] {
            put(&mut report, offset, &TCB);
        }
        report
    }
}

impl Attester for Simulator {
    fn attest(&self, data: &ReportData) -> Result<Evidence, NoEvidence> {
        self.chip
            .sign(self.unsigned_report(data))
            .map_err(|_| NoEvidence("the simulated chip's key is damaged"))
    }
}

pub(crate) fn put<'a>(report: &mut [u8], offset: usize, bytes: impl IntoIterator<Item = &'a u8>) {
    report.iter_mut().skip(offset).zip(bytes).for_each(|(to, from)| *to = *from);
}
