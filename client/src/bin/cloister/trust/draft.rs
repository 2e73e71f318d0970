//! A profile that is about to change. It may be missing or incomplete, and it keeps its token, its
//! comments and its layout.

use std::io;
use std::path::Path;

use cloister::{Also, ProfileError, Token, Trust};
use cloister_attestation::{Measurement, Policy};
use cloister_protocol::release::Code;
use cloister_protocol::{Digest, PublicKey, toml_file};
use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, TableLike};

use crate::exit::Exit;
use crate::state;

pub struct Draft<'a> {
    pub before: Before,
    pub path: &'a Path,
    document: DocumentMut,
}

/// What the profile says so far.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Before {
    pub address: Option<String>,
    pub measurement: Option<Measurement>,
    pub manifest: Option<Digest>,
    pub owner: Option<PublicKey>,
    pub token: Option<Token>,
    pub policy: Policy,
    pub also: Vec<Also>,
}

/// What it is to say.
pub struct After {
    pub address: String,
    pub first: Trust,
    pub also: Vec<Also>,
    pub owner: Option<PublicKey>,
}

impl Before {
    /// Every release that it names, the oldest first.
    pub fn releases(&self) -> Vec<Also> {
        let first = self.measurement.zip(self.manifest).map(|(measurement, manifest)| {
            let registers =
                Code::new(measurement, self.policy.registers.clone()).registers().clone();
            Also { measurement, manifest, registers }
        });
        first.into_iter().chain(self.also.clone()).collect()
    }
}

impl<'a> Draft<'a> {
    pub fn open(path: &'a Path) -> Result<Self, Exit> {
        let text = match cloister::text::read_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.map_err(|error| ProfileError::Unreadable(path.into(), error))?,
        };
        let before = toml_file::parse(&text).map_err(|e| ProfileError::Invalid(path.into(), e))?;
        Ok(Self { before, path, document: text.parse()? })
    }

    pub fn write(
        mut self,
        After { address, first: trust, also, owner }: After,
    ) -> Result<(), Exit> {
        let (measurement, manifest) = (trust.measurement.to_string(), trust.manifest.to_string());
        for (key, value) in
            [("address", address), ("measurement", measurement), ("manifest", manifest)]
        {
            set(self.document.as_table_mut(), key, toml_edit::value(value));
        }
        match owner {
            Some(key) => {
                set(self.document.as_table_mut(), "owner", toml_edit::value(key.to_string()))
            }
            None => drop(self.document.remove("owner")),
        }
        if *trust.verifier.policy() != self.before.policy {
            let policy: DocumentMut = toml::to_string(trust.verifier.policy())?.parse()?;
            set(self.document.as_table_mut(), "policy", policy.into_item());
        }
        if also != self.before.also {
            self.list(&also)?;
        }
        state::write(self.path, self.document.to_string().as_bytes())
    }

    /// Writes `[[also]]`. A release that stays keeps its table, and so its comments.
    fn list(&mut self, also: &[Also]) -> Result<(), Exit> {
        let old = self.document.remove("also").and_then(|it| it.into_array_of_tables().ok());
        let mut tables = ArrayOfTables::new();
        for release in also {
            let mut old = self.before.also.iter().zip(old.iter().flatten());
            tables.push(match old.find(|(old, _)| *old == release) {
                Some((_, table)) => table.clone(),
                None => {
                    let new: DocumentMut = toml::to_string(release)?.parse()?;
                    let mut table = toml_edit::Table::new();
                    new.iter().for_each(|(key, item)| add(&mut table, key, item.clone()));
                    table
                }
            });
        }
        if !tables.is_empty() {
            self.document.insert("also", Item::ArrayOfTables(tables));
        }
        Ok(())
    }
}

/// Gives `key` a new value, under the comments that stood around the old one and its parts.
fn set(table: &mut dyn TableLike, key: &str, mut new: Item) {
    let Some(old) = table.get_mut(key) else { return add(table, key, new) };
    if let (Some(old), Some(new)) = (old.as_table_like_mut(), new.as_table_like()) {
        let gone = old.iter().map(|(key, _)| key.to_owned()).filter(|key| !new.contains_key(key));
        gone.collect::<Vec<_>>().iter().for_each(|key| drop(old.remove(key)));
        return new.iter().for_each(|(key, item)| set(old, key, item.clone()));
    }
    if let (Some(old), Some(new)) = (old.as_value(), new.as_value_mut()) {
        *new.decor_mut() = old.decor().clone();
    }
    *old = new;
}

/// A table from another document has a place in that one, which means nothing here.
fn add(table: &mut dyn TableLike, key: &str, new: Item) {
    let Some(parts) = new.as_table_like() else { return drop(table.insert(key, new)) };
    table.insert(key, toml_edit::table());
    if let Some(added) = table.get_mut(key).and_then(Item::as_table_like_mut) {
        parts.iter().for_each(|(key, item)| add(added, key, item.clone()));
    }
}
