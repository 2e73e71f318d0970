//! Reads what an MCP server says. It does no I/O and uses nothing else of the enclave, so that it
//! can be fuzzed.

pub mod content;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// What went wrong on an MCP server. It has none of the server's words, which nothing has filtered.
#[derive(Debug, thiserror::Error)]
pub enum McpFault {
    #[error("the tool reported a failure")]
    Failed,
    #[error("the MCP server refused the call; check the tool's name and arguments there")]
    Refused,
    #[error("the MCP server asked for more than the call's arguments")]
    WantsMore,
    #[error("the MCP server had an internal error")]
    Broken,
    #[error("the MCP server speaks no revision of the protocol from 2024-11-05 to 2026-07-28")]
    Revision,
    #[error("the server's reply is not MCP over streamable HTTP")]
    Garbled,
}

/// What a message is.
pub enum Said {
    /// The server's own, with its ID and method.
    Request(Value, String),
    Notification,
    Result(Bytes),
}

/// JSON-RPC's code for a fault of the server's own.
const INTERNAL_ERROR: i64 = -32603;

/// A JSON-RPC message. The words of an error are never read.
#[derive(Deserialize)]
struct Message<'j> {
    id: Option<Id>,
    method: Option<String>,
    #[serde(borrow)]
    result: Option<&'j RawValue>,
    error: Option<Error>,
}

#[derive(Deserialize)]
struct Error {
    code: i64,
}

/// Only a number or a string, so that a large ID takes no more memory than its text.
#[derive(Deserialize)]
#[serde(try_from = "Box<RawValue>")]
struct Id(Value);

/// Reads one message that came in reply to the request `wanted`.
pub fn message(json: &Bytes, wanted: u8) -> Result<Said, McpFault> {
    match serde_json::from_slice(json).map_err(|_| McpFault::Garbled)? {
        Message { method: Some(method), id: Some(Id(id)), .. } => Ok(Said::Request(id, method)),
        Message { method: Some(_), .. } => Ok(Said::Notification),
        Message { error: Some(Error { code: INTERNAL_ERROR }), .. } => Err(McpFault::Broken),
        Message { error: Some(_), .. } => Err(McpFault::Refused),
        Message { result: Some(result), id: Some(Id(id)), .. } if id == wanted => {
            Ok(Said::Result(json.slice_ref(result.get().as_bytes())))
        }
        _ => Err(McpFault::Garbled),
    }
}

impl TryFrom<Box<RawValue>> for Id {
    type Error = McpFault;

    fn try_from(json: Box<RawValue>) -> Result<Self, McpFault> {
        let scalar = Some(json.get()).filter(|json| !json.starts_with(['[', '{']));
        scalar.and_then(|json| json.parse().ok()).map(Self).ok_or(McpFault::Garbled)
    }
}
