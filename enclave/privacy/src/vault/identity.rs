//! Which entry a text belongs to.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use cloister_protocol::{Kind, Plaintext};
use indexmap::Equivalent;

use super::{Entry, Vault};
use crate::spelling::{self, Class, Phone};

/// A longer value has one spelling only, so that it is not kept twice.
const MAX_KEYED: usize = 8 << 10;

/// Looks up a [`Plaintext`] without a copy.
struct Written<'t>(&'t str);

impl Vault {
    /// The index of the entry that `value` is a spelling of, made with `kind` if there is none.
    pub(super) fn identify(&mut self, value: &str, kind: &Kind) -> usize {
        let class = Class::of(kind);
        let index = match self.entries.get_index_of(&Written(value)) {
            Some(index) => index,
            None if *kind == Kind::LITERAL || value.len() > MAX_KEYED => self.insert(value, kind),
            None => self.by_spelling(value, kind, class),
        };
        if let Some((_, entry)) = self.entries.get_index_mut(index) {
            entry.is_secret |= class == Class::Secret;
        }
        index
    }

    /// Gives a name that is part of a file name or web address an entry of its own, unless it has
    /// one in just that spelling. In another letter case it would name something else.
    pub(super) fn keep_apart_in_a_code(&mut self, text: &str, name: &Range<usize>) {
        let joins = |mark: &u8, next: &u8| b"._-/@=".contains(mark) && next.is_ascii_alphanumeric();
        let (before, after) = (text.as_bytes().get(..name.start), text.as_bytes().get(name.end..));
        let is_in_code = matches!(before, Some([.., next, mark]) if joins(mark, next))
            || matches!(after, Some([mark, next, ..]) if joins(mark, next));
        if let Some(value) = text.get(name.clone())
            && is_in_code
            && !self.entries.contains_key(&Written(value))
        {
            self.insert(value, &Kind::PERSON);
        }
    }

    fn by_spelling(&mut self, value: &str, kind: &Kind, class: Class) -> usize {
        let plain = spelling::plain(value);
        let phone = (class == Class::Phone).then(|| Phone::parse(&plain)).flatten();
        let key = phone.as_ref().map_or_else(|| class.key(&plain), Phone::key).into();
        let fits = |entry: &Entry| !entry.is_secret || class == Class::Secret;
        let written = (plain != value).then(|| self.entries.get_index_of(&Written(&plain)));
        if let Some(index) = self.keyed(&key, fits).or(written.flatten()) {
            return index;
        }
        let index = match phone.filter(Phone::has_country) {
            Some(phone) => self.with_country(value, kind, &phone),
            None => self.insert(value, kind),
        };
        if key.expose() != value || !is_own_key(value, kind) {
            self.keys.insert(key, index);
        }
        index
    }

    /// The entry of a number that is new under its country code. One that was written without any
    /// belongs to the first country that fits it.
    fn with_country(&mut self, value: &str, kind: &Kind, phone: &Phone) -> usize {
        let keys: Vec<_> = phone.national_keys().into_iter().map(Plaintext::from).collect();
        let is_open = |entry: &Entry| !entry.has_country && !entry.is_secret;
        let national = keys.iter().find_map(|key| self.keyed(key, is_open));
        let index = national.unwrap_or_else(|| self.insert(value, kind));
        for key in keys {
            self.keys.entry(key).or_insert(index);
        }
        if let Some((_, entry)) = self.entries.get_index_mut(index) {
            entry.has_country = true;
        }
        index
    }

    fn keyed(&self, key: &Plaintext, fits: impl Fn(&Entry) -> bool) -> Option<usize> {
        let own = || {
            let (index, first, entry) = self.entries.get_full(key)?;
            is_own_key(first.expose(), &entry.kind).then_some(index)
        };
        let fits = |index: &usize| self.value(*index).is_some_and(|value| fits(value.entry));
        self.keys.get(key).copied().filter(fits).or_else(|| own().filter(fits))
    }

    fn insert(&mut self, value: &str, kind: &Kind) -> usize {
        self.entries.insert_full(value.into(), Entry::new(kind.clone())).0
    }
}

/// Whether the entry of `value` is found by that very text, so that no key need be kept for it. Most
/// addresses and codes are. Names and numbers have entries that a key must not lead to.
fn is_own_key(value: &str, kind: &Kind) -> bool {
    let class = Class::of(kind);
    matches!(class, Class::Email | Class::Other)
        && value.contains(char::is_alphabetic)
        && class.key(value) == value
}

impl Hash for Written<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Equivalent<Plaintext> for Written<'_> {
    fn equivalent(&self, text: &Plaintext) -> bool {
        self.0 == text.expose()
    }
}
