//! The values on TDX and Azure that come from the machine's firmware, and that no image decides.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cloister_attestation::{Claims, Expected, Measurement, Policy, Registers, Verifier, saved};
use cloister_protocol::release::Code;

use super::{Reference, Target};
use crate::describe;
use crate::exit::Exit;
use crate::policy::{PolicyFlags, rfc3339};
use crate::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "TDX and Azure")]
pub struct Flags {
    /// Take the firmware's values from a boot of this image: its host's HOST:PORT, or a folder of
    /// saved evidence.
    #[arg(long, value_name = "ADDRESS|DIR")]
    first_boot: Option<String>,
    /// The time as of which to check saved evidence [default: now].
    #[arg(long, value_name = "TIME", requires = "first_boot", value_parser = rfc3339)]
    at: Option<SystemTime>,
    /// Take them from the reference values of an earlier image on the same kind of machine.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["first_boot", "measurement", "register"])]
    earlier: Option<PathBuf>,
    /// The firmware's measurement. It goes with --register rtmr0=HEX, or on Azure pcr2=HEX.
    #[arg(long, value_name = "HEX")]
    measurement: Option<Measurement>,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// Why there are no reference values without them.
pub fn lacking(platform: Target) -> Exit {
    let register = if platform == Target::Tdx { "rtmr0" } else { "pcr2" };
    Exit::wrong_call(format_args!(
        "the image does not decide the measurement and {register}, and without them any firmware \
         could claim the other values"
    ))
    .with_hint(format_args!(
        "take them from --first-boot ADDRESS, from an earlier image's file with --earlier FILE, or from \
         --measurement HEX --register {register}=HEX"
    ))
}

impl Flags {
    /// Code that has the firmware's values in it, if the flags lead to any.
    pub async fn find(self, platform: Target, predicted: &Registers) -> Result<Option<Code>, Exit> {
        let mut policy = self.policy.change(Policy::default())?;
        let Some(source) = self.first_boot else {
            let given =
                policy.registers.extract_if(.., |&register, _| platform.is_firmwares(register));
            let given: Registers = given.collect();
            if policy != Policy::default() {
                return Err(Exit::wrong_call(
                    "reference values hold no policy, and no given register but the firmware's",
                ));
            }
            return match (self.earlier, self.measurement, given.is_empty()) {
                (Some(path), ..) => earlier(&path, platform).map(Some),
                (None, None, true) => Ok(None),
                (None, Some(measurement), false) => Ok(Some(Code::new(measurement, given))),
                _ => Err(lacking(platform)),
            };
        };
        let claims = first_boot(&source, policy, self.measurement, self.at).await?;
        describe::note_simulator(&claims);
        if Target::of(&claims) != platform {
            let found = describe::platform(&claims);
            let other = format_args!("the first boot was on {found}, which is not {platform}");
            return Err(Exit::refused(other));
        }
        compare(predicted, &claims.registers)?;
        terminal::notice(
            "note: the first boot agrees with the prediction. Its firmware is trusted from now on, \
             so compare that firmware's values with its maker's, or with another machine",
        );
        Ok(Some(Code::of(&claims)))
    }

    pub fn refuse_any(self) -> Result<(), Exit> {
        let has_policy = self.policy.change(Policy::default())? != Policy::default();
        match (self.first_boot, self.earlier, self.measurement, has_policy) {
            (None, None, None, false) => Ok(()),
            _ => Err(Exit::wrong_call("on snp all is predicted, so no boot or value is taken")),
        }
    }
}

fn earlier(path: &Path, platform: Target) -> Result<Code, Exit> {
    match Reference::read(path)? {
        reference if reference.platform() == platform => Ok(reference.into_code()),
        _ => Err(Exit::failed(format_args!("{} is not for {platform}", path.display()))),
    }
}

/// What genuine evidence from `source` says, if it passes `policy`.
async fn first_boot(
    source: &str,
    policy: Policy,
    measurement: Option<Measurement>,
    at: Option<SystemTime>,
) -> Result<Claims, Exit> {
    if !Path::new(source).is_dir() {
        if at.is_some() || !source.contains(':') {
            return Err(Exit::failed(format_args!("there is no folder {source}")));
        }
        let (_, enclave) = cloister::survey(source, policy, (measurement, None)).await?;
        return Ok(enclave.verified.claims().clone());
    }
    let evidence = saved::read(source.as_ref()).map_err(Exit::refused)?;
    let (expected, at) =
        (Expected { measurement, ..Expected::default() }, at.unwrap_or_else(SystemTime::now));
    let inspected = Verifier::new(policy).inspect(&evidence, expected, at);
    Ok(inspected.map_err(Exit::refused)?.claims().clone())
}

fn compare(predicted: &Registers, booted: &Registers) -> Result<(), Exit> {
    let differing =
        predicted.iter().filter(|&(register, value)| booted.get(register) != Some(value));
    let lines = Vec::from_iter(differing.map(|(register, value)| {
        let found = booted.get(register).map_or("none".into(), |found| format!("{found:#}"));
        format!("\n  {register}  predicted {value:#}, booted {found}")
    }));
    if lines.is_empty() {
        return Ok(());
    }
    let other = "the first boot did not run this image, or its firmware measures in another way";
    Err(Exit::refused(format_args!("{other}{}", lines.concat()))
        .with_hint("compare the events of `measure --json` with those of `verify --json`"))
}
