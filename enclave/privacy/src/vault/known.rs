//! Finds values that are already in the vault, wherever they come again.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{Entry, Vault};

/// A shorter value is found only as a word or number of its own, so `Li` leaves `Lisbon` alone.
const FOUND_ANYWHERE: usize = 6;

/// Only this much of a value goes into the automaton, which takes many times its patterns' size.
const PREFIX: usize = 128;

/// A search for the values that a vault held when it was made, in any ASCII letter case.
pub(super) struct Known(Option<AhoCorasick>);

impl Known {
    pub fn new(vault: &Vault) -> Self {
        let prefixes = vault.entries.keys().map(|value| {
            let bytes = value.expose().as_bytes();
            bytes.get(..PREFIX).unwrap_or(bytes)
        });
        Self((!vault.entries.is_empty()).then(|| automaton(prefixes)))
    }

    /// Every occurrence in `text`, overlapping ones too.
    pub fn find<'a>(
        &'a self,
        vault: &'a Vault,
        text: &'a str,
    ) -> impl Iterator<Item = (Range<usize>, &'a Entry)> {
        let starts = self.0.iter().flat_map(move |automaton| automaton.find_overlapping_iter(text));
        starts.filter_map(move |start| {
            let (value, entry) = vault.entries.get_index(start.pattern().as_usize())?;
            let range = start.start()..start.start() + value.expose().len();
            let found = text.get(range.clone())?.eq_ignore_ascii_case(value.expose())
                && (range.len() >= FOUND_ANYWHERE || stands_apart(text.as_bytes(), &range));
            found.then_some((range, entry))
        })
    }
}

#[expect(clippy::expect_used, reason = "it fails only past 2^31 states, far beyond every limit")]
fn automaton<'a>(patterns: impl Iterator<Item = &'a [u8]>) -> AhoCorasick {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::NoncontiguousNFA)) // the quickest to build
        .build(patterns)
        .expect("the vault fits into an automaton")
}

fn stands_apart(text: &[u8], range: &Range<usize>) -> bool {
    [range.start, range.end].into_iter().all(|edge| {
        let around = edge.checked_sub(1).and_then(|before| text.get(before..=edge));
        !around.is_some_and(|pair| {
            pair.iter().all(u8::is_ascii_digit) || pair.iter().all(u8::is_ascii_alphabetic)
        })
    })
}
