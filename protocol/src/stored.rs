//! Values that outlive a process: a format version byte, then the value in postcard.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why stored bytes could not be read or made.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// Another release wrote them.
    #[error("it has format version {0}, which this release cannot read")]
    UnknownVersion(u8),
    /// They are not a value of the expected type.
    #[error("it is damaged")]
    Damaged,
}

/// The bytes of `value` in format `version`.
pub fn encode(version: u8, value: &impl Serialize) -> Result<Vec<u8>, FormatError> {
    postcard::to_extend(value, vec![version]).map_err(|_| FormatError::Damaged)
}

/// The value in `bytes`, which must have format `version` and nothing after the value.
pub fn decode<T: DeserializeOwned>(version: u8, bytes: &[u8]) -> Result<T, FormatError> {
    match postcard::take_from_bytes(body(version, bytes)?) {
        Ok((value, [])) => Ok(value),
        _ => Err(FormatError::Damaged),
    }
}

/// What follows the version byte, which must be `version`.
pub fn body(version: u8, bytes: &[u8]) -> Result<&[u8], FormatError> {
    match bytes.split_first() {
        Some((&found, body)) if found == version => Ok(body),
        Some((&found, _)) => Err(FormatError::UnknownVersion(found)),
        None => Err(FormatError::Damaged),
    }
}
