//! Reads a chat completion, whole or as server-sent chunks.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use cloister_privacy::ProposedCall;
use cloister_protocol::api::{Failure, Fault, Finish, Usage};
use cloister_protocol::limits;
use futures_util::TryStreamExt;
use http::{Response, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use crate::Reply;

const MAX_CALLS: usize = 128;
/// How long a stream may stay open after it has said that it is done.
const LINGER: Duration = Duration::from_secs(1);

/// A whole completion, or one chunk: a whole one reads like a single chunk that has everything.
#[derive(Deserialize)]
struct Completion {
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<usize>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: Option<String>,
    /// JSON in a string, or on some servers the object itself.
    arguments: Option<Value>,
}

/// What has come so far.
#[derive(Default)]
struct Progress {
    is_stream: bool,
    calls: BTreeMap<usize, ProposedCall>,
    has_message: bool,
    finish: Option<Finish>,
    usage: Usage,
}

pub(super) async fn read(
    response: Response<
        impl Body<Data = Bytes, Error: std::error::Error + Send + Sync + 'static>
        + Send
        + Unpin
        + 'static,
    >,
    text: &mpsc::Sender<String>,
) -> Result<Reply, Failure> {
    let content_type = response.headers().get(header::CONTENT_TYPE);
    let is_stream = content_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
    let body = Limited::new(response.into_body(), limits::MODEL_REPLY.bytes);
    let mut progress = Progress { is_stream, ..Progress::default() };
    if !is_stream {
        progress.add(&body.collect().await.map_err(broken)?.to_bytes(), text).await?;
        return progress.end();
    }

    let mut lines = StreamReader::new(body.into_data_stream().map_err(io::Error::other)).lines();
    let mut data = String::new();
    while let Some(line) = lines.next_line().await.map_err(broken_stream)? {
        if let Some(part) = line.trim_start_matches('\u{feff}').strip_prefix("data:") {
            data.push_str(part.trim());
        }
        if data == "[DONE]" {
            tokio::spawn(read_out(lines.into_inner()));
            return progress.end();
        }
        if line.is_empty() && !data.is_empty() {
            progress.add(std::mem::take(&mut data).as_bytes(), text).await?;
        }
    }
    if progress.finish.is_some() { progress.end() } else { Err(failed("broke off")) }
}

/// To drop a body before its end would close the connection, and cost the next step a handshake.
async fn read_out(mut rest: impl AsyncBufRead + Unpin) {
    let _ = timeout(LINGER, tokio::io::copy_buf(&mut rest, &mut tokio::io::sink())).await;
}

/// The failure that an error response stands for. Its text is not passed on: servers quote keys.
pub(super) async fn failure(response: Response<Incoming>) -> Failure {
    let status = response.status();
    let body = Limited::new(response.into_body(), 1 << 16).collect().await;
    let body = body.map(|body| body.to_bytes()).unwrap_or_default();
    let says = |words| String::from_utf8_lossy(&body).contains(words);
    let (fault, advice) = match status.as_u16() {
        429 | 503 | 529 => (Fault::ModelBusy, "; it is busy, so try again later"),
        401 | 403 => (Fault::ModelFailed, "; check the model's `secret`"),
        404 => (Fault::ModelFailed, "; check the model's `url` and `name`"),
        300..=399 => (Fault::ModelFailed, "; redirects are not followed"),
        400 if says("context_length") || says("context length") || says("context size") => {
            (Fault::ContextLengthExceeded, "; the conversation is too long for it")
        }
        _ => (Fault::ModelFailed, ""),
    };
    Failure::new(fault, format!("the model answered with status {}{advice}", status.as_u16()))
}

impl Progress {
    async fn add(&mut self, json: &[u8], text: &mpsc::Sender<String>) -> Result<(), Failure> {
        let Completion { choices, usage, error } =
            serde_json::from_slice(json).map_err(|_| failed("is not a chat completion"))?;
        if error.is_some() {
            return Err(failed("reports an error"));
        }
        if let Some(Counts { prompt_tokens, completion_tokens }) = usage {
            self.usage.prompt_tokens = prompt_tokens.unwrap_or_default();
            self.usage.completion_tokens = completion_tokens.unwrap_or_default();
        }
        let Some(Choice { delta, message, finish_reason }) = choices.into_iter().flatten().next()
        else {
            return Ok(());
        };
        self.finish = match finish_reason.as_deref() {
            None | Some("") => self.finish,
            Some("length") => Some(Finish::Length),
            Some("content_filter") => Some(Finish::ContentFilter),
            Some("error") => return Err(failed("reports an error")),
            Some(_) => Some(Finish::Stop),
        };
        let part = if self.is_stream { delta.or(message) } else { message };
        let Some(Delta { content, refusal, tool_calls }) = part else { return Ok(()) };
        self.has_message = true;
        for part in content.into_iter().chain(refusal).filter(|part| !part.is_empty()) {
            // If nobody listens any more, this future is about to be dropped.
            let _ = text.send(part).await;
        }
        tool_calls.into_iter().flatten().try_for_each(|call| self.add_call(call))
    }

    fn add_call(&mut self, CallDelta { index, id, function }: CallDelta) -> Result<(), Failure> {
        let index = index.unwrap_or(self.calls.len());
        let call = self.calls.entry(index).or_insert_with(|| ProposedCall {
            id: id.filter(|id| !id.is_empty()).unwrap_or_else(|| format!("call_{index}")),
            tool: String::new(),
            arguments: String::new(),
        });
        if let Some(Function { name, arguments }) = function {
            if call.tool.is_empty() {
                call.tool = name.unwrap_or_default();
            }
            match arguments {
                Some(Value::String(part)) => call.arguments += &part,
                Some(object) => call.arguments += &object.to_string(),
                None => {}
            }
        }
        if self.calls.len() > MAX_CALLS {
            return Err(failed(&format!("has more than {MAX_CALLS} tool calls")));
        }
        Ok(())
    }

    fn end(self) -> Result<Reply, Failure> {
        if !self.has_message {
            return Err(failed("has no message"));
        }
        let finish = self.finish.unwrap_or(Finish::Stop);
        // A reply that was cut short may have lost the end of a call.
        let calls = self.calls.into_values().filter(|_| finish == Finish::Stop).collect();
        Ok(Reply { calls, finish, usage: self.usage })
    }
}

fn broken(error: Box<dyn std::error::Error + Send + Sync>) -> Failure {
    match error.is::<LengthLimitError>() {
        true => Failure::new(Fault::ModelFailed, limits::MODEL_REPLY),
        false => failed("broke off"),
    }
}

fn broken_stream(error: io::Error) -> Failure {
    error.into_inner().map_or_else(|| failed("broke off"), broken)
}

fn failed(what: &str) -> Failure {
    Failure::new(Fault::ModelFailed, format!("the model's reply {what}"))
}
