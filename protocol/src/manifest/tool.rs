//! The manifest's `[tools.*]` tables: where a tool is, who may call it, and on what terms.

use std::sync::LazyLock;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use super::route::{Address, Header, Mcp, Method, Route, Template};
use super::{Argument, Epsilon, Field, Name, Seconds, SecretName, Server, Shape};

/// A tool that the enclave calls, or the rules for one that a client declares and runs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// What the model is told about it.
    #[serde(default)]
    pub description: String,
    url: Option<Address>,
    method: Option<Method>,
    #[serde(default)]
    headers: IndexMap<Header, Template>,
    mcp: Option<Mcp>,
    ca: Option<String>,
    secret: Option<SecretName>,
    secret_header: Option<Header>,
    connector: Option<Name>,
    /// The roles of which a user needs one. `None` lets every user with a token call it.
    pub roles: Option<Vec<String>>,
    /// Whether a call needs approval.
    #[serde(default)]
    pub risk: Risk,
    /// The role that approves a call, in place of the user who asked.
    pub approver: Option<String>,
    approval_timeout: Option<Seconds>,
    /// Whether its results are among the owner's most private.
    #[serde(default)]
    pub sensitive: bool,
    effect: Option<Effect>,
    /// The knowledge base that it reads.
    pub knowledge: Option<Name>,
    cost: Option<u16>,
    /// The epsilon that each user may spend on its noised results.
    pub budget: Option<Epsilon>,
    /// What the model may see of the result once that is spent.
    pub exhausted: Option<Shape>,
    timeout: Option<Seconds>,
    /// The arguments; a call with any other is refused.
    #[serde(default)]
    pub args: IndexMap<Name, Argument>,
    /// What the model may see of the result.
    #[serde(default)]
    pub result: Shape,
    /// The JSON Schema of the arguments, if a client has declared them.
    #[serde(skip)]
    pub schema: Option<serde_json::Value>,
}

/// Whether a call needs approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// It does not.
    #[default]
    Low,
    /// A person must allow each call.
    High,
}

/// What a call does to the tool's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// Nothing.
    Read,
    /// It may change them, or act in the world.
    Write,
}

impl Tool {
    /// How to reach it; `None` if the client runs it.
    pub fn server(&self) -> Option<Server<'_>> {
        let (ca, secret) = (self.ca.as_deref(), self.secret.as_ref());
        Some(Server {
            url: self.url.as_ref()?.url(),
            ca,
            secret,
            connector: self.connector.as_ref(),
        })
    }

    /// How a call becomes a request; `None` if the client runs it.
    pub fn route(&self) -> Option<Route<'_>> {
        Some(Route {
            address: self.url.as_ref()?,
            method: self.method.unwrap_or_default(),
            headers: &self.headers,
            secret_header: self.secret_header.as_ref(),
            mcp: self.mcp.as_ref(),
        })
    }

    /// The time limit of one call.
    pub fn timeout(&self) -> Duration {
        self.timeout.map_or(Duration::from_secs(30), |limit| limit.0)
    }

    /// How long a call waits for its approval.
    pub fn approval_timeout(&self) -> Duration {
        self.approval_timeout.map_or(Duration::from_secs(120), |limit| limit.0)
    }

    /// What a call does. A tool that does not say is taken to write, unless its method is GET.
    pub fn effect(&self) -> Effect {
        let is_get = self.method == Some(Method::Get);
        self.effect.unwrap_or(if is_get { Effect::Read } else { Effect::Write })
    }

    /// The privacy cost of one call.
    pub fn cost(&self) -> u16 {
        self.cost.unwrap_or(if self.sensitive { 5 } else { 1 })
    }

    /// Whether a client runs it and `result` is empty. Its whole result then goes through the
    /// detector, where a tool with a `url` would show the model nothing.
    pub fn is_scanned_whole(&self) -> bool {
        self.url.is_none() && matches!(self.result, Shape::Dropped)
    }

    /// What applies to its result while its budget lasts.
    pub fn result_rules(&self) -> &Shape {
        static SCANNED: LazyLock<Shape> = LazyLock::new(Shape::scanned);
        if self.is_scanned_whole() { &SCANNED } else { &self.result }
    }

    /// The lines of its result's table, before and after its budget is spent.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        [&self.result].into_iter().chain(&self.exhausted).flat_map(Shape::fields)
    }

    /// Whether a user with `roles` may call it.
    pub fn is_open_to(&self, roles: &[String]) -> bool {
        self.roles.as_ref().is_none_or(|needed| needed.iter().any(|role| roles.contains(role)))
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let need_url = [
            ("method", self.method.is_some()),
            ("headers", !self.headers.is_empty()),
            ("mcp", self.mcp.is_some()),
            ("ca", self.ca.is_some()),
            ("secret", self.secret.is_some()),
            ("connector", self.connector.is_some()),
            ("timeout", self.timeout.is_some()),
        ];
        if let Some((key, _)) = need_url.iter().find(|(_, is_set)| *is_set && self.url.is_none()) {
            return Err(format!(
                "it has no `url`, so a client runs it, and `{key}` does not apply"
            ));
        }
        if self.secret_header.is_some() && self.secret.is_none() {
            return Err("`secret_header` needs `secret`".into());
        }
        if self.mcp.is_some() && self.method.is_some() {
            return Err(
                "an MCP tool has no `method`; if it only reads, say `effect = \"read\"`".into()
            );
        }
        if self.risk == Risk::Low && (self.approver.is_some() || self.approval_timeout.is_some()) {
            return Err("only a tool with `risk = \"high\"` is approved".into());
        }
        self.route().map_or(Ok(()), |route| route.check(&self.args))
    }
}
