//! Calls tools. It takes nothing but what the gate has released.

use std::collections::HashMap;

use bytes::Bytes;
use cloister_model::Transport;
use cloister_privacy::{InvalidResult, Released, ToolFailure};
use cloister_protocol::limits;
use cloister_protocol::manifest::{Manifest, Name};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body;

use crate::https::{Endpoint, Https, SetupError};

/// A shorter secret could be in a result by chance.
const DISTINCT_SECRET: usize = 8;

pub struct Tools(HashMap<Name, Endpoint>);

/// Why a call gave no result, for the user. The model learns only the [`ToolFailure`].
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("the tool cannot be reached: {0}")]
    Unreachable(String),
    #[error("the tool answered with status {0}")]
    Status(u16),
    #[error("the tool's result broke off")]
    BrokeOff,
    #[error("the tool did not answer within its time limit")]
    TimedOut,
    #[error("{}", limits::TOOL_RESULT)]
    TooLarge,
    #[error(transparent)]
    Invalid(#[from] InvalidResult),
}

impl Tools {
    pub fn new(manifest: &Manifest, https: &Https) -> Result<Self, SetupError> {
        let tools = manifest.tools.iter();
        let endpoints =
            tools.map(|(name, tool)| Ok((name.clone(), https.endpoint(tool.server())?)));
        endpoints.collect::<Result<_, _>>().map(Self)
    }

    /// Sends the call once, since it may have an effect, and returns the unfiltered result.
    pub async fn call(&self, call: &Released<'_>) -> Result<Bytes, ToolError> {
        let limit = call.tool().timeout();
        tokio::time::timeout(limit, self.send(call)).await.map_err(|_| ToolError::TimedOut)?
    }

    async fn send(&self, call: &Released<'_>) -> Result<Bytes, ToolError> {
        let unknown = || ToolError::Unreachable("it is not in the manifest".into());
        let endpoint = self.0.get(call.name()).ok_or_else(unknown)?;
        let json = call.body().expose().as_bytes();
        let response = endpoint.post(json).await.map_err(ToolError::Unreachable)?;
        if !response.status().is_success() {
            return Err(ToolError::Status(response.status().as_u16()));
        }
        if response.size_hint().lower() > limits::TOOL_RESULT.bytes as u64 {
            return Err(ToolError::TooLarge);
        }
        let body = Limited::new(response.into_body(), limits::TOOL_RESULT.bytes).collect().await;
        let body = body.map_err(|error| match error.is::<LengthLimitError>() {
            true => ToolError::TooLarge,
            false => ToolError::BrokeOff,
        })?;
        Ok(without_secret(body.to_bytes(), endpoint))
    }
}

/// A tool that repeats its credential must not hand it to the model or the user.
fn without_secret(body: Bytes, endpoint: &Endpoint) -> Bytes {
    let secret = endpoint.secret().ok().flatten().filter(|it| it.expose().len() >= DISTINCT_SECRET);
    match (secret, str::from_utf8(&body)) {
        (Some(secret), Ok(text)) if text.contains(secret.expose()) => {
            text.replace(secret.expose(), "(credential removed)").into()
        }
        _ => body,
    }
}

impl From<&ToolError> for ToolFailure {
    fn from(error: &ToolError) -> Self {
        match error {
            ToolError::Unreachable(_) | ToolError::Status(_) | ToolError::BrokeOff => Self::Failed,
            ToolError::TimedOut => Self::TimedOut,
            ToolError::TooLarge => Self::TooLarge,
            ToolError::Invalid(_) => Self::Invalid,
        }
    }
}
