//! A record as messages that fit the server's `max_payload`. Writers may take turns, repeat a
//! message or die half way. A reader gets each whole record once, and nothing of the others.

use std::collections::{HashMap, HashSet};

use cloister_protocol::batch::store::Record;
use cloister_protocol::{Hex, limits};
use serde::{Deserialize, Serialize};

/// A piece comes back in base64, and should stay under the default `max_payload` then too.
const MAX_BYTES: usize = 512 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    /// The random name of one append.
    name: Hex<12>,
    offset: usize,
    /// The size of the whole record.
    len: usize,
    bytes: Record,
}

/// The records of one log, as its pieces come.
#[derive(Default)]
pub struct Assembly {
    begun: HashMap<Hex<12>, Vec<u8>>,
    whole: HashSet<Hex<12>>,
}

/// Each must be stored before the next is sent.
pub fn cut(name: Hex<12>, record: &[u8], max_payload: usize) -> impl Iterator<Item = Piece> + '_ {
    let (size, len) = ((max_payload / 2).clamp(1, MAX_BYTES), record.len());
    let chunks = record.chunks(size).zip((0..).step_by(size));
    chunks.map(move |(bytes, offset)| Piece { name, offset, len, bytes: Record::from(bytes) })
}

impl Assembly {
    /// The record that `piece` completes.
    pub fn add(&mut self, Piece { name, offset, len, bytes }: Piece) -> Option<Vec<u8>> {
        if self.whole.contains(&name) || limits::RECORD.check(len).is_err() {
            return None;
        }
        let record = self.begun.entry(name).or_default();
        if offset == record.len() {
            record.extend_from_slice(&bytes);
        }
        (record.len() == len && self.whole.insert(name)).then(|| self.begun.remove(&name))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_first_format() {
        let message = [&[1, 24][..], &[b'7'; 24], &[0, 2, 2], b"ok"].concat();
        let piece = cloister_protocol::stored::decode(1, &message).unwrap();
        assert_eq!(Assembly::default().add(piece).unwrap(), b"ok");
    }

    #[test]
    fn gives_each_whole_record_once_whatever_was_repeated_or_torn() {
        let pieces = |name, text: &str| Vec::from_iter(cut(Hex([name; 12]), text.as_bytes(), 4));
        let (one, two, torn) = (pieces(1, "first"), pieces(2, "2nd"), pieces(3, "torn"));
        let log = [&one[0], &two[0], &torn[0], &one[1], &one[0], &one[1], &two[1], &one[2]];

        let mut assembly = Assembly::default();
        let log = log.into_iter().chain(&two).chain(&one);
        let records = Vec::from_iter(log.filter_map(|piece| assembly.add(piece.clone())));

        assert_eq!(records, [&b"2nd"[..], b"first"]);
    }
}
