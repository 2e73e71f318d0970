//! A turn as a transcript has it, before any lock.

use cloister_protocol::Hex;
use cloister_protocol::manifest::{Manifest, Rule};
use cloister_protocol::receipt::Outcome;
use cloister_protocol::review::{CallShell, CallText, Ending, Shell, Skill, Text};

use super::History;
use crate::unmasked::without;
use crate::vault::Survey;
use crate::{Gate, Message, Turn, Unread, placeholder};

/// All that was said in a turn, with no value of the vault's in it. Only a [`History`] takes it apart.
pub struct Spoken {
    pub(super) shell: Shell,
    pub(super) text: Text,
    /// Whether the model has read turns of which the history knows nothing.
    pub(super) follows_the_unknown: bool,
}

impl Turn<'_> {
    /// The turn `id` so far, which has come to `outcome` at `time`.
    pub fn spoken(
        &mut self,
        (manifest, gate): (&Manifest, &Gate<'_>),
        (id, time): (Hex<12>, u64),
        outcome: &str,
    ) -> Spoken {
        let (calls, texts) = self.calls_spoken(manifest).into_iter().unzip();
        let skills = gate.skills().iter().map(|(name, skill)| Skill {
            name: name.to_string(),
            version: skill.version.clone(),
            publisher: skill.publisher.clone(),
        });
        let shell = Shell {
            id,
            follows: None,
            time,
            environment: manifest.review.environment.clone(),
            outcome: outcome.into(),
            sensitivity: self.exposure().score,
            skills: skills.collect(),
            calls,
        };

        let before_a_pause =
            self.conversation.known.get(self.asked).into_iter().flat_map(|it| &it.masked);
        let said = before_a_pause.chain(self.transcript.steps()).filter_map(|step| match step {
            Message::Assistant(text, _) => Some(text.as_str()),
            _ => None,
        });
        let said = Vec::from_iter(said.chain([self.step_text()]).filter(|text| !text.is_empty()));
        let question = self.transcript.question().unwrap_or_default().into();
        let mut text = Text {
            context: self.conversation.history.context(),
            question,
            answer: said.join("\n\n"),
            calls: texts,
        };
        let is_unjudged = self.hide_again(&mut text).is_err();
        Spoken { shell, text, follows_the_unknown: self.follows_the_unknown || is_unjudged }
    }

    /// What the conversation knows of its transcript.
    pub fn history(&mut self) -> &mut History {
        &mut self.conversation.history
    }

    fn calls_spoken(&self, manifest: &Manifest) -> Vec<(CallShell, CallText)> {
        let unused = self.unused();
        let spoken = (1..).zip(&self.calls.made).map(|(number, made)| {
            let (call, result) = (&made.call, made.result.clone().unwrap_or_default());
            let (outcome, result) = match &call.outcome {
                Outcome::Answered if unused.contains(&number) => (Ending::Unused, result),
                Outcome::Answered => (Ending::Answered, result),
                Outcome::Refused(reason) => (Ending::Refused, reason.clone()),
                Outcome::Failed(reason) => (Ending::Failed, reason.clone()),
                Outcome::Repeated(first) => (Ending::Repeated, format!("as call {first}")),
                Outcome::HandedOver => (Ending::HandedOver, result),
            };
            let listed = manifest.tools.get(&*call.tool);
            let shell = CallShell {
                tool: self.real_tool(&call.tool),
                knowledge: listed.and_then(|tool| tool.knowledge.as_ref()).map(ToString::to_string),
                step: made.step,
                outcome,
            };
            (shell, CallText { arguments: call.arguments.clone(), result })
        });
        spoken.collect()
    }

    /// The model may have guessed a value, or read it before a tool's rule declared it.
    fn hide_again(&mut self, text: &mut Text) -> Result<(), Unread> {
        let mut survey = Survey::new(&mut self.conversation.vault, &self.detector);
        let nothing = survey.note("", &Rule::Verbatim);
        let hider = survey.finish(&[])?;
        for part in text.parts() {
            let hidden = placeholder::split(part).map(|(visible, written)| {
                without(visible, &hider.spans(visible, nothing.clone()))
                    + written.unwrap_or_default()
            });
            *part = hidden.collect();
        }
        Ok(())
    }
}
