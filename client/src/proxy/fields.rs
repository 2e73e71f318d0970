//! Takes a JSON object apart field by field, so that whatever is left can be refused by name.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::ApiError;

/// An object at `path` in a request. Errors name fields, and never quote their values.
pub(super) struct Fields {
    path: String,
    rest: Map<String, Value>,
}

impl Fields {
    pub fn new(path: String, value: Value) -> Result<Self, ApiError> {
        match value {
            Value::Object(rest) => Ok(Self { path, rest }),
            _ => Err(ApiError::invalid(
                if path.is_empty() { "body" } else { &path },
                "must be an object",
            )),
        }
    }

    /// The full name of a field.
    pub fn path(&self, key: &str) -> String {
        if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) }
    }

    /// The field, unless it is missing or null. `expected` says what a `T` is.
    pub fn optional<T: DeserializeOwned>(
        &mut self,
        key: &str,
        expected: &str,
    ) -> Result<Option<T>, ApiError> {
        let value = self.rest.remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|_| self.must_be(key, expected))
    }

    pub fn required<T: DeserializeOwned>(
        &mut self,
        key: &str,
        expected: &str,
    ) -> Result<T, ApiError> {
        self.optional(key, expected)?.ok_or_else(|| self.must_be(key, expected))
    }

    /// A number from `least` to `most`.
    pub fn number(&mut self, key: &str, least: f64, most: f64) -> Result<Option<f64>, ApiError> {
        let expected = format!("a number from {least} to {most}");
        match self.optional(key, &expected)? {
            Some(number) if !(least..=most).contains(&number) => Err(self.must_be(key, &expected)),
            number => Ok(number),
        }
    }

    /// Takes the field if it asks for what happens anyway.
    pub fn allow(&mut self, key: &str, neutral: &Value) {
        if self.rest.get(key) == Some(neutral) {
            self.rest.remove(key);
        }
    }

    /// Refuses any field that was not taken and is not empty.
    pub fn finish(self) -> Result<(), ApiError> {
        let is_empty = |value: &Value| match value {
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            other => other.is_null(),
        };
        match self.rest.iter().find(|(_, value)| !is_empty(value)) {
            Some((key, _)) => {
                Err(ApiError::unsupported(&self.path(word(key)), "is not supported by Cloister"))
            }
            None => Ok(()),
        }
    }

    pub fn must_be(&self, key: &str, expected: &str) -> ApiError {
        ApiError::invalid(&self.path(key), &format!("must be {expected}"))
    }
}

/// `text` if it looks like a word of an API, since anything else may be private.
pub(super) fn word(text: &str) -> &str {
    let is_word =
        text.len() <= 40 && text.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    if is_word { text } else { "(unknown)" }
}
