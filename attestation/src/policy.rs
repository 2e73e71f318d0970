//! What a verifier is willing to trust, and the proof that evidence met it.

use std::time::SystemTime;

use crate::snp::{self, Genuine};
use crate::{Evidence, Hex, Refusal, Refused, ReportData};

/// The hash of the code that a VM was launched with.
pub type Measurement = Hex<48>;

/// The SHA-256 of a root certificate in DER.
pub type Fingerprint = Hex<32>;

/// The code and the root that a verifier trusts. Every other check is always on.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The code that must be running.
    pub measurement: Measurement,
    /// The root of a simulator to accept. A simulator protects nothing.
    pub simulator: Option<Fingerprint>,
}

/// Who vouches for the chip that signed a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// One of AMD's roots, which are built in.
    Amd,
    /// The simulator that the policy names.
    Simulator,
}

/// Evidence that passed a policy. Only [`Policy::verify`] makes one.
#[derive(Clone, Debug)]
pub struct Verified {
    measurement: Measurement,
    root: Root,
}

impl Policy {
    /// Checks that a genuine chip signed `expected` for the trusted code, as of `now`.
    ///
    /// A fault in the signature or chain is reported alone, since no field can then be believed.
    /// Otherwise the error lists every reason.
    pub fn verify(
        &self,
        evidence: &Evidence,
        expected: &ReportData,
        now: SystemTime,
    ) -> Result<Verified, Refused> {
        let Genuine { report, root, mut faults } =
            snp::authenticate(evidence, self.simulator, now)?;
        let running = report.measurement();
        if running != self.measurement {
            faults.push(Refusal::WrongMeasurement { trusted: self.measurement, running });
        }
        if report.data() != *expected {
            faults.push(Refusal::WrongBinding);
        }
        if root == Root::Amd {
            faults.push(Refusal::HardwareUnchecked);
        }
        if faults.is_empty() {
            Ok(Verified { measurement: running, root })
        } else {
            Err(Refused(faults))
        }
    }
}

impl Verified {
    /// The code that is running.
    pub fn measurement(&self) -> Measurement {
        self.measurement
    }

    /// Who vouches for the machine.
    pub fn root(&self) -> Root {
        self.root
    }
}
