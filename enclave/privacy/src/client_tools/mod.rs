//! The tools that a client declares and runs itself.

mod pause;

use std::sync::Arc;

use cloister_protocol::client_tools::{Choice, ClientTools};
use cloister_protocol::manifest::{Manifest, Model, Name, Tool};
use indexmap::IndexMap;
use serde_json::Value;

pub use self::pause::Awaited;
pub(crate) use self::pause::Paused;
use crate::{QuestionError, Turn};

/// The client's tools under the manifest's rules, and its wishes for their use.
#[derive(Default)]
pub struct Toolbox {
    declared: IndexMap<Name, Tool>,
    choice: Choice,
    /// Whether the client takes only one call at a time.
    pub one_at_a_time: bool,
}

/// A declared tool, with nothing in it that must be hidden from the model.
pub(crate) struct Described {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

impl Toolbox {
    pub(crate) fn new(
        manifest: &Manifest,
        described: Vec<Described>,
        ClientTools { choice, one_at_a_time, .. }: &ClientTools,
    ) -> Result<Self, QuestionError> {
        let mut declared = IndexMap::new();
        for (number, Described { name, description, parameters }) in (1..).zip(described) {
            let unusable = |problem| QuestionError::UnusableTool(number, problem);
            let name = Name::try_from(name).map_err(|_| {
                unusable("has a name that is not 1 to 64 letters, digits, `_` or `-`")
            })?;
            let tool = Tool::declared(manifest.tools.get(&name), description, parameters);
            if declared.insert(name, tool.map_err(unusable)?).is_some() {
                return Err(unusable("has the name of an earlier one"));
            }
        }
        let toolbox = Self { declared, choice: choice.clone(), one_at_a_time: *one_at_a_time };
        let is_embedded = matches!(manifest.model, Model::Embedded(_));
        match toolbox.demands_a_call() {
            true if is_embedded => {
                Err(QuestionError::UnusableChoice("the embedded model cannot be made to call"))
            }
            true if toolbox.tools(manifest).next().is_none() => {
                Err(QuestionError::UnusableChoice("there is no such tool"))
            }
            _ => Ok(toolbox),
        }
    }

    /// The tools that the enclave or the client could run, for the gate to choose from.
    pub fn tools<'t>(
        &'t self,
        manifest: &'t Manifest,
    ) -> impl Iterator<Item = (&'t Name, &'t Tool)> {
        let own = manifest.tools.iter().filter(|(_, tool)| tool.server().is_some());
        own.chain(&self.declared).filter(|(name, _)| match &self.choice {
            Choice::Auto | Choice::Required => true,
            Choice::None => false,
            Choice::Only(only) => name.as_str() == only,
        })
    }

    /// Whether the client has a tool of this `name`.
    pub fn declares(&self, name: &str) -> bool {
        self.declared.contains_key(name)
    }

    pub(crate) fn demands_a_call(&self) -> bool {
        matches!(self.choice, Choice::Required | Choice::Only(_))
    }
}

impl Turn<'_> {
    /// The tools of the client that asked.
    pub fn toolbox(&self) -> Arc<Toolbox> {
        Arc::clone(&self.toolbox)
    }

    /// `name`, if a tool has it. Any other is the model's own text, which no record may hold.
    pub fn real_tool(&self, name: &str) -> Option<String> {
        let is_listed = self.transcript.manifest.tools.contains_key(name);
        (is_listed || self.toolbox.declares(name)).then(|| name.into())
    }
}
