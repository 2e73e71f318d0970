//! One run of a batch: a feeder starts the rows that are left, and a writer makes their outcomes
//! durable. While the writer cannot, the feeder starts none, so little is ever at stake.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::{self, Outcome, Status};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::feed::Feeder;
use super::runs::{Audience, Progress};
use super::shared::{self, Crew, Succession};
use super::work::Work;
use super::{count, portions};

/// How long outcomes gather between two writes, and how many can.
const GATHER_TIME: Duration = Duration::from_millis(20);
const GATHERED: usize = 4096;
/// A write that takes longer than this holds the feeder up.
const SLOW_WRITE: Duration = Duration::from_millis(500);
/// How a run waits out a host or keeper that is away, or a full disk.
pub(super) const RETRY_AFTER: Duration = Duration::from_millis(250);
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);

pub(super) struct Run {
    pub work: Arc<Work>,
    pub how: batch::Run,
    pub progress: watch::Sender<Progress>,
    pub audience: watch::Sender<Audience>,
    pub crew: Crew,
    /// Lets the rows under way end, and leaves the rest to another enclave.
    pub leave: CancellationToken,
    /// Its end has been published.
    pub over: CancellationToken,
}

/// The outcome of the row at a place in a chunk.
pub(super) type Ended = (usize, (usize, Outcome));

impl Run {
    /// Takes the lead, and runs until no row is left, nobody wants more, or it must stop.
    pub async fn lead(self: &Arc<Self>, succession: Succession) -> Result<(), Failure> {
        let ended = match shared::lead(&self.work.stored.shelf, succession).await? {
            None => self.drive().await,
            Some(leadership) => tokio::select! {
                biased;
                never = leadership.serve(self) => match never {},
                ended = self.drive() => ended,
            },
        };
        self.work.enclave.runs.note_end(&self.work, ended.clone().err());
        ended
    }

    async fn drive(self: &Arc<Self>) -> Result<(), Failure> {
        let mut status = Status { is_running: true, ..count(&self.work.stored).await? };
        if self.how.retry {
            status.failed = 0;
        }
        self.progress.send_replace(Some(Ok(status)));

        let (ended, to_write) = mpsc::channel(GATHERED);
        let (writing_slowly, is_writing_slowly) = watch::channel(false);
        let feed = async { Ok(Feeder::new(self, ended, is_writing_slowly).feed().await) };
        // What has been answered is written however the feeder ends, but not the other way round.
        tokio::try_join!(feed, self.write(to_write, writing_slowly))?.0
    }

    /// How a twin is to go on without this enclave. A batch that is not detached has its client.
    pub fn will(&self) -> Option<batch::Run> {
        let Audience { is_detached, concurrency, .. } = *self.audience.borrow();
        is_detached.then_some(batch::Run { detach: true, retry: false, concurrency })
    }

    /// What twins are told of its end, unless it is left to them.
    pub fn farewell(&self) -> Option<Option<Failure>> {
        let progress = self.progress.borrow().clone();
        let trouble = progress.and_then(|it| it.map_or_else(Some, |status| status.trouble));
        (trouble.is_some() || !self.leave.is_cancelled()).then_some(trouble)
    }

    pub fn publish_end(&self, ended: Result<(), Failure>) {
        self.progress.send_modify(|progress| match progress {
            Some(Ok(status)) => (status.is_running, status.trouble) = (false, ended.err()),
            _ => *progress = ended.err().map(Err),
        });
    }

    async fn write(
        &self,
        mut ended: mpsc::Receiver<Ended>,
        writing_slowly: watch::Sender<bool>,
    ) -> Result<(), Failure> {
        let mut gathered = Vec::new();
        while ended.recv_many(&mut gathered, GATHERED).await > 0 {
            let mut chunks = BTreeMap::<_, Vec<_>>::new();
            gathered.drain(..).for_each(|(chunk, it)| chunks.entry(chunk).or_default().push(it));
            let mut storing = pin!(self.store(chunks));
            match timeout(SLOW_WRITE, &mut storing).await {
                Ok(stored) => stored?,
                Err(_) => {
                    writing_slowly.send_replace(true);
                    storing.await?;
                    writing_slowly.send_replace(false);
                }
            }
            if !ended.is_closed() {
                sleep(GATHER_TIME).await;
            }
        }
        Ok(())
    }

    async fn store(&self, chunks: BTreeMap<usize, Vec<(usize, Outcome)>>) -> Result<(), Failure> {
        for (chunk, outcomes) in chunks {
            for portion in portions(outcomes, |(_, outcome)| Some(outcome)) {
                self.persist(|| self.work.stored.put_outcomes(chunk, &portion)).await?;
                self.update(|status| portion.iter().for_each(|(_, outcome)| status.count(outcome)));
            }
        }
        Ok(())
    }

    /// Tries until it works, and meanwhile tells the watchers what is wrong.
    pub async fn persist<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let (started, mut was_troubled) = (Instant::now(), false);
        loop {
            let may_wait = started.elapsed() < GIVE_UP_AFTER && !self.work.stop.is_cancelled();
            match attempt().await {
                Err(failure) if failure.fault == Fault::Unavailable && may_wait => {
                    self.update(|status| status.trouble = Some(failure));
                    was_troubled = true;
                    sleep(RETRY_AFTER).await;
                }
                outcome => {
                    if was_troubled {
                        self.update(|status| status.trouble = None);
                    }
                    return outcome;
                }
            }
        }
    }

    fn update(&self, change: impl FnOnce(&mut Status)) {
        self.progress.send_modify(|progress| {
            if let Some(Ok(status)) = progress {
                change(status);
            }
        });
    }
}

pub(super) fn broke_off() -> Failure {
    Failure::new(Fault::Unavailable, "the run of the batch broke off")
}

pub(super) fn cancelled() -> Failure {
    Failure::new(Fault::Cancelled, "the batch was cancelled")
}
