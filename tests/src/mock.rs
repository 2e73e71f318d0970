//! A scripted model and scripted tools behind one real HTTPS server.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use cloister_shop::https::HttpsServer;
use futures_util::Stream;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

/// What the model or a tool does with one request.
pub enum Step {
    /// The model says this.
    Say(String),
    /// The model proposes these calls.
    Calls(Vec<(&'static str, Value)>),
    /// Exactly this response.
    Raw(Response),
    /// No response, ever.
    Hang,
    /// That, after this long.
    Late(Duration, Box<Step>),
    /// That, once this has ended. It is dropped if the caller hangs up.
    After(BoxFuture<'static, ()>, Box<Step>),
}

/// Chooses the step for a request's body.
type Habit = Arc<dyn Fn(&Value) -> Step + Send + Sync>;

/// One request as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub authorization: Option<String>,
    pub headers: HeaderMap,
    pub body: Value,
}

/// The model or the tools. Unscripted, the model repeats the last message and a tool says `{}`.
#[derive(Default)]
pub struct Party {
    script: Mutex<VecDeque<Step>>,
    habit: Mutex<Option<Habit>>,
    requests: Mutex<Vec<Request>>,
}

pub struct Mock {
    pub server: HttpsServer,
    pub model: Arc<Party>,
    pub tools: Arc<Party>,
}

/// The text of the last message of a request to the model.
pub fn last_message(body: &Value) -> &str {
    body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
}

/// Whether that message is a tool's result.
pub fn follows_a_call(body: &Value) -> bool {
    body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool"
}

pub fn say(text: &str) -> Step {
    Step::Say(text.into())
}

pub fn call(tool: &'static str, arguments: Value) -> Step {
    Step::Calls(vec![(tool, arguments)])
}

pub fn result(json: Value) -> Step {
    Step::Raw(Json(json).into_response())
}

pub fn status(code: u16, headers: &[(&'static str, &str)], body: impl Into<Bytes>) -> Step {
    let headers: HeaderMap = headers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    Step::Raw((StatusCode::from_u16(code).unwrap(), headers, body.into()).into_response())
}

/// A response with status 200, whose body comes as `parts` do. An error breaks it off.
pub fn streamed(parts: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Step {
    Step::Raw(Body::from_stream(parts).into_response())
}

impl Mock {
    pub async fn start() -> Self {
        let [model, tools] = [(); 2].map(|()| Arc::<Party>::default());
        let router = Router::new()
            .route(
                "/v1/chat/completions",
                axum::routing::post(respond).with_state(Arc::clone(&model)),
            )
            .fallback_service(axum::routing::any(respond).with_state(Arc::clone(&tools)))
            .layer(DefaultBodyLimit::disable());
        Self { server: HttpsServer::start(router, &[]).await.unwrap(), model, tools }
    }
}

impl Party {
    pub fn will(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().extend(steps);
    }

    /// From now on, what it does when its script has run out.
    pub fn always(&self, habit: impl Fn(&Value) -> Step + Send + Sync + 'static) {
        *self.habit.lock().unwrap() = Some(Arc::new(habit));
    }

    /// How many requests [`Self::requests`] would give.
    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// The requests since this was last asked.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests().into_iter().map(|request| request.body).collect()
    }

    /// The content of each message of the model's latest request, after the system message.
    pub fn last_read(&self) -> Vec<String> {
        let messages = self.bodies().pop().unwrap()["messages"].take();
        let contents =
            messages.as_array().unwrap().iter().skip(1).filter_map(|it| it["content"].as_str());
        contents.map(String::from).collect()
    }
}

async fn respond(
    State(party): State<Arc<Party>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let habit = party.habit.lock().unwrap().clone();
    let scripted = party.script.lock().unwrap().pop_front();
    let mut step = scripted.unwrap_or_else(|| match (habit, body.get("messages")) {
        (Some(habit), _) => habit(&body),
        (None, Some(_)) => say(last_message(&body)),
        (None, None) => result(json!({})),
    });
    let stream = body["stream"] == true;
    let authorization = headers.get("authorization").map(|value| value.to_str().unwrap().into());
    party.requests.lock().unwrap().push(Request {
        path: uri.path().into(),
        authorization,
        headers,
        body,
    });

    let (text, calls) = loop {
        step = match step {
            Step::Say(text) => break (Some(text), Vec::new()),
            Step::Calls(calls) => break (None, calls),
            Step::Raw(response) => return response,
            Step::Hang => std::future::pending().await,
            Step::Late(time, then) => Step::After(Box::pin(tokio::time::sleep(time)), then),
            Step::After(wait, then) => {
                wait.await;
                *then
            }
        };
    };
    let finish = if calls.is_empty() { "stop" } else { "tool_calls" };
    let calls = calls.into_iter().enumerate().map(|(index, (name, arguments))| {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        json!({ "id": format!("call_{index}"), "type": "function", "function": function })
    });
    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13 });
    if stream {
        return chunks(&text.unwrap_or_default(), calls, finish, &usage);
    }
    let message =
        json!({ "role": "assistant", "content": text, "tool_calls": calls.collect::<Value>() });
    Json(json!({ "choices": [{ "index": 0, "message": message, "finish_reason": finish }], "usage": usage })).into_response()
}

/// One character a chunk, in the text and in the arguments.
fn chunks(text: &str, calls: impl Iterator<Item = Value>, finish: &str, usage: &Value) -> Response {
    let mut deltas: Vec<_> = text.chars().map(|c| json!({ "content": c })).collect();
    for (index, mut call) in calls.enumerate() {
        let arguments = std::mem::replace(&mut call["function"]["arguments"], json!(""));
        call["index"] = index.into();
        let pieces = arguments
            .as_str()
            .unwrap()
            .chars()
            .map(|c| json!({ "index": index, "function": { "arguments": c } }));
        deltas
            .extend([call].into_iter().chain(pieces).map(|piece| json!({ "tool_calls": [piece] })));
    }
    let chunks = deltas
        .into_iter()
        .map(|delta| json!({ "choices": [{ "delta": delta, "finish_reason": null }] }));
    let end = [
        json!({ "choices": [{ "delta": {}, "finish_reason": finish }] }),
        json!({ "choices": [], "usage": usage }),
    ];
    let events: String = chunks.chain(end).map(|chunk| format!("data: {chunk}\n\n")).collect();
    ([("content-type", "text/event-stream")], events + "data: [DONE]\n\n").into_response()
}
