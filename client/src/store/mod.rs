//! Sealed conversations on the client's disk, in SQLite, found by name or by their history.
//!
//! It holds no text: only sealed bytes, the client's secrets, and hashes of messages.

mod checkpoint;
mod lineage;
#[cfg(test)]
mod tests;

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cloister_protocol::api::CONVERSATION_LIFE;
use cloister_protocol::client_tools::CallId;
use cloister_protocol::stored::{self, FormatError};
use cloister_protocol::{Digest, PublicKey, token};
use rusqlite::{Connection, OptionalExtension, params};

use crate::Conversation;
use checkpoint::Checkpoints;
pub use lineage::Lineage;

const VERSION: u8 = 1;
/// Past this size, the oldest conversations that have no name are forgotten.
const MAX_BYTES: i64 = 1 << 30;
/// How many bytes are saved between two looks for what to forget.
const PRUNE_AFTER: usize = 16 << 20;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS named (
        name BLOB PRIMARY KEY, expires INTEGER NOT NULL, conversation BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS turns (
        key BLOB NOT NULL UNIQUE, expires INTEGER NOT NULL, is_plain INTEGER NOT NULL,
        lineage BLOB NOT NULL, conversation BLOB NOT NULL);";

/// The conversations of every user and enclave that this account has talked to.
pub struct Store {
    checkpoints: Checkpoints,
    database: Connection,
    saved_bytes: usize,
}

/// Whose conversations are meant. No lookup crosses from one scope to another.
#[derive(Clone, Copy, Debug)]
pub struct Scope(Digest);

/// Why the store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// There is no place for it.
    #[error("there is no folder for conversations; set HOME or XDG_STATE_HOME")]
    NoFolder,
    /// Its file cannot be made.
    #[error("cannot keep conversations in {0}: {1}; XDG_STATE_HOME names another folder")]
    File(PathBuf, std::io::Error),
    /// SQLite failed.
    #[error("the store of conversations failed: {0}")]
    Database(#[from] rusqlite::Error),
    /// What it holds cannot be read.
    #[error("the store of conversations cannot be read: {0}")]
    Format(#[from] FormatError),
}

impl Scope {
    /// The conversations of `user` under this `owner`. A caller that serves
    /// many people with one token tells them apart by `end_user`.
    pub fn new(owner: PublicKey, user: &str, end_user: &str) -> Self {
        Self(Digest::sha256(format!("{owner} {} {user}{end_user}", user.len()).as_bytes()))
    }

    fn hash(&self, bytes: &[u8]) -> [u8; 32] {
        Digest::sha256(&[&self.0.0, bytes].concat()).0
    }
}

/// The account's folder for what the client keeps.
pub fn default_folder() -> Result<PathBuf, StoreError> {
    let folder = dirs::state_dir().or_else(dirs::data_local_dir).ok_or(StoreError::NoFolder)?;
    Ok(folder.join("cloister"))
}

impl Store {
    /// Opens the store in the account's folder for state.
    pub fn open_default() -> Result<Self, StoreError> {
        Self::open(&default_folder()?)
    }

    /// Opens the store in `folder`, or makes it, readable by this account alone.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join("conversations.db");
        let create = || OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
        match DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| create()) {
            Err(error) if !path.exists() => return Err(StoreError::File(path, error)),
            file => drop(file),
        }

        let database = Connection::open(&path)?;
        database.busy_timeout(Duration::from_secs(10))?;
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            VERSION => {}
            0 => Self::create(&database, folder)?,
            other => return Err(FormatError::UnknownVersion(other).into()),
        }
        // A save outlives a crash of this process without waiting for the disk.
        database.pragma_update(None, "synchronous", "NORMAL")?;
        let store =
            Self { checkpoints: Checkpoints::new(&database, path)?, database, saved_bytes: 0 };
        store.prune(SystemTime::now(), MAX_BYTES)?;
        Ok(store)
    }

    /// The conversation that was saved under `name`.
    pub fn named(&self, scope: Scope, name: &str) -> Result<Option<Conversation>, StoreError> {
        self.load(
            "SELECT conversation FROM named WHERE name = ? AND expires > unixepoch()",
            &scope.hash(name.as_bytes()),
        )
    }

    /// Saves `conversation` under `name`, in place of what was there.
    pub fn save_named(
        &self,
        scope: Scope,
        name: &str,
        conversation: &Conversation,
    ) -> Result<(), StoreError> {
        let row =
            params![scope.hash(name.as_bytes()), expiry(), stored::encode(VERSION, conversation)?];
        self.database.execute("INSERT OR REPLACE INTO named VALUES (?, ?, ?)", row)?;
        Ok(())
    }

    /// Saves a conversation as it is after a turn. Its earlier states stay, so that a client can go
    /// back and ask something else.
    pub fn save_turn(
        &mut self,
        lineage: &Lineage,
        conversation: &Conversation,
    ) -> Result<(), StoreError> {
        self.save(&lineage.key(), lineage.bytes(), conversation)
    }

    /// The conversation that paused at the call `id`.
    pub fn paused(&self, scope: Scope, id: CallId) -> Result<Option<Conversation>, StoreError> {
        self.load(lineage::TURN, &scope.hash(&id.0))
    }

    /// Saves a conversation that has paused at the call `id`.
    pub fn save_paused(
        &mut self,
        scope: Scope,
        id: CallId,
        conversation: &Conversation,
    ) -> Result<(), StoreError> {
        self.save(&scope.hash(&id.0), &[], conversation)
    }

    fn save(
        &mut self,
        key: &[u8],
        messages: &[u8],
        conversation: &Conversation,
    ) -> Result<(), StoreError> {
        let is_plain = conversation.is_plain;
        let conversation = stored::encode(VERSION, conversation)?;
        self.database
            .prepare_cached("INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?)")?
            .execute(params![key, expiry(), is_plain, messages, conversation])?;
        let bytes = conversation.len() + messages.len();
        self.checkpoints.saved(bytes);
        self.saved_bytes += bytes;
        if self.saved_bytes > PRUNE_AFTER {
            self.saved_bytes = 0;
            self.prune(SystemTime::now(), MAX_BYTES)?;
        }
        Ok(())
    }

    /// SQLite does not wait for a lock while it changes its journal, so openers take turns here.
    fn create(database: &Connection, folder: &Path) -> Result<(), StoreError> {
        let _turn = std::fs::File::open(folder)
            .and_then(|folder| folder.lock().map(|()| folder))
            .map_err(|error| StoreError::File(folder.into(), error))?;
        database.pragma_update(None, "journal_mode", "WAL")?;
        database.execute_batch(SCHEMA)?;
        Ok(database.pragma_update(None, "user_version", VERSION)?)
    }

    fn load(&self, query: &str, key: &[u8]) -> Result<Option<Conversation>, StoreError> {
        let mut query = self.database.prepare_cached(query)?;
        let bytes: Option<Vec<u8>> = query.query_row([key], |row| row.get(0)).optional()?;
        Ok(bytes.map(|bytes| stored::decode(VERSION, &bytes)).transpose()?)
    }

    /// Rows of `turns` are in order of age, so only those that go are visited.
    fn prune(&self, now: SystemTime, max_bytes: i64) -> Result<(), StoreError> {
        const OLDEST: &str = "DELETE FROM turns WHERE rowid = (SELECT min(rowid) FROM turns) AND \
            (expires <= ?1 OR (SELECT (page_count - freelist_count) * page_size > ?2 \
             FROM pragma_page_count, pragma_freelist_count, pragma_page_size))";
        let now = seconds(now);
        let transaction = rusqlite::Transaction::new_unchecked(
            &self.database,
            rusqlite::TransactionBehavior::Immediate,
        )?;
        transaction.execute("DELETE FROM named WHERE expires <= ?", [now])?;
        while transaction.prepare_cached(OLDEST)?.execute([now, max_bytes])? > 0 {}
        Ok(transaction.commit()?)
    }
}

fn expiry() -> i64 {
    seconds(SystemTime::now() + CONVERSATION_LIFE)
}

fn seconds(time: SystemTime) -> i64 {
    token::seconds(time).cast_signed()
}
