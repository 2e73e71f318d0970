//! `cloister approvals`.

use std::time::SystemTime;

use cloister::Profile;
use cloister::approvals::{ApprovalId, Decision, Waiting};
use cloister_protocol::token;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::exit::Exit;
use crate::terminal::{self, one_line};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the calls that wait for you, with their real arguments.
    List {
        /// Print an array of {"id", "tool", "arguments", "user", "expires"}.
        #[arg(long)]
        json: bool,
    },
    /// Let one call be sent.
    Allow { id: ApprovalId },
    /// Refuse one call.
    Deny { id: ApprovalId },
}

#[derive(Serialize)]
struct Listed<'a> {
    id: ApprovalId,
    tool: &'a str,
    /// As written, so that a long number keeps its digits.
    arguments: &'a RawValue,
    user: &'a str,
    expires: u64,
}

pub async fn run(command: Command, profile: Profile) -> Result<(), Exit> {
    let (client, token) = crate::sign_in(profile).await?;
    let (id, decision, done) = match command {
        Command::List { json } => return list(&client.waiting(&token).await?, json),
        Command::Allow { id } => (id, Decision::Allow, "allowed"),
        Command::Deny { id } => (id, Decision::Deny, "denied"),
    };
    let call = client.decide(&token, id, decision).await?;
    Ok(terminal::line(format_args!("{done} {}", describe(&call)))?)
}

/// The call on one line, in which nothing is invisible.
pub fn describe(Waiting { tool, arguments, .. }: &Waiting) -> String {
    format!("{tool} {}", terminal::json_line(arguments.expose()))
}

fn list(calls: &[Waiting], json: bool) -> Result<(), Exit> {
    if json {
        let listed = calls.iter().map(|Waiting { id, tool, arguments, user, expires, .. }| {
            let arguments = serde_json::from_str(arguments.expose())?;
            Ok(Listed { id: *id, tool, arguments, user, expires: *expires })
        });
        let listed = listed.collect::<serde_json::Result<Vec<_>>>()?;
        return Ok(terminal::json(&listed)?);
    }
    if calls.is_empty() {
        terminal::notice("No call waits for you.");
    }
    for call in calls {
        let left = call.expires.saturating_sub(token::seconds(SystemTime::now()));
        let (id, user) = (call.id, one_line(&call.user));
        terminal::line(format_args!("{id}  for {user}, {left} s left\n  {}", describe(call)))?;
    }
    Ok(())
}
