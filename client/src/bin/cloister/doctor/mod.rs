//! `cloister doctor`: what a machine lacks for its job. It reads files and asks programs for their
//! versions. It opens no device, and contacts nothing but the profile's address.

mod client;
mod confidential;
mod machine;
mod programs;
mod resources;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::exit::Exit;
use crate::terminal::{self, one_line};
use machine::Machine;

#[derive(clap::Args)]
pub struct Args {
    /// What the machine is for. Repeat it, or use commas, for several.
    #[arg(long = "for", value_name = "JOB", value_delimiter = ',', ignore_case = true)]
    #[arg(default_value = "client,simulator")]
    jobs: Vec<Job>,
    /// Print the findings as JSON.
    #[arg(long)]
    json: bool,
    /// Take files and programs from under this folder.
    #[arg(long, value_name = "DIR", default_value = "/", hide = true)]
    root: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Job {
    /// Asks questions.
    Client,
    /// Runs `cloister up`.
    Simulator,
    /// Runs `cloister-host` beside a cloud's confidential VM.
    Relay,
    /// Runs `cloister-host`, and the confidential VM itself under QEMU.
    Host,
    /// Is a confidential VM in which you start `cloister-enclave` yourself.
    Guest,
    /// Runs scripts/build-image.
    Image,
}

/// The outcome of one check.
#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    found: String,
    /// How to get what is lacking.
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Status {
    Ok,
    /// Only some uses need it.
    Note,
    Lacks,
}

pub async fn run(Args { jobs, json, root }: Args, profile: Option<&Path>) -> Result<(), Exit> {
    let (machine, mut findings) = (Machine { root }, Vec::<Finding>::new());
    for job in jobs {
        for finding in job.check(&machine, profile).await {
            if findings.iter().all(|earlier| earlier.check != finding.check) {
                findings.push(finding);
            }
        }
    }
    match json {
        true => terminal::json(&findings)?,
        false => findings.iter().try_for_each(terminal::line)?,
    }
    findings.retain(|finding| finding.status == Status::Lacks);
    match Vec::from_iter(findings.iter().map(|finding| finding.check)).join(", ") {
        none if none.is_empty() => Ok(()),
        checks => Err(Exit::failed(format_args!("these checks failed: {checks}"))),
    }
}

impl Job {
    async fn check(self, machine: &Machine, profile: Option<&Path>) -> Vec<Finding> {
        let host = async || programs::sibling(machine, "cloister-host").await;
        let enclave = async || {
            let program = programs::sibling(machine, "cloister-enclave").await;
            [program, resources::processor(machine), resources::memory(machine)]
        };
        let mut findings = Vec::new();
        match self {
            Self::Client => return client::check(profile).await,
            Self::Image => return programs::for_image(machine).await,
            Self::Relay => findings.push(host().await),
            Self::Simulator => {
                findings.push(host().await);
                findings.extend(enclave().await);
            }
            Self::Host => {
                findings.push(host().await);
                findings.extend(confidential::host(machine).await);
            }
            Self::Guest => {
                findings.extend(enclave().await);
                findings.extend([confidential::evidence(machine), resources::swap(machine)]);
            }
        }
        findings.push(resources::open_files(machine));
        findings
    }
}

impl Finding {
    fn ok(check: &'static str, found: impl Display) -> Self {
        Self { check, status: Status::Ok, found: found.to_string(), remedy: None }
    }

    fn note(check: &'static str, found: impl Display, remedy: impl Display) -> Self {
        Self { status: Status::Note, ..Self::lacks(check, found, remedy) }
    }

    fn lacks(check: &'static str, found: impl Display, remedy: impl Display) -> Self {
        Self { status: Status::Lacks, remedy: Some(remedy.to_string()), ..Self::ok(check, found) }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.found.lines().chain(self.remedy.as_deref()).map(one_line);
        write!(f, "{:<5}  {:<16}  {}", self.status, self.check, lines.next().unwrap_or_default())?;
        lines.try_for_each(|line| write!(f, "\n{:25}{}", "", line.trim_start()))
    }
}
