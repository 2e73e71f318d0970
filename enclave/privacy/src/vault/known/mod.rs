//! Finds the values that a vault holds, in any spelling, where no detector would.

mod needle;
mod skeleton;
mod table;

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::ops::Range;

use cloister_protocol::Kind;
use foldhash::fast::RandomState;
use zeroize::Zeroizing;

use crate::detect::Folded;
use crate::name;
use crate::spelling::{Class, Phone};
use needle::{Haystack, Needle, Role};
use skeleton::{ANCHOR, Skeleton};
use table::{Budget, Table};

/// How many times over the bytes of a text may be compared. Ordinary vaults need less than 50.
const EFFORT: usize = 256;

/// Longer than an escape, and than the words that tell whether a name is one.
const MARGIN: usize = 32;

/// The most needles for which room is made on a guess. In the enclave, unused room is wiped too.
const RESERVED: usize = 1 << 16;

/// A search for many values.
#[derive(Default)]
pub(super) struct Known {
    needles: Vec<Needle>,
    texts: Zeroizing<Vec<u8>>,
    scratch: Zeroizing<Vec<u8>>,
    /// The hash of each needle's text and role.
    added: HashSet<u64, RandomState>,
    /// The skeletons of the values that have a long one.
    long: Table,
    /// The other values, whole.
    short: Table,
    longest: usize,
}

/// Where a value stands, and the index that was given with it. The rest of a text that is built to
/// make the search slow is one match without an index.
pub(super) type Match = (Range<usize>, Option<usize>);

impl Known {
    /// A search for `values`, each with its index and kind, and perhaps for the parts of names.
    pub fn new<'v>(
        values: impl Iterator<Item = (usize, &'v str, &'v Kind)>,
        with_parts: bool,
    ) -> Self {
        let mut known = Self::default();
        // Most values have a part, or a second form.
        let expected = RESERVED.min(2 * values.size_hint().1.unwrap_or(0));
        known.needles.reserve(expected);
        known.added.reserve(expected);
        known.long.reserve(expected);
        known.texts.reserve(12 * expected);
        // Text in the form of a placeholder is found by that form.
        for (entry, value, kind) in values.filter(|(.., kind)| **kind != Kind::LITERAL) {
            let folded = Folded::new(value);
            let parts =
                if *kind == Kind::PERSON { name::parts(folded.as_str()) } else { Vec::new() };
            let role = if parts.is_empty() { Role::Value(Class::of(kind)) } else { Role::Name };
            known.add(folded.as_str(), role, entry);
            if folded.as_str() != value {
                known.add(value, role, entry);
            }
            if role == Role::Name && with_parts {
                for part in parts {
                    known.add(part, role, entry);
                }
            } else if role == Role::Value(Class::Phone)
                && let Some(phone) = Phone::parse(folded.as_str())
                && phone.national != folded.as_str()
            {
                known.add(&phone.national, Role::National, entry);
            }
        }
        known.added = HashSet::default();
        known.long.seal();
        known.short.seal();
        known
    }

    /// The values in `text`. They may overlap, and those within one of the ordered ranges `covered`
    /// may be left out.
    pub fn find(&self, text: &str, covered: &[Range<usize>]) -> Vec<Match> {
        if self.needles.is_empty() {
            return Vec::new();
        }
        let folded = Folded::new(text);
        if folded.as_str() == text {
            return self.search(text, covered);
        }
        let covered: Vec<_> = covered.iter().map(|range| folded.of_original(range)).collect();
        let mut matches = self.search(folded.as_str(), &covered);
        matches.iter_mut().for_each(|(range, _)| *range = folded.original(range.clone()));

        // What looks like an escape may be none, and have taken a part of a value: `C:\tom`.
        let escapes: Vec<_> = memchr::memchr2_iter(b'\\', b'%', text.as_bytes()).collect();
        let reach = self.longest + MARGIN;
        for near in escapes.chunk_by(|first, next| next - first <= 2 * reach) {
            let (Some(first), Some(last)) = (near.first(), near.last()) else { continue };
            let start = text.floor_char_boundary(first.saturating_sub(reach));
            let window = text.get(start..text.ceil_char_boundary(last + reach)).unwrap_or_default();
            let found = self.search(window, &[]).into_iter();
            let found = found.map(|(range, entry)| (start + range.start..start + range.end, entry));
            matches.extend(found.filter(|(range, _)| {
                let next = near.partition_point(|&at| at + 1 < range.start);
                near.get(next).is_some_and(|&at| at < range.end)
            }));
        }
        matches
    }

    fn add(&mut self, text: &str, role: Role, entry: usize) {
        let start = self.texts.len();
        skeleton::push_lower_case(text, &mut self.texts);
        let lower = self.texts.get(start..).unwrap_or_default();
        if lower.is_empty() || !self.added.insert(self.added.hasher().hash_one((lower, role))) {
            return self.texts.truncate(start);
        }
        let bare = &mut self.scratch;
        lower.clone_into(bare);
        bare.retain(|&byte| !skeleton::is_separator(byte));
        let (table, string, anchor) = match bare.len() >= ANCHOR {
            true => (&mut self.long, bare.as_slice(), skeleton::tails(bare).last()),
            false => (&mut self.short, lower, skeleton::words(lower).last()),
        };
        table.add(string, anchor.unwrap_or_default().1, self.needles.len());
        self.longest = self.longest.max(text.len());
        let text = start..self.texts.len();
        self.needles.push(Needle { text, entry, role, is_ordinary: Default::default() });
    }

    /// The values in `text` as it stands.
    fn search(&self, text: &str, covered: &[Range<usize>]) -> Vec<Match> {
        let mut lower = Vec::new();
        skeleton::push_lower_case(text, &mut lower);
        let mut matches: Vec<Match> = Vec::new();
        let mut accept = |range, needle: usize| {
            let confirmed = self.needles.get(needle).and_then(|needle| {
                let own = str::from_utf8(self.texts.get(needle.text.clone())?).ok()?;
                Some((needle.confirm(own, Haystack { text, lower: &lower }, range)?, needle.entry))
            });
            let Some((range, entry)) = confirmed else { return false };
            match matches.last_mut() {
                // A value such as `0000000` can end at every byte.
                Some((last, of)) if *of == Some(entry) && last.contains(&range.start) => {
                    last.end = last.end.max(range.end);
                }
                _ => matches.push((range, Some(entry))),
            }
            true
        };

        let budget = &mut Budget(EFFORT * (text.len() + 1024));
        let mut searched = Ok(());
        if !self.short.is_empty() {
            searched =
                self.short.search(&lower, skeleton::words(&lower), covered, budget, &mut accept);
        }
        if !self.long.is_empty() {
            let skeleton = Skeleton::of(&lower);
            let covered: Vec<_> = covered.iter().map(|range| skeleton.narrow(range)).collect();
            let (bytes, accept) = (&skeleton.bytes, |range, it| accept(skeleton.widen(range), it));
            let long = self.long.search(bytes, skeleton::tails(bytes), &covered, budget, accept);
            if let Err(from) = long.map_err(|from| skeleton.widen(from..from + 1).start) {
                searched = Err(searched.err().map_or(from, |short| short.min(from)));
            }
        }
        matches
            .extend(searched.err().map(|from| (text.floor_char_boundary(from)..text.len(), None)));
        matches
    }
}
