//! The flags with which commands name code and change a policy.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::SystemTime;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cloister_attestation::{
    Feature, Fingerprint, HexBytes, Measurement, Policy, Register, Registers, TcbStatus, Waiver,
};
use cloister_protocol::toml_file;
use strum::VariantNames;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::exit::{Context, Exit};
use crate::measure::Reference;

#[derive(clap::Args)]
pub struct CodeFlags {
    /// The code that the enclave must run, as `cloister measure` wrote it.
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// The same as one value, from its owner or a build of your own. On TDX it is only MRTD.
    #[arg(long, value_name = "HEX", conflicts_with = "reference")]
    measurement: Option<Measurement>,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// The values that the flags name.
pub struct Named {
    pub measurement: Option<Measurement>,
    pub registers: Registers,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyFlags {
    /// Start from the policy in this file, in place of the profile's or the last release's.
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The privilege level that the report must be for [default: 0].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=3))]
    vmpl: Option<u32>,
    /// A value that the evidence must have, such as rtmr1=HEX, pcr4=HEX or host_data=HEX.
    #[arg(long, value_name = "NAME=HEX", value_parser = pin)]
    register: Vec<(Register, HexBytes)>,
    /// Accept only these machines: a chip id or PPID in hex, or a VLEK's provider.
    #[arg(long, value_name = "ID")]
    machine: Vec<String>,
    /// A feature that the machine must have.
    #[arg(long, value_name = "FEATURE", value_parser = named::<Feature>(), ignore_case = true)]
    require: Vec<Feature>,
    /// A feature that it must not have.
    #[arg(long, value_name = "FEATURE", value_parser = named::<Feature>(), ignore_case = true)]
    #[arg(hide_possible_values = true)]
    forbid: Vec<Feature>,
    /// Do without a default check.
    #[arg(long, value_name = "WAIVER", value_parser = named::<Waiver>(), ignore_case = true)]
    allow: Vec<Waiver>,
    /// Accept this verdict of Intel's beside UpToDate, such as OutOfDate.
    #[arg(long, value_name = "STATUS", value_parser = status)]
    allow_status: Vec<TcbStatus>,
    /// The oldest edition of Intel's verdicts to accept: its tcbEvaluationDataNumber.
    #[arg(long, value_name = "N")]
    min_evaluation: Option<u32>,
    /// Accept the simulator with this root. A simulator protects nothing.
    #[arg(long, value_name = "ROOT")]
    simulator: Option<Fingerprint>,
}

impl CodeFlags {
    /// The policy has the named registers pinned.
    pub fn change(self, policy: Policy) -> Result<(Named, Policy), Exit> {
        let flagged = Registers::from_iter(self.policy.register.clone());
        let has_file = self.policy.policy.is_some();
        let mut policy = self.policy.change(policy)?;
        let mut registers = if has_file { policy.registers.clone() } else { flagged.clone() };
        let Some(path) = self.reference else {
            return Ok((Named { measurement: self.measurement, registers }, policy));
        };
        let is_measured =
            |register: &Register| register.holds_workload() && !register.is_init_data();
        if let Some(register) = flagged.into_keys().find(is_measured) {
            return Err(Exit::wrong_call(format_args!(
                "--reference names all of the code, so leave out --register {register}"
            )));
        }
        let code = Reference::read(&path)?.launched_as(&policy);
        registers.retain(|register, _| !is_measured(register));
        registers.extend(code.registers().clone());
        policy = code.pin(policy);
        // Code leaves out init data of zeros, which says that its absence is meant.
        policy.registers.extend(registers.clone());
        Ok((Named { measurement: Some(code.measurement()), registers }, policy))
    }
}

/// The init data that `before` pins and `now` does not. A guest that is launched without any runs
/// whatever it is told to.
pub fn lost_init_data(before: Registers, now: &Registers) -> Option<Register> {
    Register::workload(before).into_keys().find(|it| it.is_init_data() && !now.contains_key(it))
}

impl Named {
    pub fn is_empty(&self) -> bool {
        self.measurement.is_none() && self.registers.is_empty()
    }
}

impl PolicyFlags {
    pub fn change(self, policy: Policy) -> Result<Policy, Exit> {
        let mut policy = match &self.policy {
            None => policy,
            Some(path) => read(path).context(format_args!("cannot use {}", path.display()))?,
        };
        policy.vmpl = self.vmpl.unwrap_or(policy.vmpl);
        policy.min_evaluation = self.min_evaluation.unwrap_or(policy.min_evaluation);
        policy.simulator = self.simulator.or(policy.simulator);
        if !self.machine.is_empty() {
            policy.machines = Some(self.machine);
        }
        policy.registers.extend(self.register);
        policy.require.extend(self.require);
        policy.forbid.extend(self.forbid);
        policy.allow.extend(self.allow);
        policy.allow_status.extend(self.allow_status);
        Ok(policy)
    }
}

/// The file is a `[policy]` table, as in a profile, or only its keys.
fn read(path: &Path) -> Result<Policy, Box<dyn Error>> {
    let text = cloister::text::read_file(path)?;
    Ok(match toml_file::parse::<toml::Table>(&text)?.contains_key("policy") {
        true => toml_file::parse::<crate::trust::Before>(&text)?.policy,
        false => toml_file::parse(&text)?,
    })
}

/// Reads one of `T`'s names, and lists them in the help.
pub fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

fn status(name: &str) -> Result<TcbStatus, String> {
    let allowed =
        |name: &str| name.parse().ok().filter(|status| TcbStatus::can_be_allowed(*status));
    allowed(name).ok_or_else(|| {
        let names = TcbStatus::VARIANTS.iter().filter(|name| allowed(name).is_some());
        format!("a policy can accept only {}", names.copied().collect::<Vec<_>>().join(", "))
    })
}

pub fn rfc3339(text: &str) -> Result<SystemTime, &'static str> {
    let time = OffsetDateTime::parse(text.trim(), &Rfc3339);
    time.map(Into::into)
        .map_err(|_| "expected a date, a time and a zone, as in 2026-07-01T00:00:00Z")
}

fn pin(text: &str) -> Result<(Register, HexBytes), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=HEX")?;
    Ok((name.trim().parse()?, value.parse()?))
}
