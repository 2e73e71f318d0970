//! A batch among twins. One enclave holds the [lead](term): it runs the batch as it would alone, and
//! hands some rows to its [crew]. The others [help], pass their clients' commands on to it, and
//! take over a detached batch if it dies.

mod crew;
mod help;
mod term;

use std::sync::Arc;
use std::time::Duration;

use cloister_protocol::Digest;
use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::queue::{Lead, Term};
use cloister_protocol::batch::{self, BatchKey, Input, Report, Status};
use cloister_protocol::host::Destination;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::shelf::Shelf;
use super::work::Work;
use super::{Reports, count, status_here, watch_here};
use crate::Enclave;
use crate::caller::Caller;
use crate::twins::{Answers, Replies, Reply, Request};
use crate::upload::Upload;
pub(super) use crew::{Crew, Seat};
pub(super) use term::{Succession, lead};

/// How often a batch is looked at whose leader cannot be asked.
const LOOK_AFTER: Duration = Duration::from_secs(1);

/// What a twin is asked to do with a batch.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    Status,
    Stop,
    /// Statuses come back as they would to a client.
    Run(batch::Run),
    /// Answer rows of this submission for the leader of this term. Each [`Order`] follows in a frame.
    Help(Digest, Term),
}

/// From a leader to a twin that helps.
#[derive(Serialize, Deserialize)]
enum Order {
    Row((usize, usize), Input),
    /// How to go on without the leader, if at all. It is repeated, as a sign of life.
    Will(Option<batch::Run>),
    Stop,
    /// The run has ended, early if there is a failure.
    Farewell(Option<Failure>),
}

impl Errand {
    pub async fn serve(
        self,
        enclave: &Arc<Enclave>,
        caller: Caller,
        key: BatchKey,
        upload: Upload,
        replies: &Replies,
    ) -> Result<(), Failure> {
        let (shelf, now) = (Shelf::new(enclave.host.clone(), &caller, key), caller.lease.now());
        let status = match self {
            Self::Status => status_here(enclave, shelf, now).await?,
            Self::Stop => {
                enclave.runs.stop(shelf.id).await;
                return Ok(());
            }
            Self::Run(how) => {
                let work = Work::new(enclave, caller, shelf.open(now).await?)?;
                watch_here(work, how, replies, Reply::Status).await?
            }
            Self::Help(submission, term) => {
                let work = Work::new(enclave, caller, shelf.open(now).await?)?;
                return help::help(work, submission, term, upload, replies).await;
            }
        };
        let _ = replies.send(Ok(Reply::Status(status))).await;
        Ok(())
    }
}

/// The status of a batch, from whichever enclave leads it.
pub(super) async fn status(
    enclave: &Enclave,
    caller: &Caller,
    shelf: Shelf,
) -> Result<Status, Failure> {
    let now = caller.lease.now();
    let Some(leader) = other_leader(enclave, &shelf).await? else {
        return status_here(enclave, shelf, now).await;
    };
    if let Ok(mut answers) = send(enclave, caller, &shelf, &leader, Errand::Status).await
        && let Ok(Reply::Status(status)) = answers.next().await
    {
        answers.close().await;
        return Ok(status);
    }
    Ok(Status { is_running: true, ..count(&shelf.open(now).await?).await? })
}

/// Ends the batch's run, wherever it is.
pub(super) async fn stop(enclave: &Enclave, caller: &Caller, shelf: &Shelf) -> Result<(), Failure> {
    let mut is_stopped = enclave.runs.stop(shelf.id).await;
    let usurp = async {
        let term = match shelf.lead().await? {
            Lead::Unshared | Lead::Free(None) => return Ok(()),
            Lead::Free(Some(term)) => term,
            Lead::Held(term, leader) => {
                if let Ok(answers) = send(enclave, caller, shelf, &leader, Errand::Stop).await {
                    answers.close().await;
                    is_stopped = true;
                }
                term
            }
        };
        // This stops a leader that is no twin, and the heirs of one that has just died.
        term::claim(shelf, Some(term)).await.map(drop)
    };
    usurp.await.or_else(|failure| if is_stopped { Ok(()) } else { Err(failure) })
}

/// Reports on the batch's run for as long as the client is to stay, and returns its last status.
/// The run is here unless another enclave has it.
pub(super) async fn watch(
    work: Arc<Work>,
    mut how: batch::Run,
    reports: &Reports,
) -> Result<Status, Failure> {
    let mut dismissal = work.enclave.twins.dismissal();
    while let Some(leader) = other_leader(&work.enclave, &work.stored.shelf).await? {
        let elsewhere = async {
            match relay(&work, &leader, how, reports).await {
                Err(failure) if failure.fault == Fault::Unavailable && !how.detach => {}
                ended => return ended.map(Some),
            }
            let status = Status { is_running: true, ..count(&work.stored).await? };
            reports.send(Report::Status(status)).await;
            sleep(LOOK_AFTER).await;
            Ok(None)
        };
        tokio::select! {
            last = elsewhere => if let Some(last) = last? { return Ok(last) },
            _ = dismissal.changed(), if !how.detach => {
                return Err(Failure::new(Fault::Unavailable, "the enclave is draining"));
            }
        }
        // A row that has failed since the client came may have called tools.
        how.retry = false;
    }
    watch_here(work, how, &reports.0, Report::Status).await
}

async fn relay(
    work: &Work,
    leader: &Destination,
    how: batch::Run,
    reports: &Reports,
) -> Result<Status, Failure> {
    let Work { enclave, caller, stored, .. } = work;
    let mut answers = send(enclave, caller, &stored.shelf, leader, Errand::Run(how)).await?;
    loop {
        let Reply::Status(status) = answers.next().await? else { continue };
        if how.detach || !status.is_running {
            answers.close().await;
            return Ok(status);
        }
        reports.send(Report::Status(status)).await;
    }
}

async fn other_leader(enclave: &Enclave, shelf: &Shelf) -> Result<Option<Destination>, Failure> {
    if enclave.runs.status(shelf.id).await.is_some() {
        return Ok(None);
    }
    Ok(if let Lead::Held(_, leader) = shelf.lead().await? { Some(leader) } else { None })
}

async fn send(
    enclave: &Enclave,
    caller: &Caller,
    shelf: &Shelf,
    leader: &Destination,
    errand: Errand,
) -> Result<Answers, Failure> {
    enclave.twin(leader).await?.ask(caller, Request::Batch(shelf.key.clone(), errand)).await
}
