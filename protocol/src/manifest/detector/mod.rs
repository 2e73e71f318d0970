//! The manifest's `[detector]` table: what the owner adds to the built-in detector.

mod second_pass;
mod word_file;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Deserialize;

use super::ManifestError;
use crate::Kind;
pub use second_pass::{Location, SecondPass};

/// The owner's additions to the detector.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Detection {
    /// More ways to find a kind, new or built in.
    #[serde(default)]
    pub kinds: IndexMap<Kind, Addition>,
    /// Terms that the detector is not to hide.
    #[serde(default)]
    pub visible: Vec<String>,
    /// A file with more of them.
    pub visible_file: Option<String>,
    /// A neural model that reads after the quick passes.
    pub second_pass: Option<SecondPass>,
}

/// How the values of one kind are found.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    /// A regular expression. If it has a group named `value`, only that is hidden.
    pub pattern: Option<String>,
    /// Words and phrases.
    #[serde(default)]
    pub words: Vec<String>,
    /// A file with more of them.
    pub words_file: Option<String>,
}

impl Detection {
    /// The names of its files of words.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let of_kinds = self.kinds.values().map(|addition| &addition.words_file);
        of_kinds.chain([&self.visible_file]).flatten().map(String::as_str)
    }

    /// Adds the rows of each of its [files](Self::files) to the list that the file goes with. A
    /// [bundle](super::Bundle)'s manifest has had this done.
    pub fn take_in(&mut self, files: &BTreeMap<String, Vec<u8>>) -> Result<(), ManifestError> {
        let of_kinds = self.kinds.iter_mut().map(|(kind, addition)| {
            (format!("kinds.{kind}.words_file"), &addition.words_file, &mut addition.words)
        });
        let visible = ("visible_file".to_owned(), &self.visible_file, &mut self.visible);
        for (key, name, list) in of_kinds.chain([visible]) {
            let Some(name) = name else { continue };
            let rows = word_file::read(name, files.get(name).map_or(&[], Vec::as_slice));
            list.extend(rows.map_err(|cause| Self::fault(key, format!("{name}: {cause}")))?);
        }
        Ok(())
    }

    /// A fault at `key` of this table.
    pub fn fault(key: impl AsRef<str>, message: impl Into<String>) -> ManifestError {
        ManifestError::at(format!("detector.{}", key.as_ref()), message.into())
    }

    /// The kinds that it can find.
    pub(super) fn kinds_found(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.keys().chain(self.second_pass.iter().flat_map(|it| it.labels.values()))
    }

    pub(super) fn check(&self) -> Result<(), ManifestError> {
        for (kind, Addition { pattern, words, words_file }) in &self.kinds {
            let fault = |message| Err(Self::fault(format!("kinds.{kind}"), message));
            if *kind == Kind::LITERAL {
                return fault("this kind is reserved");
            }
            if pattern.is_none() && words.is_empty() && words_file.is_none() {
                return fault("it needs a `pattern`, `words` or a `words_file`");
            }
        }
        Ok(())
    }
}
