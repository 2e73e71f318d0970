//! What may go into one argument of a tool.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Kind;

/// The rules of one argument. In an array or an object they apply to each value.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    /// What the model is told about it.
    pub description: Option<String>,
    /// The JSON type that the tool gets.
    #[serde(default, rename = "type")]
    pub json_type: Type,
    pub(super) items: Option<Type>,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "JSON Schema defines the types")]
pub enum Type {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
    /// Any JSON value.
    Any,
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

impl Argument {
    /// The type of each value that the rules apply to: its own, or that of an array's items.
    pub fn value_type(&self) -> Type {
        match self.json_type {
            Type::Array => self.items.unwrap_or_default(),
            other => other,
        }
    }

    pub(super) fn check_type(&self) -> Result<(), &'static str> {
        let is_nested = self.value_type().can_be_object();
        match self.items {
            Some(_) if self.json_type != Type::Array => Err("`items` is for `type = \"array\"`"),
            Some(Type::Array) => Err("for arrays in an array, write `items = \"any\"`"),
            _ if self.text && !is_nested && self.value_type() != Type::String => {
                Err("`text = true` is for strings")
            }
            // The model writes an object's keys, and no rule says where those came from.
            _ if is_nested && !self.text && self.origins().is_some() => {
                Err("in an object the rules apply only to placeholders, so it needs `text = true`")
            }
            _ => Ok(()),
        }
    }

    /// Who may have supplied the value; `None` means anyone, the model included.
    pub fn origins(&self) -> Option<&[Origin]> {
        static USER: [Origin; 1] = [Origin::User];
        self.from.as_deref().or((!self.accepts.is_empty()).then_some(&USER))
    }
}

impl Type {
    /// Its name in JSON Schema.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a value of it can be an object, which fits only a JSON body.
    pub fn can_be_object(self) -> bool {
        matches!(self, Self::Object | Self::Any)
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
