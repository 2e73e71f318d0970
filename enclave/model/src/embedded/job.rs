//! One step on its way to the model's thread, and what it does there.

use cloister_privacy::{Message, Offer, Prompt};
use cloister_protocol::api::{Failure, Finish, Sampling};
use cloister_protocol::manifest::Origin;
use cloister_protocol::random_id;
use tokio::sync::mpsc::UnboundedSender;

use super::answer::Answer;
use super::calls::Calls;
use super::engine::{Engine, Outcome, Pass};
use super::grammar::{self, Grammar, Sources};
use super::placeholders;
use super::script::{MISSING_VALUE_CUE, Script};
use super::snapshots::Owner;
use crate::Reply;

/// How likely the model must find it that its reply starts with a call. The default model leans
/// towards one for almost any question, but is this sure only when a tool fits.
const CONFIDENCE: f32 = 0.85;

/// The same for a question that follows an answer. The default model then leans as far the other
/// way, towards replying as it did before.
const FOLLOW_UP_CONFIDENCE: f32 = 0.1;

/// What a job tells the step that waits for it.
pub(super) enum Event {
    Text(String),
    Done(Result<Reply, Failure>),
}

/// A step, with nothing borrowed from its prompt.
pub(super) struct Job {
    script: Script,
    /// `None` if no tool is on offer.
    call_grammar: Option<Grammar>,
    threshold: f32,
    /// For a tool that lacks a value, the calls to the tools from which it may come.
    detours: Vec<(String, Grammar)>,
    calls: Calls,
    answer_grammar: Grammar,
    answer: Answer,
    sampling: Sampling,
    /// The id of the conversation's first call. It is random, and only this conversation has it.
    first_call: Option<String>,
    events: UnboundedSender<Event>,
}

impl Job {
    pub fn new(prompt: &Prompt<'_>, sampling: Sampling, events: UnboundedSender<Event>) -> Self {
        let (tools, sources) = (prompt.tools(), Sources::of(prompt));
        let detour = |offer: &Offer<'_>| {
            let suppliers = tools.iter().filter(|other| supplies(other, offer));
            Some((offer.name.to_owned(), grammar::calls(suppliers, &sources)?))
        };
        let shown = placeholders::shown_in(prompt);
        let stop = prompt.stop().iter().map(|stop| stop.as_str());
        let stray_tags =
            ["<tool_call>", "<tool_response>"].into_iter().filter(|_| !tools.is_empty());
        Self {
            script: Script::of(prompt),
            call_grammar: grammar::calls(tools, &sources),
            threshold: if is_follow_up(prompt) { FOLLOW_UP_CONFIDENCE } else { CONFIDENCE },
            detours: tools.iter().filter_map(detour).collect(),
            calls: Calls::new(prompt),
            answer_grammar: grammar::answer(&shown, !tools.is_empty()),
            answer: Answer::new(shown, stop.chain(stray_tags).map(str::to_owned).collect()),
            sampling,
            first_call: prompt.messages().iter().find_map(|message| match message {
                Message::Assistant(_, calls) => calls.first().map(|call| call.id.clone()),
                _ => None,
            }),
            events,
        }
    }

    pub fn run(mut self, engine: &mut Engine<'_>) {
        if !self.events.is_closed() {
            let reply = self.reply(engine);
            let _ = self.events.send(Event::Done(reply));
        }
    }

    fn reply(&mut self, engine: &mut Engine<'_>) -> Result<Reply, Failure> {
        // With no call so far, the snapshots are kept for the first call of this step to claim.
        let first_id = call_id()?;
        let owner = Owner(self.first_call.clone().unwrap_or_else(|| first_id.clone()));
        match self.call(engine, &owner, &first_id)? {
            Some(reply) => Ok(reply),
            None => self.answer(engine, &owner),
        }
    }

    /// Lets the model call tools. `None` means that it is to answer instead.
    fn call(
        &mut self,
        engine: &mut Engine<'_>,
        owner: &Owner,
        first_id: &str,
    ) -> Result<Option<Reply>, Failure> {
        let Some(grammar) = &self.call_grammar else { return Ok(None) };
        let Sampling { max_completion_tokens, .. } = self.sampling;
        let pass = Pass {
            script: &self.script,
            cue: &self.script.call_cue,
            grammar,
            threshold: self.threshold,
            // Chance and penalties would only spoil names and values.
            sampling: Sampling { max_completion_tokens, ..Sampling::default() },
            owner,
            is_cancelled: &|| self.events.is_closed(),
        };
        let mut outcome = engine.run(&pass, |piece| self.calls.push(piece))?;

        if outcome.finish == Finish::Stop
            && self.calls.is_stuck()
            && let Some((_, grammar)) = self.detours.iter().find(|(tool, _)| self.calls.is_at(tool))
        {
            self.calls.drop_unfinished();
            outcome = engine.run(&Pass { grammar, ..pass }, |piece| self.calls.push(piece))?;
        }
        let Outcome { finish, usage, confidence } = outcome;
        if self.calls.is_stuck() {
            self.script.answer_cue = MISSING_VALUE_CUE;
        }
        // "Did you send it?" must not send it again.
        if confidence < CONFIDENCE {
            self.calls.drop_those_of_earlier_turns();
        }
        let calls = self.calls.take(first_id);
        Ok(match calls.is_empty() {
            true => (finish == Finish::Length).then_some(Reply { calls, finish, usage }),
            false => Some(Reply { calls, finish: Finish::Stop, usage }),
        })
    }

    fn answer(&mut self, engine: &mut Engine<'_>, owner: &Owner) -> Result<Reply, Failure> {
        let pass = Pass {
            script: &self.script,
            cue: self.script.answer_cue,
            grammar: &self.answer_grammar,
            threshold: 0.0,
            sampling: self.sampling,
            owner,
            is_cancelled: &|| self.events.is_closed(),
        };
        let send = |text: String| {
            if !text.is_empty() {
                let _ = self.events.send(Event::Text(text));
            }
        };
        let Outcome { finish, usage, .. } = engine.run(&pass, |piece| {
            send(self.answer.push(piece));
            self.answer.flow()
        })?;
        send(self.answer.flush());
        Ok(Reply { calls: Vec::new(), finish, usage })
    }
}

/// Whether `prompt` ends in a question, and has an earlier answer.
fn is_follow_up(prompt: &Prompt<'_>) -> bool {
    let is_answer = |it: &Message| matches!(it, Message::Assistant(_, calls) if calls.is_empty());
    let is_question = |it: &Message| !matches!(it, Message::Tool { .. });
    prompt.messages().last().is_some_and(is_question) && prompt.messages().iter().any(is_answer)
}

/// Whether the manifest names `supplier` as an origin of an argument that `tool` has no value for.
fn supplies(supplier: &Offer<'_>, tool: &Offer<'_>) -> bool {
    let lacking = tool.parameters.iter().filter(|it| it.placeholders.is_empty() && !it.rules.text);
    let mut origins = lacking.filter_map(|parameter| parameter.rules.origins()).flatten();
    origins.any(|origin| matches!(origin, Origin::Tool { tool, .. } if tool == supplier.name))
}

fn call_id() -> Result<String, Failure> {
    Ok(format!("call_{}", random_id()?))
}
