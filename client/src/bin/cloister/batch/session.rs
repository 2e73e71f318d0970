//! A user's batches at a verified enclave: following a run, and collecting its answers.

use std::time::{Duration, Instant};

use cloister::batch::{Batch, BatchError, Run, Status};
use cloister::{Client, Error, Fault, Profile, Token};
use cloister_protocol::Digest;

use super::output::Output;
use super::progress::{self, Progress};
use super::record::{Record, Records};
use crate::exit::Exit;
use crate::terminal;

/// How often a command goes on after a lost connection with nothing gained, and after how long.
const TRIES: usize = 4;
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// How long a command waits while the enclave cannot store answers.
const TROUBLE_TIME: Duration = Duration::from_secs(10);

pub struct Session {
    pub records: Records,
    pub user: String,
    pub manifest: Digest,
    client: Client,
    token: Token,
}

impl Session {
    pub async fn open(profile: Profile) -> Result<Self, Exit> {
        let (client, token) = crate::sign_in(profile).await?;
        let user = client.user(&token).await?.name;
        let enclave = client.enclave();
        let (records, manifest) =
            (Records::open(enclave.bundle.pins().owner(), &user)?, enclave.bundle.digest());
        Ok(Self { records, user, manifest, client, token })
    }

    pub fn batch<'a>(&'a self, record: &'a Record) -> Batch<'a> {
        self.client.batch(&self.token, &record.ticket)
    }

    /// Runs the batch until every row has ended, through restarts of the host and the enclave.
    pub async fn follow(&self, record: &Record, retry: bool) -> Result<(), BatchError> {
        let (mut progress, mut tries) = (None, Tries::default());
        loop {
            // A row that has failed under this command may have called tools, and is not run again.
            let retry = retry && progress.is_none();
            let how = Run { detach: false, retry, concurrency: record.concurrency };
            match self.watch(record, how, &mut progress, &mut tries).await {
                Ok(status) if status.is_complete() => return Ok(()),
                Ok(Status { trouble: Some(trouble), .. }) => return Err(trouble.into()),
                // It ended for want of an audience, just as this one came.
                Ok(_) => tries.after(Error::Lost.into()).await?,
                Err(error) => tries.after(error.into()).await?,
            }
        }
    }

    /// Writes the answers. The batch is then deleted, unless there are rows to run again.
    pub async fn collect(&self, record: &Record, output: &Output) -> Result<(), Exit> {
        let fetch = async || output.write(self.batch(record).fetch().await?).await;
        let counts = persist(fetch).await?.contents.counts;
        let summary = progress::in_words(counts.answered, counts.failed, counts.rows);
        let summary = format!("{summary}, in {}", output.path().display());
        if counts.answered < counts.rows {
            return Err(Exit::failed(summary).with_hint(format_args!(
                "the same `cloister batch` command runs only the others; `cloister batch delete {}` gives them up",
                record.id
            )));
        }
        self.delete(record).await.map_err(|error| {
            error.about(format_args!("{summary}, but the host still has the sealed batch"))
        })?;
        terminal::notice(summary);
        Ok(())
    }

    pub async fn delete(&self, record: &Record) -> Result<(), Exit> {
        persist(async || Ok(self.batch(record).delete().await?)).await?;
        self.records.remove(record.name);
        Ok(())
    }

    /// The status at which the run ended, or at which it has been in trouble for too long.
    async fn watch(
        &self,
        record: &Record,
        how: Run,
        progress: &mut Option<Progress>,
        tries: &mut Tries,
    ) -> Result<Status, Error> {
        let mut watch = self.batch(record).run(how).await?;
        let (mut answered, mut last_fine) = (None, Instant::now());
        loop {
            let status = watch.next().await?;
            progress.get_or_insert_with(|| Progress::starting_at(&status)).show(&status);
            if answered.replace(status.answered).is_some_and(|before| before < status.answered) {
                *tries = Tries::default();
            }
            if status.trouble.as_ref().is_none_or(|trouble| trouble.fault == Fault::ModelBusy) {
                last_fine = Instant::now();
            }
            if !status.is_running || last_fine.elapsed() > TROUBLE_TIME {
                return Ok(status);
            }
        }
    }
}

#[derive(Default)]
struct Tries(usize);

impl Tries {
    /// Waits for the next try, or gives `error` back if there is to be none.
    async fn after(&mut self, error: BatchError) -> Result<(), BatchError> {
        self.0 += 1;
        if self.0 >= TRIES || !error.is_transient() {
            return Err(error);
        }
        tokio::time::sleep(RETRY_AFTER).await;
        Ok(())
    }
}

/// Does something that can safely be done twice, through a restart of the host or the enclave.
pub async fn persist<T>(attempt: impl AsyncFn() -> Result<T, BatchError>) -> Result<T, BatchError> {
    let mut tries = Tries::default();
    loop {
        match attempt().await {
            Err(error) => tries.after(error).await?,
            done => return done,
        }
    }
}
