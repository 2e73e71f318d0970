//! `cloister receipt verify`.

mod describe;
mod said;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use cloister::{Profile, Receipt, batch};
use cloister_attestation::Verified;
use cloister_protocol::Digest;
use cloister_protocol::receipt::{Signable, Signed};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::describe::in_short;
use self::said::Said;
use crate::exit::{Context, Exit};
use crate::measure::Reference;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a receipt against the profile. Works offline.
    Verify {
        /// The saved output of `ask --json`, a response of the proxy, or a batch's receipt.
        file: PathBuf,
        /// Trust this manifest in place of the profile's, for a receipt from before a change.
        #[arg(long, value_name = "HEX")]
        manifest: Option<Digest>,
        /// Trust this code in place of the profile's.
        #[arg(long, value_name = "HEX")]
        measurement: Option<cloister_attestation::Measurement>,
        /// The same, as `cloister measure` wrote it.
        #[arg(long, value_name = "FILE", conflicts_with = "measurement")]
        reference: Option<PathBuf>,
    },
}

pub fn run(
    Command::Verify { file, manifest, mut measurement, reference }: Command,
    mut profile: Profile,
) -> Result<(), Exit> {
    if let Some(path) = reference {
        let code = Reference::read(&path)?.launched_as(&profile.policy);
        (measurement, profile.policy) = (Some(code.measurement()), code.pin(profile.policy));
    }
    if manifest.is_some() || measurement.is_some() {
        (profile.owner, profile.also) = Default::default();
    }
    profile.manifest = manifest.unwrap_or(profile.manifest);
    profile.measurement = measurement.unwrap_or(profile.measurement);
    let shown = file.display();
    let text = cloister::text::read_file(&file).context(format_args!("cannot read {shown}"))?;
    let saved: Value = serde_json::from_str(&text).context(format_args!("{shown} is not JSON"))?;
    let said: Said =
        serde_json::from_str(&text).map_err(|_| Exit::failed("the file's answer is damaged"))?;
    let receipt = match (saved.get("receipt"), saved.pointer("/cloister/receipt")) {
        (Some(_), Some(_)) => return Err(Exit::failed("the file has two receipts")),
        (own, proxied) => own.or(proxied).unwrap_or(&saved),
    };

    let lines = if said.is_empty() {
        let receipt = batch::Receipt::deserialize(receipt);
        let receipt = receipt
            .map_err(|_| Exit::failed("the file has no answer, and is no batch's receipt"))?;
        let account = check(&receipt, &profile, |it| (it.time, it.manifest))?;
        describe::batch(account, check_output(&file, saved.get("output"))?)
    } else {
        let receipt: Receipt = read(receipt)?;
        let account = check(&receipt, &profile, |it| (it.time, it.manifest))?;
        if !said.is_in(account) {
            return Err(Exit::failed("the answer is not the one that the enclave signed"));
        }
        describe::turn(account)
    };
    Ok(lines.iter().try_for_each(terminal::line)?)
}

/// serde's message could quote the file.
fn read<T: DeserializeOwned>(receipt: &Value) -> Result<T, Exit> {
    T::deserialize(receipt).map_err(|_| Exit::failed("the file holds no receipt, or a damaged one"))
}

/// The account, if an enclave that `profile` trusts has signed it.
fn check<'r, A: Signable>(
    receipt: &'r Signed<A>,
    profile: &Profile,
    time_and_manifest: impl Fn(&A) -> (u64, Digest),
) -> Result<&'r A, Exit> {
    let voucher = receipt
        .voucher()
        .ok_or_else(|| Exit::failed("the receipt's evidence is missing or damaged"))?;
    let changed = || Exit::failed("the receipt has been changed: its signature does not hold");
    let account = receipt.signed_by(&voucher.binding.key).ok_or_else(changed)?;
    let (time, manifest) = time_and_manifest(account);
    let time = UNIX_EPOCH.checked_add(Duration::from_secs(time)).ok_or_else(changed)?;
    let verified: Verified = profile.check(&voucher, time).map_err(|untrusted| {
        Exit::refused(format_args!(
            "the receipt is not from an enclave that the profile trusts: {untrusted}"
        ))
        .with_hint(
            "for one that you trusted then, name it with --manifest, --measurement or --reference",
        )
    })?;
    crate::describe::note_simulator(verified.claims());
    (manifest == voucher.binding.manifest).then_some(account).ok_or_else(changed)
}

/// Whether the table beside a batch's receipt was compared with the hash that its writer noted.
fn check_output(receipt: &Path, noted: Option<&Value>) -> Result<bool, Exit> {
    let table = receipt.to_str().and_then(|name| name.strip_suffix(".receipt.json"));
    let (Some(Ok(table)), Some(noted)) = (table.map(File::open), noted) else { return Ok(false) };
    match Digest::sha256_of(table)? == read::<Digest>(noted)? {
        true => Ok(true),
        false => Err(Exit::failed("the table beside the receipt has changed since it was written")),
    }
}
