//! The lists of what is sensitive, and changes to them.

use serde::{Deserialize, Serialize};

use crate::api::{Failure, Fault};

const NAME_BYTES: usize = 256;
const REASON_BYTES: usize = 2048;

/// One of the lists.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum List {
    /// A turn that calls it is locked.
    Tool,
    /// A turn in which the model has its instructions is locked.
    Skill,
    /// A conversation in which a tool reads it is locked.
    Knowledge,
    /// Their conversations are locked.
    User,
    /// A sentence of an answer that has it is withheld.
    Word,
}

/// A name on a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names describe the fields")]
pub struct Mark {
    pub list: List,
    pub name: String,
}

/// What a supervisor does, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names describe the fields")]
pub struct Change {
    pub action: Action,
    pub mark: Mark,
    pub reason: String,
}

/// What is done with a mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It takes effect, also on what is stored. This confirms a suggestion of it.
    Add,
    /// It ends for turns to come.
    Remove,
    /// A suggestion of it is turned down.
    Dismiss,
}

/// A mark, and how it came about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The mark.
    pub mark: Mark,
    /// Why, in the words of a supervisor or of the model.
    pub reason: String,
    /// The supervisor who made it, or who asked for the suggestion.
    pub by: String,
    /// When, in seconds since 1970.
    pub time: u64,
}

/// All that is marked, and all that might be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lists {
    /// The manifest's own marks, which nobody can remove.
    pub manifest: Vec<Mark>,
    /// The supervisors' marks.
    pub marks: Vec<Entry>,
    /// The model's suggestions, which have no effect.
    pub suggestions: Vec<Entry>,
}

impl Lists {
    /// Whether `mark` is in effect.
    pub fn has(&self, mark: &Mark) -> bool {
        self.manifest.contains(mark) || self.marks.iter().any(|entry| entry.mark == *mark)
    }
}

impl Change {
    /// The change as it is logged and applied: trimmed, and a word in lower case. What it takes
    /// away must be among `lists`.
    pub fn checked(self, lists: &Lists) -> Result<Self, Failure> {
        let Self { action, mark: Mark { list, name }, reason } = self;
        let name = if list == List::Word { super::folded(&name) } else { name };
        let (name, reason) = (name.trim().to_owned(), reason.trim().to_owned());
        for (what, text, longest) in
            [("name", &name, NAME_BYTES), ("reason", &reason, REASON_BYTES)]
        {
            if !(1..=longest).contains(&text.len()) {
                let message = format!("a change of a list needs a {what} of 1 to {longest} bytes");
                return Err(Failure::new(Fault::InvalidRequest, message));
            }
        }
        let mark = Mark { list, name };
        let is_among = |entries: &[Entry]| entries.iter().any(|entry| entry.mark == mark);
        let cause = match action {
            Action::Dismiss if !is_among(&lists.suggestions) => "there is no such suggestion",
            Action::Remove if !lists.has(&mark) => "there is no such mark",
            Action::Remove if !is_among(&lists.marks) => {
                "that mark is the manifest's own, and only the owner can change it"
            }
            _ => return Ok(Self { action, mark, reason }),
        };
        Err(Failure::new(Fault::NotFound, cause))
    }
}
