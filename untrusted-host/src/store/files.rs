//! The sealed rows and answers of batches, in a folder for each. The host can read only how long
//! it is to keep them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cloister_protocol::batch::store::{Log, Operation};
use cloister_protocol::batch::{BatchId, MAX_LIFE};
use cloister_protocol::host::Unavailable;
use cloister_protocol::stored;
use tokio::task::spawn_blocking;

use super::log::{self, Records};
use super::{SWEEP_AFTER, log_name};

const EXPIRES: &str = "expires";
const EXPIRES_FORMAT: u8 = 1;

#[derive(Clone)]
pub struct Files(pub PathBuf);

impl Files {
    /// Returns the records to send, if there are any.
    pub async fn apply(
        &self,
        id: BatchId,
        operation: Operation,
    ) -> Result<Option<Records>, Unavailable> {
        let folder = self.0.join(id.to_string());
        let applied = spawn_blocking(move || apply(&folder, operation)).await;
        applied.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Unavailable::NoBatch,
            kind => {
                tracing::warn!("cannot use the store {}: {error}", self.0.display());
                let is_full = matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
                if is_full { Unavailable::StoreFull } else { Unavailable::StoreFailed }
            }
        })
    }

    /// Removes batches as their time runs out, for ever.
    pub async fn sweep(self) {
        loop {
            let store = self.clone();
            let _ = spawn_blocking(move || store.remove_expired(SystemTime::now())).await;
            tokio::time::sleep(SWEEP_AFTER).await;
        }
    }

    fn remove_expired(&self, now: SystemTime) {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let is_batch = |name: &str| name.parse::<BatchId>().is_ok();
        for entry in entries.filter(|entry| entry.file_name().to_str().is_some_and(is_batch)) {
            let folder = entry.path();
            let stated = fs::read(folder.join(EXPIRES)).ok();
            let stated = stated.and_then(|bytes| stored::decode(EXPIRES_FORMAT, &bytes).ok());
            let at_the_latest = || Some(entry.metadata().ok()?.modified().ok()? + MAX_LIFE);
            if stated.or_else(at_the_latest).is_some_and(|expires| expires <= now)
                && let Err(error) = delete(&folder)
            {
                tracing::warn!("cannot remove {}: {error}", folder.display());
            }
        }
    }
}

fn apply(folder: &Path, operation: Operation) -> io::Result<Option<Records>> {
    match operation {
        Operation::Create(life) => create(folder, SystemTime::now() + life.min(MAX_LIFE))?,
        Operation::Append(log, record) => log::append(&path(folder, log), &record)?,
        Operation::Delete => delete(folder)?,
        Operation::Read(log) => match Records::open(&path(folder, log)) {
            Err(error) if error.kind() == ErrorKind::NotFound && folder.try_exists()? => {}
            records => return records.map(Some),
        },
    }
    Ok(None)
}

fn create(folder: &Path, expires: SystemTime) -> io::Result<()> {
    delete(folder)?;
    fs::create_dir_all(folder)?;
    let mut file = File::create(folder.join(EXPIRES))?;
    file.write_all(&stored::encode(EXPIRES_FORMAT, &expires).map_err(io::Error::other)?)?;
    file.sync_all()?;
    File::open(folder.parent().unwrap_or(folder))?.sync_all()
}

/// The job goes first, so that what a crash leaves behind is no batch.
fn delete(folder: &Path) -> io::Result<()> {
    let unless_gone = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    };
    fs::remove_file(path(folder, Log::Job)).or_else(unless_gone)?;
    fs::remove_dir_all(folder).or_else(unless_gone)
}

fn path(folder: &Path, log: Log) -> PathBuf {
    folder.join(log_name(log))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use cloister_protocol::Hex;

    use super::*;

    #[tokio::test]
    async fn removes_a_batch_when_its_time_has_run_out_and_nothing_else() {
        const DAY: Duration = Duration::from_secs(86_400);
        let folder = tempfile::tempdir().unwrap();
        let store = Files(folder.path().into());
        for (id, days) in [(1, 1), (2, 3), (3, 1)] {
            store.apply(Hex([id; 12]), Operation::Create(days * DAY)).await.unwrap();
        }
        fs::write(folder.path().join("03".repeat(12)).join(EXPIRES), "damaged").unwrap();
        fs::create_dir(folder.path().join("lost+found")).unwrap();

        for (days, left) in [(0, 4), (2, 3), (4, 2), (31, 1)] {
            store.remove_expired(SystemTime::now() + days * DAY);
            assert_eq!(fs::read_dir(&folder).unwrap().count(), left);
        }
        let gone = store.apply(Hex([1; 12]), Operation::Read(Log::Job)).await;
        assert_eq!(gone.err(), Some(Unavailable::NoBatch));
    }
}
