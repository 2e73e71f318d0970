//! The verifier beside `sev` and `dcap-qvl`, on the real evidence in `CLOISTER_EVIDENCE`.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    reason = "a benchmark fails by panicking"
)]

#[path = "../tests/hardware/cases.rs"]
mod cases;

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant, UNIX_EPOCH};

use cloister_attestation::{Collateral, Evidence, Expected, Policy, Verifier, saved};
use sev::certs::snp::{Chain, Verifiable};
use sev::firmware::guest::AttestationReport;
use sev::parser::ByteParser;

const ROUNDS: usize = 300;
const SNP_TARGET: f64 = 4.0;
const TDX_TARGET: f64 = 2.0;

fn main() -> ExitCode {
    println!("| Case | Check | Cloister | Peer | Times as fast |\n|---|---|---|---|---|");
    let mut met = true;
    for case in cases::cases() {
        let evidence = saved::from_files(case.files.clone()).unwrap();
        let Evidence { statement, collateral } = &evidence;
        let policy =
            Policy { vmpl: case.facts["vmpl"].as_u64().unwrap_or(0) as u32, ..Policy::default() };
        let passes =
            |verifier: &Verifier| verifier.inspect(&evidence, Expected::default(), case.at).is_ok();
        let (fresh, kept) =
            (|| passes(&Verifier::new(policy.clone())), Verifier::new(policy.clone()));
        if !passes(&kept) {
            continue;
        }
        met &= match collateral {
            // Parsing is left out of the peer's time, and is part of ours.
            Collateral::Amd(amd) => {
                let chain =
                    Chain::from_der(&amd.root, &amd.intermediate, &amd.certificate).unwrap();
                let report = AttestationReport::from_bytes(&statement.report).unwrap();
                row(&case.name, "whole", fresh, || (&chain, &report).verify().is_ok()) >= SNP_TARGET
            }
            Collateral::Intel(_) => {
                let collateral = serde_json::from_slice(&case.files["collateral.json"]).unwrap();
                let now = case.at.duration_since(UNIX_EPOCH).unwrap().as_secs();
                let peer = || dcap_qvl::verify::verify(&statement.report, &collateral, now).is_ok();
                row(&case.name, "first quote", fresh, peer);
                row(&case.name, "further quote", || passes(&kept), peer) >= TDX_TARGET
            }
        };
    }
    println!(
        "\nTargets of {SNP_TARGET} times sev, and {TDX_TARGET} times dcap-qvl for a further quote: {}",
        if met { "met" } else { "**missed**" }
    );
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Times the two by turns, prints their medians, and returns how many times as fast ours is.
fn row(case: &str, check: &str, ours: impl Fn() -> bool, peer: impl Fn() -> bool) -> f64 {
    let times: (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (time(&ours), time(&peer))).unzip();
    let [ours, peer] = [times.0, times.1].map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    let ratio = peer.div_duration_f64(ours);
    println!("| {case} | {check} | {ours:.0?} | {peer:.1?} | {ratio:.1} |");
    ratio
}

fn time(accepts: impl Fn() -> bool) -> Duration {
    let start = Instant::now();
    assert!(black_box(accepts()));
    start.elapsed()
}
