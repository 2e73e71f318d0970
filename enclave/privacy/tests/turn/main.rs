//! Vault, gate, filter and restoring, driven as the agent drives them.
#![cfg(test)]

mod gate;
mod hiding;
mod history;
mod keys;
mod limits;
mod look_alikes;
mod names;
mod offer;
mod policy;
mod repeats;
mod restoring;
mod results;
mod rows;
mod skills;
mod slips;
mod spellings;

use std::sync::LazyLock;

use cloister_privacy::{
    Conversation, Detector, Gate, ProposedCall, QuestionError, Refusal, Released, Turn,
};
use cloister_protocol::SecretKey;
use cloister_protocol::api::{self, History, Question, Role};
use cloister_protocol::manifest::Manifest;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use self::offer::gate_of;

static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| Manifest::parse(SHOP).unwrap());

const SHOP: &str = r#"
        name = "shop"

        [tools.search]
        url = "https://shop.example/search"
        args.query = { optional = true }
        args.limit = { type = "integer", optional = true }
        args.phone = { accepts = ["PHONE"], optional = true }
        args.memo = { accepts = ["PHONE"], text = true, optional = true }
        args.any = { accepts = ["EMAIL", "SECRET"], optional = true }
        args.about = { accepts = ["PERSON"], from = ["search"], text = true, optional = true }
        [tools.search.result]
        address = { hide = "ADDRESS" }
        password = { hide = "SECRET" }
        patient = { hide = "PERSON", reveal = false }
        id = "verbatim"
        note = "scan"
        name = { hide = "PERSON" }
        phone = { hide = "PHONE" }
        email = { hide = "EMAIL" }
        account = { hide = "ACCOUNT" }
        card = { hide = "CARD", reveal = false }
        "orders[].id" = "verbatim"

        [tools.mail]
        url = "https://shop.example/mail"
        args.to = { accepts = ["EMAIL"], from = ["user", "search.email"] }
        args.body = { accepts = ["PERSON"], from = ["search"], text = true, optional = true }

        [tools.refund]
        url = "https://shop.example/refund"
        args.order = { from = ["search.id"], optional = true }
        args.amount = { type = "number", from = ["user"], optional = true }
        args.phone = { accepts = ["PHONE"], from = ["search"], optional = true }
        args.card = { accepts = ["CARD"], from = ["search"], optional = true }
        args.account = { type = "integer", accepts = ["ACCOUNT"], from = ["search"], optional = true }
        "#;

/// Continues `conversation` with messages that end in the user's, and take turns before that.
fn resume(conversation: Conversation, texts: &[&str]) -> Result<Turn<'static>, QuestionError> {
    resume_under(&MANIFEST, conversation, texts)
}

fn resume_under(
    manifest: &'static Manifest,
    conversation: Conversation,
    texts: &[&str],
) -> Result<Turn<'static>, QuestionError> {
    let roles = [Role::User, Role::Assistant].into_iter().cycle().skip(1 - texts.len() % 2);
    let question = Question {
        name: None,
        tools: Default::default(),
        messages: roles
            .zip(texts)
            .map(|(role, &text)| api::Message { role, text: text.into() })
            .collect(),
        history: History::InMessages,
        secret: SecretKey::generate().unwrap(),
        options: Default::default(),
    };
    conversation.begin(manifest, &Detector::default(), &question)
}

fn ask(question: &str) -> Turn<'static> {
    resume(Conversation::default(), &[question]).unwrap()
}

/// Asks for an answer that fits `schema`.
fn ask_for(
    manifest: &'static Manifest,
    question: &str,
    schema: Value,
) -> Result<Turn<'static>, QuestionError> {
    let question = Question {
        name: None,
        tools: Default::default(),
        messages: vec![api::Message { role: Role::User, text: question.into() }],
        history: History::InMessages,
        secret: SecretKey::generate().unwrap(),
        options: api::Options { schema: Some(schema.try_into().unwrap()), ..Default::default() },
    };
    Conversation::default().begin(manifest, &Detector::default(), &question)
}

fn mask(text: &str) -> cloister_privacy::Masked {
    Detector::default().mask(text).unwrap()
}

fn proposed(tool: &str, arguments: impl ToString) -> ProposedCall {
    ProposedCall { id: "1".into(), tool: tool.into(), arguments: arguments.to_string() }
}

fn release(
    turn: &mut Turn<'_>,
    tool: &str,
    arguments: impl ToString,
) -> Result<Released<'static>, Refusal> {
    gate_of(&MANIFEST, turn).release(&proposed(tool, arguments), turn)
}

/// What the model reads after it called `search` with `arguments`, and the tool answered `result`.
fn search_for(turn: &mut Turn<'_>, arguments: Value, result: impl ToString) -> String {
    let released = release(turn, "search", &arguments).unwrap();
    let masked = turn
        .hide_result(released.name(), &released.tool().result, result.to_string().as_bytes(), None)
        .unwrap();
    turn.end_call(&proposed("search", arguments), masked.clone());
    masked.as_str().into()
}

fn search(turn: &mut Turn<'_>, result: impl ToString) -> String {
    search_for(turn, json!({}), result)
}

/// What the model reads of a result that has `value` in `field`.
fn masked_field(turn: &mut Turn<'_>, field: &str, value: &str) -> String {
    let masked: Value = serde_json::from_str(&search(turn, json!({ field: value }))).unwrap();
    masked[field].as_str().unwrap().into()
}

/// What `tool` is sent.
fn body(turn: &mut Turn<'_>, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(release(turn, tool, arguments).unwrap().body().expose()).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// What the user reads when the model writes `parts`.
fn answer<'a>(turn: &mut Turn<'_>, parts: impl IntoIterator<Item = &'a str>) -> String {
    let text: String =
        parts.into_iter().map(|part| turn.restore(part).unwrap().expose().to_owned()).collect();
    text + turn.end_step(Vec::new()).expose()
}

/// The text of each message that the model reads, after the system message.
fn read(turn: &Turn<'_>) -> Vec<String> {
    let prompt = turn.prompt(&gate_of(&MANIFEST, turn));
    prompt.messages().iter().skip(1).map(|message| message.text().as_str().into()).collect()
}
