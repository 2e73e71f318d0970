//! A call to a tool on an MCP server, over streamable HTTP.
//!
//! Revision 2026-07-28 has no sessions. Under the earlier ones each call has a session of its own,
//! so nothing that a server keeps there passes from one user to another. Of what a server says
//! about itself, only its revisions and the session's ID are read.

mod read;
mod reply;
mod session;

use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use cloister_protocol::Plaintext;
use cloister_protocol::manifest::route::{Filled, mcp_value, unindexed};
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use serde_json::Value;

pub use self::read::McpFault;
use self::session::Session;
use super::wire::Wire;
use super::{Chunks, ToolError, nothing};
use crate::room::{Cost, Part};

/// A reply is read whole, since its last member may say that it is an error. It goes on in pieces.
const PIECE: usize = 64 << 10;

/// Whether a server takes requests without a handshake, once that is known.
#[derive(Default)]
pub struct Era(Mutex<Option<bool>>);

/// The server of one tool.
pub struct Server<'t> {
    pub wire: &'t Wire,
    pub era: &'t Era,
    /// What every request to it has.
    pub bare: Filled,
}

impl Server<'_> {
    pub async fn call(
        &self,
        name: &str,
        Filled { mut headers, body, .. }: Filled,
        is_list: bool,
    ) -> Result<Chunks, ToolError> {
        headers.insert("mcp-name", unindexed(&mcp_value(name))?);
        let arguments = body.as_ref().map_or("{}", Plaintext::expose);
        let members = format!(r#""name":{},"arguments":{arguments}"#, Value::from(name));
        let result = self.send(&members, headers).await;
        if matches!(result, Err(ToolError::Status(400..) | ToolError::Mcp(_))) {
            // The server may have been replaced by one of another revision.
            self.era.set(None);
        }
        let (result, mut room) = (result?, Part::of_this_turn());
        room.reach(result.len(), Cost::Copied)?;
        let json = read::content::json(&result, is_list)?;
        let mut json = room.until_freed(json.unwrap_or_else(|| nothing(is_list)));
        let pieces = std::iter::from_fn(move || {
            (!json.is_empty()).then(|| Ok(json.split_to(PIECE.min(json.len()))))
        });
        Ok(stream::iter(pieces).boxed())
    }

    async fn send(&self, members: &str, headers: HeaderMap) -> Result<Bytes, ToolError> {
        let session = self.open().await?;
        match session.request("tools/call", members, headers.clone()).await {
            // This is how a server says that it has forgotten the session, and so did not act.
            Err(ToolError::Status(404)) if session.has_id() => {
                self.open().await?.request("tools/call", members, headers).await
            }
            result => result,
        }
    }

    async fn open(&self) -> Result<Session, ToolError> {
        let session = Session::current(self.wire.clone(), &self.bare);
        let is_current = match self.era.get() {
            Some(is_current) => is_current,
            None => session.is_understood().await?,
        };
        self.era.set(Some(is_current));
        if is_current { Ok(session) } else { session.shake_hands().await }
    }
}

impl Era {
    fn get(&self) -> Option<bool> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, is_current: Option<bool>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = is_current;
    }
}
