//! Answers in the shape of OpenAI's. What is Cloister's own is under the key `cloister`, which
//! stock clients ignore.

use std::time::SystemTime;

use cloister_attestation::Root;
use cloister_protocol::api::{Failure, Finish, Usage};
use cloister_protocol::client_tools::Handed;
use cloister_protocol::receipt::{Call, Receipt};
use cloister_protocol::{Plaintext, batch, token};
use serde::Serialize;
use serde_json::{Value, json};

use super::tools;
use crate::{Answer, Enclave};

/// The key of what OpenAI's objects do not have.
pub(super) const OWN: &str = "cloister";

/// What all the chunks of one completion share.
pub(super) struct Completion {
    id: String,
    created: u64,
    model: String,
    simulated: bool,
    include_usage: bool,
}

/// An object that ends a turn. The receipt is most of a response, so it is never made a [`Value`].
#[derive(Serialize)]
struct Ending<'a> {
    #[serde(flatten)]
    object: Value,
    cloister: Own<'a>,
}

#[derive(Serialize)]
struct Own<'a> {
    simulated: bool,
    receipt: &'a Receipt,
}

/// The one entry of `/v1/models`: the agent, by its manifest's name.
pub(super) fn model(enclave: &Enclave) -> Value {
    json!({ "id": enclave.bundle.manifest().name, "object": "model", "created": 0, "owned_by": "cloister" })
}

pub(super) fn is_simulated(enclave: &Enclave) -> bool {
    enclave.verified.claims().root == Root::Simulator
}

impl Completion {
    pub fn new(enclave: &Enclave, include_usage: bool) -> Result<Self, Failure> {
        Ok(Self {
            id: format!("chatcmpl-{}", cloister_protocol::random_id()?),
            created: token::seconds(SystemTime::now()),
            model: enclave.bundle.manifest().name.clone(),
            simulated: is_simulated(enclave),
            include_usage,
        })
    }

    /// The response that is not streamed.
    pub fn whole(&self, answer: &Answer) -> String {
        let message = message(&answer.text, &answer.handed);
        self.ending(self.finished(message, answer.finish, answer.usage, None), answer)
    }

    /// The response to a request of a batch. The receipt is the batch's, and only counts the calls.
    pub fn row(
        &self,
        answer: &batch::Answer,
        tokens: Usage,
        calls: &[Call],
        notices: &[String],
    ) -> Value {
        let own = (OWN, json!({ "simulated": self.simulated, "calls": calls, "notices": notices }));
        self.finished(message(&answer.text, &[]), answer.finish, tokens, Some(own))
    }

    /// The first chunk.
    pub fn opening(&self) -> String {
        self.chunk(json!({ "role": "assistant", "content": "" }), None)
    }

    /// A chunk of the answer.
    pub fn text(&self, text: &str) -> String {
        self.chunk(json!({ "content": text }), None)
    }

    /// All that follows the last text.
    pub fn closing(&self, answer: &Answer) -> Vec<String> {
        let totals =
            || self.object(CHUNK, Vec::new(), [("usage", usage(answer.usage))]).to_string();
        let calls =
            || self.chunk(json!({ "tool_calls": tools::spelled(&answer.handed, true) }), None);
        let mut chunks = Vec::from_iter((!answer.handed.is_empty()).then(calls));
        chunks.push(self.chunk(json!({}), Some(answer)));
        chunks.extend(self.include_usage.then(totals));
        chunks.push("[DONE]".into());
        chunks
    }

    fn finished(
        &self,
        message: Value,
        finish: Finish,
        tokens: Usage,
        own: Option<(&'static str, Value)>,
    ) -> Value {
        let choice =
            json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": finish });
        self.object(
            "chat.completion",
            vec![choice],
            [("usage", usage(tokens))].into_iter().chain(own),
        )
    }

    fn chunk(&self, delta: Value, end: Option<&Answer>) -> String {
        let finish = end.map(|answer| answer.finish);
        let choice =
            json!({ "index": 0, "delta": delta, "logprobs": null, "finish_reason": finish });
        let usage = self.include_usage.then_some(("usage", Value::Null));
        let chunk = self.object(CHUNK, vec![choice], usage);
        match end {
            Some(answer) => self.ending(chunk, answer),
            None => chunk.to_string(),
        }
    }

    fn ending(&self, object: Value, answer: &Answer) -> String {
        let cloister = Own { simulated: self.simulated, receipt: &answer.receipt };
        // Only a map whose keys are not text could fail, and there is none.
        serde_json::to_string(&Ending { object, cloister }).unwrap_or_default()
    }

    fn object(
        &self,
        object: &str,
        choices: Vec<Value>,
        more: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Value {
        let head = [
            ("id", self.id.as_str().into()),
            ("object", object.into()),
            ("created", self.created.into()),
            ("model", self.model.as_str().into()),
            ("choices", choices.into()),
        ];
        head.into_iter().chain(more).collect()
    }
}

const CHUNK: &str = "chat.completion.chunk";

fn message(text: &Plaintext, calls: &[Handed]) -> Value {
    if calls.is_empty() {
        return json!({ "role": "assistant", "content": text, "refusal": null });
    }
    let (text, calls) =
        (Some(text).filter(|it| !it.expose().is_empty()), tools::spelled(calls, false));
    json!({ "role": "assistant", "content": text, "refusal": null, "tool_calls": calls })
}

fn usage(Usage { prompt_tokens, completion_tokens }: Usage) -> Value {
    let total_tokens = u64::from(prompt_tokens) + u64::from(completion_tokens);
    json!({ "prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens, "total_tokens": total_tokens })
}
