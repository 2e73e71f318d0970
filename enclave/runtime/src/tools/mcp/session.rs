//! The requests of one call to an MCP server, in whichever revision it speaks.

use std::time::Duration;

use bytes::Bytes;
use cloister_protocol::manifest::route::Filled;
use http::{HeaderMap, HeaderValue, Method, Response, Uri, header};
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{McpFault, reply};
use crate::tools::ToolError;
use crate::tools::wire::Wire;

const CURRENT: &str = "2026-07-28";

/// The revisions that start with `initialize`, newest first. Some servers give the oldest over
/// streamable HTTP, though it is older than that transport.
const EARLIER: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const VERSION: &str = "mcp-protocol-version";
const SESSION: &str = "mcp-session-id";

/// How long a server is given to take note of the end of a session.
const FAREWELL: Duration = Duration::from_secs(5);

/// It offers the server no capability. If it has an ID, dropping it ends it on the server too.
pub struct Session {
    wire: Wire,
    uri: Uri,
    headers: HeaderMap,
}

impl Session {
    pub fn current(wire: Wire, bare: &Filled) -> Self {
        let mut headers = bare.headers.clone();
        let accept = HeaderValue::from_static("application/json, text/event-stream");
        headers.insert(header::ACCEPT, accept);
        headers.insert(VERSION, HeaderValue::from_static(CURRENT));
        Self { wire, uri: bare.uri.clone(), headers }
    }

    /// Whether the server speaks the current revision. The question carries no argument.
    pub async fn is_understood(&self) -> Result<bool, ToolError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Discovered {
            supported_versions: Vec<String>,
        }
        match self.request("server/discover", "", HeaderMap::new()).await {
            Ok(result) => Ok(serde_json::from_slice::<Discovered>(&result)
                .is_ok_and(|it| it.supported_versions.iter().any(|it| it == CURRENT))),
            Err(error @ (ToolError::NoResponse(_) | ToolError::Busy(..))) => Err(error),
            // Earlier servers refuse it in many ways. If the cause is another, the handshake meets it.
            Err(_) => Ok(false),
        }
    }

    /// Goes over to an earlier revision.
    pub async fn shake_hands(mut self) -> Result<Self, ToolError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Initialized {
            protocol_version: String,
        }
        self.headers.remove(VERSION);
        let [newest, ..] = EARLIER;
        let params =
            json!({ "protocolVersion": newest, "capabilities": {}, "clientInfo": client() });
        let message =
            json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
        let response = self.post(&message.to_string(), HeaderMap::new()).await?;
        if let Some(id) = response.headers().get(SESSION) {
            self.headers.insert(SESSION, id.clone());
        }
        let result = reply::result(&self, response, 0).await?;
        let agreed: Initialized = serde_json::from_slice(&result).map_err(|_| McpFault::Garbled)?;
        let known = EARLIER.into_iter().find(|&it| it == agreed.protocol_version);
        self.headers.insert(VERSION, HeaderValue::from_static(known.ok_or(McpFault::Revision)?));
        let message = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        self.post(&message.to_string(), HeaderMap::new()).await?;
        Ok(self)
    }

    /// The `result` of a request whose parameters are `members`, which is JSON without its braces.
    pub async fn request(
        &self,
        method: &'static str,
        members: &str,
        mut headers: HeaderMap,
    ) -> Result<Bytes, ToolError> {
        let meta = self.is_current().then(|| {
            let meta = json!({
                "io.modelcontextprotocol/protocolVersion": CURRENT,
                "io.modelcontextprotocol/clientInfo": client(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            format!(r#""_meta":{meta}{}"#, if members.is_empty() { "" } else { "," })
        });
        let meta = meta.unwrap_or_default();
        let message = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{meta}{members}}}}}"#
        );
        headers.insert("mcp-method", HeaderValue::from_static(method));
        reply::result(self, self.post(&message, headers).await?, 1).await
    }

    /// Answers a request of the server's, which would otherwise wait. Only a ping is granted.
    pub async fn answer(&self, id: &Value, method: &str) -> Result<(), ToolError> {
        let error = json!({ "code": -32601, "message": "Method not found" });
        let message = match method {
            _ if self.is_current() => return Err(McpFault::Garbled.into()),
            "ping" => json!({ "jsonrpc": "2.0", "id": id, "result": {} }),
            _ => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        };
        // Whatever the status, it must not pass for that of the call, which may have taken effect.
        self.post(&message.to_string(), HeaderMap::new()).await.map_err(|_| ToolError::BrokeOff)?;
        Ok(())
    }

    /// The rest of a stream that the server has closed after the event `id`.
    pub async fn resume(&self, id: &str) -> Result<Response<Incoming>, ToolError> {
        let id = HeaderValue::from_str(id).ok().filter(|_| !self.is_current());
        let mut headers = self.headers.clone();
        headers.insert("last-event-id", id.ok_or(ToolError::BrokeOff)?);
        let response = self.wire.send(Method::GET, self.uri.clone(), headers, None).await;
        response.map_err(|_| ToolError::BrokeOff)
    }

    pub fn has_id(&self) -> bool {
        self.headers.contains_key(SESSION)
    }

    fn is_current(&self) -> bool {
        self.headers.get(VERSION).is_some_and(|version| version == CURRENT)
    }

    async fn post(&self, message: &str, own: HeaderMap) -> Result<Response<Incoming>, ToolError> {
        let mut headers = self.headers.clone();
        headers.extend(own);
        self.wire.send(Method::POST, self.uri.clone(), headers, Some(message)).await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.has_id() {
            let (wire, uri, headers) = (self.wire.clone(), self.uri.clone(), self.headers.clone());
            let end = async move { wire.send(Method::DELETE, uri, headers, None).await.map(drop) };
            tokio::spawn(tokio::time::timeout(FAREWELL, end));
        }
    }
}

fn client() -> Value {
    json!({ "name": "cloister", "version": env!("CARGO_PKG_VERSION") })
}
