//! What a confidential VM shows about itself, and who makes it.

use serde::{Deserialize, Serialize};

use crate::Hex;

/// The 64 bytes that the guest asks the hardware to sign along with its measurement.
pub type ReportData = Hex<64>;

/// Signed claims as they arrive. Nothing in them means anything before [`crate::Policy::verify`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Evidence {
    /// An AMD SEV-SNP report, with its certificates in DER.
    Snp {
        /// The 1184 bytes that the secure processor returned.
        report: Vec<u8>,
        /// The chip's certificate.
        vcek: Vec<u8>,
        /// The product's intermediate certificate.
        ask: Vec<u8>,
        /// The root certificate. It counts only if its fingerprint is pinned.
        ark: Vec<u8>,
    },
}

/// A source of evidence about the running program.
pub trait Attester: Send + Sync {
    /// Makes fresh evidence that carries `data`. May block.
    fn attest(&self, data: &ReportData) -> Result<Evidence, NoEvidence>;
}

/// The platform could not sign.
#[derive(Debug, thiserror::Error)]
#[error("the platform made no evidence: {0}")]
pub struct NoEvidence(pub &'static str);
