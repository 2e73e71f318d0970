//! Hiding, in two passes over the same texts. A [`Survey`] puts every value into the vault; then a
//! [`Hider`] replaces each one everywhere, also ahead of the place that gave it away.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write;

use cloister_protocol::manifest::{Origin, Rule};
use cloister_protocol::{Kind, Plaintext};

use super::known::Known;
use super::{Vault, essence};
use crate::detect::{self, Find};
use crate::placeholder;

/// What a tool's result may merely be repeating. Empty for a user's message.
#[derive(Default)]
pub(crate) struct Echoes<'a> {
    /// All that the model has written into calls. A value in it is left as it is: to replace it
    /// would tell the model that a guess was right.
    pub written: Vec<&'a str>,
    /// The essence of each whole literal of this call. Only these are left in a `hide` field.
    pub arguments: HashSet<Plaintext>,
    /// The essence of each value that this tool was ever sent. These gain no origin from it.
    pub sent: HashSet<Plaintext>,
}

/// The first pass.
pub(crate) struct Survey<'a> {
    vault: &'a mut Vault,
    echoes: Echoes<'a>,
    /// The essence of each value in `echoes.written`.
    guesses: HashSet<Plaintext>,
}

/// The second pass.
pub(crate) struct Hider<'a> {
    survey: Survey<'a>,
    known: Known,
}

impl<'a> Survey<'a> {
    pub fn new(vault: &'a mut Vault, echoes: Echoes<'a>) -> Self {
        let guesses = echoes.written.iter().flat_map(|literal| values_in(literal)).collect();
        Self { vault, echoes, guesses }
    }

    /// Puts the values that `rule` finds in `text` into the vault.
    pub fn note(&mut self, text: &str, rule: &Rule) {
        for Find { range, kind } in self.finds(text, rule) {
            let (_, entry) = self.vault.entry(text.get(range).unwrap_or(text), &kind);
            if let Rule::Hide { reveal, .. } = rule {
                entry.reveal &= reveal;
                // The owner's word counts for more than the detector's, until the model has met it.
                if entry.number.is_none() {
                    entry.kind = kind;
                }
            }
        }
    }

    pub fn finish(mut self) -> Hider<'a> {
        let known = Known::new(self.vault);
        for literal in &self.echoes.written {
            let values =
                known.find(self.vault, literal).filter_map(|(range, _)| literal.get(range));
            self.guesses.extend(values.map(essence));
        }
        Hider { survey: self, known }
    }

    fn finds(&self, text: &str, rule: &Rule) -> Vec<Find> {
        let mut finds = match rule {
            Rule::Hide { kind, .. } if !self.is_argument(text) && !text.trim().is_empty() => {
                let start = text.len() - text.trim_start().len();
                return vec![Find { range: start..text.trim_end().len(), kind: kind.clone() }];
            }
            Rule::Hide { .. } | Rule::Verbatim => Vec::new(),
            Rule::Scan => detect::find(text),
        };
        finds.retain(|find| !self.is_guess(text, find));
        finds.extend(placeholder::find(text).map(|range| Find { range, kind: Kind::LITERAL }));
        finds
    }

    fn is_argument(&self, text: &str) -> bool {
        holds(&self.echoes.arguments, text)
    }

    fn is_guess(&self, text: &str, find: &Find) -> bool {
        text.get(find.range.clone()).is_some_and(|value| holds(&self.guesses, value))
    }
}

impl Hider<'_> {
    /// `text` with a placeholder for each value. The survey must have noted it under this `rule`.
    pub fn hide<'t>(
        &mut self,
        text: &'t str,
        rule: &Rule,
        origin: Option<&Origin>,
    ) -> Cow<'t, str> {
        let survey = &mut self.survey;
        let mut finds = survey.finds(text, rule);
        let again = self.known.find(survey.vault, text);
        let again = again.map(|(range, entry)| Find { range, kind: entry.kind.clone() });
        finds.extend(again.filter(|find| !survey.is_guess(text, find)));
        if finds.is_empty() {
            return Cow::Borrowed(text);
        }

        let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
        for Find { range, kind } in detect::merge(finds) {
            let value = text.get(range.clone()).unwrap_or(text);
            let origin = origin.filter(|_| !holds(&survey.echoes.sent, value));
            masked.push_str(text.get(from..range.start).unwrap_or_default());
            let _ = write!(masked, "{}", survey.vault.placeholder(value, &kind, origin));
            from = range.end;
        }
        masked.push_str(text.get(from..).unwrap_or_default());
        Cow::Owned(masked)
    }
}

impl Drop for Hider<'_> {
    /// Extends `reveal = false` to other spellings of a value, and to values that contain it.
    fn drop(&mut self) {
        let vault = &mut *self.survey.vault;
        let withheld = vault.entries.iter().filter(|(_, entry)| !entry.reveal);
        let withheld: HashSet<_> = withheld.map(|(value, _)| essence(value.expose())).collect();
        if withheld.is_empty() {
            return;
        }
        let shows_withheld = |value: &Plaintext| {
            values_in(value.expose()).any(|inner| withheld.contains(&inner))
                || self.known.find(vault, value.expose()).any(|(_, inner)| !inner.reveal)
        };
        let verdicts: Vec<_> = vault.entries.keys().map(shows_withheld).collect();
        for (entry, withheld) in vault.entries.values_mut().zip(verdicts) {
            entry.reveal &= !withheld;
        }
    }
}

/// The essence of `text`, and of each value that the detector finds in it.
pub(crate) fn values_in(text: &str) -> impl Iterator<Item = Plaintext> {
    let found = detect::find(text).into_iter().filter_map(|find| text.get(find.range));
    found.chain([text]).map(essence)
}

fn holds(essences: &HashSet<Plaintext>, value: &str) -> bool {
    !essences.is_empty() && essences.contains(&essence(value))
}
