//! What is known of one hidden value, and which of its spellings goes where.
//!
//! Each origin keeps the spelling that it supplied. So a text that repeats a value in another
//! spelling changes nothing of what a tool gets on the word of another origin.

use std::mem::take;
use std::num::NonZeroU32;
use std::sync::Arc;

use cloister_protocol::manifest::Origin;
use cloister_protocol::{Kind, Plaintext};
use serde::{Deserialize, Serialize, Serializer};

use super::Map;
use crate::spelling::{self, Class};

/// A vault may have millions, so what few of them need is boxed.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub kind: Kind,
    /// Given when the model first meets the value.
    pub number: Option<NonZeroU32>,
    /// Whether an answer may show the value. Once false, it stays so.
    pub reveal: bool,
    /// Whether a `hide` rule or a column has named it.
    pub is_declared: bool,
    /// Whether it has been taken for a secret, which has no other letter case or punctuation.
    pub is_secret: bool,
    /// Whether it is a phone number whose country is known.
    pub has_country: bool,
    /// The user's spelling, if that is not the first.
    shown: Option<Box<Plaintext>>,
    /// Who supplied it, the user first, with their spelling for a tool if that is not the first.
    supplied: Box<[(Supplier, Option<Box<Plaintext>>)]>,
}

/// An origin that many entries share.
#[derive(Clone, Deserialize)]
#[serde(from = "Origin")]
pub(super) struct Supplier(Arc<Origin>);

/// The origins that have supplied values since the vault was opened.
#[derive(Default)]
pub(super) struct Suppliers(Map<Origin, Supplier>);

/// A hidden value.
#[derive(Clone, Copy)]
pub(crate) struct Value<'v> {
    /// The spelling in which it was first met.
    pub(super) first: &'v Plaintext,
    pub(super) entry: &'v Entry,
}

/// One place where a value is written.
pub(super) struct Place<'t> {
    pub value: &'t str,
    /// The text in front of it, unless it is a whole declared field.
    pub before: Option<&'t str>,
}

impl Entry {
    pub fn new(kind: Kind) -> Self {
        let (number, is_secret, has_country, shown, supplied) = Default::default();
        Self {
            kind,
            number,
            reveal: true,
            is_declared: false,
            is_secret,
            has_country,
            shown,
            supplied,
        }
    }

    pub fn is_from(&self, origin: &Origin) -> bool {
        self.supplied.iter().any(|(known, _)| *known.0 == *origin)
    }

    /// Takes the word of a new `origin` for the value, which was `first` written so.
    pub fn supply(&mut self, origin: Supplier, Place { value, before }: Place<'_>, first: &str) {
        let sent = Class::of(&self.kind).for_tool(value, before);
        let is_first = sent == first || (value != first && spelling::plain(value) == first);
        let (mut supplied, is_users) =
            (Vec::from(take(&mut self.supplied)), *origin.0 == Origin::User);
        if is_users {
            self.shown = (value != first).then(|| Box::new(value.into()));
        }
        let place = if is_users { 0 } else { supplied.len() };
        supplied.reserve_exact(1);
        supplied.insert(place, (origin, (!is_first).then(|| Box::new(sent.into()))));
        self.supplied = supplied.into();
    }
}

impl Suppliers {
    pub fn of(&mut self, origin: &Origin) -> Supplier {
        let known = self.0.get(origin).cloned();
        known.unwrap_or_else(|| {
            self.0.entry(origin.clone()).or_insert(origin.clone().into()).clone()
        })
    }
}

impl From<Origin> for Supplier {
    fn from(origin: Origin) -> Self {
        Self(Arc::new(origin))
    }
}

impl Serialize for Supplier {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Origin::serialize(&self.0, serializer)
    }
}

impl<'v> Value<'v> {
    /// The spelling for an answer, if one may show it: the user's own, or else the first.
    pub fn shown(self) -> Option<&'v str> {
        self.entry.reveal.then(|| self.entry.shown.as_deref().unwrap_or(self.first).expose())
    }

    /// The spelling for a tool, if one of the `allowed` origins supplied it.
    pub fn supplied_by(self, allowed: &[Origin]) -> Option<&'v str> {
        let mut supplied = self.entry.supplied.iter();
        let (_, sent) =
            supplied.find(|(actual, _)| allowed.iter().any(|it| it.admits(&actual.0)))?;
        Some(sent.as_deref().unwrap_or(self.first).expose())
    }
}
