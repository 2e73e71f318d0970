//! One test for each reason to refuse; each changes one thing in a good case.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use assert_matches::assert_matches;

use super::report::{self, at};
use crate::simulator::{Chip, Simulator, measure, put};
use crate::{Attester, Evidence, Hex, Policy, Refusal, ReportData, Root};

const DATA: ReportData = Hex([7; 64]);
const YEAR: Duration = Duration::from_secs(365 * 86_400);

static CHIP: LazyLock<Chip> = LazyLock::new(|| Chip::generate().unwrap());
static OTHER_CHIP: LazyLock<Chip> = LazyLock::new(|| Chip::generate().unwrap());

fn now() -> SystemTime {
    UNIX_EPOCH + 57 * YEAR
}

fn simulator(chip: &Chip) -> Simulator {
    Simulator { chip: chip.clone(), measurement: Hex([1; 48]), debug: false }
}

fn policy() -> Policy {
    Policy { measurement: Hex([1; 48]), simulator: Some(CHIP.root()) }
}

fn good() -> Evidence {
    simulator(&CHIP).attest(&DATA).unwrap()
}

fn reasons(evidence: &Evidence) -> Vec<Refusal> {
    policy().verify(evidence, &DATA, now()).unwrap_err().0
}

/// The reasons to refuse a correctly signed report with `bytes` at `offset`.
fn signed_with(offset: usize, bytes: &[u8]) -> Vec<Refusal> {
    let mut report = simulator(&CHIP).unsigned_report(&DATA);
    put(&mut report, offset, bytes);
    reasons(&CHIP.sign(report).unwrap())
}

#[test]
fn accepts_the_named_simulator_and_says_so() {
    let verified = policy().verify(&good(), &DATA, now()).unwrap();
    assert_eq!((verified.root(), verified.measurement()), (Root::Simulator, Hex([1; 48])));
}

#[test]
fn measures_a_program_by_its_sha384() {
    let measured = measure(&b"abc"[..]).unwrap().to_string();
    assert!(measured.starts_with("cb00753f45a35e8b") && measured.ends_with("58baeca134c825a7"));
}

#[test]
fn refuses_a_simulator_that_is_not_named() {
    for simulator in [None, Some(OTHER_CHIP.root())] {
        let refused = Policy { simulator, ..policy() }.verify(&good(), &DATA, now()).unwrap_err();
        assert_eq!(refused.0, [Refusal::UnknownRoot(CHIP.root())]);
    }
}

#[test]
fn refuses_a_foreign_chain_under_the_trusted_root() {
    let Evidence::Snp { ask: good_ask, ark, .. } = good();
    let Evidence::Snp { report, vcek, ask, .. } = simulator(&OTHER_CHIP).attest(&DATA).unwrap();
    for (ask, link) in [(ask, "ASK"), (good_ask, "VCEK")] {
        let (report, vcek, ark) = (report.clone(), vcek.clone(), ark.clone());
        assert_eq!(
            reasons(&Evidence::Snp { report, vcek, ask, ark }),
            [Refusal::BrokenChain(link)]
        );
    }
}

#[test]
fn refuses_a_genuine_certificate_in_another_place() {
    let Evidence::Snp { report, ask, ark, .. } = good();
    let shifted = Evidence::Snp { report, vcek: ask, ask: ark.clone(), ark };
    assert_eq!(reasons(&shifted), [Refusal::BrokenChain("ASK")]);
}

#[test]
fn refuses_certificates_outside_their_dates() {
    for time in [UNIX_EPOCH - YEAR, UNIX_EPOCH + 50 * YEAR, UNIX_EPOCH + 140 * YEAR] {
        let refused = policy().verify(&good(), &DATA, time).unwrap_err();
        assert_eq!(refused.0, [Refusal::OutOfDate("ARK")]);
    }
}

#[test]
fn refuses_a_change_to_any_byte_of_the_report() {
    let good = good();
    for index in 0..report::LEN {
        let mut changed = good.clone();
        let Evidence::Snp { report, .. } = &mut changed;
        report[index] ^= 1 << (index % 8);
        assert!(policy().verify(&changed, &DATA, now()).is_err(), "byte {index:#x}");
    }
}

#[test]
fn refuses_every_cut_of_a_report_or_certificate() {
    let Evidence::Snp { report, vcek, ask, ark } = good();
    let parts = [report, vcek, ask, ark];
    for (part, whole) in parts.iter().enumerate() {
        for len in 0..whole.len() {
            let mut cut = parts.clone();
            cut[part].truncate(len);
            let [report, vcek, ask, ark] = cut;
            assert_matches!(
                reasons(&Evidence::Snp { report, vcek, ask, ark })[..],
                [Refusal::Malformed(_) | Refusal::UnknownRoot(_)]
            );
        }
    }
}

#[test]
fn refuses_what_it_does_not_understand() {
    assert_eq!(signed_with(at::VERSION, &[1]), [Refusal::UnknownVersion(1)]);
    assert_eq!(signed_with(at::VERSION, &[6]), [Refusal::UnknownVersion(6)]);
    assert_eq!(signed_with(at::KEY_INFO, &[7 << 2]), [Refusal::UnknownSigner]);
    for (offset, byte) in [(at::ALGORITHM, 2), (0x0A, 0), (0x0B, 4), (0x4C, 1), (0x1F8, 1)] {
        assert_matches!(signed_with(offset, &[byte])[..], [Refusal::Malformed(_)]);
    }
}

#[test]
fn refuses_a_report_that_its_certificate_does_not_describe() {
    for (offset, about) in [
        (at::CPUID + 1, "processor"),
        (at::CHIP_ID + 63, "chip id"),
        (at::REPORTED_TCB, "firmware version"),
        (at::REPORTED_TCB + 7, "firmware version"),
    ] {
        assert_eq!(signed_with(offset, &[0x11]), [Refusal::CertificateMismatch(about)]);
    }
}

#[test]
fn refuses_a_vm_that_the_operator_can_enter() {
    let debug = Simulator { debug: true, ..simulator(&CHIP) };
    assert_eq!(reasons(&debug.attest(&DATA).unwrap()), [Refusal::Debug]);
    let policy = report::POLICY_ALWAYS_SET | report::POLICY_MIGRATION_AGENT;
    assert_eq!(signed_with(at::GUEST_POLICY, &policy.to_le_bytes()), [Refusal::MigrationAgent]);
    assert_eq!(signed_with(at::VMPL, &[1]), [Refusal::WrongVmpl(1)]);
}

#[test]
fn compares_firmware_by_component() {
    // Lower in the boot loader, though higher as one number.
    let current = [3, 0, 0, 0, 0, 0, 24, 255];
    assert_eq!(signed_with(at::CURRENT_TCB, &current), [Refusal::FirmwareOverstated]);
    assert_eq!(signed_with(at::COMMITTED_TCB, &[5]), [Refusal::FirmwareOverstated]);
}

#[test]
fn refuses_a_change_to_either_end_of_the_report_data() {
    assert_eq!(signed_with(at::DATA, &[0]), [Refusal::WrongBinding]);
    assert_eq!(signed_with(at::DATA + 63, &[0]), [Refusal::WrongBinding]);
}

#[test]
fn lists_every_reason() {
    let other = Simulator { measurement: Hex([2; 48]), debug: true, ..simulator(&CHIP) };
    assert_matches!(
        reasons(&other.attest(&Hex([0; 64])).unwrap())[..],
        [Refusal::Debug, Refusal::WrongMeasurement { .. }, Refusal::WrongBinding]
    );
}
