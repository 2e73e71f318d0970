//! Finds any of many texts in one pass, in any ASCII letter case.

use std::ops::Range;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::noncontiguous::NFA;

use crate::boundary::stands_apart;

/// A shorter text is found only as a word or number of its own, so `Li` leaves `Lisbon` alone.
const FOUND_ANYWHERE: usize = 6;

/// Of the crate's automata this one is the quickest to build, and a search is used once.
pub(crate) struct Search(Option<NFA>);

impl Search {
    /// A search for `needles`, none of them empty.
    #[expect(clippy::expect_used, reason = "it fails only past 2^31 states, beyond every limit")]
    pub fn new<'a>(needles: impl Iterator<Item = &'a str>) -> Self {
        let mut needles = needles.peekable();
        Self(needles.peek().is_some().then(|| {
            let mut builder = NFA::builder();
            builder.prefilter(false).dense_depth(1);
            // The builder's own option for letter case takes several times as long.
            builder
                .build(needles.map(str::to_ascii_lowercase))
                .expect("the needles fit into an automaton")
        }))
    }

    /// At each place where needles end, the longest one and its index. Finds may overlap, but the
    /// shorter ones that they cover are left out, which keeps the time linear.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, usize)> + 'a {
        let start =
            self.0.iter().filter_map(|nfa| Some((nfa, nfa.start_state(Anchored::No).ok()?)));
        start.flat_map(move |(nfa, mut state)| {
            (1..).zip(text.bytes()).filter_map(move |(end, byte)| {
                state = nfa.next_state(Anchored::No, state, byte.to_ascii_lowercase());
                let matched = Some(state).filter(|&state| nfa.is_match(state))?;
                // Counting the needles that end here takes time, and the first one nearly always serves.
                (0..)
                    .take_while(|&nth| nth == 0 || nth < nfa.match_len(matched))
                    .map(|nth| nfa.match_pattern(matched, nth))
                    .map(|needle| (end - nfa.pattern_len(needle)..end, needle.as_usize()))
                    .find(|(range, _)| range.len() >= FOUND_ANYWHERE || stands_apart(text, range))
            })
        })
    }
}
