//! Text that must not be logged or left in memory.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

/// Private text. It is zeroized on drop, and only [`Plaintext::expose`] shows it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Plaintext(Zeroizing<String>);

impl Plaintext {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Appends `text`.
    pub fn push_str(&mut self, text: &str) {
        self.0.push_str(text);
    }
}

impl<T: Into<String>> From<T> for Plaintext {
    fn from(text: T) -> Self {
        Self(Zeroizing::new(text.into()))
    }
}

impl Hash for Plaintext {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.expose().hash(state);
    }
}

impl fmt::Debug for Plaintext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Plaintext(..)")
    }
}
