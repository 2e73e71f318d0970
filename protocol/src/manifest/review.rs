//! The manifest's `[review]` table: how transcripts are kept, and what is locked in any case.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use super::{Manifest, ManifestError};
use crate::review::{List, Mark, folded};

/// How transcripts are kept.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Review {
    /// How long the keeper holds a turn.
    #[serde(deserialize_with = "time")]
    pub keep: Duration,
    /// How many turns after one that used a listed tool or skill are locked too.
    pub lock_after: u16,
    /// A label for each turn, such as `staging`.
    pub environment: String,
    knowledge: Vec<String>,
    users: Vec<String>,
    words: Vec<String>,
}

impl Default for Review {
    fn default() -> Self {
        let (knowledge, users, words) = Default::default();
        let keep = Duration::from_secs(30 * 86_400);
        Self { keep, lock_after: 2, environment: "production".into(), knowledge, users, words }
    }
}

impl Manifest {
    /// What it marks as sensitive itself.
    pub fn marks(&self) -> Vec<Mark> {
        let Review { knowledge, users, words, .. } = &self.review;
        let tools = self.tools.iter().filter(|(_, tool)| tool.sensitive);
        let skills = self.skills.iter().filter(|(_, skill)| skill.sensitive);
        (tools.map(|(name, _)| (List::Tool, name.to_string())))
            .chain(skills.map(|(name, _)| (List::Skill, name.to_string())))
            .chain(knowledge.iter().map(|name| (List::Knowledge, name.clone())))
            .chain(users.iter().map(|name| (List::User, name.clone())))
            .chain(words.iter().map(|word| (List::Word, folded(word.trim()))))
            .map(|(list, name)| Mark { list, name })
            .collect()
    }

    /// Its tools, skills or knowledge bases, as `list` says. It has no users or words to give.
    pub fn names(&self, list: List) -> Vec<&str> {
        match list {
            List::Tool => self.tools.keys().map(|name| name.as_str()).collect(),
            List::Skill => self.skills.keys().map(|name| name.as_str()).collect(),
            List::Knowledge => {
                self.tools.values().flat_map(|it| &it.knowledge).map(|it| it.as_str()).collect()
            }
            List::User | List::Word => Vec::new(),
        }
    }
}

/// A misspelt name would lock nothing.
pub(super) fn check(manifest: &Manifest) -> Result<(), ManifestError> {
    let known = manifest.names(List::Knowledge);
    if let Some(name) =
        manifest.review.knowledge.iter().find(|name| !known.contains(&name.as_str()))
    {
        let hint = crate::toml_file::suggestion(name, known.iter().copied());
        return Err(ManifestError::at("review.knowledge", format!("no tool reads `{name}`{hint}")));
    }
    if manifest.review.words.iter().any(|word| word.trim().is_empty()) {
        return Err(ManifestError::at("review.words", "one of them is empty"));
    }
    Ok(())
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(3660 * 86_400);
    let time = humantime::parse_duration(&String::deserialize(deserializer)?).ok();
    let time = time.filter(|time| allowed.contains(time));
    time.ok_or_else(|| {
        de::Error::custom("`keep` is a time from \"1s\" to \"10years\", such as \"30d\"")
    })
}
