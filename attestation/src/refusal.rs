//! Why evidence is refused.

use std::fmt;

use crate::{Fingerprint, Measurement};

/// One reason to refuse evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Refusal {
    // The evidence is not what a genuine chip signed.
    #[error("the evidence is damaged: {0}")]
    Malformed(&'static str),
    #[error("the report has version {0}; only versions 2 to 5 are understood")]
    UnknownVersion(u32),
    #[error("the report is not signed with a chip's own key (VCEK)")]
    UnknownSigner,
    #[error(
        "the evidence comes from a simulator or another root that is not trusted\n  root  {0:#}"
    )]
    UnknownRoot(Fingerprint),
    #[error("the {0} certificate was not issued for this place in the chain")]
    BrokenChain(&'static str),
    #[error("the {0} certificate is not valid at this time")]
    OutOfDate(&'static str),
    #[error("the report's signature is wrong")]
    BadSignature,
    #[error("the report and its certificate disagree about the {0}")]
    CertificateMismatch(&'static str),

    // The machine is genuine, but the operator set it up in a way that protects nothing.
    #[error("the enclave runs in debug mode, in which the operator can read its memory")]
    Debug,
    #[error("the enclave allows a migration agent, which can export its memory")]
    MigrationAgent,
    #[error("the report was requested at privilege level {0}, not by the guest's own kernel")]
    WrongVmpl(u32),
    #[error("the report claims newer firmware than the machine runs")]
    FirmwareOverstated,

    // The machine is sound, but it is not the one that was asked for.
    #[error(
        "the enclave runs different code than is trusted\n  trusted  {trusted:#}\n  running  {running:#}"
    )]
    WrongMeasurement { trusted: Measurement, running: Measurement },
    #[error("the evidence was not made for this connection; it was replayed or relayed")]
    WrongBinding,

    // This verifier cannot make a check that is needed.
    #[error("this release cannot check real hardware for revoked keys or outdated firmware")]
    HardwareUnchecked,
}

/// Every reason for which evidence was refused; at least one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Refused(pub(crate) Vec<Refusal>);

impl Refused {
    /// The reasons.
    pub fn reasons(&self) -> &[Refusal] {
        &self.0
    }
}

impl From<Refusal> for Refused {
    fn from(reason: Refusal) -> Self {
        Self(vec![reason])
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Refusal::to_string).collect::<Vec<_>>().join("\nand: "))
    }
}
