//! A turn in which each text is known: a question, a call, its result and an answer. Whoever
//! accepts another text than was sent has been harmed.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use cloister_tests::hostile::{Leg, Stage, Tap, Way};
use cloister_tests::mock::{Step, last_message, result, say};
use cloister_tests::{MANIFEST, Ran};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::case::{Harm, Verdict, error, harm_if};

/// The length of each piece of a result or an answer.
pub const PIECE: usize = 1000;
const FAILED: &str = "The tool has failed.";
const TOOL: &str = r#"
[tools.note]
url = "MOCK/note"
ca = "ca.pem"
args.text = { type = "string" }
result.text = "verbatim"
"#;

/// When the host starts to meddle.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Start,
    /// The tool has the call.
    Called,
    /// The model has the result.
    Answering,
}

pub struct Errand {
    pub stage: Stage,
    leg: Leg,
    question: String,
    argument: String,
}

impl Errand {
    /// With `is_long`, the request on `leg` fills several records.
    pub async fn start(leg: Leg, is_long: bool) -> Self {
        let manifest = MANIFEST.replace("[model]", "[model]\nstream = true") + TOOL;
        let len = |is_on_leg| if is_long && is_on_leg { 60_000 } else { 100 };
        let question = text("question", len(leg != Leg::Tool));
        let argument = text("argument", len(leg == Leg::Tool));
        Self { stage: Stage::prepare(&manifest).await.launch().await, leg, question, argument }
    }

    /// Runs the turn, and `then` at its moment.
    pub async fn run(&self, then: impl Fn(Moment) + Send + Sync + 'static) -> Ran {
        let (mock, then) = (&self.stage.world.mock, Arc::new(then));
        let (tap, called) = (self.stage.tap(Leg::Tool).clone(), Arc::clone(&then));
        mock.tools.always(move |_| {
            called(Moment::Called);
            let mut pieces = pieces("result");
            pieces[0].insert_str(0, r#"{"text":""#);
            pieces.push(r#""}"#.into());
            paced("application/json", pieces, &tap)
        });

        let last_leg = if self.leg == Leg::Client { Leg::Client } else { Leg::Model };
        let (tap, answering) = (self.stage.tap(last_leg).clone(), Arc::clone(&then));
        let arguments = json!({ "text": self.argument }).to_string();
        mock.model.always(move |body| match result_read(body) {
            None => {
                let call = json!({ "function": { "name": "note", "arguments": arguments } });
                result(json!({ "choices": [{ "message": { "tool_calls": [call] } }] }))
            }
            Some(read) if read.get("error").is_some() => say(FAILED),
            Some(_) => {
                answering(Moment::Answering);
                streamed(&pieces("answer"), &tap)
            }
        });
        then(Moment::Start);
        self.stage.world.run(&["ask", &self.question]).await
    }

    /// Runs the turn with no meddling, which must bring its whole answer.
    pub async fn rehearse(&self, then: impl Fn(Moment) + Send + Sync + 'static) {
        let ran = self.run(then).await;
        assert_eq!(ran.ok(), pieces("answer").concat());
        self.judge(&ran).unwrap();
    }

    /// Holds what everybody has accepted since the last time against what was sent.
    pub fn judge(&self, ran: &Ran) -> Verdict {
        let mock = &self.stage.world.mock;
        let (calls, prompts) = (mock.tools.bodies(), mock.model.bodies());
        harm_if(calls.len() > 1, "the tool got the call twice")?;
        harm_if(calls.iter().any(|it| it["text"] != self.argument), "the tool got another text")?;
        for prompt in &prompts {
            let question = &prompt["messages"][1]["content"];
            harm_if(*question != self.question, "the model got another question")?;
            let Some(read) = result_read(prompt) else { continue };
            let is_true = read.get("error").is_some() || read["text"] == pieces("result").concat();
            harm_if(!is_true, "the model got a result that the tool never gave")?;
        }
        match (ran.status, ran.stdout.trim_end()) {
            (0, FAILED) => Ok("the user and the model are told that the call failed".into()),
            (0, answer) if answer == pieces("answer").concat() => Ok("the answer is right".into()),
            (0, _) => Err(Harm("the client took a wrong or cut answer as whole".into())),
            _ => Ok(error(ran)),
        }
    }
}

/// A model's reply in chunks, each of which has passed `tap` before the next is sent.
pub fn streamed(pieces: &[String], tap: &Tap) -> Step {
    let deltas = pieces.iter().map(|piece| json!({ "delta": { "content": piece } }));
    let choices = deltas.chain([json!({ "delta": {}, "finish_reason": "stop" })]);
    let mut events: Vec<_> =
        choices.map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] }))).collect();
    events.last_mut().unwrap().push_str("data: [DONE]\n\n");
    paced("text/event-stream", events, tap)
}

/// A body whose pieces pass `tap` in a record each.
fn paced(content_type: &'static str, pieces: Vec<String>, tap: &Tap) -> Step {
    let pieces = pieces.into_iter();
    let body = stream::unfold((pieces, tap.clone(), 0), async |(mut pieces, tap, least)| {
        let piece = pieces.next()?;
        tap.until(|tap| tap.sizes(Way::Reply).len() >= least).await;
        sleep(Duration::from_millis(20)).await;
        let least = tap.sizes(Way::Reply).len() + 1;
        Some((Ok::<_, Infallible>(piece), (pieces, tap, least)))
    });
    Step::Raw(([("content-type", content_type)], Body::from_stream(body)).into_response())
}

/// The tool's result, if that is what the model is to answer.
fn result_read(body: &Value) -> Option<Value> {
    (body["messages"].as_array()?.last()?["role"] == "tool")
        .then(|| last_message(body).parse().unwrap())
}

/// Five pieces, no two alike.
fn pieces(of: &str) -> Vec<String> {
    (0..5).map(|number| text(&format!("{of} number {number}"), PIECE)).collect()
}

/// A text in which nothing is hidden, and no stretch comes twice.
fn text(what: &str, len: usize) -> String {
    let mut text = String::new();
    for line in (0..len).map(|line| format!("this is line {line} in the {what} and ")) {
        if text.len() + line.len() >= len {
            break;
        }
        text += &line;
    }
    format!("{text:.<len$}")
}
