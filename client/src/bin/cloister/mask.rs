//! `cloister mask`.

use std::io;
use std::path::PathBuf;

use cloister_privacy::detect::Find;
use cloister_privacy::{Conversation, Detector, Turn};
use cloister_protocol::SecretKey;
use cloister_protocol::api::{History, Message, Question, Role};
use cloister_protocol::manifest::Manifest;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::exit::{Context, Exit};
use crate::{source, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The file to read, in place of standard input.
    file: Option<PathBuf>,
    /// Read JSON Lines with "text", and write each with the "spans" found, in code points.
    #[arg(long)]
    spans: bool,
    /// Use the detector and the placeholders of this manifest.
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Record {
    #[serde(alias = "Text", alias = "TEXT")]
    text: String,
}

pub async fn run(args: Args) -> Result<(), Exit> {
    let (detector, manifest) = source::detector(args.manifest.as_deref()).await?;
    let input = match args.file.filter(|file| file.as_os_str() != "-") {
        Some(file) => cloister::text::read_file(&file)
            .context(format_args!("cannot read {}", file.display()))?,
        None => cloister::text::read(io::stdin()).context("cannot read standard input")?,
    };
    if !args.spans {
        return Ok(match manifest {
            Some(manifest) => {
                let turn = first_turn(&manifest, &detector, [input]).map_err(Exit::failed)?;
                terminal::result(&turn.question().unwrap_or_default())
            }
            None => terminal::result(detector.mask(&input).map_err(Exit::failed)?.as_str()),
        }?);
    }
    let mut output = String::new();
    for (number, line) in (1..).zip(input.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let Record { text } = serde_json::from_str(line).map_err(|_| {
            Exit::failed(format_args!("line {number} is not a JSON object with a string \"text\""))
        })?;
        let finds = detector.spans(&text).context(format_args!("line {number}"))?;
        output += &json!({ "text": text, "spans": spans(&text, finds) }).to_string();
        output.push('\n');
    }
    Ok(terminal::result(&output)?)
}

/// Begins a conversation with the user's `messages`, as the enclave would under `manifest`.
pub fn first_turn<'m>(
    manifest: &'m Manifest,
    detector: &Detector,
    messages: impl IntoIterator<Item = String>,
) -> Result<Turn<'m>, String> {
    let message = |text: String| Message { role: Role::User, text: text.into() };
    let question = Question {
        name: None,
        tools: Default::default(),
        messages: messages.into_iter().map(message).collect(),
        history: History::InMessages,
        secret: SecretKey::generate().map_err(|error| error.to_string())?,
        options: Default::default(),
    };
    Conversation::default().begin(manifest, detector, &question).map_err(|error| error.to_string())
}

fn spans(text: &str, finds: Vec<Find>) -> Vec<Value> {
    let (mut bytes, mut points) = (0, 0);
    let mut code_points = |offset| {
        points += text.get(bytes..offset).map_or(0, |between| between.chars().count());
        bytes = offset;
        points
    };
    let span = |Find { range, kind }| {
        let (start, end) = (code_points(range.start), code_points(range.end));
        json!({ "start": start, "end": end, "kind": kind })
    };
    finds.into_iter().map(span).collect()
}
