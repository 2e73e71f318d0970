//! Starts the rows of a run that are left, here or on a twin, each when there is room for it.

use std::sync::Arc;

use cloister_protocol::api::Failure;
use cloister_protocol::batch::{Outcome, Row};
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::row;
use super::run::{Ended, Run, broke_off, cancelled};
use super::runs::Audience;
use super::shared::Seat;
use super::work::CHECK_AFTER;

pub(super) struct Feeder<'r> {
    run: &'r Arc<Run>,
    ended: mpsc::Sender<Ended>,
    is_writing_slowly: watch::Receiver<bool>,
    under_way: JoinSet<()>,
    next_check: Instant,
}

/// Where a row runs.
enum Spot {
    Here(#[expect(dead_code, reason = "it is held while the row runs")] OwnedSemaphorePermit),
    There(Seat),
}

/// A row that is left, with its place in its chunk and its earlier outcome.
type Left = (usize, (Row, Option<Outcome>));

impl<'r> Feeder<'r> {
    pub fn new(
        run: &'r Arc<Run>,
        ended: mpsc::Sender<Ended>,
        is_writing_slowly: watch::Receiver<bool>,
    ) -> Self {
        Self {
            run,
            ended,
            is_writing_slowly,
            under_way: JoinSet::new(),
            next_check: Instant::now(),
        }
    }

    /// Rows that are under way are waited for, since they may already have called tools.
    pub async fn feed(mut self) -> Result<(), Failure> {
        let (stop, leave) = (&self.run.work.stop, &self.run.leave);
        let fed = stop.run_until_cancelled(leave.run_until_cancelled(self.start_rows())).await;
        while self.under_way.join_next().await.is_some() {}
        if stop.is_cancelled() { Err(cancelled()) } else { fed.flatten().unwrap_or(Ok(())) }
    }

    /// Each chunk is read while the one before it runs.
    async fn start_rows(&mut self) -> Result<(), Failure> {
        let run = self.run;
        let read = |chunk| AbortOnDropHandle::new(tokio::spawn(left(Arc::clone(run), chunk)));
        let mut reads = (0..run.work.stored.header.job.chunks.len()).map(read).enumerate();
        let mut next = reads.next();
        while let Some((chunk, rows)) = next {
            let rows = rows.await.map_err(|_| broke_off())??;
            next = reads.next();
            for (place, (row, earlier)) in rows {
                if !self.start((chunk, place), row, earlier).await? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Starts a row when its turn has come. Returns false if nobody wants it any more.
    async fn start(
        &mut self,
        (chunk, place): (usize, usize),
        row: Row,
        earlier: Option<Outcome>,
    ) -> Result<bool, Failure> {
        let run = self.run;
        while self.under_way.try_join_next().is_some() {}
        while run
            .audience
            .borrow()
            .concurrency
            .is_some_and(|it| self.under_way.len() >= it.get().into())
        {
            self.under_way.join_next().await;
        }
        let claim = row::claim(&run.work, &row.input).await;
        let spot = loop {
            if !self.is_wanted().await {
                return Ok(false);
            }
            let _ = self.is_writing_slowly.wait_for(|&slowly| !slowly).await;
            if Instant::now() >= self.next_check {
                run.persist(|| run.work.check()).await?;
                self.next_check = Instant::now() + CHECK_AFTER;
            }
            // Other batches need the slots, so none is held while waiting for anything else.
            let spot = tokio::select! {
                biased;
                slot = run.work.enclave.schedule.slot() => Spot::Here(slot.ok_or_else(broke_off)?),
                Some(seat) = run.crew.seat() => Spot::There(seat),
            };
            if run.audience.borrow().is_there() && !*self.is_writing_slowly.borrow() {
                break spot;
            }
        };
        let (work, ended) = (Arc::clone(&run.work), self.ended.clone());
        self.under_way.spawn(async move {
            let outcome = match &spot {
                Spot::Here(_) => row::answer(&work, (chunk, place), &row.input, claim).await,
                Spot::There(seat) => {
                    drop(claim);
                    seat.answer(&work, (chunk, place), &row.input).await
                }
            };
            if let Some(outcome) = outcome {
                let _ = ended.send((chunk, (place, row::after(earlier, outcome)))).await;
            }
            drop(spot);
        });
        Ok(true)
    }

    /// Without an audience, a run lasts until its rows under way have ended. A client that comes
    /// back by then takes it up again.
    async fn is_wanted(&mut self) -> bool {
        let mut audience = self.run.audience.subscribe();
        loop {
            tokio::select! {
                biased;
                _ = audience.wait_for(Audience::is_there) => return true,
                ended = self.under_way.join_next() => if ended.is_none() { return false },
            }
        }
    }
}

async fn left(run: Arc<Run>, chunk: usize) -> Result<Vec<Left>, Failure> {
    let (stored, retry) = (&run.work.stored, run.how.retry);
    let is_left = |it: &Option<Outcome>| it.as_ref().is_none_or(|it| retry && it.answer.is_err());
    let outcomes = run.persist(|| stored.outlines(chunk)).await?;
    if !outcomes.iter().any(is_left) {
        return Ok(Vec::new());
    }
    let rows = run.persist(|| stored.rows(chunk)).await?.into_iter().zip(outcomes);
    Ok(rows.enumerate().filter(|(_, (_, it))| is_left(it)).collect())
}
