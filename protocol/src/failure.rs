//! Why the enclave gave no answer.

use http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::CryptoFailed;
use crate::limits::TooLarge;
use crate::token::TokenError;

/// Why a request failed. The message quotes nothing private.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Who must act.
    pub fault: Fault,
    /// The cause, for a person.
    pub message: String,
}

/// The sort of a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// The token is missing, forged or expired.
    InvalidApiKey,
    /// The request is malformed, or asks for something that cannot be done.
    InvalidRequest,
    /// The request is past a limit.
    TooLarge,
    /// The conversation does not fit into the model's context.
    ContextLengthExceeded,
    /// The history or the sealed conversation cannot be used.
    UnknownConversation,
    /// The model stayed busy.
    ModelBusy,
    /// The model failed, or could not be reached.
    ModelFailed,
    /// The model took longer than its time limit.
    ModelTimeout,
    /// The model did not come to an answer within the manifest's number of steps.
    TooManySteps,
    /// The enclave cannot serve now.
    Unavailable,
    /// The host has no batch that this key opens for this user.
    UnknownBatch,
    /// The host has lost a part of the batch.
    DamagedBatch,
    /// The batch was stopped before its end.
    Cancelled,
    /// A tool that a row of a batch called was down or busy.
    ToolFailed,
    /// The user's roles do not allow it.
    Forbidden,
    /// What was named is not there, or not this user's to see.
    NotFound,
    /// The user has asked more often than the manifest allows.
    RateLimited,
}

impl Failure {
    /// A failure that `message` explains.
    pub fn new(fault: Fault, message: impl ToString) -> Self {
        Self { fault, message: message.to_string() }
    }
}

impl From<TooLarge> for Failure {
    fn from(error: TooLarge) -> Self {
        Self::new(Fault::TooLarge, error)
    }
}

impl From<TokenError> for Failure {
    fn from(error: TokenError) -> Self {
        Self::new(Fault::InvalidApiKey, error)
    }
}

impl From<CryptoFailed> for Failure {
    fn from(error: CryptoFailed) -> Self {
        Self::new(Fault::Unavailable, error)
    }
}

impl Fault {
    /// The HTTP status for it.
    pub fn status(self) -> StatusCode {
        self.describe().0
    }

    /// Its name for programs; OpenAI's, where that has one.
    pub fn code(self) -> &'static str {
        self.describe().1
    }

    fn describe(self) -> (StatusCode, &'static str) {
        match self {
            Self::InvalidApiKey => (StatusCode::UNAUTHORIZED, "invalid_api_key"),
            Self::InvalidRequest => (StatusCode::BAD_REQUEST, "invalid_request"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::ContextLengthExceeded => (StatusCode::BAD_REQUEST, "context_length_exceeded"),
            Self::UnknownConversation => (StatusCode::BAD_REQUEST, "unknown_conversation"),
            Self::ModelBusy => (StatusCode::TOO_MANY_REQUESTS, "model_busy"),
            Self::ModelFailed => (StatusCode::BAD_GATEWAY, "model_failed"),
            Self::ModelTimeout => (StatusCode::GATEWAY_TIMEOUT, "model_timeout"),
            Self::TooManySteps => (StatusCode::UNPROCESSABLE_ENTITY, "too_many_steps"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Self::UnknownBatch => (StatusCode::NOT_FOUND, "unknown_batch"),
            Self::DamagedBatch => (StatusCode::BAD_GATEWAY, "damaged_batch"),
            Self::Cancelled => (StatusCode::CONFLICT, "batch_cancelled"),
            Self::ToolFailed => (StatusCode::BAD_GATEWAY, "tool_failed"),
            Self::Forbidden => (StatusCode::FORBIDDEN, "forbidden"),
            Self::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            Self::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded"),
        }
    }
}
