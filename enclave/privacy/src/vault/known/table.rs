//! Finds many byte strings at once by the hashes of their ends.
//!
//! An automaton takes longer to build than most texts take to search. Here a string costs one
//! insertion, and a place in the text one test of a bit.

use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::ops::Range;

use foldhash::fast::RandomState;

use crate::vault::Map;

/// What a look-up costs beyond the bytes that it reads.
const LOOK_UP: usize = 16;

/// An anchor is a few bytes at the end of a string, as a number.
#[derive(Default)]
pub(super) struct Table {
    /// Each anchor with each length that a string with it has, in order once sealed.
    lengths: Vec<(u64, usize)>,
    /// One bit for the hash of each anchor.
    filter: Vec<u64>,
    hasher: RandomState,
    /// By its hash, the last of `needles` that a string was added for.
    strings: Map<u64, usize>,
    /// A needle, and one more than the place here of the previous one of the same string.
    needles: Vec<(usize, Option<NonZeroUsize>)>,
    longest: usize,
}

/// What is left of the work that one text may cost. It keeps the time linear where many long
/// strings nearly match everywhere.
pub(super) struct Budget(pub usize);

impl Table {
    pub fn reserve(&mut self, strings: usize) {
        self.strings.reserve(strings);
        self.needles.reserve(strings);
    }

    pub fn add(&mut self, string: &[u8], anchor: u64, needle: usize) {
        let previous = self.strings.insert(self.hasher.hash_one(string), self.needles.len());
        self.needles.push((needle, previous.and_then(|at| NonZeroUsize::new(at + 1))));
        // The values of one column tend to end alike.
        if self.lengths.last() != Some(&(anchor, string.len())) {
            self.lengths.push((anchor, string.len()));
        }
        self.longest = self.longest.max(string.len());
    }

    /// Makes it ready for searching.
    pub fn seal(&mut self) {
        if self.is_empty() {
            return;
        }
        self.lengths.sort_unstable();
        self.lengths.dedup();
        self.filter = vec![0; (4 * self.lengths.len()).next_power_of_two().clamp(64, 1 << 16)];
        for &(anchor, _) in &self.lengths {
            let (word, bit) = slot(anchor, self.filter.len());
            if let Some(word) = self.filter.get_mut(word) {
                *word |= bit;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Offers `accept` the needles that end at each of `anchors` in `text`, longest first, until it
    /// has taken those of one length. Strings that lie within one of the ordered ranges `covered`
    /// are passed over. If the budget runs out, the error is where the unsearched text starts.
    #[inline(never)]
    pub fn search(
        &self,
        text: &[u8],
        anchors: impl Iterator<Item = (usize, u64)>,
        mut covered: &[Range<usize>],
        budget: &mut Budget,
        mut accept: impl FnMut(Range<usize>, usize) -> bool,
    ) -> Result<(), usize> {
        let filter = self.filter.as_slice();
        for (end, anchor) in anchors {
            let (word, bit) = slot(anchor, filter.len());
            if filter.get(word).is_none_or(|word| word & bit == 0) {
                continue;
            }
            while let [passed, rest @ ..] = covered
                && passed.end < end
            {
                covered = rest;
            }
            let inside = covered.first().map_or(0, |cover| end.saturating_sub(cover.start));
            self.search_at(
                text.get(..end).unwrap_or_default(),
                anchor,
                inside,
                budget,
                &mut accept,
            )
            .ok_or(end.saturating_sub(self.longest))?;
        }
        Ok(())
    }

    /// Tries the strings at the end of `text` that are longer than `inside`.
    #[inline(never)]
    fn search_at(
        &self,
        text: &[u8],
        anchor: u64,
        inside: usize,
        budget: &mut Budget,
        accept: &mut impl FnMut(Range<usize>, usize) -> bool,
    ) -> Option<()> {
        let fitting = self.lengths.partition_point(|&it| it <= (anchor, text.len()));
        let candidates = self.lengths.get(..fitting)?.iter().rev();
        for &(_, length) in candidates.take_while(|&&it| it > (anchor, inside)) {
            let range = text.len() - length..text.len();
            budget.spend(length)?;
            let mut next =
                self.strings.get(&self.hasher.hash_one(text.get(range.clone())?)).copied();
            let mut is_taken = false;
            while let Some(&(needle, previous)) = next.and_then(|at| self.needles.get(at)) {
                budget.spend(length)?;
                is_taken |= accept(range.clone(), needle);
                next = previous.map(|after| after.get() - 1);
            }
            if is_taken {
                break;
            }
        }
        Some(())
    }
}

impl Budget {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0.checked_sub(bytes + LOOK_UP)?;
        Some(())
    }
}

/// The word and bit of `anchor` in a filter of `words` words, a power of two.
fn slot(anchor: u64, words: usize) -> (usize, u64) {
    let hash = anchor.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((hash >> 42) as usize & words.wrapping_sub(1), 1 << (hash >> 58))
}
