//! Takes in the results of the tools that a client has run.

use bytes::Bytes;
use cloister_privacy::{Awaited, Conversation, Detector, Masked, QuestionError, ToolFailure, Turn};
use cloister_protocol::Plaintext;
use cloister_protocol::api::Failure;
use cloister_protocol::client_tools::CallId;
use cloister_protocol::manifest::{Manifest, Shape};
use cloister_protocol::receipt::Outcome;
use futures_util::{StreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::agent::unanswerable;
use crate::result::{self, Filtered};
use crate::tools::{Returned, ToolError};

/// `conversation` with an end to every call that it waited for.
pub async fn take_results(
    conversation: Conversation,
    manifest: &Manifest,
    detector: &Detector,
    results: &[(CallId, Plaintext)],
) -> Result<Conversation, Failure> {
    let not_awaited = || unanswerable(QuestionError::NotAwaited);
    let Some(id) = conversation.paused_turn() else {
        return if results.is_empty() { Ok(conversation) } else { Err(not_awaited()) };
    };
    let (mut turn, mut taken) = (conversation.wake(manifest, detector), 0);
    while let Some(awaited) = turn.next_awaited() {
        let filtered = match results.iter().find(|(id, _)| *id == awaited.id) {
            Some((_, text)) => {
                taken += 1;
                filter(&mut turn, manifest, detector, &awaited, text.expose()).await
            }
            None => Err(ToolError::NoResponse("was not run by the client".into())),
        };
        let (outcome, shown) = match filtered {
            Ok(masked) => (Outcome::Answered, masked),
            Err(error) => (Outcome::Failed(error.to_string()), ToolFailure::from(&error).into()),
        };
        turn.end_awaited(awaited, outcome, &shown)?;
    }
    if taken == results.len() { Ok(turn.pause(id)) } else { Err(not_awaited()) }
}

/// Without rules, all of `text` is scanned. Under rules, text that is not JSON is the field `text`.
async fn filter(
    turn: &mut Turn<'_>,
    manifest: &Manifest,
    detector: &Detector,
    Awaited { tool, is_exhausted, .. }: &Awaited,
    text: &str,
) -> Result<Masked, ToolError> {
    let rules = manifest.tools.get(tool).and_then(|entry| match is_exhausted {
        true => entry.exhausted.as_ref(),
        false => (!entry.is_scanned_whole()).then_some(&entry.result),
    });
    let is_json = text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let json = match rules {
        _ if is_json => text.to_owned(),
        Some(_) => json!({ "text": text }).to_string(),
        None => json!(text).to_string(),
    };
    let returned =
        Returned { body: stream::iter([Ok(Bytes::from(json))]).boxed(), credential: None };
    let scanned = Shape::scanned();
    let Filtered { masked, blurred } =
        result::filter(turn, detector, (tool, rules.unwrap_or(&scanned)), returned).await?;
    for how in blurred {
        turn.calls.notice(&format!("{tool}: {how}"));
    }
    Ok(masked.unquoted())
}
