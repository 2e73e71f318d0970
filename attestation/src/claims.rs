//! What a genuine machine has signed, in the same terms for every platform.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    Firmware, HexBytes, Measurement, Platform, Product, Register, Registers, ReportData, Signer,
    TcbStatus,
};

/// The fields of evidence whose signatures hold. Whether they are acceptable is for a policy to say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Claims {
    /// The kind of VM.
    pub platform: Platform,
    /// Who vouches for the machine.
    pub root: Root,
    /// What the VM was launched with.
    pub measurement: Measurement,
    /// What the hardware was asked to sign. On Azure the paravisor chooses it; see `guest`.
    pub report_data: ReportData,
    /// The chip id or PPID in hex or, under a VLEK, the cloud provider's name.
    pub machine: String,
    /// The privilege level that the report is for: the VMPL, or on TDX the index of a nested VM.
    pub vmpl: u32,
    /// How the machine and the VM are set up.
    pub features: BTreeSet<Feature>,
    /// The machine's firmware.
    pub tcb: Tcb,
    /// Every value that a policy can pin.
    pub registers: Registers,
    /// On Azure, what the guest had signed.
    pub guest: Option<Guest>,
    /// On TDX with an event log, what went into the RTMRs.
    pub events: Option<Vec<Event>>,
}

/// Who vouches for the machine that signed a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Root {
    /// AMD or Intel, whose roots are pinned.
    Vendor,
    /// The simulator that the policy names.
    Simulator,
}

/// The firmware under a VM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Tcb {
    /// AMD gives levels and no verdict.
    Amd {
        /// The generation.
        product: Product,
        /// The kind of key that signed.
        signer: Signer,
        /// For each component, the lowest of its reported, committed and launch levels.
        firmware: Firmware,
        /// The mitigations that were in place both at launch and now.
        mitigations: u64,
    },
    /// Intel gives a verdict.
    Intel {
        /// The worst of the verdicts on the platform, the TDX module and the quoting enclave.
        status: TcbStatus,
        /// The advisories that apply.
        advisories: BTreeSet<String>,
        /// The edition of the verdicts, Intel's `tcbEvaluationDataNumber`.
        evaluation: u32,
    },
}

/// What the guest of a paravisor had signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Guest {
    /// What it had the paravisor put into the hardware's report.
    pub user_data: Option<ReportData>,
    /// What it had the TPM sign along with the PCRs.
    pub nonce: HexBytes,
}

/// One extension of an RTMR.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    /// The register.
    pub register: Register,
    /// What it was extended with.
    pub digest: Measurement,
    /// The event's own text, if that hashes to `digest` and is printable.
    pub text: Option<String>,
}

/// A setting of a machine or VM, which a policy can require or forbid.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Feature {
    /// Cores run more than one thread. On TDX, also when the machine's certificate is silent.
    Smt,
    /// SEV-SNP: the guest policy lets the host switch that on.
    SmtAllowed,
    /// SEV-SNP: all memory is encrypted.
    Tsme,
    /// SEV-SNP: memory corrects errors.
    Ecc,
    /// SEV-SNP: the power meter is off.
    RaplOff,
    /// SEV-SNP: the host cannot read ciphertext.
    CiphertextHiding,
    /// SEV-SNP: the firmware found no aliased memory, which is the fix for BadRAM.
    AliasCheck,
    /// SEV-SNP: trusted I/O is on.
    Tio,
    /// SEV-SNP: the VM may run on one socket only.
    SingleSocket,
    /// SEV-SNP: the guest policy allows CXL devices and memory.
    CxlAllowed,
    /// SEV-SNP: the guest policy demands AES-256-XTS.
    Aes256Xts,
    /// SEV-SNP: the guest policy forbids moving and swapping its pages.
    NoPageSwap,
    /// SEV-SNP: the running firmware is newer than the committed one, so the host can roll it back.
    ProvisionalFirmware,
    /// TDX: processors can be added to the machine.
    DynamicPlatform,
    /// TDX: Intel's registration service keeps the machine's root keys.
    CachedKeys,
    /// Azure: the VM boots with Secure Boot.
    SecureBoot,
    /// Azure: the VM has a serial console, or the paravisor does not say.
    Console,
    /// Azure: the TPM's keys are kept between boots, or the paravisor does not say.
    TpmPersisted,
}

impl Claims {
    /// The registers that hold the workload where the measurement does not.
    pub fn workload(&self) -> Registers {
        Register::workload(self.registers.clone())
    }
}

/// The features whose bit is set in `word`.
pub(crate) fn features(word: u64, bits: &[(u32, Feature)]) -> impl Iterator<Item = Feature> {
    bits.iter().filter(move |(bit, _)| word >> bit & 1 == 1).map(|&(_, feature)| feature)
}
