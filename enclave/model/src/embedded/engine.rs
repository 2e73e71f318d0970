//! One pass of the model: it reads a script, then writes what a grammar allows.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::ops::ControlFlow;

use cloister_protocol::api::{Failure, Finish, Sampling, Usage};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::{LlamaStateSeqFlags, SeqState};

use super::grammar::Grammar;
use super::load::{self, BATCH};
use super::sampler::Sampler;
use super::script::Script;
use super::snapshots::{Owner, Snapshot, Snapshots};
use super::template::{Capacity, Input, Template};
use super::{LoadError, failed};

/// The most tokens in a reply for which the caller set no limit.
const DEFAULT_LIMIT: usize = 1024;

/// About 2,700 tokens of the default model.
const SNAPSHOT_BYTES: usize = 512 << 20;

/// A model with its working memory.
pub(super) struct Engine<'m> {
    model: &'m LlamaModel,
    context: LlamaContext<'m>,
    template: Template<'m>,
    snapshots: Snapshots<SeqState>,
}

/// What one pass is to do.
pub(super) struct Pass<'a> {
    pub script: &'a Script,
    /// Text after the last message, which later steps will not have.
    pub cue: &'a str,
    pub grammar: &'a Grammar,
    /// The model writes nothing if its [`Outcome::confidence`] is less.
    pub threshold: f32,
    pub sampling: Sampling,
    pub owner: &'a Owner,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

/// How a pass ended.
pub(super) struct Outcome {
    pub finish: Finish,
    pub usage: Usage,
    /// The probability that the model would have started as the grammar does, left to itself.
    pub confidence: f32,
}

impl<'m> Engine<'m> {
    pub fn new(model: &'m LlamaModel, tokens: Option<NonZeroU32>) -> Result<Self, LoadError> {
        let (context, tokens) = load::context(model, tokens)?;
        let template = Template::new(model, tokens)?;
        Ok(Self { model, context, template, snapshots: Snapshots::new(SNAPSHOT_BYTES) })
    }

    pub fn capacity(&self) -> Capacity {
        self.template.capacity
    }

    /// Runs `pass`, and gives the text of each token to `write` until that breaks off.
    pub fn run(
        &mut self,
        pass: &Pass<'_>,
        mut write: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<Outcome, Failure> {
        let input = self.template.apply(pass.script, pass.cue)?;
        self.read_messages(&input, pass)?;
        self.read(input.tokens.split_at(input.spoken).1, pass)?;
        let mut usage = Usage { prompt_tokens: input.tokens.len() as u32, completion_tokens: 0 };

        let mut cursor = pass.grammar.start();
        let confidence = self.template.vocabulary.chance_of(&cursor, self.context.get_logits());
        if confidence < pass.threshold {
            return Ok(Outcome { finish: Finish::Stop, usage, confidence });
        }

        let asked = pass.sampling.max_completion_tokens.map(|limit| limit.get() as usize);
        let limit = asked.unwrap_or(DEFAULT_LIMIT).min(self.capacity().tokens - input.tokens.len());
        let mut sampler = Sampler::new(pass.sampling, self.model.n_vocab(), limit);
        let (mut written, mut unread, mut forced) = (Vec::new(), Vec::new(), VecDeque::new());
        let finish = loop {
            if written.len() >= limit || (asked.is_none() && is_looping(&written)) {
                break Finish::Length;
            }
            if forced.is_empty() {
                self.read(&std::mem::take(&mut unread), pass)?;
            }
            let vocabulary = &self.template.vocabulary;
            let draw = || sampler.draw(self.context.token_data_array(), vocabulary, &mut cursor);
            let Some(token) = forced.pop_front().or_else(draw).filter(|&it| !vocabulary.ends(it))
            else {
                break Finish::Stop;
            };
            sampler.accept(token);
            cursor.advance(vocabulary.piece(token));
            written.push(token);
            unread.push(token);
            if write(vocabulary.piece(token)).is_break() || cursor.is_over() {
                break Finish::Stop;
            }
            if forced.is_empty() {
                forced = vocabulary.forced(&cursor);
            }
        };
        usage.completion_tokens = written.len() as u32;
        Ok(Outcome { finish, usage, confidence })
    }

    /// Makes the context hold the messages of `input` and nothing else.
    fn read_messages(&mut self, input: &Input, pass: &Pass<'_>) -> Result<(), Failure> {
        let messages = input.tokens.split_at(input.spoken).0;
        let mut held = self.restore(messages, pass.owner)?;
        for (end, owner) in [(input.shared, None), (input.spoken, Some(pass.owner))] {
            let tokens = messages.split_at(end).0;
            let Some(unread @ [_, ..]) = tokens.get(held..) else { continue };
            self.read(unread, pass)?;
            held = end;
            if let Ok(state) = self.context.state_seq_get(0, LlamaStateSeqFlags::empty()) {
                let (owner, tokens, bytes) = (owner.cloned(), tokens.to_vec(), state.byte_len());
                self.snapshots.keep(Snapshot { owner, tokens, state, bytes });
            }
        }
        Ok(())
    }

    /// Empties the context, then puts back as many of `tokens` as a snapshot has.
    fn restore(&mut self, tokens: &[LlamaToken], owner: &Owner) -> Result<usize, Failure> {
        self.context
            .kv_cache_seq_rm(0, None, None)
            .map_err(|_| failed("cannot clear its memory"))?;
        let Some(snapshot) = self.snapshots.find(tokens, owner) else { return Ok(0) };
        let restored = self.context.state_seq_set(&snapshot.state, 0);
        restored.map(|()| snapshot.tokens.len()).map_err(|_| failed("cannot restore its memory"))
    }

    /// Adds `tokens` to the context, and works out what may follow the last.
    fn read(&mut self, tokens: &[LlamaToken], pass: &Pass<'_>) -> Result<(), Failure> {
        for chunk in tokens.chunks(BATCH) {
            if (pass.is_cancelled)() {
                return Err(failed("was cancelled"));
            }
            let batch = LlamaBatch::get_one(chunk).ok();
            let decoded = batch.and_then(|mut batch| self.context.decode(&mut batch).ok());
            decoded.ok_or_else(|| failed("cannot read its prompt"))?;
        }
        Ok(())
    }
}

/// Whether `written` ends in one passage, said at least four times and for 96 tokens.
pub(super) fn is_looping(written: &[LlamaToken]) -> bool {
    (1..=written.len() / 4).any(|period| {
        let pairs = written.iter().rev().zip(written.iter().rev().skip(period));
        period + pairs.take_while(|(later, earlier)| later == earlier).count()
            >= (4 * period).max(96)
    })
}
