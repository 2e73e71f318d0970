//! The manifest's `[tools.*]` tables: who may call a tool, and what may go into each argument.

use std::borrow::Borrow;
use std::fmt;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{HttpsUrl, Seconds, SecretName, Server, Shape};
use crate::Kind;

/// A tool that takes and returns JSON by POST.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// What the model is told about it.
    #[serde(default)]
    pub description: String,
    url: HttpsUrl,
    ca: Option<String>,
    secret: Option<SecretName>,
    /// The roles of which a user needs one. `None` lets every user with a token call it.
    pub roles: Option<Vec<String>>,
    /// Whether a call needs approval.
    #[serde(default)]
    pub risk: Risk,
    timeout: Option<Seconds>,
    /// The arguments; a call with any other is refused.
    #[serde(default)]
    pub args: IndexMap<Name, Argument>,
    /// What the model may see of the result.
    #[serde(default)]
    pub result: Shape,
}

/// Whether a call needs approval.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// It does not.
    #[default]
    Low,
}

/// The rules of one argument.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    /// What the model is told about it.
    pub description: Option<String>,
    /// The JSON type that the tool gets.
    #[serde(default, rename = "type")]
    pub json_type: Type,
    /// Whether a call may leave it out.
    #[serde(default)]
    pub optional: bool,
    /// The hidden kinds that may be released into it.
    #[serde(default)]
    pub accepts: Vec<Kind>,
    from: Option<Vec<Origin>>,
    /// Whether it is free text, in which the rules apply to each placeholder.
    #[serde(default)]
    pub text: bool,
}

/// The JSON type of an argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "JSON Schema defines the types")]
pub enum Type {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
}

/// Who supplied a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Origin {
    /// The user, in a message of their own.
    User,
    /// A longer cell of a batch.
    Row,
    /// A tool's result.
    Tool {
        /// The tool's name.
        tool: String,
        /// The path of a result rule; `None` in a `from` means any.
        field: Option<String>,
    },
}

/// The name of a tool or an argument, in the alphabet that OpenAI's API allows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Tool {
    /// How to reach it.
    pub fn server(&self) -> Server<'_> {
        Server { url: &self.url, ca: self.ca.as_deref(), secret: self.secret.as_ref() }
    }

    /// The time limit of one call.
    pub fn timeout(&self) -> Duration {
        self.timeout.map_or(Duration::from_secs(30), |limit| limit.0)
    }

    /// Whether a user with `roles` may call it.
    pub fn is_open_to(&self, roles: &[String]) -> bool {
        self.roles.as_ref().is_none_or(|needed| needed.iter().any(|role| roles.contains(role)))
    }
}

impl Argument {
    /// Who may have supplied the value; `None` means anyone, the model included.
    pub fn origins(&self) -> Option<&[Origin]> {
        static USER: [Origin; 1] = [Origin::User];
        self.from.as_deref().or((!self.accepts.is_empty()).then_some(&USER))
    }
}

impl Type {
    /// Its name in JSON Schema.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
        }
    }
}

impl Origin {
    /// Whether this entry of a `from` admits a value that came from `actual`.
    pub fn admits(&self, actual: &Origin) -> bool {
        match (self, actual) {
            (Self::Tool { tool, field: None }, Self::Tool { tool: other, .. }) => tool == other,
            _ => self == actual,
        }
    }
}

impl From<String> for Origin {
    fn from(text: String) -> Self {
        match (text.as_str(), text.split_once('.')) {
            ("user", _) => Self::User,
            ("row", _) => Self::Row,
            (_, Some((tool, field))) => Self::Tool { tool: tool.into(), field: Some(field.into()) },
            (_, None) => Self::Tool { tool: text, field: None },
        }
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        origin.to_string()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User => f.write_str("user"),
            Self::Row => f.write_str("row"),
            Self::Tool { tool, field: None } => f.write_str(tool),
            Self::Tool { tool, field: Some(field) } => write!(f, "{tool}.{field}"),
        }
    }
}

impl Name {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let valid = (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        valid.then_some(Self(name)).ok_or("a name has 1 to 64 letters, digits, `_` or `-`")
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
