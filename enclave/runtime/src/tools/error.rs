//! Why a call gave no result.

use std::time::Duration;

use cloister_privacy::{InvalidResult, ToolFailure, Unread};
use cloister_protocol::limits;
use cloister_protocol::manifest::route::Unfit;

use super::mcp::McpFault;
use crate::room::NoRoom;

/// Why a call gave no result, for the user. The model learns only the [`ToolFailure`].
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("the tool {0}")]
    NoResponse(String),
    #[error("the tool answered with status {0}")]
    Status(u16),
    /// With how long it asked to be left alone.
    #[error("the tool answered with status {0}")]
    Busy(u16, Option<Duration>),
    #[error("the tool's result broke off")]
    BrokeOff,
    #[error("the tool did not answer within its time limit")]
    TimedOut,
    #[error("{}", limits::TOOL_RESULT)]
    TooLarge,
    #[error("the tool's result was not taken: {0}")]
    NoRoom(#[from] NoRoom),
    #[error(transparent)]
    Invalid(#[from] InvalidResult),
    #[error("the call was not sent: {0}")]
    Unfit(#[from] Unfit),
    #[error(transparent)]
    Mcp(#[from] McpFault),
}

impl ToolError {
    /// The cause as the owner's log has it: without anything that a server or a library wrote.
    pub fn for_log(&self) -> String {
        match self {
            Self::NoResponse(_) => "the tool could not be reached, or did not answer".into(),
            other => other.to_string(),
        }
    }

    /// Whether it is about the tool's state, and not about what it was asked.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Status(status) => {
                !(400..500).contains(status) || matches!(status, 401 | 403 | 408)
            }
            Self::TooLarge | Self::Invalid(InvalidResult::Unread(Unread::TooMuch(_))) => false,
            Self::Unfit(_)
            | Self::NoRoom(NoRoom::Ever(_))
            | Self::Invalid(InvalidResult::TooManyGroups | InvalidResult::TooMuchKept) => false,
            Self::Mcp(McpFault::Failed | McpFault::Refused | McpFault::WantsMore) => false,
            _ => true,
        }
    }
}

impl From<&ToolError> for ToolFailure {
    fn from(error: &ToolError) -> Self {
        match error {
            ToolError::NoResponse(_)
            | ToolError::Status(_)
            | ToolError::Busy(..)
            | ToolError::BrokeOff
            | ToolError::Unfit(_)
            | ToolError::Mcp(_)
            | ToolError::NoRoom(NoRoom::Now)
            | ToolError::Invalid(InvalidResult::Unread(Unread::Failed(_))) => Self::Failed,
            ToolError::TimedOut => Self::TimedOut,
            ToolError::TooLarge
            | ToolError::NoRoom(NoRoom::Ever(_))
            | ToolError::Invalid(
                InvalidResult::TooMuchKept | InvalidResult::Unread(Unread::TooMuch(_)),
            ) => Self::TooLarge,
            ToolError::Invalid(_) => Self::Invalid,
        }
    }
}
