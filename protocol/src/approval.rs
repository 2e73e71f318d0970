//! How a person allows or denies a high-risk call. The client posts one [`Command`] to [`PATH`], and
//! gets one frame with the calls that it concerned.

use serde::{Deserialize, Serialize};

use crate::{Hex, Plaintext};

/// Where commands go.
pub const PATH: &str = "/v1/approvals";

/// The name of one waiting call.
pub type ApprovalId = Hex<12>;

/// What a user wants to do about the calls that they may approve.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Command {
    /// See all of them.
    List,
    /// Decide one.
    Decide(ApprovalId, Decision),
}

/// A person's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names describe the variants")]
pub enum Decision {
    Allow,
    Deny,
}

/// A call that has passed the gate and waits for a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    /// Its name.
    pub id: ApprovalId,
    /// The tool.
    pub tool: String,
    /// The JSON that the tool will get. Only a value that nobody may be shown is a placeholder.
    pub arguments: Plaintext,
    /// Who asked the question.
    pub user: String,
    /// The role that decides; without one, that user does.
    pub role: Option<String>,
    /// When silence becomes a no, in seconds since 1970 by the keeper's clock.
    pub expires: u64,
}
