//! Faults in a manifest.

use std::fmt::Display;

use crate::limits::TooLarge;
use crate::stored::FormatError;
use crate::toml_file::TomlError;

/// Why a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// Something is wrong at one place in the text.
    #[error(transparent)]
    AtLine(#[from] TomlError),
    /// One key does not fit with the rest.
    #[error("{key}: {message}")]
    AtKey {
        /// The dotted path of the key.
        key: String,
        /// What is wrong.
        message: String,
    },
    /// It is past its limit.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    /// The bytes are not a bundle.
    #[error(transparent)]
    Format(#[from] FormatError),
}

impl ManifestError {
    /// A fault at the dotted path `key`.
    pub fn at(key: impl Display, message: impl Display) -> Self {
        Self::AtKey { key: key.to_string(), message: message.to_string() }
    }
}
