//! An answer as it streams in.

use std::sync::Arc;

use cloister_protocol::api::{Done, Event, Finish, Seen, Usage};
use cloister_protocol::approval::Waiting;
use cloister_protocol::client_tools::Handed;
use cloister_protocol::receipt::{Call, Receipt};
use cloister_protocol::{Plaintext, SecretKey};

use crate::connection::Frames;
use crate::{Conversation, Error};

/// A turn in progress. To drop it ends the turn.
///
/// ```no_run
/// use cloister::approvals::Decision;
/// use cloister::{Ask, Client, Error, Progress, Token};
///
/// # async fn example(client: Client, token: Token) -> Result<(), Error> {
/// let mut reply = client.ask(&token, Ask::new("Refund order A-1001.")).await?;
/// let answer = loop {
///     match reply.next().await? {
///         Progress::Text(part) => print!("{}", part.expose()),
///         Progress::Waiting(call, true) => drop(client.decide(&token, call.id, Decision::Deny).await?),
///         Progress::Done(answer) => break answer,
///         _ => {}
///     }
/// };
/// eprintln!("{} calls", answer.calls.len());
/// # Ok(())
/// # }
/// ```
pub struct Reply {
    frames: Frames,
    secret: SecretKey,
    voucher: Arc<str>,
    text: Plaintext,
    calls: Vec<Call>,
}

/// Something that happened in a turn.
#[derive(Debug)]
pub enum Progress {
    /// The next part of the answer.
    Text(Plaintext),
    /// Masked text as the model read or wrote it, if the options asked to explain.
    Seen(Seen, String),
    /// A high-risk call waits for a person; and whether the asker may be that person.
    Waiting(Waiting, bool),
    /// Something to know about the answer, such as why it is less exact.
    Notice(String),
    /// The gate decided a call, and it has ended.
    Call(Call),
    /// The answer is whole. Nothing follows.
    Done(Box<Answer>),
}

/// A whole answer.
#[derive(Debug)]
pub struct Answer {
    /// The answer, with its values restored.
    pub text: Plaintext,
    /// The conversation with this turn in it.
    pub conversation: Conversation,
    /// Every call that the model proposed.
    pub calls: Vec<Call>,
    /// The enclave's signed account of the turn.
    pub receipt: Receipt,
    /// Why the model stopped.
    pub finish: Finish,
    /// The calls to the caller's own tools. The turn goes on when their results are sent.
    pub handed: Vec<Handed>,
    /// The tokens of all the turn's steps.
    pub usage: Usage,
}

impl Reply {
    pub(crate) fn new(frames: Frames, secret: SecretKey, voucher: Arc<str>) -> Self {
        Self { frames, secret, voucher, text: Plaintext::default(), calls: Vec::new() }
    }

    /// Waits for the next thing to happen.
    pub async fn next(&mut self) -> Result<Progress, Error> {
        match self.frames.next().await? {
            Event::Text(part) => {
                self.text.push_str(part.expose());
                Ok(Progress::Text(part))
            }
            Event::Seen(seen, masked) => Ok(Progress::Seen(seen, masked)),
            Event::Waiting(call, is_askers) => Ok(Progress::Waiting(call, is_askers)),
            Event::Notice(notice) => Ok(Progress::Notice(notice)),
            Event::Call(call) => {
                self.calls.push(call.clone());
                Ok(Progress::Call(call))
            }
            Event::Done(done) => {
                self.frames.close().await;
                Ok(Progress::Done(Box::new(self.answer(*done))))
            }
            Event::Failed(failure) => {
                self.frames.close().await;
                Err(failure.into())
            }
        }
    }

    /// Waits for the whole answer.
    pub async fn finish(&mut self) -> Result<Answer, Error> {
        loop {
            if let Progress::Done(answer) = self.next().await? {
                return Ok(*answer);
            }
        }
    }

    /// The calls that have ended so far. They stand also if the turn fails.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The receipt is not checked here: it came over the channel that vouches for its key.
    fn answer(&mut self, done: Done) -> Answer {
        let Done { conversation, is_plain, receipt, finish, handed, usage } = done;
        let receipt = receipt.with_voucher(&self.voucher);
        let conversation =
            Conversation { secret: self.secret.clone(), sealed: conversation, is_plain };
        let (text, calls) = (std::mem::take(&mut self.text), self.calls.clone());
        Answer { text, conversation, calls, receipt, finish, handed, usage }
    }
}
