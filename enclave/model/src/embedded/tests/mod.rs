//! Tests that need no download, and the conversation that most of them start from.

mod engine;
mod grammar;
mod layout;
mod output;
mod schema;
mod snapshots;
mod tokens;
mod toy;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::UNIX_EPOCH;

use cloister_privacy::policy::{Access, Policy};
use cloister_privacy::{Conversation, Gate, Prompt, ProposedCall, Turn};
use cloister_protocol::SecretKey;
use cloister_protocol::api::{History, Message, Options, Question, Role};
use cloister_protocol::manifest::Manifest;
use cloister_protocol::schema::Schema;
use cloister_protocol::token::User;
use serde_json::{Value, json};

use crate::embedded::grammar::{Cursor, Grammar};

static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| Manifest::parse(SHOP).unwrap());

const SHOP: &str = r#"
        name = "shop"

        [tools.orders]
        url = "https://shop.example/orders"
        args.phone = { accepts = ["PHONE"] }
        result.name = { hide = "PERSON" }
        result.email = { hide = "EMAIL" }
        result.id = "verbatim"
        result.note = "scan"

        [tools.mail]
        url = "https://shop.example/mail"
        args.to = { accepts = ["EMAIL"], from = ["orders.email"] }
        args.body = { accepts = ["PERSON"], from = ["orders"], text = true }

        [tools.refund]
        url = "https://shop.example/refund"
        args.rush = { type = "boolean", optional = true }
        args.count = { type = "integer" }
        args.amount = { type = "number", optional = true }
    "#;

const QUESTION: &str = "What did 13800138000 order?";
const RESULT: &str =
    r#"{"name":"Li Wei","email":"li@example.com","id":"A-1001","note":"Call 13912345678"}"#;
const FILTERED: &str =
    r#"{"name":"[PERSON_1]","email":"[EMAIL_1]","id":"A-1001","note":"Call [PHONE_2]"}"#;
const LOOKUP: &str = r#"{"phone": "[PHONE_1]"}"#;

fn asked(question: &str) -> Turn<'static> {
    asked_in(Conversation::default(), question)
}

fn asked_in(conversation: Conversation, question: &str) -> Turn<'static> {
    conversation
        .begin(&MANIFEST, &Default::default(), &question_of(question, Options::default()))
        .unwrap()
}

fn question_of(text: &str, options: Options) -> Question {
    Question {
        name: None,
        tools: Default::default(),
        messages: vec![Message { role: Role::User, text: text.to_owned().into() }],
        history: History::Sealed,
        secret: SecretKey::generate().unwrap(),
        options,
    }
}

/// The schema of an object that needs all these `fields`.
fn schema_of(fields: Value) -> Schema {
    let required: Vec<_> = fields.as_object().unwrap().keys().collect();
    json!({ "properties": fields, "required": required }).try_into().unwrap()
}

/// The turn of [`QUESTION`] once `orders` has given [`RESULT`].
fn looked_up() -> Turn<'static> {
    let mut turn = asked(QUESTION);
    let call =
        ProposedCall { id: "call_1".into(), tool: "orders".into(), arguments: LOOKUP.into() };
    turn.end_step(vec![call.clone()]);
    let released = gate(&MANIFEST, &turn).release(&call, &mut turn).unwrap();
    let result = turn
        .hide_result(released.name(), &released.tool().result, RESULT.as_bytes(), None)
        .unwrap();
    turn.end_call(&call, result);
    turn
}

/// The gate for a user with no role.
fn gate(manifest: &'static Manifest, turn: &Turn<'_>) -> Gate<'static> {
    static USER: User = User { name: String::new(), roles: Vec::new(), attrs: BTreeMap::new() };
    let policy = Box::leak(Box::new(Policy::new(manifest).unwrap()));
    Gate::among(&manifest.tools, Access { manifest, policy, user: &USER, clock: &UNIX_EPOCH }, turn)
}

fn prompt(turn: &Turn<'_>) -> Prompt<'static> {
    turn.prompt(&gate(&MANIFEST, turn))
}

fn start(grammar: &Arc<Grammar>) -> Cursor {
    Cursor::new(grammar, &[].into())
}

/// A list of calls as the model writes it.
fn list(calls: &[(&str, &str)]) -> String {
    let spell = |(tool, arguments): &(&str, &str)| {
        format!(r#"{{"name": "{tool}", "arguments": {arguments}}}"#)
    };
    format!("<tool_call>[{}]</tool_call>", calls.iter().map(spell).collect::<Vec<_>>().join(", "))
}
