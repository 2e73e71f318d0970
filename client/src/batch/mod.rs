//! Batches: many rows, each through the agent, which survive a crash of any party.
//!
//! [`plan`] a job and make its [`Ticket`], which must be kept. Then, with [`Client::batch`],
//! submit it, run it, fetch the answers and delete it.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use cloister::batch::{Input, MAX_LIFE, Piece, Row, Run, Task, Ticket, plan};
//! use cloister::{Client, Token};
//!
//! # async fn example(client: Client, token: Token) -> Result<(), Box<dyn std::error::Error>> {
//! let row = |text: &str| Row { input: Input::Cells(vec![text.into()]), layout: Vec::new() };
//! let rows = Arc::new(vec![row("Where is my parcel?"), row("Call me on 13800138000.")]);
//! let template = vec![Piece::Text("Reply to: ".into()), Piece::Cell(0)];
//! let job = plan(Task { template, ..Task::default() }, Vec::new(), &*rows)?;
//! let ticket = Ticket::new(&job)?;
//!
//! let batch = client.batch(&token, &ticket);
//! batch.submit(&job, rows, MAX_LIFE).await?;
//! let mut watch = batch.run(Run::default()).await?;
//! while watch.next().await?.is_running {}
//!
//! let mut outcomes = Vec::new();
//! let fetch = batch.fetch().await?;
//! let (receipt, _) = fetch.each(|_, outcome| Ok(outcomes.push(outcome.cloned()))).await?;
//! batch.delete().await?;
//! # Ok(())
//! # }
//! ```

mod plan;

use std::io;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use cloister_protocol::api::{Failure, Fault};
pub use cloister_protocol::batch::{
    Account, Answer, Counts, Input, Job, MAX_LIFE, Outcome, Piece, Receipt, Row, Run, Status, Task,
};
use cloister_protocol::batch::{
    Action, BatchId, BatchKey, ChunkInfo, Command, PATH, Report, Tally,
};
use cloister_protocol::{CryptoFailed, Digest, SecretKey, frame, limits};
use futures_util::{StreamExt, stream};
use http::Method;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use crate::connection::{Connection, Frames};
use crate::{Client, Error, Token};
pub use plan::{Rows, RowsError, plan};

/// All that opens a batch, beside its submitter's token. Without it the answers are lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    key: BatchKey,
    job: Digest,
}

/// One batch, as its submitter commands it.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    client: &'a Client,
    token: &'a Token,
    ticket: &'a Ticket,
}

/// A run as it goes. One that is not detached starts no more rows once this is dropped.
pub struct Watch(Frames);

/// The answers of a batch on their way. None may be relied on before [`Fetch::each`] has returned.
pub struct Fetch {
    job: Job,
    frames: Frames,
    signer: Connection,
}

/// Why something could not be done with a batch.
#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    /// The enclave could not be reached, or refused.
    #[error(transparent)]
    Client(#[from] Error),
    /// The rows could not be read, or taken.
    #[error(transparent)]
    Rows(RowsError),
    /// The rows are not the ones that were planned.
    #[error("the input changed while it was being sent")]
    Changed,
    /// The answers are not the ones that the enclave signed for this job.
    #[error("the receipt does not match the rows and answers that came, so none of them is used")]
    Receipt,
}

impl Ticket {
    /// A new key for `job`.
    pub fn new(job: &Job) -> Result<Self, CryptoFailed> {
        Ok(Self { key: BatchKey(SecretKey::generate()?), job: job.digest() })
    }

    /// The batch's name in the host's store, if `user` submits it.
    pub fn id(&self, user: &str) -> BatchId {
        self.key.id(user)
    }
}

impl Client {
    /// The batch that `ticket` opens for the holder of `token`.
    pub fn batch<'a>(&'a self, token: &'a Token, ticket: &'a Ticket) -> Batch<'a> {
        Batch { client: self, token, ticket }
    }
}

impl Batch<'_> {
    /// Stores `job` and its `rows` on the host for `life`, at most [`MAX_LIFE`]. Whatever was stored
    /// under the ticket before is gone, answers too.
    pub async fn submit(
        self,
        job: &Job,
        rows: Arc<impl Rows>,
        life: Duration,
    ) -> Result<Status, BatchError> {
        let mut reading = None;
        let chunks = || {
            let (frames, mut to_send) = mpsc::channel(2);
            let (planned, rows) = (job.chunks.clone(), Arc::clone(&rows));
            reading = Some(spawn_blocking(move || read_as_planned(&*rows, planned, &frames)));
            stream::poll_fn(move |context| to_send.poll_recv(context))
        };
        let action = Action::Submit(job.clone().into(), life);
        let sent = async { Watch(self.send(action, chunks).await?.0).last().await }.await;
        let Some(reading) = reading else { return Ok(sent?) };
        // If the rows broke off, that is why the enclave refused them.
        match reading.await.map_err(|panic| BatchError::Rows(panic.into()))? {
            Ok(()) | Err(BatchError::Client(Error::Lost)) => Ok(sent?),
            Err(error) => Err(error),
        }
    }

    /// Runs the rows that are left, or joins the run that is under way. An enclave that was
    /// restarted knows nothing of a batch until this is called again.
    pub async fn run(self, how: Run) -> Result<Watch, Error> {
        self.command(Action::Run(how)).await
    }

    /// How far it has come. This starts nothing.
    pub async fn status(self) -> Result<Status, Error> {
        self.command(Action::Status).await?.last().await
    }

    /// How far a detached batch has come, having made it go on if it had stopped short. If this
    /// enclave will never run it, the status has that as its trouble, of [`Fault::InvalidRequest`]
    /// or [`Fault::DamagedBatch`].
    pub async fn resume(self, concurrency: Option<NonZeroU16>) -> Result<Status, Error> {
        let status = self.status().await?;
        if status.is_running || status.is_complete() {
            return Ok(status);
        }
        if status.trouble.as_ref().is_some_and(|trouble| trouble.fault == Fault::DamagedBatch) {
            return Ok(status);
        }
        match self.run(Run { detach: true, retry: false, concurrency }).await?.last().await {
            Err(Error::Failed(refusal @ Failure { fault: Fault::InvalidRequest, .. })) => {
                Ok(Status { trouble: Some(refusal), ..status })
            }
            resumed => resumed.map(|now| Status { trouble: now.trouble.or(status.trouble), ..now }),
        }
    }

    /// Ends the run. The answers so far stay, and the rest can still be run.
    pub async fn stop(self) -> Result<Status, Error> {
        self.command(Action::Stop).await?.last().await
    }

    /// Starts to fetch every row with its outcome so far.
    pub async fn fetch(self) -> Result<Fetch, BatchError> {
        let (mut frames, signer) = self.send(Action::Fetch, stream::empty).await?;
        match report(&mut frames).await? {
            Report::Job(job) if job.digest() == self.ticket.job => {
                Ok(Fetch { job: *job, frames, signer })
            }
            _ => Err(BatchError::Receipt),
        }
    }

    /// Has the host remove it. It is no error if it is gone already.
    pub async fn delete(self) -> Result<(), Error> {
        let Watch(mut frames) = self.command(Action::Delete).await?;
        report(&mut frames).await?;
        frames.close().await;
        Ok(())
    }

    async fn command(self, action: Action) -> Result<Watch, Error> {
        Ok(Watch(self.send(action, stream::empty).await?.0))
    }

    /// Sends `action`, and after it the frames that `more` gives at each try.
    async fn send<S: stream::Stream<Item = Vec<u8>> + Send + 'static>(
        self,
        action: Action,
        mut more: impl FnMut() -> S,
    ) -> Result<(Frames, Connection), Error> {
        let command = Command { key: self.ticket.key.clone(), action };
        let first = frame::encode(&command, limits::REQUEST).map_err(Error::sending)?;
        let body = || {
            Body::from_stream(stream::iter([first.clone()]).chain(more()).map(Ok::<_, io::Error>))
        };
        self.client.send((Method::POST, PATH), self.token, body).await
    }
}

impl Watch {
    /// The next status. The last is the first that is not running or, if detached, the only one.
    pub async fn next(&mut self) -> Result<Status, Error> {
        let Report::Status(status) = report(&mut self.0).await? else {
            return Err(Error::Unreadable);
        };
        Ok(status)
    }

    /// The one status of a detached run.
    pub async fn last(mut self) -> Result<Status, Error> {
        let status = self.next().await?;
        self.0.close().await;
        Ok(status)
    }
}

impl Fetch {
    /// The job, which is the one that the ticket was made for.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Gives each row to `take`, in order, with its outcome unless it was never run. Returns the
    /// receipt and its account, once that has been checked against all that `take` got.
    pub async fn each(
        mut self,
        mut take: impl FnMut(&Row, Option<&Outcome>) -> Result<(), RowsError>,
    ) -> Result<(Receipt, Account), BatchError> {
        let mut tally = Tally::new(&self.job);
        loop {
            match report(&mut self.frames).await? {
                Report::Rows(rows) => rows.iter().try_for_each(|(row, outcome)| {
                    tally.add(row, outcome.as_ref());
                    take(row, outcome.as_ref()).map_err(BatchError::Rows)
                })?,
                Report::Receipt(receipt) => {
                    self.frames.close().await;
                    let account = tally
                        .finish()
                        .and_then(|it| receipt.verify(&self.signer.enclave.key, &it).cloned());
                    return Ok((
                        receipt.with_voucher(&self.signer.voucher),
                        account.ok_or(BatchError::Receipt)?,
                    ));
                }
                _ => return Err(Error::Unreadable.into()),
            }
        }
    }
}

impl BatchError {
    /// The enclave's reason, if it gave one.
    pub fn fault(&self) -> Option<Fault> {
        match self {
            Self::Client(Error::Failed(failure)) => Some(failure.fault),
            _ => None,
        }
    }

    /// Whether a restart of the host or the enclave would explain it.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Client(Error::Lost)) || self.fault() == Some(Fault::Unavailable)
    }
}

impl From<Failure> for BatchError {
    fn from(failure: Failure) -> Self {
        Self::Client(failure.into())
    }
}

/// Gives `frames` each chunk of `rows`, as long as they are the `planned` ones.
fn read_as_planned(
    rows: &impl Rows,
    planned: Vec<ChunkInfo>,
    frames: &mpsc::Sender<Vec<u8>>,
) -> Result<(), BatchError> {
    let mut planned = planned.into_iter();
    plan::each_chunk(rows, |info, chunk| {
        planned.next().filter(|planned| *planned == info).ok_or(BatchError::Changed)?;
        let frame = frame::encode(&chunk, limits::CHUNK).map_err(Error::sending)?;
        Ok(frames.blocking_send(frame).map_err(|_| Error::Lost)?)
    })?;
    planned.next().map_or(Ok(()), |_| Err(BatchError::Changed))
}

async fn report(frames: &mut Frames) -> Result<Report, Error> {
    Ok(frames.next::<Result<Report, Failure>>().await??)
}
