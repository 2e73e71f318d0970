//! A model and a tool that answer at once. They share the cores with what is measured, so they
//! search a request's bytes and parse nothing.

use std::convert::Infallible;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use cloister_shop::https::HttpsServer;
use cloister_tests::{MANIFEST, World};
use futures_util::{StreamExt, stream};
use memchr::memmem;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::texts::{AFTER_ADDRESS, DOMAIN};

/// How each answer starts. It goes on with the last address that the model has read.
pub const ANSWER: &str = "The order left the warehouse";

pub struct Model {
    pub server: HttpsServer,
    pub shared: Arc<Shared>,
}

#[derive(Default)]
pub struct Shared {
    /// While this is set, the rest of a streamed answer waits for it after the first chunk.
    pub hold: Mutex<Option<Arc<Notify>>>,
    /// The `note` of the tool's result.
    pub note: Mutex<String>,
    asked: AtomicUsize,
    unmasked: AtomicUsize,
    called: AtomicUsize,
}

/// A question for which the model proposes a call with each of `phones`, all in one step.
pub fn lookup(phones: std::ops::Range<usize>) -> String {
    let phones = Vec::from_iter(phones.map(|number| format!("138{number:08}")));
    format!("What was ordered with phone {}?", phones.join(" or "))
}

impl Model {
    /// `alpn` is as for [`HttpsServer::start`].
    pub async fn start(alpn: &[&str]) -> Self {
        let shared = Arc::<Shared>::default();
        let router = Router::new()
            .route("/v1/chat/completions", post(model))
            .route("/orders", post(tool))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&shared));
        Self { server: HttpsServer::start(router, alpn).await.unwrap(), shared }
    }

    pub fn url(&self) -> String {
        format!("https://localhost:{}", self.server.port)
    }

    /// A running deployment of [`MANIFEST`] for this model.
    pub async fn deploy(&self) -> World {
        self.deploy_with(MANIFEST, &[]).await
    }

    /// The same, with another manifest and further options for `cloister up`.
    pub async fn deploy_with(&self, manifest: &str, options: &[&str]) -> World {
        let mut world = World::prepare(&manifest.replace("MOCK", &self.url())).await;
        fs::write(world.path("ca.pem"), &self.server.ca).unwrap();
        world.launch(&[&["--listen", "127.0.0.1:0"], options].concat()).await;
        world
    }

    /// How many requests the model has had.
    pub fn asked(&self) -> usize {
        self.shared.asked.load(Ordering::Relaxed)
    }

    /// How many calls have reached the tool.
    pub fn called(&self) -> usize {
        self.shared.called.load(Ordering::Relaxed)
    }

    /// Does `work`, which must reach the model and show it no address.
    pub async fn masked<T>(&self, work: impl Future<Output = T>) -> T {
        let counts = || (self.asked(), self.shared.unmasked.load(Ordering::Relaxed));
        let (before, outcome, after) = (counts(), work.await, counts());
        assert!(after.0 > before.0, "the model was not asked");
        assert_eq!(after.1, before.1, "the model has read an address");
        outcome
    }
}

async fn model(State(shared): State<Arc<Shared>>, body: Bytes) -> Response {
    let body = str::from_utf8(&body).unwrap();
    let find = |text: &str| memmem::find(body.as_bytes(), text.as_bytes());
    let before_last = |text: &str| memmem::find_iter(body.as_bytes(), text.as_bytes()).last();
    shared.asked.fetch_add(1, Ordering::Relaxed);
    shared.unmasked.fetch_add(find(DOMAIN).is_some().into(), Ordering::Relaxed);

    let address = before_last(AFTER_ADDRESS).and_then(|at| body.split_at(at).0.rsplit(' ').next());
    let rest = format!(", and {} has been told.", address.unwrap_or("everybody"));
    if find(r#""stream":true"#).is_some() {
        return streamed(rest, shared.hold.lock().unwrap().clone());
    }
    let last_message = body.split_at(before_last(r#""role":"#).unwrap()).1;
    let (message, finish) = match calls(last_message) {
        Some(calls) => (json!({ "role": "assistant", "tool_calls": calls }), "tool_calls"),
        None => (json!({ "role": "assistant", "content": ANSWER.to_owned() + &rest }), "stop"),
    };
    let reply = format!(
        r#"{{"id":"1","object":"chat.completion","created":1,"model":"scripted","choices":[{{"index":0,"message":{message},"finish_reason":"{finish}"}}],"usage":{{"prompt_tokens":10,"completion_tokens":3,"total_tokens":13}}}}"#
    );
    ([("content-type", "application/json")], reply).into_response()
}

/// The calls that a [`lookup`] asks for.
fn calls(message: &str) -> Option<Value> {
    let rest = message.strip_prefix(r#""role":"user","content":"What was ordered with phone "#)?;
    let call = |(index, phone): (usize, &str)| {
        let function =
            json!({ "name": "orders", "arguments": json!({ "phone": phone }).to_string() });
        json!({ "id": format!("call_{index}"), "type": "function", "function": function })
    };
    Some(rest.split_once('?')?.0.split(" or ").enumerate().map(call).collect())
}

fn streamed(rest: String, hold: Option<Arc<Notify>>) -> Response {
    let chunk = |text: &str, finish: Option<&str>| {
        let choice = json!({ "index": 0, "delta": { "content": text }, "finish_reason": finish });
        format!("data: {}\n\n", json!({ "choices": [choice] }))
    };
    let rest = async move {
        if let Some(hold) = hold {
            hold.notified().await;
        }
        chunk(&rest, Some("stop")) + "data: [DONE]\n\n"
    };
    let chunks = stream::iter([chunk(ANSWER, None)]).chain(stream::once(rest));
    let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
    ([("content-type", "text/event-stream")], body).into_response()
}

async fn tool(State(shared): State<Arc<Shared>>, _: Bytes) -> String {
    shared.called.fetch_add(1, Ordering::Relaxed);
    let note = shared.note.lock().unwrap();
    let note = if note.is_empty() { String::new() } else { format!(r#","note":"{note}""#) };
    format!(r#"{{"id":"A-1001","email":"wei{DOMAIN}"{note}}}"#)
}
