//! `cloister verify`.

mod live;
mod saved;

use std::path::PathBuf;
use std::time::SystemTime;

use cloister::Profile;
use cloister_attestation::{Claims, Expected, HexBytes, Platform, Policy, ReportData, Root};
use serde_json::{Map, Value, json};

use crate::exit::Exit;
use crate::policy::{CodeFlags, Named, rfc3339};

#[derive(clap::Args)]
pub struct Args {
    /// Print the verdict as JSON.
    #[arg(long)]
    json: bool,
    /// Keep the live enclave's evidence in this new folder.
    #[arg(long, value_name = "DIR", conflicts_with = "evidence")]
    save: Option<PathBuf>,
    /// Check the saved evidence in this folder. No profile is used.
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
    /// The time as of which to check it, such as 2026-07-01T00:00:00Z [default: now].
    #[arg(long, value_name = "TIME", requires = "evidence", value_parser = rfc3339)]
    at: Option<SystemTime>,
    /// The 64 bytes that the hardware's report must carry.
    #[arg(long, value_name = "HEX", requires = "evidence")]
    report_data: Option<ReportData>,
    /// On Azure, the nonce that the TPM quote must carry.
    #[arg(long, value_name = "HEX", requires = "evidence")]
    nonce: Option<HexBytes>,
    #[command(flatten)]
    code: CodeFlags,
}

pub async fn run(args: Args, profile: impl Fn() -> Result<Profile, Exit>) -> Result<(), Exit> {
    let Args { json, save, evidence, at, report_data, nonce, code } = args;
    if let Some(folder) = evidence {
        let (Named { measurement, .. }, policy) = code.change(Policy::default())?;
        let (expected, at) =
            (Expected { measurement, report_data, nonce }, at.unwrap_or_else(SystemTime::now));
        return saved::run(&folder, policy, expected, at, json);
    }
    let profile = profile()?;
    let (named, policy) = code.change(profile.policy)?;
    let measurement = named.measurement.unwrap_or(profile.measurement);
    live::run(Profile { measurement, policy, ..profile }, named, save.as_deref(), json).await
}

/// What every verdict has in JSON. Where the signatures did not hold, there are no claims to show.
fn verdict(
    platform: Option<Platform>,
    claims: Option<&Claims>,
    reasons: &[String],
) -> Map<String, Value> {
    Map::from_iter(
        [
            ("accepted", json!(reasons.is_empty())),
            ("platform", json!(platform)),
            ("simulated", json!(claims.map(|claims| claims.root == Root::Simulator))),
            ("measurement", json!(claims.map(|claims| claims.measurement))),
            ("report_data", json!(claims.map(|claims| claims.report_data))),
            ("reasons", json!(reasons)),
            ("claims", json!(claims)),
        ]
        .map(|(key, value)| (key.to_owned(), value)),
    )
}

fn texts(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
