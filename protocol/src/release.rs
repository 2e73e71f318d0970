//! The code and the manifest that an enclave runs, and the owner's signature on them.

use cloister_attestation::{Claims, Measurement, Policy, Register, Registers, Verifier};
use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::channel::Trust;
use crate::receipt::{Signable, Signed};

/// A [`Release`] under the owner's signature. The keeper makes a new one with each lease.
pub type SignedRelease = Signed<Release>;

/// Code and a manifest that the owner allows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    /// The code.
    pub code: Code,
    /// The digest of the manifest.
    pub manifest: Digest,
    /// When the signature ends, in seconds since 1970. A retired release gets no new one.
    pub expires: u64,
}

/// All that evidence says of an enclave's code. It is stored as one text: the measurement, then
/// `NAME=HEX` for each register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Code {
    measurement: Measurement,
    registers: Registers,
}

impl Release {
    /// The code and the manifest that `trust` accepts.
    pub fn new(trust: &Trust, expires: u64) -> Self {
        Self { code: Code::trusted_by(trust), manifest: trust.manifest, expires }
    }
}

impl Signable for Release {
    const LABEL: &'static str = "cloister release";
}

impl Code {
    /// Of `registers` it keeps those that hold the workload. The others describe the machine.
    pub fn new(measurement: Measurement, registers: Registers) -> Self {
        Self { measurement, registers: Register::workload(registers) }
    }

    /// What a machine has signed.
    pub fn of(claims: &Claims) -> Self {
        Self::new(claims.measurement, claims.registers.clone())
    }

    /// What `trust` asks for.
    pub fn trusted_by(trust: &Trust) -> Self {
        Self::new(trust.measurement, trust.verifier.policy().registers.clone())
    }

    /// The launch digest, or MRTD.
    pub fn measurement(&self) -> Measurement {
        self.measurement
    }

    /// The registers that hold the workload where the measurement does not.
    pub fn registers(&self) -> &Registers {
        &self.registers
    }

    /// `policy`, with this code's registers in place of any other's.
    pub fn pin(&self, mut policy: Policy) -> Policy {
        policy.registers.retain(|register, _| !register.holds_workload());
        policy.registers.extend(self.registers.clone());
        policy
    }

    /// What accepts this code under `manifest`, on a machine that passes `policy`.
    pub fn trust(&self, manifest: Digest, policy: &Policy) -> Trust {
        let verifier = Verifier::new(self.pin(policy.clone()));
        Trust { verifier, measurement: self.measurement, manifest }
    }
}

impl From<Code> for String {
    fn from(Code { measurement, registers }: Code) -> Self {
        let registers = registers.iter().map(|(register, value)| format!(" {register}={value}"));
        [measurement.to_string()].into_iter().chain(registers).collect()
    }
}

impl TryFrom<String> for Code {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut words = text.split(' ');
        let measurement = words.next().unwrap_or_default().parse()?;
        let registers = words.map(|word| {
            let (register, value) = word.split_once('=').ok_or("expected NAME=HEX")?;
            Ok((register.parse()?, value.parse()?))
        });
        Ok(Self::new(measurement, registers.collect::<Result<_, String>>()?))
    }
}
