//! Makes and verifies the evidence of a confidential VM: AMD SEV-SNP or Intel TDX, also under
//! Azure's paravisor.
//!
//! [`Verifier::verify`] is the only way to a [`Verified`]. It does no I/O and takes the time as an
//! argument. The [`simulator`] signs the real structures, so it faces the same verifier.
//!
//! ```no_run
//! use std::time::SystemTime;
//!
//! use cloister_attestation::{Expected, Policy, Verifier, saved};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let evidence = saved::read("evidence".as_ref())?;
//! let expected = Expected { measurement: Some("7a1e…".parse()?), ..Expected::default() };
//! let inspected = Verifier::new(Policy::default()).inspect(&evidence, expected, SystemTime::now())?;
//! inspected.gaps().iter().for_each(|gap| println!("{gap}"));
//! # Ok(())
//! # }
//! ```

mod attester;
mod azure;
mod claims;
mod collateral;
mod dates;
pub mod device;
mod evidence;
#[doc(hidden)]
pub mod fuzzing;
mod hex_bytes;
mod policy;
mod reader;
mod refusal;
mod register;
pub mod saved;
#[cfg(feature = "simulator")]
pub mod simulator;
mod snp;
mod tdx;
#[cfg(test)]
mod tests;
mod verifier;
mod x509;

pub use attester::{Attester, Made, NoEvidence};
pub use claims::{Claims, Event, Feature, Guest, Root, Tcb};
pub use collateral::{AmdCollateral, Collateral, IntelCollateral, Wanted, WantedKey};
pub use evidence::{Evidence, Fingerprint, Measurement, Platform, ReportData, Statement, Vtpm};
pub use hex_bytes::{Hex, HexBytes};
pub use policy::{Policy, Waiver};
pub use refusal::{Gap, Part, Refusal, Refused};
pub use register::{Register, Registers};
pub use snp::product::{Firmware, Product, Signer};
pub use tdx::pck::PckCa;
pub use tdx::status::TcbStatus;
pub use verifier::{Expected, Inspected, Verified, Verifier};
