//! `cloister audit`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cloister::audit::{self, Defect, Flaw, Loss, Summary, VerifyError};
use cloister::{Profile, Trust};
use cloister_attestation::Measurement;
use cloister_protocol::channel::Anchor;

use crate::exit::{Context, Exit};
use crate::measure::Reference;
use crate::{describe, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the whole log as JSON Lines. It takes the role `auditor`.
    Export,
    /// Check an export against the profile. Works offline.
    Verify(Verify),
}

#[derive(clap::Args)]
struct Verify {
    /// The export, or - for standard input.
    file: PathBuf,
    /// Also accept enclaves that ran this code.
    #[arg(long, value_name = "HEX")]
    measurement: Vec<Measurement>,
    /// The same, as `cloister measure` wrote it.
    #[arg(long, value_name = "FILE")]
    reference: Vec<PathBuf>,
    /// Also accept what this earlier profile does: its code, its policy and its manifest.
    #[arg(long, value_name = "PROFILE")]
    earlier: Vec<PathBuf>,
}

pub async fn run(Args { command }: Args, profile: Result<&Path, Exit>) -> Result<(), Exit> {
    let profile = Profile::load(profile?)?;
    match command {
        Command::Export => export(profile).await,
        Command::Verify(args) => verify(args, &profile),
    }
}

async fn export(profile: Profile) -> Result<(), Exit> {
    let (client, token) = crate::sign_in(profile).await?;
    let mut export = client.export_audit(&token).await?;
    while let Some(lines) = export.next().await? {
        terminal::result(&lines)?;
    }
    Ok(())
}

fn verify(args: Verify, profile: &Profile) -> Result<(), Exit> {
    let Verify { file, measurement, reference, earlier } = args;
    let mut trusted = vec![profile.anchor()];
    let other_code = |measurement| Anchor::Pinned(Trust { measurement, ..profile.trust() });
    trusted.extend(measurement.into_iter().map(other_code));
    for path in reference {
        let code = Reference::read(&path)?.launched_as(&profile.policy);
        trusted.push(Anchor::Pinned(code.trust(profile.manifest, &profile.policy)));
    }
    for path in earlier {
        trusted.push(Profile::load(&path)?.anchor());
    }
    let export: Box<dyn Read> = match file.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(&file).context(format_args!("cannot read {}", file.display()))?),
    };
    let (summary, exporter) = audit::verify(export, &trusted).map_err(|error| {
        let exit = match error {
            VerifyError::Flawed(Flaw { defect: Defect::Evidence(_), .. }) => Exit::refused(error)
                .with_hint(
                    "for a release that you once trusted: --reference FILE, --measurement HEX or --earlier PROFILE",
                ),
            _ => Exit::failed(error),
        };
        exit.about(file.display())
    })?;
    describe::note_simulator(&exporter);
    Ok(terminal::line(report(&summary))?)
}

fn report(Summary { time, events, enclaves, releases, losses, .. }: &Summary) -> String {
    let mut lines = vec!["The log is as its enclaves signed it.".to_owned()];
    lines.push(describe::row("exported", time));
    lines.push(describe::row("events", events));
    lines.push(describe::row("enclaves", enclaves));
    lines.extend(releases.iter().map(|(manifest, measurement)| {
        describe::row("manifest", format_args!("{manifest} with code {measurement:#}"))
    }));
    lines.extend(losses.iter().map(|Loss { line, events }| {
        format!("Note that line {line} reports a loss: the keeper no longer had {events} of an enclave's events.")
    }));
    lines.join("\n")
}
