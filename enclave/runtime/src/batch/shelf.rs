//! One batch in the host's store. Every record is sealed under the keeper's secret and the batch's
//! key, for this user, this log and this very submission, so the host can lose records but not
//! read, make or move one.

use std::time::{Duration, SystemTime};

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::queue::{Claim, Lead};
use cloister_protocol::batch::store::{Log, Operation, Record};
use cloister_protocol::batch::{BatchId, BatchKey, ChunkInfo, Hasher, Job, Outcome, Row};
use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::host::{Request, Unavailable};
use cloister_protocol::{Digest, SecretKey, limits, link};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::BufReader;
use tokio::time::timeout;

use crate::agent::TurnKey;
use crate::caller::Caller;
use crate::host::{Host, HostError};
use crate::seal::Seal;

const LABEL: &[u8] = b"cloister batch";
/// How long the host may take over one operation.
const PATIENCE: Duration = Duration::from_secs(60);

/// The place for a batch, whether or not one is there.
pub struct Shelf {
    pub id: BatchId,
    host: Host,
    /// A batch keeps to the secret that it was made with, which is the first once it is open.
    keeper: Vec<SecretKey>,
    pub key: BatchKey,
    user: String,
}

/// A batch on its shelf.
pub struct Stored {
    pub shelf: Shelf,
    pub header: Header,
    /// The header's digest, to which the other records are tied.
    pub submission: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub job: Job,
    pub manifest: Digest,
    pub model: String,
    pub expires: SystemTime,
}

impl Shelf {
    pub fn new(host: Host, Caller { user, lease, .. }: &Caller, key: BatchKey) -> Self {
        let keeper = lease.grant.conversation_secrets.clone();
        Self { id: key.id(&user.name), host, keeper, key, user: user.name.clone() }
    }

    /// The same for every attempt at the row at this `place`.
    pub fn turn(&self, place: (usize, usize)) -> TurnKey {
        TurnKey::new(Hasher::of(&(self.id, place)).start(), &self.key.0)
    }

    /// Empties the shelf for `header`. The batch exists once its rows are in and it is committed.
    pub async fn create(self, header: Header, life: Duration) -> Result<Stored, Failure> {
        self.apply(Operation::Create(life)).await?;
        Ok(Stored { shelf: self, submission: Hasher::of(&header), header })
    }

    pub async fn open(mut self, now: SystemTime) -> Result<Stored, Failure> {
        let header = loop {
            let mut header = None::<Header>;
            let damaged_records = self.read(Log::Job, None, |read| header = Some(read)).await?;
            match header {
                Some(header) if now < header.expires => break header,
                None if damaged_records > 0 && self.keeper.len() > 1 => drop(self.keeper.remove(0)),
                // To submit it again would wipe its answers, and that is for the user to decide.
                None if damaged_records > 0 => return Err(damaged()),
                _ => return Err(unknown()),
            }
        };
        Ok(Stored { shelf: self, submission: Hasher::of(&header), header })
    }

    pub async fn delete(&self) -> Result<(), Failure> {
        self.apply(Operation::Delete).await
    }

    pub async fn lead(&self) -> Result<Lead, Failure> {
        in_time(self.host.ask(Request::Lead(self.id))).await
    }

    /// The connection that holds the lead, unless another claim came first.
    pub async fn claim(&self, claim: Claim) -> Result<Option<link::Stream>, Failure> {
        in_time(async {
            match self.host.open(Request::Claim(self.id, claim)).await {
                Err(HostError::Unavailable(Unavailable::Claimed)) => Ok(None),
                opened => opened.map(Some),
            }
        })
        .await
    }

    async fn append(
        &self,
        log: Log,
        submission: Option<Digest>,
        value: &impl Serialize,
    ) -> Result<(), Failure> {
        let padded = frame::encode(value, limits::CHUNK).map_err(HostError::from)?;
        let record =
            self.seal().encrypt(LABEL, &Hasher::of(&(log, submission)).0, padded.into())?;
        self.apply(Operation::Append(log, Record::from(record))).await
    }

    /// Gives `take` each record that opens, and returns how many did not. Those were torn by a crash
    /// or made up by the host. It can also repeat a record without end, so none is kept here.
    async fn read<T: DeserializeOwned>(
        &self,
        log: Log,
        submission: Option<Digest>,
        mut take: impl FnMut(T),
    ) -> Result<usize, Failure> {
        let (place, mut damaged) = (Hasher::of(&(log, submission)), 0);
        in_time(async {
            let records = self.host.open(Request::Store(self.id, Operation::Read(log))).await?;
            let mut records = BufReader::new(records);
            while let Some(record) =
                frame::read::<Option<Record>>(&mut records, limits::RECORD).await?
            {
                match self.seal().decrypt(LABEL, &place.0, &record) {
                    Ok(padded) => take(frame::read(&mut &padded[..], limits::CHUNK).await?),
                    Err(_) => damaged += 1,
                }
            }
            Ok(damaged)
        })
        .await
    }

    async fn apply(&self, operation: Operation) -> Result<(), Failure> {
        in_time(self.host.open(Request::Store(self.id, operation))).await.map(drop)
    }

    fn seal(&self) -> Seal<'_> {
        let keeper = self.keeper.get(..1).unwrap_or_default();
        Seal { keeper, client: &self.key.0, user: &self.user }
    }
}

impl Stored {
    pub async fn put_rows(&self, chunk: usize, rows: Vec<Row>) -> Result<(), Failure> {
        if self.header.job.chunks.get(chunk) != Some(&ChunkInfo::of(&rows)) {
            return Err(Failure::new(Fault::InvalidRequest, "the rows are not the ones announced"));
        }
        self.shelf.append(Log::Rows(chunk), Some(self.submission), &rows).await
    }

    pub async fn commit(&self) -> Result<(), Failure> {
        self.shelf.append(Log::Job, None, &self.header).await
    }

    pub async fn rows(&self, chunk: usize) -> Result<Vec<Row>, Failure> {
        let mut rows = None;
        self.shelf.read(Log::Rows(chunk), Some(self.submission), |read| rows = Some(read)).await?;
        rows.ok_or_else(damaged)
    }

    /// Each pair has the place of its row in the chunk.
    pub async fn put_outcomes(
        &self,
        chunk: usize,
        outcomes: &[(usize, Outcome)],
    ) -> Result<(), Failure> {
        self.shelf.append(Log::Outcomes(chunk), Some(self.submission), &outcomes).await
    }

    /// For each row of a chunk its first answer, or else its latest failure.
    pub async fn outcomes(&self, chunk: usize) -> Result<Vec<Option<Outcome>>, Failure> {
        self.outcomes_cut(chunk, |_| {}).await
    }

    /// The same, without the texts of the rows that have an answer.
    pub async fn outlines(&self, chunk: usize) -> Result<Vec<Option<Outcome>>, Failure> {
        self.outcomes_cut(chunk, |outcome| {
            if let Ok(answer) = &mut outcome.answer {
                (answer.text, outcome.calls) = Default::default();
            }
        })
        .await
    }

    async fn outcomes_cut(
        &self,
        chunk: usize,
        cut: fn(&mut Outcome),
    ) -> Result<Vec<Option<Outcome>>, Failure> {
        let rows = self.header.job.chunks.get(chunk).map_or(0, |info| info.rows);
        let mut outcomes: Vec<Option<Outcome>> = vec![None; rows];
        let take = |record: Vec<(usize, Outcome)>| {
            for (place, mut outcome) in record {
                cut(&mut outcome);
                let is_open =
                    |slot: &&mut Option<Outcome>| slot.as_ref().is_none_or(|it| it.answer.is_err());
                if let Some(slot) = outcomes.get_mut(place).filter(is_open) {
                    *slot = Some(outcome);
                }
            }
        };
        self.shelf.read(Log::Outcomes(chunk), Some(self.submission), take).await?;
        Ok(outcomes)
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, HostError>>) -> Result<T, Failure> {
    let late = |elapsed| Err(std::io::Error::from(elapsed).into());
    Ok(timeout(PATIENCE, work).await.unwrap_or_else(late)?)
}

fn damaged() -> Failure {
    let message =
        "the host has lost or damaged a part of this batch; delete it and submit it again";
    Failure::new(Fault::DamagedBatch, message)
}

fn unknown() -> Failure {
    let message =
        "the host has no such batch: it was fetched, deleted or lost, or its time ran out";
    Failure::new(Fault::UnknownBatch, message)
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Unavailable(Unavailable::NoBatch) => unknown(),
            HostError::Link(FrameError::TooLarge(limit)) | HostError::TooLarge(limit) => {
                limit.into()
            }
            HostError::Unavailable(none @ Unavailable::NoStore) => {
                Self::new(Fault::InvalidRequest, none)
            }
            other => Self::new(Fault::Unavailable, other),
        }
    }
}
