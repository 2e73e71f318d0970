//! Finds a conversation again by the history that a stock OpenAI client sends back.
//!
//! A stored turn fits a history if it ends in the same answer and had all of that history's
//! messages, in order. It may have had more, since clients drop old turns. Where turns of different
//! conversations fit, none is taken.

use cloister_protocol::Digest;
use cloister_protocol::api::{Message, Role};

use super::{Scope, Store, StoreError};
use crate::Conversation;

const TURN: &str = "SELECT conversation FROM turns WHERE key = ?";

type Hash = [u8; 32];

/// Every message that a conversation has had, as hashes, oldest first.
#[derive(Clone, Debug)]
pub struct Lineage {
    scope: Scope,
    messages: Vec<Hash>,
    /// A hash of all of them.
    whole: Hash,
}

impl Lineage {
    fn new(scope: Scope) -> Self {
        Self { scope, messages: Vec::new(), whole: Hash::default() }
    }

    /// Adds the next message.
    pub fn push(&mut self, message: &Message) {
        self.push_hash(self.scope.hash(&message.fingerprint().0));
    }

    fn push_hash(&mut self, hash: Hash) {
        self.messages.push(hash);
        self.whole = Digest::sha256([self.whole, hash].as_flattened()).0;
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.messages.as_flattened()
    }

    pub(super) fn key(&self) -> Vec<u8> {
        key(&self.messages, self.whole)
    }
}

impl Store {
    /// The conversation that `messages` continue, if any, and its lineage with them in it.
    pub fn find(
        &self,
        scope: Scope,
        messages: &[Message],
    ) -> Result<(Option<Conversation>, Lineage), StoreError> {
        let mut history = Lineage::new(scope);
        let mut answers = Vec::new();
        for message in messages.iter().filter(|message| message.role != Role::System) {
            history.push(message);
            if message.role == Role::Assistant {
                answers.push((history.messages.len(), history.whole));
            }
        }

        for (len, whole) in answers.into_iter().rev() {
            let (known, new) = history.messages.split_at(len);
            if let Some(conversation) = self.load(TURN, &key(known, whole))? {
                return Ok((Some(conversation), history));
            }
            if let Some(longer) = self.with_more_turns(known)? {
                let mut lineage = Lineage::new(scope);
                longer.into_iter().for_each(|hash| lineage.push_hash(hash));
                let conversation = self.load(TURN, &lineage.key())?;
                new.iter().for_each(|&hash| lineage.push_hash(hash));
                return Ok((conversation, lineage));
            }
        }
        Ok((None, history))
    }

    /// The messages of the one conversation from which `history` is left after dropping some.
    fn with_more_turns(&self, history: &[Hash]) -> Result<Option<Vec<Hash>>, StoreError> {
        let first = ending(history);
        let last = [&first[..], &[u8::MAX; 3 * size_of::<Hash>()]].concat();
        let mut query =
            self.database.prepare_cached("SELECT lineage FROM turns WHERE key BETWEEN ? AND ?")?;
        let mut longest = Vec::new();
        for row in query.query_map([first, last], |row| row.get::<_, Vec<u8>>(0))? {
            let candidate = row?.as_chunks().0.to_vec();
            let mut remaining = candidate.iter();
            if !history.iter().all(|message| remaining.any(|other| other == message)) {
                continue;
            }
            // A conversation that repeats itself fits at several of its own turns.
            if candidate.starts_with(&longest) {
                longest = candidate;
            } else if !longest.starts_with(&candidate) {
                return Ok(None);
            }
        }
        Ok((!longest.is_empty()).then_some(longest))
    }
}

/// The last message, then the one before it. Turns that end alike are neighbours in the index.
fn ending(messages: &[Hash]) -> Vec<u8> {
    messages.iter().rev().take(2).flatten().copied().collect()
}

fn key(messages: &[Hash], whole: Hash) -> Vec<u8> {
    [&ending(messages)[..], &whole].concat()
}
