//! How a call becomes a request: the method, and the templates of path, query and headers.

mod address;
mod header;
mod template;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use http::{HeaderMap, HeaderValue, Uri};
use indexmap::IndexMap;
use serde::Deserialize;

pub use self::address::Address;
pub use self::header::{Header, IDEMPOTENCY_KEY, PADDING, mcp_value};
pub use self::template::Template;
use self::template::Values;
use super::{Argument, Name};
use crate::toml_file::suggestion;
use crate::{Plaintext, frame};

/// The most bytes in the address and the manifest's headers together. Servers take little more.
const HEAD: usize = 8192;

/// The keys of a tool that shape its requests.
#[derive(Clone, Copy, Debug)]
pub struct Route<'t> {
    /// The `url`.
    pub address: &'t Address,
    /// The method.
    pub method: Method,
    /// The headers that the manifest adds.
    pub headers: &'t IndexMap<Header, Template>,
    /// The header that takes the secret, in place of `Authorization`.
    pub secret_header: Option<&'t Header>,
    /// Its name on an MCP server, if it is on one.
    pub mcp: Option<&'t Mcp>,
}

/// The method of a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "HTTP defines the methods")]
pub enum Method {
    Get,
    #[default]
    Post,
    Put,
    Patch,
    Delete,
}

/// The name of a tool on its MCP server.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Mcp {
    /// The one that it has in the manifest.
    Same,
    /// Another.
    Named(String),
}

/// A request with the values in their places.
pub struct Filled {
    /// The whole address.
    pub uri: Uri,
    /// The manifest's headers, and the padding.
    pub headers: HeaderMap,
    /// The JSON object of the other arguments, if the method has a body.
    pub body: Option<Plaintext>,
}

/// Why a call cannot be made into a request. It quotes no value.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    /// A server could take the value for more than a part of one segment.
    #[error(
        "`{0}` goes into the path, so it cannot be empty or only dots, or hold a slash, a `%` \
         escape or a control character"
    )]
    Path(Name),
    /// A server could take the value for more than a part of one header.
    #[error(
        "`{0}` goes into a header, so it must be printable ASCII with no space at its ends, and \
         beside other text hold none of `,;\"\\`"
    )]
    Header(Name),
    /// A server would take it for a call without that limit.
    #[error("`{0}` goes into the address or a header, where an empty array would vanish")]
    Empty(String),
    /// The request would be too long.
    #[error("the address and the headers of a call are limited to {} KiB", HEAD / 1024)]
    TooLong,
    /// They are not what the gate releases.
    #[error("the arguments do not have the types that the manifest gives them")]
    Malformed,
}

impl Route<'_> {
    /// Puts each member of the JSON object `arguments` in its place.
    pub fn fill(&self, arguments: &str) -> Result<Filled, Unfit> {
        let mut values = Values::parse(arguments)?;
        let mut uri = self.address.fill(&values)?;
        let mut headers = HeaderMap::new();
        for (header, template) in self.headers {
            headers.extend(header.fill(template, &values)?.map(|it| (header.name().clone(), it)));
        }
        // An MCP server wants in the body also what a header repeats.
        if self.mcp.is_none() {
            self.templated().for_each(|name| values.remove(name));
        }
        let body = match self.method.has_body() {
            true => Some(values.to_json()?),
            false => address::append_all(&mut uri, &values).map(|()| None)?,
        };

        let lines = headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
        let size = uri.len() + lines.sum::<usize>();
        if size > HEAD {
            return Err(Unfit::TooLong);
        }
        if body.is_none() || self.templated().next().is_some() {
            // HTTP/2 compresses this character about as well as letters and digits.
            headers.insert(PADDING, unindexed(&"-".repeat(frame::padded(size + 1) - size))?);
        }
        Ok(Filled { uri: uri.try_into().map_err(|_| Unfit::Malformed)?, headers, body })
    }

    /// The arguments that a template in the address or in a header names.
    fn templated(&self) -> impl Iterator<Item = &Name> {
        self.address.arguments().chain(self.headers.values().flat_map(Template::arguments))
    }

    pub(super) fn check(&self, args: &IndexMap<Name, Argument>) -> Result<(), String> {
        if let Some(name) = self.templated().find(|&name| !args.contains_key(name)) {
            let hint = suggestion(name.as_str(), args.keys().map(Name::as_str));
            return Err(format!("`{{{name}}}` names no argument{hint}"));
        }
        let templated: HashSet<_> = self.templated().collect();
        for (name, rules) in args {
            let is_appended = !templated.contains(name) && !self.method.has_body();
            if rules.value_type().can_be_object() && (is_appended || templated.contains(name)) {
                return Err(format!("`{name}` can hold an object, which fits only a JSON body"));
            }
            if is_appended && self.address.has_parameter(name.as_str()) {
                return Err(format!("`{name}` would repeat a parameter that `url` has already"));
            }
        }
        if self.mcp.is_some() && self.address.arguments().next().is_some() {
            return Err("the `url` of an MCP server has no templates".into());
        }
        self.address.check(args)?;

        let mut names = HashSet::new();
        let mut all = self.headers.keys().chain(self.secret_header);
        if let Some(header) = all.find(|header| !names.insert(header.name())) {
            return Err(format!("the header `{header}` is set twice"));
        }
        let is_mcp = self.mcp.is_some();
        self.headers.iter().try_for_each(|(header, text)| header.check(text, args, is_mcp))
    }
}

impl Method {
    /// Whether the arguments that no template names go into a body, and not into the query.
    fn has_body(self) -> bool {
        !matches!(self, Self::Get | Self::Delete)
    }
}

impl From<Method> for http::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Get => Self::GET,
            Method::Post => Self::POST,
            Method::Put => Self::PUT,
            Method::Patch => Self::PATCH,
            Method::Delete => Self::DELETE,
        }
    }
}

impl TryFrom<toml::Value> for Mcp {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::Boolean(true) => Ok(Self::Same),
            toml::Value::String(name) if !name.is_empty() => Ok(Self::Named(name)),
            _ => Err("`mcp` is the tool's name on the server, or `true` if that is the same"),
        }
    }
}

/// A header's value that HTTP/2 keeps out of its table, where a repeat would be short.
pub fn unindexed(text: &str) -> Result<HeaderValue, Unfit> {
    let mut value = HeaderValue::from_str(text).map_err(|_| Unfit::Malformed)?;
    value.set_sensitive(true);
    Ok(value)
}
