//! `cloister ask`.

mod prompt;

use std::io;
use std::pin::pin;

use cloister::store::{Scope, Store};
use cloister::{Answer, Ask, Call, Client, Finish, Outcome, Profile, Progress, Reply, Seen, Token};
use serde_json::json;

use self::prompt::Prompt;
use crate::exit::{Context, Exit};
use crate::{receipt, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The question, or - to read it from standard input, where other users cannot see it.
    question: String,
    /// Continue the conversation of this name, or start it.
    #[arg(long, value_name = "NAME")]
    conversation: Option<String>,
    /// Also show what the model saw, and each decision of the gate.
    #[arg(long)]
    explain: bool,
    /// Print {"answer", "conversation", "receipt"} when the answer is whole.
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, profile: Profile) -> Result<(), Exit> {
    let question = match args.question.as_str() {
        "-" => cloister::text::read(io::stdin()).context("cannot read the question")?,
        question => question.to_owned(),
    };
    if question.trim().is_empty() {
        return Err(Exit::wrong_call("the question is empty"));
    }
    let (client, token) = crate::sign_in(profile).await?;

    // JSON names a conversation that can be continued, so it makes one up if none is given.
    let name = match &args.conversation {
        None if args.json => Some(cloister_protocol::random_id()?.to_string()),
        given => given.clone(),
    };
    let scope = Scope::new(client.enclave().bundle.pins().owner(), &token.claimed_name()?, "");
    let kept =
        name.as_deref().map(|name| Store::open_default().map(|store| (store, name))).transpose()?;

    let mut ask = Ask::new(question);
    ask.name.clone_from(&name);
    ask.options.explain = args.explain;
    if let Some((store, name)) = &kept {
        ask.conversation = store.named(scope, name)?;
    }
    if let (Some(name), None) = (&args.conversation, &ask.conversation) {
        terminal::notice(format_args!("note: this starts the conversation {name}"));
    }
    let answer = follow(client.ask(&token, ask).await?, (&client, &token), &args).await?;

    let saved = kept.map(|(store, name)| store.save_named(scope, name, &answer.conversation));
    if args.json {
        terminal::line(
            json!({ "answer": answer.text, "conversation": name, "receipt": answer.receipt }),
        )?;
    }
    if let (false, Some(account)) =
        (args.json, answer.receipt.signed_by(&answer.receipt.claimed_key()))
    {
        terminal::notice(format_args!("receipt: {}", receipt::in_short(account)));
    }
    match answer.finish {
        Finish::Stop | Finish::ToolCalls => {}
        Finish::Length => {
            terminal::notice("note: the answer was cut short at the model's limit on tokens")
        }
        Finish::ContentFilter => {
            terminal::notice("note: the model's provider cut the answer short")
        }
    }
    Ok(saved.unwrap_or(Ok(()))?)
}

/// Shows a turn as it happens.
async fn follow(
    mut reply: Reply,
    (client, token): (&Client, &Token),
    args: &Args,
) -> Result<Answer, Exit> {
    let (mut line_is_open, mut prompt) = (false, Prompt::default());
    loop {
        let mut next = pin!(reply.next());
        let progress = tokio::select! {
            progress = &mut next => progress,
            (id, decision) = prompt.answer() => {
                if let Err(error) = client.decide(token, id, decision).await {
                    Exit::from(error).note();
                }
                next.await
            }
        };
        prompt.close();
        // Whatever follows text ends a step, and a notice must not land in the middle of a line.
        if !matches!(progress, Ok(Progress::Text(_))) && std::mem::take(&mut line_is_open) {
            terminal::result("\n")?;
        }
        match progress? {
            Progress::Text(_) if args.json => {}
            Progress::Text(text) => {
                terminal::result(text.expose())?;
                line_is_open = !text.expose().ends_with('\n');
            }
            Progress::Seen(Seen::Question | Seen::Result, text) => {
                terminal::notice(format_args!("model saw:   {text}"))
            }
            Progress::Seen(Seen::Answer, text) => {
                terminal::notice(format_args!("model wrote: {text}"))
            }
            Progress::Waiting(call, is_askers) => prompt.open(&call, is_askers),
            Progress::Notice(notice) => terminal::notice(format_args!("note: {notice}")),
            Progress::Call(call) => describe(&call, args.explain),
            Progress::Done(answer) => return Ok(*answer),
        }
    }
}

fn describe(Call { tool, arguments, released, outcome, .. }: &Call, explain: bool) {
    if explain {
        terminal::notice(format_args!("model calls: {tool} {arguments}"));
    }
    if explain && !matches!(outcome, Outcome::Refused(_) | Outcome::Repeated(_)) {
        let released =
            if released.is_empty() { "no hidden value".into() } else { released.join(", ") };
        terminal::notice(format_args!(
            "gate:        allowed {tool}, and released {released} to it"
        ));
    }
    match outcome {
        Outcome::Repeated(first) if explain => terminal::notice(format_args!(
            "gate:        sent nothing, since it repeats call {first}"
        )),
        Outcome::Answered | Outcome::Repeated(_) | Outcome::HandedOver => {}
        Outcome::Refused(reason) => {
            terminal::notice(format_args!("note: the gate refused a call to {tool}: {reason}"))
        }
        Outcome::Failed(reason) => {
            terminal::notice(format_args!("note: a call to {tool} failed: {reason}"))
        }
    }
}
