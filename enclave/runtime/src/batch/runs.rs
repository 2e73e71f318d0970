//! The runs that are under way: at most one for a batch, however many clients watch it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::{self, BatchId, Status};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::run::{Run, broke_off};
use super::shared::{Crew, Succession};
use super::work::Work;
use crate::Enclave;

#[derive(Default)]
pub struct Runs {
    under_way: Mutex<HashMap<BatchId, Handle>>,
    /// Why the last run of a batch ended early, until the batch expires. Nobody may have watched it.
    ended_early: Mutex<HashMap<BatchId, (Failure, SystemTime)>>,
}

/// How far a run has come, once it has counted what is stored; or why it could not start.
pub(super) type Progress = Option<Result<Status, Failure>>;

/// What the outside has of a run. The run has ended when its end of `progress` is gone.
#[derive(Clone)]
struct Handle {
    progress: watch::Receiver<Progress>,
    audience: watch::Sender<Audience>,
    stop: CancellationToken,
}

/// Who wants a run to go on.
#[derive(Default)]
pub(super) struct Audience {
    pub is_detached: bool,
    watchers: usize,
    /// The limit of the client that came last.
    pub concurrency: Option<NonZeroU16>,
}

/// A client that watches a run. One that is not detached starts no rows without any.
pub(super) struct Watcher(Handle);

/// Takes a run off the list however it ends.
struct Listing(Arc<Enclave>, BatchId);

impl Runs {
    /// Watches the run of this batch, which is started if there is none.
    pub(super) fn join(work: Arc<Work>, how: batch::Run, succession: Succession) -> Watcher {
        let (enclave, id) = (Arc::clone(&work.enclave), work.stored.shelf.id);
        let mut runs = lock(&enclave.runs.under_way);
        let slot = match runs.entry(id) {
            Entry::Occupied(known) => return Watcher::new(known.get().clone(), how),
            Entry::Vacant(slot) => slot,
        };
        let ((progress, watched), audience) = (watch::channel(None), watch::Sender::default());
        let handle =
            Handle { progress: watched, audience: audience.clone(), stop: work.stop.clone() };
        let watcher = Watcher::new(slot.insert(handle).clone(), how);

        let listing = Listing(Arc::clone(&enclave), id);
        let (crew, leave, over) = (Crew::new(), CancellationToken::new(), CancellationToken::new());
        let run = Arc::new(Run { work, how, progress, audience, crew, leave, over });
        tokio::spawn(async move {
            let _over = run.over.clone().drop_guard();
            let ended = run.lead(succession).await;
            // Off the list first, so that whoever sees this end can start the next run.
            drop(listing);
            run.publish_end(ended);
        });
        watcher
    }

    /// The status of the batch's run, if it has one.
    pub(super) async fn status(&self, id: BatchId) -> Option<Status> {
        let mut progress = lock(&self.under_way).get(&id)?.progress.clone();
        progress.wait_for(Option::is_some).await.ok()?.clone()?.ok()
    }

    /// Returns once the batch has no run, and all that was answered is stored, whether it had one.
    pub(super) async fn stop(&self, id: BatchId) -> bool {
        let Some(Handle { mut progress, stop, .. }) = lock(&self.under_way).get(&id).cloned()
        else {
            return false;
        };
        stop.cancel();
        let _ = progress.wait_for(has_ended).await;
        true
    }

    /// Why the batch's last run ended early, if it did.
    pub(super) fn trouble(&self, id: BatchId) -> Option<Failure> {
        lock(&self.ended_early).get(&id).map(|(failure, _)| failure.clone())
    }

    pub(super) fn note_end(&self, work: &Work, failure: Option<Failure>) {
        let (id, mut ended_early) = (work.stored.shelf.id, lock(&self.ended_early));
        ended_early
            .retain(|other, (_, expires)| *other != id && *expires > work.caller.lease.now());
        let failure = failure.filter(|failure| failure.fault != Fault::Cancelled);
        ended_early.extend(failure.map(|failure| (id, (failure, work.stored.header.expires))));
    }
}

fn lock<T>(map: &Mutex<T>) -> MutexGuard<'_, T> {
    map.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Audience {
    pub fn is_there(&self) -> bool {
        self.is_detached || self.watchers > 0
    }
}

impl Watcher {
    fn new(mut handle: Handle, how: batch::Run) -> Self {
        handle.audience.send_modify(|audience| {
            audience.is_detached |= how.detach;
            audience.concurrency = how.concurrency;
            audience.watchers += 1;
        });
        handle.progress.mark_changed();
        Self(handle)
    }

    /// The status, once it has changed or a second has passed.
    pub async fn next(&mut self) -> Result<Status, Failure> {
        loop {
            let changed = tokio::time::timeout(Duration::from_secs(1), self.0.progress.changed());
            if let Ok(Err(_)) = changed.await {
                return Err(broke_off());
            }
            if let Some(status) = self.0.progress.borrow_and_update().clone() {
                return status;
            }
        }
    }

    /// Waits for `time`, or until the run ends.
    pub async fn pause(&self, time: Duration) {
        let _ = tokio::time::timeout(time, self.0.progress.clone().wait_for(has_ended)).await;
    }
}

fn has_ended(progress: &Progress) -> bool {
    progress.as_ref().is_some_and(|status| !status.as_ref().is_ok_and(|it| it.is_running))
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.audience.send_modify(|audience| audience.watchers -= 1);
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        lock(&self.0.runs.under_way).remove(&self.1);
    }
}
