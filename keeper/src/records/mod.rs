//! The keeper's records: one SQLite file, which any number of processes may share.

mod file;
mod log;
mod owner;
mod releases;
mod review;
mod terms;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use cloister_protocol::stored::{self, FormatError};
use cloister_protocol::token;
use rusqlite::{Connection, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::KeeperError;
pub(crate) use log::Place;
pub(crate) use owner::Revision;
pub use releases::Allowed;
pub use terms::Spending;

/// The format of every BLOB.
const FORMAT: u8 = 1;
const DAY: Duration = Duration::from_secs(86_400);
/// How long an idempotency key, a retired release and a revoked token that has expired are kept.
/// A batch, whose rows may be tried again, lasts a third of it at most.
const RETENTION: Duration = DAY.saturating_mul(90);

/// The owner's keys, releases and revocations, the audit log, what calls have used up, and transcripts.
pub struct Records {
    connection: Connection,
    /// Whether the write-ahead log may have text that has been erased.
    has_erased: Cell<bool>,
}

type Result<T, E = KeeperError> = std::result::Result<T, E>;

impl Records {
    /// Returns once all of `work` is on the disk. No other process writes meanwhile.
    pub(crate) fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.execute("BEGIN IMMEDIATE", ())?;
        let outcome = work().and_then(|done| self.execute("COMMIT", ()).map(|_| done));
        if outcome.is_err() {
            // SQLite may have rolled back by itself.
            let _ = self.execute("ROLLBACK", ());
        }
        if self.has_erased.get() {
            // A checkpoint takes erased text out of the files. A backup that is being read holds
            // it up, and the next transaction then tries again.
            self.connection.busy_timeout(Duration::ZERO)?;
            let is_busy = self.row("PRAGMA wal_checkpoint(TRUNCATE)", (), |row| Ok(row.get(0)?));
            self.has_erased.set(!matches!(is_busy, Ok(Some(false))));
            self.connection.busy_timeout(file::PATIENCE)?;
        }
        outcome
    }

    /// Within a transaction, undoes `work` alone if it fails.
    pub(crate) fn savepoint<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.execute("SAVEPOINT work", ())?;
        let outcome = work();
        if outcome.is_err() {
            let _ = self.execute("ROLLBACK TO work", ());
        }
        let released = self.execute("RELEASE work", ());
        outcome.and_then(|done| released.map(|_| done))
    }

    /// Removes transcripts that have expired, and what else has been of no use for [`RETENTION`].
    pub(crate) fn prune(&self, now: SystemTime) -> Result<()> {
        self.prune_transcripts(now)?;
        let before = [seconds(now) - RETENTION.as_secs().cast_signed()];
        self.execute("DELETE FROM idempotency WHERE used < ?1", before)?;
        self.execute("DELETE FROM releases WHERE retired < ?1", before)?;
        self.execute("DELETE FROM revoked_tokens WHERE expires < ?1", before).map(drop)
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(values)?)
    }

    fn rows<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<C> {
        self.connection.prepare_cached(sql)?.query_and_then(values, read)?.collect()
    }

    fn row<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(values, read)?.next().transpose()
    }
}

fn seconds(time: SystemTime) -> i64 {
    token::seconds(time).cast_signed()
}

fn unsigned(row: &Row, column: usize) -> Result<u64> {
    Ok(row.get::<_, i64>(column)?.cast_unsigned())
}

fn parsed<T: FromStr>(row: &Row, column: usize) -> Result<T> {
    Ok(row.get::<_, String>(column)?.parse().map_err(|_| FormatError::Damaged)?)
}

fn encoded(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(stored::encode(FORMAT, value)?)
}

fn decoded<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    Ok(stored::decode(FORMAT, &row.get::<_, Vec<u8>>(column)?)?)
}
