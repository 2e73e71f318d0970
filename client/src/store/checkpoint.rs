//! Moves SQLite's write-ahead log into the database on a thread of its own. That waits for the disk,
//! and would hold up every request if a save did it.

use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use rusqlite::{Connection, OpenFlags};

/// How many bytes of log are written between two moves.
const MOVE_AFTER: usize = 4 << 20;
/// About what a save writes beside its row: pages of the table, the index and the header.
const OVERHEAD: usize = 10 << 10;
/// The log starts anew only once all of it has been moved, which never happens while saves keep
/// coming. So at this many pages a save moves the little that is left.
const MAX_PAGES: u32 = 8192;

pub(super) struct Checkpoints {
    path: PathBuf,
    written: usize,
    running: Option<JoinHandle<rusqlite::Result<()>>>,
}

impl Checkpoints {
    pub fn new(database: &Connection, path: PathBuf) -> rusqlite::Result<Self> {
        database.pragma_update(None, "wal_autocheckpoint", MAX_PAGES)?;
        Ok(Self { path, written: 0, running: None })
    }

    /// Counts a save of `bytes`. A move that fails loses nothing, and leaves more for the next.
    pub fn saved(&mut self, bytes: usize) {
        self.written += bytes + OVERHEAD;
        if self.written > MOVE_AFTER && self.running.as_ref().is_none_or(JoinHandle::is_finished) {
            let path = self.path.clone();
            let checkpoint = move || {
                let database =
                    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
                database.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
            };
            (self.written, self.running) = (0, thread::Builder::new().spawn(checkpoint).ok());
        }
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        drop(self.running.take().map(JoinHandle::join));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moves_the_log_while_the_database_stays_open() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");
        let database = Connection::open(&path).unwrap();
        database.pragma_update(None, "journal_mode", "WAL").unwrap();
        let mut checkpoints = Checkpoints::new(&database, path.clone()).unwrap();
        let bytes = 2 * MOVE_AFTER;
        database.execute_batch(&format!("CREATE TABLE t AS SELECT zeroblob({bytes})")).unwrap();
        assert!(path.metadata().unwrap().len() < bytes as u64);

        checkpoints.saved(bytes);
        drop(checkpoints);
        assert!(path.metadata().unwrap().len() > bytes as u64);
    }
}
