//! AMD SEV-SNP: from raw bytes to a report that a genuine chip signed.

mod chain;
pub(crate) mod product;
pub(crate) mod report;
#[cfg(test)]
mod tests;

use std::time::SystemTime;

use aws_lc_rs::signature::{ECDSA_P384_SHA384_FIXED, UnparsedPublicKey};

use crate::{Evidence, Fingerprint, Refusal, Root};
use chain::Chip;
use product::Product;
use report::{Report, at};

/// A report whose signature and chain hold.
pub(crate) struct Genuine<'a> {
    pub report: Report<'a>,
    pub root: Root,
    /// What the report itself says that no policy accepts.
    pub faults: Vec<Refusal>,
}

/// Checks the chain, the signature over the raw bytes, and that report and certificate agree.
pub(crate) fn authenticate(
    evidence: &Evidence,
    simulator: Option<Fingerprint>,
    now: SystemTime,
) -> Result<Genuine<'_>, Refusal> {
    let Evidence::Snp { report, vcek, ask, ark } = evidence;
    let report = Report::parse(report)?;
    let (root, product) = anchor(Fingerprint::sha256(ark), simulator)?;
    let chip = Chip::certified(vcek, ask, ark, product, now)?;

    UnparsedPublicKey::new(&ECDSA_P384_SHA384_FIXED, chip.public_key())
        .verify(report.signed_bytes(), &report.signature())
        .map_err(|_| Refusal::BadSignature)?;
    chip.check_describes(&report)?;

    Ok(Genuine { faults: faults(&report, product), report, root })
}

fn anchor(root: Fingerprint, simulator: Option<Fingerprint>) -> Result<(Root, Product), Refusal> {
    match Product::of_root(root) {
        Some(product) => Ok((Root::Amd, product)),
        None if simulator == Some(root) => Ok((Root::Simulator, Product::SIMULATED)),
        None => Err(Refusal::UnknownRoot(root)),
    }
}

fn faults(report: &Report<'_>, product: Product) -> Vec<Refusal> {
    let current = report.tcb(at::CURRENT_TCB);
    let overstated = [at::REPORTED_TCB, at::COMMITTED_TCB].into_iter().any(|claimed| {
        let claimed = report.tcb(claimed);
        product.components().iter().any(|part| part.level(claimed) > part.level(current))
    });
    [
        (report.guest_policy() & report::POLICY_DEBUG != 0, Refusal::Debug),
        (report.guest_policy() & report::POLICY_MIGRATION_AGENT != 0, Refusal::MigrationAgent),
        (report.vmpl() != 0, Refusal::WrongVmpl(report.vmpl())),
        (overstated, Refusal::FirmwareOverstated),
    ]
    .into_iter()
    .filter_map(|(applies, fault)| applies.then_some(fault))
    .collect()
}
