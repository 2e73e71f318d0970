//! The manifest's `[skills.*]` tables: tools that go together, and how to use them.

use serde::Deserialize;

use super::{Manifest, ManifestError, Name};
use crate::toml_file::suggestion;

/// Tools and instructions that the model gets when a question needs them.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    /// What it is for, as people are told.
    #[serde(default)]
    pub description: String,
    /// What the model is told while it is chosen.
    #[serde(default)]
    pub instructions: String,
    /// Its tools. A tool may be in several skills.
    #[serde(default)]
    pub tools: Vec<Name>,
    /// Words and phrases, any of which chooses it.
    #[serde(default)]
    pub words: Vec<String>,
    /// Questions, the like of which choose it.
    #[serde(default)]
    pub examples: Vec<String>,
    /// Whether the turns that have it are among the owner's most private.
    #[serde(default)]
    pub sensitive: bool,
    /// Its version, as its publisher writes it.
    pub version: Option<String>,
    /// Who made it.
    pub publisher: Option<String>,
}

pub(super) fn check(manifest: &Manifest) -> Result<(), ManifestError> {
    for (name, skill) in &manifest.skills {
        let fault = |message: &str| Err(ManifestError::at(format!("skills.{name}"), message));
        if let Some(tool) = skill.tools.iter().find(|&tool| !manifest.tools.contains_key(tool)) {
            let hint = suggestion(tool.as_str(), manifest.tools.keys().map(Name::as_str));
            return fault(&format!("`{tool}` is not one of the manifest's tools{hint}"));
        }
        if skill.words.is_empty() && skill.examples.is_empty() {
            return fault("no question would choose it; give it `words` or `examples`");
        }
        if skill.tools.is_empty() && skill.instructions.trim().is_empty() {
            return fault("it needs `tools` or `instructions`");
        }
    }
    Ok(())
}
