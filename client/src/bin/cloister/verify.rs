//! `cloister verify`.

use cloister::{Enclave, Error, Profile, Untrusted};
use cloister_attestation::Root;
use cloister_protocol::manifest::{Argument, Manifest, Model, Rule, Tool, Transcripts};
use serde_json::json;

use crate::exit::Exit;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Print the verdict as JSON.
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, profile: Profile) -> Result<(), Exit> {
    let enclave = match crate::connect(profile).await {
        Ok(client) => client.enclave().await,
        Err(Error::Untrusted(untrusted)) if args.json => {
            terminal::line(json!({ "accepted": false, "reasons": reasons(&untrusted) }))?;
            return Err(Error::Untrusted(untrusted).into());
        }
        Err(error) => return Err(error.into()),
    };
    let Enclave { verified, bundle, .. } = &*enclave;
    let allows = allows(&enclave);
    if args.json {
        return Ok(terminal::line(json!({
            "accepted": true,
            "platform": "snp",
            "simulated": verified.root() == Root::Simulator,
            "measurement": verified.measurement(),
            "manifest": bundle.digest(),
            "allows": allows,
            "reasons": [],
        }))?);
    }
    let platform = match verified.root() {
        Root::Amd => "AMD SEV-SNP",
        Root::Simulator => "a simulator of AMD SEV-SNP",
    };
    Ok(terminal::line(format_args!(
        "Verified \"{}\" on {platform}, with evidence made for this connection.\n  code      {}\n  manifest  {}\n\n{}",
        bundle.manifest().name,
        verified.measurement(),
        bundle.digest(),
        allows.join("\n"),
    ))?)
}

fn reasons(untrusted: &Untrusted) -> Vec<String> {
    match untrusted {
        Untrusted::Evidence(refused) => refused.reasons().iter().map(ToString::to_string).collect(),
        other => vec![other.to_string()],
    }
}

/// What the manifest allows, line by line.
fn allows(enclave: &Enclave) -> Vec<String> {
    let Manifest { model, transcripts, foreign_history, tools, .. } = enclave.bundle.manifest();
    let mut lines = vec![format!("The model is {}.", enclave.bundle.describe_model())];
    if matches!(model, Model::Remote(remote) if remote.stream) {
        lines.push("It streams, so the host sees the size of each of its chunks.".into());
    }
    lines.push(match transcripts {
        Transcripts::None => "No transcripts are kept.".into(),
    });
    if *foreign_history {
        lines.push(
            "Answers from elsewhere are taken as history, with only the detector to mask them."
                .into(),
        );
    }
    if tools.is_empty() {
        lines.push("There are no tools.".into());
    }
    for (name, tool) in tools {
        lines.push(format!("The tool {name}, at {}, is for {}.", tool.server().url, callers(tool)));
        lines.extend(
            tool.args
                .iter()
                .map(|(name, rules)| format!("  Its argument {name} {}.", takes(rules))),
        );
        for field in tool.result.fields() {
            lines.push(format!("  Its result {} {}.", field.path, shown(&field.rule)));
        }
    }
    lines
}

fn callers(tool: &Tool) -> String {
    match tool.roles.as_deref() {
        None => "every user with a token".into(),
        Some([]) => "nobody".into(),
        Some(roles) => format!("the role {}", any_of(roles)),
    }
}

fn takes(rules: &Argument) -> String {
    let from =
        rules.origins().map(|origins| format!(" from {}", any_of(origins))).unwrap_or_default();
    match (&rules.accepts[..], rules.text) {
        ([], _) => format!("takes a visible value{from}, and no hidden one"),
        (kinds, false) => format!("can receive {}{from}", any_of(kinds)),
        (kinds, true) => format!("is free text, and can receive {}{from}", any_of(kinds)),
    }
}

fn shown(rule: &Rule) -> String {
    match rule {
        Rule::Verbatim => "reaches the model as it is".into(),
        Rule::Scan => "goes through the detector".into(),
        Rule::Hide { kind, reveal: true } => format!("is hidden from the model as {kind}"),
        Rule::Hide { kind, reveal: false } => format!("is hidden from model and user as {kind}"),
    }
}

fn any_of(items: &[impl ToString]) -> String {
    let names: Vec<_> = items.iter().map(ToString::to_string).collect();
    if names.is_empty() { "nobody".into() } else { names.join(" or ") }
}
