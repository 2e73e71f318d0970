//! Batches. The enclave keeps nothing of them but the runs that are under way: after a restart, a
//! batch waits on the host until its submitter sends the key again, or a [twin](shared) goes on.

mod feed;
mod row;
mod run;
mod runs;
mod shared;
mod shelf;
mod work;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cloister_privacy::{Detector, Questions};
use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::{
    self, Account, Action, Command, Job, MAX_LIFE, Outcome, Receipt, Report, Row, Status, Tally,
};
use cloister_protocol::{limits, token};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::Enclave;
use crate::agent::{detect, unanswerable};
use crate::caller::Caller;
use crate::upload::Upload;
pub use runs::Runs;
pub use shared::Errand;
use shared::Succession;
use shelf::{Header, Shelf, Stored};
use work::Work;

/// How many chunks are on their way to or from the host at once.
const IN_TRANSIT: usize = 4;
/// Outcomes travel in portions of about this many bytes.
const PORTION: usize = 1 << 20;
/// How often a client hears how far a run has come.
const REPORT_AFTER: Duration = Duration::from_millis(100);

/// The way back to the client, which goes only together with the future that has this.
pub struct Reports(pub mpsc::Sender<Result<Report, Failure>>);

/// Carries out the command that `upload` starts with.
pub async fn serve(
    enclave: &Arc<Enclave>,
    caller: Caller,
    mut upload: Upload,
    reports: &Reports,
) -> Result<(), Failure> {
    let (Command { key, action }, caller) = upload.command(enclave, caller).await?;
    if matches!(action, Action::Submit(..)) {
        enclave.rate.admit(&caller.user)?;
    }
    let shelf = Shelf::new(enclave.host.clone(), &caller, key);
    let now = caller.lease.now();
    if matches!(action, Action::Submit(..) | Action::Delete) {
        // A run that cannot be stopped ends when it misses its batch.
        let _ = shared::stop(enclave, &caller, &shelf).await;
    }
    let last = match action {
        Action::Submit(job, life) => {
            let (bundle, life) = (&enclave.identity.bundle, life.min(MAX_LIFE));
            let (manifest, model) = (bundle.digest(), bundle.describe_model());
            job.check()?;
            questions(&job, &enclave.detector)?;
            let header = Header { job: *job, manifest, model, expires: now + life };
            Report::Status(submit(&shelf.create(header, life).await?, upload).await?)
        }
        Action::Run(how) => {
            let work = Work::new(enclave, caller, shelf.open(now).await?)?;
            Report::Status(shared::watch(work, how, reports).await?)
        }
        Action::Status => Report::Status(shared::status(enclave, &caller, shelf).await?),
        Action::Stop => {
            shared::stop(enclave, &caller, &shelf).await?;
            Report::Status(status_here(enclave, shelf, now).await?)
        }
        Action::Fetch => {
            let stored = shelf.open(now).await?;
            let contents = fetch(&stored, reports).await?;
            let Header { manifest, model, .. } = stored.header;
            let account =
                Account { time: token::seconds(caller.lease.now()), manifest, model, contents };
            Report::Receipt(Receipt::sign(account, &enclave.identity.key)?.into())
        }
        Action::Delete => shelf.delete().await.map(|()| Report::Deleted)?,
    };
    reports.send(last).await;
    Ok(())
}

fn questions(job: &batch::Job, detector: &Detector) -> Result<Questions, Failure> {
    detect(detector, 0, || Questions::new(job.task.clone(), detector)).map_err(unanswerable)
}

async fn submit(stored: &Stored, upload: Upload) -> Result<Status, Failure> {
    let chunks = stream::try_unfold(upload, async |mut upload| {
        Ok(Some((upload.next::<Vec<Row>>(limits::CHUNK).await?, upload)))
    });
    let chunks = chunks.take(stored.header.job.chunks.len()).enumerate();
    let puts = chunks.map(|(index, rows): (_, Result<_, Failure>)| async move {
        stored.put_rows(index, rows?).await
    });
    if let Err(failure) = puts.buffered(IN_TRANSIT).try_collect::<()>().await {
        // What has arrived is of no use, and may be what filled the disk.
        let _ = stored.shelf.delete().await;
        return Err(failure);
    }
    stored.commit().await?;
    Ok(untouched(&stored.header))
}

/// Reports on this enclave's run for as long as the client is to stay, and returns its last status.
async fn watch_here<T>(
    work: Arc<Work>,
    how: batch::Run,
    reports: &mpsc::Sender<Result<T, Failure>>,
    report: fn(Status) -> T,
) -> Result<Status, Failure> {
    let enclave = Arc::clone(&work.enclave);
    let mut watcher = Runs::join(work, how, Succession::Anyone);
    loop {
        let status = with_model_pause(&enclave, watcher.next().await?);
        if how.detach || !status.is_running {
            return Ok(status);
        }
        let _ = reports.send(Ok(report(status))).await;
        watcher.pause(REPORT_AFTER).await;
    }
}

/// The status of this enclave's run, or else of what is stored.
async fn status_here(enclave: &Enclave, shelf: Shelf, now: SystemTime) -> Result<Status, Failure> {
    if let Some(status) = enclave.runs.status(shelf.id).await {
        return Ok(with_model_pause(enclave, status));
    }
    let trouble = enclave.runs.trouble(shelf.id);
    Ok(Status { trouble, ..count(&shelf.open(now).await?).await? })
}

/// Says so if a run stands still because the model has asked for a long pause.
fn with_model_pause(enclave: &Enclave, status: Status) -> Status {
    let pause =
        enclave.model.busy_until().map(|until| until.duration_since(Instant::now()).as_secs());
    let pause = pause.filter(|&seconds| status.is_running && seconds > 1).map(|seconds| {
        Failure::new(
            Fault::ModelBusy,
            format!("the model has asked for {seconds} more seconds' pause"),
        )
    });
    Status { trouble: status.trouble.or(pause), ..status }
}

async fn fetch(stored: &Stored, reports: &Reports) -> Result<batch::Contents, Failure> {
    let job: &Job = &stored.header.job;
    reports.send(Report::Job(job.clone().into())).await;
    let mut tally = Tally::new(job);
    for chunk in 0..job.chunks.len() {
        let (rows, outcomes) = tokio::try_join!(stored.rows(chunk), stored.outcomes(chunk))?;
        let rows = rows.into_iter().zip(outcomes);
        for portion in portions(rows, |(_, outcome)| outcome.as_ref()) {
            portion.iter().for_each(|(row, outcome)| tally.add(row, outcome.as_ref()));
            reports.send(Report::Rows(portion)).await;
        }
    }
    tally.finish().ok_or(Failure::new(Fault::DamagedBatch, "the stored rows are not the job's"))
}

/// The status of a batch that is not running, from what the host has.
async fn count(stored: &Stored) -> Result<Status, Failure> {
    let mut status = untouched(&stored.header);
    let chunks = stream::iter(0..stored.header.job.chunks.len());
    let mut chunks = chunks.map(|chunk| stored.outlines(chunk)).buffered(IN_TRANSIT);
    while let Some(outcomes) = chunks.try_next().await? {
        outcomes.iter().flatten().for_each(|outcome| status.count(outcome));
    }
    Ok(status)
}

fn untouched(Header { job, expires, .. }: &Header) -> Status {
    let (rows, expires) = (job.rows(), *expires);
    Status { rows, answered: 0, failed: 0, is_running: false, trouble: None, expires }
}

/// Splits `items`, so that long answers do not add up past the limit of one frame.
fn portions<T>(
    items: impl IntoIterator<Item = T>,
    outcome: fn(&T) -> Option<&Outcome>,
) -> Vec<Vec<T>> {
    let (mut portions, mut bytes) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        let size = outcome(&item).map_or(0, Outcome::size);
        match portions.last_mut().filter(|_| bytes + size <= PORTION) {
            Some(portion) => portion.push(item),
            None => {
                portions.push(vec![item]);
                bytes = 0;
            }
        }
        bytes += size;
    }
    portions
}

impl Reports {
    async fn send(&self, report: Report) {
        let _ = self.0.send(Ok(report)).await;
    }
}
