//! The manifest: the owner's rules, which the evidence covers and every client can read.

mod argument;
mod budget;
mod bundle;
mod check;
mod connector;
mod declared;
mod detector;
mod error;
mod limits;
mod model;
mod name;
mod oidc;
mod policy;
pub mod result;
mod review;
pub mod route;
mod server;
mod skill;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use indexmap::IndexMap;
use serde::Deserialize;

pub use argument::{Argument, Origin, Type};
pub use budget::Epsilon;
pub use bundle::{Bundle, Pins};
pub use connector::Connector;
pub use detector::{Addition, Detection, Location, SecondPass};
pub use error::ManifestError;
pub use limits::Limits;
pub use model::{Embedded, Model, Remote, Weights};
pub use name::Name;
pub use oidc::Oidc;
pub use policy::{PolicyFile, Tier, UtcOffset, Withheld};
pub use result::{Field, Rule, Shape};
pub use review::Review;
pub use server::{HttpsUrl, Seconds, SecretName, Server};
pub use skill::Skill;
pub use tool::{Effect, Risk, Tool};

/// A manifest that has passed every check.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// The agent's name, which is also the model's name at the proxy.
    pub name: String,
    /// What the model is told in every turn.
    #[serde(default)]
    pub instructions: String,
    /// How tools are chosen for a question.
    #[serde(default)]
    pub tier: Tier,
    /// Cedar policies that a call must pass, beside its tool's `roles`.
    pub policy: Option<PolicyFile>,
    /// The time zone of the hour and the weekday in those.
    #[serde(default)]
    pub utc_offset: UtcOffset,
    /// What the owner may read afterwards.
    #[serde(default)]
    pub transcripts: Transcripts,
    /// How transcripts are kept.
    #[serde(default)]
    pub review: Review,
    /// How many times the model is asked in one turn, at most.
    #[serde(default = "eight")]
    pub max_steps: NonZeroU32,
    /// What the calls of one turn may cost in all.
    #[serde(default = "hundred")]
    pub max_cost: u32,
    /// The sensitivity of the model's context past which results of earlier turns are pruned.
    #[serde(default = "hundred")]
    pub max_context_score: u32,
    /// What one user may ask.
    #[serde(default)]
    pub limits: Limits,
    /// Whether an answer that the enclave does not know is taken as history despite `hide` rules.
    #[serde(default)]
    pub foreign_history: bool,
    /// What the model reads in place of a hidden value.
    #[serde(default)]
    pub placeholders: Placeholders,
    /// What the owner adds to the detector.
    #[serde(default)]
    pub detector: Detection,
    /// The model.
    #[serde(default)]
    pub model: Model,
    /// An issuer whose tokens are accepted beside the owner's own.
    pub oidc: Option<Oidc>,
    /// The ways into the owner's network.
    #[serde(default)]
    pub connectors: IndexMap<Name, Connector>,
    /// The tools, in the order written.
    #[serde(default)]
    pub tools: IndexMap<Name, Tool>,
    /// The skills, in the order written.
    #[serde(default)]
    pub skills: IndexMap<Name, Skill>,
}

/// What the owner may read of conversations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transcripts {
    /// Nothing.
    #[default]
    None,
    /// What the model read and wrote, less what is locked.
    Masked,
}

/// What the model reads in place of a hidden value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placeholders {
    /// `[KIND_n]`.
    #[default]
    Brackets,
    /// A made-up value in the format of the real one.
    LookAlike,
}

impl Manifest {
    /// Reads and checks a manifest's TOML.
    pub fn parse(text: &str) -> Result<Self, ManifestError> {
        let manifest = crate::toml_file::parse(text)?;
        check::whole(&manifest)?;
        Ok(manifest)
    }

    /// The names of its files of words and of policies.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.detector.files().chain(self.policy.iter().map(|file| file.name.as_str()))
    }

    /// Takes in what those [files](Self::files) say. A [`Bundle`]'s manifest has had this done.
    pub fn take_in(&mut self, files: &BTreeMap<String, Vec<u8>>) -> Result<(), ManifestError> {
        self.detector.take_in(files)?;
        self.policy.iter_mut().try_for_each(|file| file.take_in(files))
    }

    /// All that the enclave may dial: a remote model, the tools and an issuer.
    pub fn servers(&self) -> impl Iterator<Item = Server<'_>> {
        let model = match &self.model {
            Model::Remote(remote) => Some(remote.server()),
            Model::Embedded(_) => None,
        };
        let tools = self.tools.values().filter_map(Tool::server);
        model.into_iter().chain(tools).chain(self.oidc.iter().map(Oidc::server))
    }

    /// The rules of every tool's result.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.tools.values().flat_map(Tool::fields).map(|field| &field.rule)
    }

    /// Whether an answer from elsewhere may be masked afresh. It may not if it could hold values
    /// that only a `hide` rule knew, unless the owner says so.
    pub fn takes_foreign_history(&self) -> bool {
        self.foreign_history || !self.rules().any(|rule| matches!(rule, Rule::Hide { .. }))
    }
}

fn hundred() -> u32 {
    100
}

fn eight() -> NonZeroU32 {
    NonZeroU32::MIN.saturating_add(7)
}
