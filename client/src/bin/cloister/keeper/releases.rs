//! `cloister keeper allow` and `list`.

use std::path::PathBuf;

use cloister_attestation::Policy;
use cloister_keeper::{Allowed, Records, Secrets};
use humantime::format_rfc3339_seconds;

use crate::describe::row;
use crate::exit::Exit;
use crate::policy::{CodeFlags, lost_init_data};
use crate::source::Source;
use crate::state::{self, State};
use crate::terminal::{self, one_line};

#[derive(clap::Args)]
pub struct Allow {
    /// The manifest.
    manifest: PathBuf,
    /// Where to write the bundle, for `cloister-host --manifest`.
    #[arg(long, value_name = "FILE")]
    bundle: PathBuf,
    /// Store this environment's values of the manifest's secrets, in place of the keeper's own.
    #[arg(long)]
    keep_secrets: bool,
    #[command(flatten)]
    code: CodeFlags,
}

pub async fn allow(state: &State, args: Allow) -> Result<(), Exit> {
    let records = state.records()?;
    let last = records.releases()?.pop().map(|it| it.trust.verifier.policy().clone());
    let last = last.unwrap_or_default();
    let (code, policy) = args.code.change(demands(last.clone()))?;
    if let Some(register) = lost_init_data(last.registers, &policy.registers) {
        return Err(Exit::wrong_call(format_args!(
            "the last release pins {register}, and a guest for containers runs any program without \
             it; pass --register {register}=HEX, with all zeros if the new guest has no init data"
        )));
    }
    let measurement = code.measurement.ok_or(Exit::wrong_call(
        "name the code with --reference FILE, which `cloister measure` writes, or --measurement HEX",
    ))?;
    let source = Source::read(&args.manifest)?.with_servers()?;
    let (bundle, models) = source.bundle(&records.keys()?).await?;
    let secrets = match args.keep_secrets {
        true => Secrets::kept(bundle.manifest())?,
        false => Secrets::named(bundle.manifest()),
    };
    state::write(&args.bundle, bundle.bytes())?;
    let id = records.allow(&bundle, measurement, &policy, &secrets)?;

    let mut lines = vec![format!("release {id}"), row("manifest", bundle.digest())];
    lines.extend(rows(&policy)?);
    lines.extend(models.weights.iter().map(|file| row("weights", file.display())));
    let second_pass = models.second_pass.iter();
    lines.extend(
        second_pass.map(|(name, at)| row("second pass", format!("{name}={}", at.display()))),
    );
    Ok(terminal::line(lines.join("\n"))?)
}

pub fn list(records: &Records) -> Result<(), Exit> {
    let keys = records.keys()?;
    let newest = keys.pins(None)?.keeper;
    let mut lines = vec![format!("owner {}", keys.owner()?.public())];
    for Allowed { id, name, trust, keeper, allowed, retired, .. } in records.releases()? {
        let (state, since) = retired.map_or(("allowed", allowed), |retired| ("retired", retired));
        let (name, since) = (one_line(&name), format_rfc3339_seconds(since));
        lines.push(format!("release {id} \"{name}\", {state} {since}"));
        lines.extend([row("manifest", trust.manifest), row("measurement", trust.measurement)]);
        lines.extend(rows(trust.verifier.policy())?);
        lines.extend((keeper != newest).then(|| row("keeper key", "an earlier one")));
    }
    Ok(terminal::line(lines.join("\n"))?)
}

/// What the last release demanded of a machine, so that an upgrade drops none of it by an oversight.
/// Its code is its own, and so are its waivers.
fn demands(mut policy: Policy) -> Policy {
    policy.registers.retain(|register, _| !register.holds_workload());
    (policy.simulator, policy.allow, policy.allow_status) = Default::default();
    policy
}

fn rows(policy: &Policy) -> Result<Vec<String>, Exit> {
    let mut rest = policy.clone();
    let registers = std::mem::take(&mut rest.registers);
    let mut rows = Vec::from_iter(registers.iter().map(|(register, value)| row(register, value)));
    rows.extend(rest.simulator.take().map(|root| row("simulator", root)));
    let rest = toml::Table::try_from(rest)?;
    rows.extend(rest.iter().map(|(key, value)| row(key, one_line(&value.to_string()))));
    Ok(rows)
}
