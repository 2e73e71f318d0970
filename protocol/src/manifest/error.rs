//! Faults in a manifest, in words that lead to the fix.

use crate::limits::TooLarge;
use crate::stored::FormatError;

/// Keys and values that are reserved for features that this release does not have.
const RESERVED: [&str; 8] =
    ["high", "masked", "sensitive", "budget", "range", "noise", "policy", "skills"];

/// Why a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// Something is wrong at one place in the text.
    #[error("line {line}: {message}")]
    AtLine {
        /// Counted from 1.
        line: usize,
        /// What is wrong.
        message: String,
    },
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
    pub(super) fn from_toml(text: &str, error: &toml::de::Error) -> Self {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
        let message = error.message();
        // Serde writes "unknown field `a`, expected one of `b`, `c`".
        let mut quoted = message.split('`').skip(1).step_by(2);
        let message = match quoted.next().filter(|_| message.starts_with("unknown ")) {
            Some(word) if RESERVED.contains(&word) => {
                format!("`{word}` is not supported here by this release")
            }
            Some(word) => {
                let message = message.replacen("field", "key", 1).replacen("variant", "value", 1);
                message + &suggestion(word, quoted)
            }
            None => message.to_owned(),
        };
        Self::AtLine { line, message }
    }
}

/// "; did you mean …?" for the closest of `known`, or nothing if none is close.
pub(super) fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), &name.to_lowercase());
    known
        .filter(|name| likeness(name) > 0.8)
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .map_or_else(String::new, |name| format!("; did you mean `{name}`?"))
}
