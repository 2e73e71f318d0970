//! The values beside the measurement that a policy can pin.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::HexBytes;

/// Values by register, each with its bytes in the order of the report.
pub type Registers = BTreeMap<Register, HexBytes>;

/// One signed value that describes a VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Register {
    /// TDX: 0 is the firmware's configuration, 1 and 2 the boot chain, 3 run-time events.
    Rtmr(u8),
    /// Azure: a PCR of the virtual TPM's SHA-256 bank.
    Pcr(u8),
    /// SEV-SNP: what the host passed at launch.
    HostData,
    /// SEV-SNP: the digest of the key that signed the launch.
    IdKey,
    /// SEV-SNP: the digest of the key that certified that key.
    AuthorKey,
    /// SEV-SNP: the whole guest policy.
    GuestPolicy,
    /// TDX: what the host passed at launch.
    MrConfigId,
    /// TDX: the owner that the host named.
    MrOwner,
    /// TDX: the owner's configuration that the host named.
    MrOwnerConfig,
    /// TDX: the measurement of Intel's TDX module.
    MrSeam,
    /// TDX: all attributes of the TD.
    Attributes,
    /// TDX: the processor features that the TD may use.
    Xfam,
}

impl Register {
    pub(crate) const PCRS: u8 = 24;

    /// Whether the workload is measured into it, so that a live enclave needs it pinned. Azure's
    /// firmware and the usual boot loaders extend these PCRs with drivers, boot programs, the
    /// kernel, its command line and its initial RAM disk.
    pub fn holds_workload(self) -> bool {
        self.is_init_data()
            || matches!(self, Self::Rtmr(_) | Self::Pcr(2 | 4 | 8 | 9 | 11 | 12 | 13))
    }

    /// Whether a guest that runs containers learns from it which to run. Others leave it at zero.
    pub fn is_init_data(self) -> bool {
        matches!(self, Self::HostData | Self::MrConfigId)
    }

    /// Those of `registers` that hold the workload, without init data that is not in use.
    pub fn workload(mut registers: Registers) -> Registers {
        let is_zero = |value: &HexBytes| value.0.iter().all(|&byte| byte == 0);
        registers.retain(|it, value| it.holds_workload() && !(it.is_init_data() && is_zero(value)));
        registers
    }

    fn all() -> impl Iterator<Item = Self> {
        use Register::*;
        let snp = [HostData, IdKey, AuthorKey, GuestPolicy];
        let tdx = [MrConfigId, MrOwner, MrOwnerConfig, MrSeam, Attributes, Xfam];
        (0..4).map(Rtmr).chain((0..Self::PCRS).map(Pcr)).chain(snp).chain(tdx)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Rtmr(index) => format!("rtmr{index}"),
            Self::Pcr(index) => format!("pcr{index}"),
            Self::HostData => "host_data".into(),
            Self::IdKey => "id_key".into(),
            Self::AuthorKey => "author_key".into(),
            Self::GuestPolicy => "guest_policy".into(),
            Self::MrConfigId => "mrconfigid".into(),
            Self::MrOwner => "mrowner".into(),
            Self::MrOwnerConfig => "mrownerconfig".into(),
            Self::MrSeam => "mrseam".into(),
            Self::Attributes => "attributes".into(),
            Self::Xfam => "xfam".into(),
        })
    }
}

impl FromStr for Register {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::all().find(|known| known.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let named = Self::all().filter(|known| !matches!(known, Self::Rtmr(_) | Self::Pcr(_)));
            let named: Vec<_> = named.map(String::from).collect();
            format!("expected a register: rtmr0 to rtmr3, pcr0 to pcr23, {}", named.join(", "))
        })
    }
}

impl TryFrom<String> for Register {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Register> for String {
    fn from(register: Register) -> Self {
        register.to_string()
    }
}
