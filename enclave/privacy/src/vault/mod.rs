//! The values that are hidden in one conversation, and their placeholders.

mod entry;
mod hide;
mod identity;
mod known;
mod withheld;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;

use cloister_protocol::manifest::{Origin, Rule};
use cloister_protocol::{Kind, Plaintext};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::detect::{Find, Folded, is_ordinary_word};
use crate::look_alike::LookAlikes;
use crate::spelling::plain;
use crate::{Detector, Masked, Placeholder, Unread};
pub(crate) use entry::Value;
use entry::{Entry, Place, Suppliers};
pub(crate) use hide::{Hider, Noted, Survey};
use known::Known;

type Map<K, V> = HashMap<K, V, RandomState>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Vault {
    /// Each value, by the spelling in which it was first met.
    entries: IndexMap<Plaintext, Entry, RandomState>,
    /// The index of each entry, by what its spellings have in common, unless that is the first.
    keys: Map<Plaintext, usize>,
    /// The index of each entry by its other spellings, which the first may not lead a search to.
    spellings: IndexMap<Plaintext, usize, RandomState>,
    /// For each kind, the index of the entry behind each placeholder, in order.
    numbered: BTreeMap<Kind, Vec<usize>>,
    pub look_alikes: LookAlikes,
    #[serde(skip)]
    suppliers: Suppliers,
}

impl Detector {
    /// `text` as the model would see it at the start of a conversation.
    pub fn mask(&self, text: &str) -> Result<Masked, Unread> {
        self.alone(text, |mut hider, noted| Masked(hider.hide(text, noted, None).into_owned()))
    }

    /// Where [`Self::mask`] hides something, in order.
    pub fn spans(&self, text: &str) -> Result<Vec<Find>, Unread> {
        self.alone(text, |hider, noted| hider.spans(text, noted))
    }

    fn alone<T>(&self, text: &str, then: impl FnOnce(Hider<'_>, Noted) -> T) -> Result<T, Unread> {
        let mut vault = Vault::default();
        let mut survey = Survey::new(&mut vault, self);
        let noted = survey.note(text, &Rule::Scan);
        Ok(then(survey.finish(&[])?, noted))
    }
}

impl Vault {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The value behind a placeholder.
    pub fn look_up(&self, Placeholder { kind, number }: &Placeholder) -> Option<Value<'_>> {
        self.value(*self.numbered.get(kind)?.get(number.checked_sub(1)?)?)
    }

    /// Every placeholder of a kind, with its value.
    pub fn of_kind<'v>(&'v self, kind: &'v Kind) -> impl Iterator<Item = (Placeholder, Value<'v>)> {
        let indices = self.numbered.get(kind).into_iter().flatten();
        (1..).zip(indices).filter_map(|(number, &index)| {
            Some((Placeholder { kind: kind.clone(), number }, self.value(index)?))
        })
    }

    /// Each kind that has placeholders, and how many.
    pub fn kinds(&self) -> impl Iterator<Item = (&Kind, usize)> {
        self.numbered.iter().map(|(kind, indices)| (kind, indices.len()))
    }

    /// Gives the new placeholders their look-alikes, if the manifest asks for them.
    fn choose_look_alikes(&mut self) {
        let Self { entries, numbered, look_alikes, .. } = self;
        if look_alikes.is_on() {
            for (kind, indices) in numbered.iter() {
                let values = indices.iter().filter_map(|&index| entries.get_index(index));
                look_alikes.choose(kind, values.map(|(value, _)| value.expose()));
            }
        }
    }

    /// The index of the entry for `value`. From now on it is looked for as it is written here, and
    /// with its escapes read.
    fn enter(&mut self, value: &str, kind: &Kind) -> usize {
        let index = self.identify(value, kind);
        let decoded = value.contains(['\\', '%']).then(|| plain(value));
        for spelling in decoded.as_deref().into_iter().chain([value]) {
            if self.value(index).is_some_and(|known| known.first.expose() != spelling) {
                self.spellings.insert(spelling.into(), index);
            }
        }
        index
    }

    /// Each spelling that was entered, with its entry and the index of that.
    fn spellings(&self) -> impl Iterator<Item = (usize, &str, &Entry)> {
        let first =
            self.entries.iter().enumerate().map(|(at, (it, entry))| (at, it.expose(), entry));
        let others = self.spellings.iter();
        first.chain(others.filter_map(|(it, &at)| Some((at, it.expose(), self.value(at)?.entry))))
    }

    /// The spellings that are looked for in other text.
    fn sought(&self) -> impl Iterator<Item = (usize, &str, &Entry)> {
        self.spellings().filter(|(_, it, entry)| {
            entry.is_declared || entry.kind != Kind::ADDRESS || !is_fragment(it)
        })
    }

    /// A search for its values in other text.
    fn search(&self) -> Known {
        let values = self.sought().map(|(at, it, entry)| (at, it, &entry.kind));
        // Whoever wrote `will brown` as a name may do so again. So it is looked for as an address
        // is, whatever the words around it.
        let as_address = Kind::ADDRESS;
        let uncapitalised = self.spellings().filter(|(_, it, entry)| {
            entry.kind == Kind::PERSON && it.starts_with(char::is_lowercase) && it.contains(' ')
        });
        let uncapitalised = uncapitalised.map(|(at, it, _)| (at, it, &as_address));
        Known::new(values.chain(uncapitalised), true)
    }

    fn value(&self, index: usize) -> Option<Value<'_>> {
        self.entries.get_index(index).map(|(first, entry)| Value { first, entry })
    }

    /// The placeholder of the value at `place`. If `origin` is new to it and `is_source`, the value
    /// gains that origin.
    fn placeholder(
        &mut self,
        place: Place<'_>,
        kind: &Kind,
        origin: Option<&Origin>,
        is_source: impl FnOnce() -> bool,
    ) -> Option<Placeholder> {
        let index = self.identify(place.value, kind);
        let (first, entry) = self.entries.get_index_mut(index)?;
        let number = *entry.number.get_or_insert_with(|| {
            let indices = self.numbered.entry(entry.kind.clone()).or_default();
            indices.push(index);
            // The limit on a conversation's size is reached long before.
            u32::try_from(indices.len()).ok().and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MAX)
        });
        if let Some(origin) = origin.filter(|origin| !entry.is_from(origin) && is_source()) {
            entry.supply(self.suppliers.of(origin), place, first.expose());
        }
        Some(Placeholder { kind: entry.kind.clone(), number: number.get() as usize })
    }
}

/// Whether a piece of an address is too common to say anything by itself, as `新`, `31` or `North` is.
fn is_fragment(text: &str) -> bool {
    let text = Folded::new(text);
    text.as_str().chars().nth(2).is_none() || is_ordinary_word(text.as_str())
}
