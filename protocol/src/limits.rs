//! The size limits that every party enforces.

use std::fmt;

const MIB: usize = 1 << 20;

/// A limit in bytes, which shows itself in a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// What is limited.
    pub subject: &'static str,
    /// The largest size that is allowed.
    pub bytes: usize,
}

/// A question with its history.
pub const REQUEST: Limit = Limit { subject: "a request", bytes: 16 * MIB };
/// One result of a tool, before it is filtered.
pub const TOOL_RESULT: Limit = Limit { subject: "a tool result", bytes: 64 * MIB };
/// One reply of a remote model.
pub const MODEL_REPLY: Limit = Limit { subject: "a model's reply", bytes: 64 * MIB };
/// A restored answer.
pub const ANSWER: Limit = Limit { subject: "an answer", bytes: 128 * MIB };
/// A sealed conversation.
pub const CONVERSATION: Limit = Limit { subject: "a conversation", bytes: 192 * MIB };
/// One event of a turn; the largest carries the conversation.
pub const EVENT: Limit = Limit { subject: "an event", bytes: 256 * MIB };
/// All rows of a batch.
pub const BATCH: Limit = Limit { subject: "a batch", bytes: 2048 * MIB };
/// One row of a batch.
pub const ROW: Limit = Limit { subject: "a row", bytes: REQUEST.bytes };
/// The answer to one row, with its tool calls.
pub const OUTCOME: Limit =
    Limit { subject: "a row's answer with its tool calls", bytes: ROW.bytes };
/// A chunk of a batch, which ends with the row that takes it past 1 MiB.
pub const CHUNK: Limit = Limit { subject: "a chunk of rows", bytes: ROW.bytes + 2 * MIB };
/// A sealed record in the host's store, which holds a padded frame.
pub const RECORD: Limit = Limit { subject: "a record", bytes: CHUNK.bytes / 4 * 5 };
/// The JSON Schema of an answer.
pub const SCHEMA: Limit = Limit { subject: "a schema", bytes: MIB };
/// A manifest with the files that it names.
pub const MANIFEST: Limit = Limit { subject: "a manifest with its files", bytes: 4 * MIB };
/// The weights of the detector's second pass, or another of its files.
pub const SECOND_PASS_FILE: Limit =
    Limit { subject: "a file of the second pass", bytes: 2048 * MIB };
/// A vendor's certificates and revocation lists for one machine.
pub const COLLATERAL: Limit = Limit { subject: "collateral", bytes: MIB };
/// A message that sets up a connection; the largest carries the manifest.
pub const GREETING: Limit = Limit { subject: "a greeting", bytes: 6 * MIB };
/// A message between enclave and keeper; the largest carries every revoked token.
pub const SESSION: Limit = Limit { subject: "a message of the keeper's session", bytes: 256 * MIB };
/// One line of the audit log; the largest carries an enclave's evidence.
pub const AUDIT_LINE: Limit = Limit { subject: "a line of the audit log", bytes: 16 * MIB };

/// How many rows a batch may have.
pub const BATCH_ROWS: usize = 1_000_000;

/// How many clients' connections an enclave holds at once.
pub const CONNECTIONS: u32 = 4096;

/// How many others an enclave shares work with.
pub const REPLICAS: usize = 64;

/// How deep JSON may nest.
pub const JSON_DEPTH: usize = 128;

/// Something was larger than its limit.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TooLarge(pub Limit);

/// JSON was nested deeper than [`JSON_DEPTH`].
#[derive(Debug, thiserror::Error)]
#[error("JSON is limited to {JSON_DEPTH} levels of nesting")]
pub struct TooDeep;

impl Limit {
    /// Refuses a size past the limit.
    pub fn check(self, bytes: usize) -> Result<(), TooLarge> {
        if bytes > self.bytes { Err(TooLarge(self)) } else { Ok(()) }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes / MIB {
            mib @ ..1024 => write!(f, "{} is limited to {mib} MiB", self.subject),
            mib => write!(f, "{} is limited to {} GiB", self.subject, mib / 1024),
        }
    }
}

/// Refuses deep nesting anywhere in `json`, also in the parts that a parser would skip.
pub fn check_depth(json: &[u8]) -> Result<(), TooDeep> {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) if depth == JSON_DEPTH => return Err(TooDeep),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_exactly_the_stated_depth() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(check_depth(nested(128).as_bytes()).is_ok());
        assert!(check_depth(nested(129).as_bytes()).is_err());
    }

    #[test]
    fn does_not_count_brackets_in_strings() {
        assert!(check_depth(format!(r#"["\"{}"]"#, "[".repeat(200)).as_bytes()).is_ok());
    }
}
