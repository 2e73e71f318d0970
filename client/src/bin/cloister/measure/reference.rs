//! The file of reference values: all that a platform's evidence says of an image's code.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cloister_attestation::{Claims, Measurement, Platform, Policy, Register, Registers};
use cloister_protocol::release::Code;
use cloister_protocol::toml_file;
use serde::{Deserialize, Serialize};

use crate::exit::{Context, Exit};

/// A real one has under 2 KiB.
const LIMIT_KIB: u64 = 64;

/// Where an image runs, which decides how it is measured.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    /// AMD SEV-SNP under QEMU, which is given the kernel, the initramfs and the command line.
    Snp,
    /// Intel TDX, booted from the disk.
    Tdx,
    /// Azure, on either, booted from the disk under a paravisor.
    Azure,
}

/// Reference values with none missing. Nothing else is written to a file, or read from one.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Reference(Values);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Values {
    platform: Target,
    measurement: Measurement,
    #[serde(default, skip_serializing_if = "Registers::is_empty")]
    registers: Registers,
}

impl Target {
    pub fn of(claims: &Claims) -> Self {
        match (&claims.guest, claims.platform) {
            (Some(_), _) => Self::Azure,
            (None, Platform::Snp) => Self::Snp,
            (None, Platform::Tdx) => Self::Tdx,
        }
    }

    /// Whether `register` holds what the machine's firmware did, which no image decides.
    pub fn is_firmwares(self, register: Register) -> bool {
        use Register::{Pcr, Rtmr};
        matches!((self, register), (Self::Tdx, Rtmr(0)) | (Self::Azure, Pcr(2) | Rtmr(_)))
    }

    /// The registers that hold the workload. Azure's evidence has RTMRs too if it runs on TDX.
    fn registers(self, has_rtmrs: bool) -> Vec<Register> {
        let rtmrs = (0..4).map(Register::Rtmr);
        let pcrs = (0..24).map(Register::Pcr).filter(|pcr| pcr.holds_workload());
        match self {
            Self::Snp => Vec::new(),
            Self::Tdx => rtmrs.collect(),
            Self::Azure => rtmrs.filter(|_| has_rtmrs).chain(pcrs).collect(),
        }
    }
}

impl Reference {
    pub fn new(
        platform: Target,
        measurement: Measurement,
        registers: Registers,
    ) -> Result<Self, String> {
        let is_rtmr = |register: &Register| matches!(register, Register::Rtmr(_));
        let needed = platform.registers(registers.keys().any(is_rtmr));
        if let Some(register) = registers.keys().find(|register| !needed.contains(register)) {
            return Err(format!("{register} holds no code on {platform}"));
        }
        for register in needed {
            let value = registers.get(&register).ok_or_else(|| {
                format!("{register} is missing, and without it other code would pass on {platform}")
            })?;
            let bytes = if is_rtmr(&register) { 48 } else { 32 };
            if value.0.len() != bytes {
                return Err(format!("{register} must have {} hex digits", 2 * bytes));
            }
        }
        Ok(Self(Values { platform, measurement, registers }))
    }

    pub fn read(path: &Path) -> Result<Self, Exit> {
        let read = || -> Result<_, Box<dyn std::error::Error>> {
            let mut bytes = Vec::new();
            File::open(path)?.take((LIMIT_KIB << 10) + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > LIMIT_KIB << 10 {
                return Err(format!("they are limited to {LIMIT_KIB} KiB").into());
            }
            let Values { platform, measurement, registers } =
                toml_file::parse(&cloister::text::read(bytes.as_slice())?)?;
            Ok(Self::new(platform, measurement, registers)?)
        };
        read()
            .context(format_args!("cannot use the reference values in {}", path.display()))
            .map_err(|exit| exit.with_hint("`cloister measure` writes them"))
    }

    pub fn platform(&self) -> Target {
        self.0.platform
    }

    /// This code, with the init data that `policy` pins. No image decides that.
    pub fn launched_as(mut self, policy: &Policy) -> Code {
        let init_data = policy.registers.clone().into_iter().filter(|(it, _)| it.is_init_data());
        self.0.registers.extend(init_data);
        self.into_code()
    }

    pub fn into_code(self) -> Code {
        Code::new(self.0.measurement, self.0.registers)
    }
}
