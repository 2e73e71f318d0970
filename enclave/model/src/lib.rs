//! The models that answer: one embedded in the enclave, or one on an OpenAI-compatible server.

mod embedded;
mod remote;

use cloister_privacy::{Prompt, ProposedCall};
use cloister_protocol::api::{Failure, Finish, Sampling, Usage};
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::time::Instant;

pub use embedded::{Embedded, LoadError};
pub use remote::{Remote, Transport, retry_after};

/// The parsers, for `fuzz/`.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::embedded::fuzzing::write;
    pub use crate::remote::fuzzing::reply;
}

/// A model. It takes nothing but a [`Prompt`], which holds only masked text.
pub trait Model: Send + Sync {
    /// Runs one step, and sends its text to `text` as it comes. Dropping the future stops the work.
    fn step<'a>(
        &'a self,
        prompt: &'a Prompt<'a>,
        sampling: Sampling,
        priority: Priority,
        text: mpsc::Sender<String>,
    ) -> BoxFuture<'a, Result<Reply, Failure>>;

    /// Until when it has asked not to be sent rows, if it ever has.
    fn busy_until(&self) -> Option<Instant> {
        None
    }
}

/// Who waits for a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// A person. It goes ahead of every row.
    Question,
    /// A batch, by a number that no other has while the enclave runs. Rows with the same number may
    /// gain time from each other's text, so they must be one user's.
    Row(u64),
}

/// How a step ended.
#[derive(Debug)]
pub struct Reply {
    /// The calls that the model proposes. With none, the turn is over.
    pub calls: Vec<ProposedCall>,
    /// Why it stopped.
    pub finish: Finish,
    /// The tokens that it read and wrote.
    pub usage: Usage,
}
