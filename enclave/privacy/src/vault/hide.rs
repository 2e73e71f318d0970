//! Hiding, in two passes over the same texts. A [`Survey`] puts every value into the vault; then a
//! [`Hider`] replaces each one everywhere, also ahead of the place that gave it away.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::Write;
use std::ops::Range;

use cloister_protocol::Kind;
use cloister_protocol::manifest::{Origin, Rule};

use super::known::Known;
use super::{Place, Vault};
use crate::boundary::cuts_a_number;
use crate::detect::{self, Find, Quotes};
use crate::detector::Reading;
use crate::echo::{Echoes, Sent};
use crate::{Detector, Unread, placeholder};

/// Of more finds in one text, many are likely to be repeats.
const RESERVED: usize = 1 << 14;

/// The first pass.
pub(crate) struct Survey<'a> {
    vault: &'a mut Vault,
    reading: Reading<'a>,
}

/// What the first pass found in one text. The second demands it.
#[derive(Clone)]
pub(crate) struct Noted {
    finds: Vec<Find>,
    is_declared: bool,
}

/// The second pass.
pub(crate) struct Hider<'a> {
    vault: &'a mut Vault,
    /// The search for all values. Texts that are hidden whole never need it.
    known: OnceCell<Known>,
    /// The search for the values that are no names or addresses.
    others: OnceCell<Known>,
    echoes: Echoes<'a>,
}

impl<'a> Survey<'a> {
    pub fn new(vault: &'a mut Vault, detector: &'a Detector) -> Self {
        Self { vault, reading: detector.reading() }
    }

    /// Puts the values that `rule` finds in `text` into the vault.
    pub fn note(&mut self, text: &str, rule: &Rule) -> Noted {
        self.note_as(text, rule, true)
    }

    /// As [`Self::note`], where a `hide` rule is the detector's guess and not the owner's word.
    pub fn note_guess(&mut self, text: &str, rule: &Rule) -> Noted {
        self.note_as(text, rule, false)
    }

    fn note_as(&mut self, text: &str, rule: &Rule, is_owners: bool) -> Noted {
        let finds = self.finds(text, rule);
        self.vault.entries.reserve(finds.len().min(RESERVED));
        self.vault.keys.reserve(finds.len().min(RESERVED));
        for Find { range, kind } in finds.iter().cloned() {
            let index = self.vault.enter(text.get(range).unwrap_or(text), &kind);
            if let Rule::Hide { reveal, .. } = rule
                && let Some((_, entry)) = self.vault.entries.get_index_mut(index)
            {
                entry.reveal &= reveal;
                entry.is_declared |= is_owners;
                // The owner's word counts for more than the detector's, until the model has met it.
                if entry.number.is_none() {
                    entry.kind = kind;
                }
            }
        }
        Noted { finds, is_declared: matches!(rule, Rule::Hide { .. }) }
    }

    /// Puts the values of `text` into the vault, with `finds` that were made in its parts. A name
    /// that seems to run over several parts does not make one value of them.
    pub fn note_with(&mut self, text: &str, finds: Vec<Find>) -> Noted {
        let mut finds = detect::merge(finds);
        let further = detect::sparing(text, self.finds(text, &Rule::Scan), &finds);
        finds.extend(further);
        self.note_only(text, finds)
    }

    /// Puts these `finds` of `text` into the vault, and looks for no others.
    pub fn note_only(&mut self, text: &str, finds: Vec<Find>) -> Noted {
        for Find { range, kind } in finds.iter().cloned() {
            self.vault.enter(text.get(range).unwrap_or(text), &kind);
        }
        Noted { finds, is_declared: false }
    }

    /// The texts are the result of the last of `calls`; with none, they are messages.
    pub fn finish(self, calls: &'a [Sent]) -> Result<Hider<'a>, Unread> {
        let Self { vault, reading } = self;
        reading.finish()?;
        let (known, others) = Default::default();
        Ok(Hider { vault, known, others, echoes: Echoes::of(calls) })
    }

    /// What `rule` finds in `text` by itself. Text in the form of a placeholder is always found.
    pub fn finds(&mut self, text: &str, rule: &Rule) -> Vec<Find> {
        let mut finds = match rule {
            Rule::Hide { .. } => return Noted::by_rule(text, rule).finds,
            Rule::Verbatim => Vec::new(),
            _ => self.reading.find(text),
        };
        finds.extend(placeholder::find(text).map(|range| Find { range, kind: Kind::LITERAL }));
        finds
    }
}

impl Noted {
    /// What `rule` alone says of `text`: that all of it is a value, or else nothing.
    pub fn by_rule(text: &str, rule: &Rule) -> Self {
        let Rule::Hide { kind, .. } = rule else {
            return Self { finds: Vec::new(), is_declared: false };
        };
        let range = text.len() - text.trim_start().len()..text.trim_end().len();
        let find = (!range.is_empty()).then(|| Find { range, kind: kind.clone() });
        Self { finds: Vec::from_iter(find), is_declared: true }
    }

    /// Whether it says more than [`Self::by_rule`] would, and so has to be kept.
    pub fn is_news(&self) -> bool {
        !self.is_declared && !self.finds.is_empty()
    }
}

impl Hider<'_> {
    /// `text` with a placeholder for each value.
    pub fn hide<'t>(
        &mut self,
        text: &'t str,
        noted: Noted,
        origin: Option<&Origin>,
    ) -> Cow<'t, str> {
        self.hide_by_place(text, noted, |_| origin)
    }

    /// As [`Self::hide`], where a value's origin depends on its place. Each place is asked once.
    pub fn hide_by_place<'t, 'o>(
        &mut self,
        text: &'t str,
        noted: Noted,
        mut origin: impl FnMut(&Range<usize>) -> Option<&'o Origin>,
    ) -> Cow<'t, str> {
        let is_declared = noted.is_declared;
        let is_literal = |find: &Find| self.echoes.is_literal(text, &find.kind);
        if is_declared
            && noted.finds.iter().any(is_literal)
            && placeholder::find(text).next().is_none()
        {
            return Cow::Borrowed(text);
        }
        let finds = self.values(text, noted);
        let finds = self.vault.look_alikes.with_copies(text, finds);
        if finds.is_empty() {
            return Cow::Borrowed(text);
        }
        let echoes = if is_declared { Vec::new() } else { self.echoes_around(text, &finds) };
        let mut echoes = echoes.into_iter().peekable();

        let (mut masked, mut from) = (String::with_capacity(text.len() + 8 * finds.len()), 0);
        let mut finds = finds.into_iter().peekable();
        while let Some(Find { range, kind }) = finds.next() {
            if let Some((echo, written)) = echoes.next_if(|(echo, _)| echo.start <= range.start) {
                masked.extend([text.get(from..echo.start).unwrap_or_default(), &written]);
                from = echo.end;
            }
            let (Some(before), Some(value)) =
                (text.get(from..range.start), text.get(range.clone()))
            else {
                continue; // It lies in that echo.
            };
            let place = Place { value, before: text.get(..range.start).filter(|_| !is_declared) };
            let is_source =
                || !cuts_a_number(text, &range) && !self.echoes.received.includes(value);
            let until = finds.peek().map_or(text.len(), |next| next.range.start);
            let Quotes { around, mark } = detect::quotes_around(text, &range)
                .filter(|quotes| from <= quotes.around.start && quotes.around.end <= until)
                .unwrap_or(Quotes { around: range.clone(), mark: "" });
            let (outside, inside) = before.split_at(around.start - from);
            masked.extend([outside, mark, inside]);
            if kind == Kind::PERSON && !is_declared {
                self.vault.keep_apart_in_a_code(text, &range);
            }
            if let Some(it) = self.vault.placeholder(place, &kind, origin(&range), is_source) {
                let _ = write!(masked, "{it}");
            }
            masked.extend([text.get(range.end..around.end).unwrap_or_default(), mark]);
            from = around.end;
        }
        masked.push_str(text.get(from..).unwrap_or_default());
        Cow::Owned(masked)
    }

    /// Where [`Self::hide`] would put a placeholder.
    pub fn spans(&self, text: &str, noted: Noted) -> Vec<Find> {
        self.values(text, noted)
    }

    /// What was noted in `text` and what the vault holds already, in order and not overlapping.
    fn values(&self, text: &str, Noted { mut finds, is_declared }: Noted) -> Vec<Find> {
        if is_declared {
            return finds;
        }
        let mut covered: Vec<_> = finds.iter().map(|find| find.range.clone()).collect();
        // A known value may be one of these with a sign in front.
        covered.retain(|range| !text.get(..range.start).is_some_and(|it| it.ends_with(['+', '-'])));
        covered.sort_by_key(|range| range.start);
        let known = self.known.get_or_init(|| self.vault.search()).find(text, &covered).into_iter();
        finds.extend(known.map(|(range, index)| self.matched(range, index)));
        finds.extend(self.echoes.values(text));
        let mut finds = self.without_others(text, detect::merge(finds));
        finds.retain(|find| {
            let value = text.get(find.range.clone()).unwrap_or(text);
            !self.echoes.is_guess(value, &find.kind) || placeholder::find(value).next().is_some()
        });
        finds
    }

    /// Takes the values of other kinds out of names and addresses, as finds of their own. Otherwise a
    /// tool that accepts a name would get the account that stood beside it.
    fn without_others(&self, text: &str, finds: Vec<Find>) -> Vec<Find> {
        let mut others = Vec::new();
        for Find { range, .. } in finds.iter().filter(|find| detect::is_tagged(&find.kind)) {
            let search = self.others.get_or_init(|| {
                let values = self.vault.spellings().map(|(at, it, entry)| (at, it, &entry.kind));
                Known::new(values.filter(|(.., kind)| !detect::is_tagged(kind)), false)
            });
            for (inside, index) in search.find(text.get(range.clone()).unwrap_or_default(), &[]) {
                others.push(
                    self.matched(range.start + inside.start..range.start + inside.end, index),
                );
            }
        }
        if others.is_empty() {
            return finds;
        }
        let others = detect::merge(others);
        let rest = detect::sparing(text, finds, &others);
        detect::merge([others, rest].concat())
    }

    fn matched(&self, range: Range<usize>, index: Option<usize>) -> Find {
        let value = index.and_then(|index| self.vault.value(index));
        Find { range, kind: value.map_or(Kind::LITERAL, |value| value.entry.kind.clone()) }
    }

    /// The echoes that have values in them and cut through none, in order and not overlapping.
    fn echoes_around(&self, text: &str, finds: &[Find]) -> Vec<(Range<usize>, String)> {
        let mut kept: Vec<(Range<usize>, String)> = Vec::new();
        for (echo, written) in self.echoes.find(text) {
            let first = finds.get(finds.partition_point(|find| find.range.end <= echo.start));
            let reached = finds.partition_point(|find| find.range.start < echo.end);
            let last = reached.checked_sub(1).and_then(|index| finds.get(index));
            let encloses = first.zip(last).is_some_and(|(first, last)| {
                echo.contains(&first.range.start) && last.range.end <= echo.end
            });
            if encloses {
                // A longer echo takes the place of those inside it.
                kept.truncate(kept.partition_point(|(inner, _)| inner.start < echo.start));
                if kept.last().is_none_or(|(earlier, _)| earlier.end <= echo.start) {
                    kept.push((echo, written.to_owned()));
                }
            }
        }
        kept
    }
}

impl Drop for Hider<'_> {
    fn drop(&mut self) {
        self.vault.extend_withheld();
        self.vault.choose_look_alikes();
    }
}
