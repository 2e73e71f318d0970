//! A turn of a transcript: a shell that is always kept, and masked text that a lock takes away.

use serde::{Deserialize, Serialize};

use super::REDACTED;
use crate::Hex;

/// The outcome of a turn that waits for a client's tools. It has no text yet.
pub const PAUSED: &str = "paused";

/// All of a turn that holds no word of its user's, its model's or its tools'.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shell {
    /// Its name, which the receipt and the audit log have too.
    pub id: Hex<12>,
    /// The turn that it went on from. That need not be the one before it in time.
    pub follows: Option<Hex<12>>,
    /// When it ended, in seconds since 1970.
    pub time: u64,
    /// The manifest's `environment`.
    pub environment: String,
    /// `answered`, `paused` for a client's tools, or the code of its failure.
    pub outcome: String,
    /// The sensitivity score of the model's context.
    pub sensitivity: u64,
    /// The skills whose instructions the model had.
    pub skills: Vec<Skill>,
    /// Every call that the model proposed.
    pub calls: Vec<CallShell>,
}

/// A skill, as the manifest describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names describe the fields")]
pub struct Skill {
    pub name: String,
    pub version: Option<String>,
    pub publisher: Option<String>,
}

/// What is always kept of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallShell {
    /// The tool, unless the model made its name up.
    pub tool: Option<String>,
    /// The knowledge base that the tool reads.
    pub knowledge: Option<String>,
    /// The step of the model in which it was proposed, from 1.
    pub step: u32,
    /// How it ended.
    pub outcome: Ending,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "they are those of a receipt")]
pub enum Ending {
    Answered,
    /// Answered, and nothing of the result came up again.
    Unused,
    Refused,
    Failed,
    Repeated,
    HandedOver,
}

/// The masked text of a turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names describe the fields")]
pub struct Text {
    /// What else the request brought that was new: system messages, and messages before the question.
    pub context: String,
    pub question: String,
    pub answer: String,
    /// In the order of the shell's.
    pub calls: Vec<CallText>,
}

/// The masked text of a call. The result of one that was refused or failed says why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names describe the fields")]
pub struct CallText {
    pub arguments: String,
    pub result: String,
}

/// A turn as a reviewer reads it: its [`Shell`] and its [`Text`] in one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "those two describe the fields")]
pub struct Turn {
    pub id: Hex<12>,
    pub time: u64,
    pub locked: bool,
    pub context: String,
    pub question: String,
    pub answer: String,
    pub environment: String,
    pub outcome: String,
    pub sensitivity: u64,
    pub skills: Vec<Skill>,
    pub calls: Vec<Call>,
}

/// A call as a reviewer reads it: its [`CallShell`] and its [`CallText`] in one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "those two describe the fields")]
pub struct Call {
    pub tool: Option<String>,
    pub knowledge: Option<String>,
    pub step: u32,
    pub outcome: Ending,
    pub arguments: String,
    pub result: String,
}

impl Turn {
    /// A turn is locked if, and only if, it has no text.
    pub fn new(shell: Shell, text: Option<Text>) -> Self {
        let Shell { id, time, environment, outcome, sensitivity, skills, calls, .. } = shell;
        let locked = text.is_none();
        let redacted =
            || Text { question: REDACTED.into(), answer: REDACTED.into(), ..Text::default() };
        let Text { context, question, answer, calls: texts } = text.unwrap_or_else(redacted);
        let redacted = || CallText { arguments: REDACTED.into(), result: REDACTED.into() };
        let texts = texts.into_iter().chain(std::iter::repeat_with(redacted));
        let calls = calls.into_iter().zip(texts).map(|(shell, text)| Call::new(shell, text));
        Self {
            id,
            time,
            locked,
            context,
            question,
            answer,
            environment,
            outcome,
            sensitivity,
            skills,
            calls: calls.collect(),
        }
    }
}

impl Call {
    fn new(shell: CallShell, CallText { arguments, result }: CallText) -> Self {
        let CallShell { tool, knowledge, step, outcome } = shell;
        Self { tool, knowledge, step, outcome, arguments, result }
    }
}

impl Text {
    /// Each of its texts.
    pub fn parts(&mut self) -> impl Iterator<Item = &mut String> {
        let calls = self.calls.iter_mut().flat_map(|call| [&mut call.arguments, &mut call.result]);
        [&mut self.question, &mut self.answer].into_iter().chain(calls).chain([&mut self.context])
    }
}
