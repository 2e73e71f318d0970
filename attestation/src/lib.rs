//! Makes and verifies the evidence of a confidential VM.
//!
//! [`Policy::verify`] is the only way to a [`Verified`]. It does no I/O and takes the time as an
//! argument. The [`simulator`] signs real SEV-SNP structures, so it faces the same verifier.

mod evidence;
mod hex_bytes;
mod policy;
mod refusal;
pub mod simulator;
mod snp;

pub use evidence::{Attester, Evidence, NoEvidence, ReportData};
pub use hex_bytes::Hex;
pub use policy::{Fingerprint, Measurement, Policy, Root, Verified};
pub use refusal::{Refusal, Refused};
