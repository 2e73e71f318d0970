//! Finds the response to a request in an MCP server's reply, which is JSON or a stream of events.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use http::{Response, header};
use hyper::body::Incoming;
use sse_stream::SseStream;
use tokio::time::{sleep, timeout};

use super::read::{self, McpFault, Said};
use super::session::Session;
use crate::room::{Cost, Part};
use crate::tools::{Chunks, ToolError, wire};

/// How long the end of a stream is waited for, without which its connection cannot be used again.
const LINGER: Duration = Duration::from_millis(50);

/// The least time before a stream is taken up again, in milliseconds.
const PAUSE: u64 = 100;

/// The `result` of the request `id`, to which `response` is the reply.
pub async fn result(
    session: &Session,
    mut response: Response<Incoming>,
    id: u8,
) -> Result<Bytes, ToolError> {
    if !is_stream(&response) {
        let whole = held(response)?.try_fold(Vec::new(), |mut whole, chunk| async move {
            whole.extend_from_slice(&chunk);
            Ok(whole)
        });
        let result = take(session, whole.await?.into(), id).await?;
        return result.ok_or(McpFault::Garbled.into());
    }
    let (mut last_event, mut pause) = (None, PAUSE);
    loop {
        let mut events = SseStream::from_bytes_stream(held(response)?);
        while let Some(event) = events.try_next().await.map_err(cause)? {
            last_event = event.id.or(last_event);
            pause = event.retry.unwrap_or(pause).max(PAUSE);
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            let Some(data) = event.data.filter(|data| is_message && !data.is_empty()) else {
                continue;
            };
            if let Some(result) = take(session, data.into(), id).await? {
                let _ = timeout(LINGER, events.next()).await;
                return Ok(result);
            }
        }
        let last_event = last_event.as_deref().ok_or(ToolError::BrokeOff)?;
        sleep(Duration::from_millis(pause)).await;
        response = session.resume(last_event).await?;
    }
}

/// Deals with one message, and gives the result if that is what it holds.
async fn take(session: &Session, json: Bytes, wanted: u8) -> Result<Option<Bytes>, ToolError> {
    match read::message(&json, wanted)? {
        Said::Request(id, method) => session.answer(&id, &method).await.map(|()| None),
        Said::Notification => Ok(None),
        Said::Result(result) => Ok(Some(result)),
    }
}

/// The body of `response`, for as long as there is room to hold all of it.
fn held(response: Response<Incoming>) -> Result<Chunks, ToolError> {
    let (mut room, mut total) = (Part::of_this_turn(), 0);
    let hold = move |chunk: Result<Bytes, ToolError>| {
        total += chunk.as_ref().map_or(0, Bytes::len);
        room.reach(total, Cost::Copied)?;
        chunk
    };
    Ok(wire::chunks(response)?.map(hold).boxed())
}

fn is_stream(response: &Response<Incoming>) -> bool {
    let media = response.headers().get(header::CONTENT_TYPE).map(|it| it.as_bytes());
    media.is_some_and(|it| it.to_ascii_lowercase().starts_with(b"text/event-stream"))
}

fn cause(error: sse_stream::Error) -> ToolError {
    match error {
        sse_stream::Error::Body(error) => error.downcast().map_or(ToolError::BrokeOff, |it| *it),
        _ => McpFault::Garbled.into(),
    }
}
