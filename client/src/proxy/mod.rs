//! A local OpenAI endpoint that verifies the enclave, then forwards. A caller's API key is their
//! token.

mod batch;
mod body;
mod error;
mod fields;
mod history;
mod request;
mod response;
mod tools;

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use cloister_protocol::api::{Failure, Fault, History, Message, Role};
use cloister_protocol::token::{Token, TokenError};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::approvals::Waiting;
use crate::store::{Lineage, Scope, Store};
use crate::{Answer, Ask, Client, Progress, Reply};
#[doc(hidden)]
pub use batch::fuzzing;
use error::ApiError;
use request::ChatRequest;
use response::Completion;

const CHAT: &str = "/v1/chat/completions";

struct Proxy {
    client: Client,
    /// Used from async code: a lookup or a save takes less time than a hop to another thread.
    store: Mutex<Store>,
    /// Where files and batches are kept.
    folder: PathBuf,
}

/// A turn on its way to a caller.
struct Turn {
    proxy: Arc<Proxy>,
    reply: Reply,
    scope: Scope,
    lineage: Lineage,
}

/// What a caller is sent of a turn.
enum Part {
    Text(String),
    End(Box<Answer>),
}

/// Serves chat completions, models, files and batches on `listener`. The last two are kept in
/// `folder`, which other proxies may share.
pub async fn serve(
    client: Client,
    store: Store,
    folder: PathBuf,
    listener: TcpListener,
) -> io::Result<()> {
    tokio::spawn(batch::sweep(folder.clone()));
    let proxy = Proxy { client, store: Mutex::new(store), folder };
    let not_served = |status| {
        async move || {
            let message =
                "Cloister serves /v1/chat/completions, /v1/models, /v1/files and /v1/batches";
            ApiError::new(status, "unknown_url", message)
        }
    };
    let router = Router::new()
        .route(CHAT, post(chat))
        .route("/v1/models", get(models))
        .route("/v1/models/{*name}", get(model))
        .merge(batch::routes())
        .fallback(not_served(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(not_served(StatusCode::METHOD_NOT_ALLOWED))
        .with_state(Arc::new(proxy));
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
}

async fn chat(
    State(proxy): State<Arc<Proxy>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let body = body::read(body).await?;
    let token = token(&headers)?;
    let ChatRequest { history, tools, options, stream, include_usage, end_user } =
        ChatRequest::parse(&body)?;

    // The name is unverified here. It only picks a sealed conversation, which the enclave opens
    // for nobody but the user it was sealed for.
    let scope =
        Scope::new(proxy.client.enclave().bundle.pins().owner(), &token.claimed_name()?, &end_user);
    let (mut conversation, lineage) = proxy.store().find(scope, &history.messages)?;
    if let Some(call) = history.paused_at {
        let lost = "the proxy has no conversation that waits for that tool call; start a new one";
        let paused = proxy.store().paused(scope, call)?;
        conversation = Some(paused.ok_or(Failure::new(Fault::UnknownConversation, lost))?);
    }
    let ask = Ask {
        messages: history.messages,
        history: History::InMessages,
        conversation,
        name: None,
        options,
        tools,
    };
    let reply = proxy.client.ask(&token, ask).await?;

    let completion = Completion::new(&proxy.client.enclave(), include_usage)?;
    let mut turn = Turn { proxy, reply, scope, lineage };
    if stream {
        return turn.stream(completion).await;
    }
    loop {
        if let Part::End(answer) = turn.next().await? {
            let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
            return Ok((json, completion.whole(&answer)).into_response());
        }
    }
}

async fn models(
    State(proxy): State<Arc<Proxy>>,
    headers: HeaderMap,
) -> Result<Json<Value>, ApiError> {
    proxy.client.user(&token(&headers)?).await?;
    Ok(Json(json!({ "object": "list", "data": [response::model(&proxy.client.enclave())] })))
}

async fn model(
    State(proxy): State<Arc<Proxy>>,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>, ApiError> {
    proxy.client.user(&token(&headers)?).await?;
    if name != proxy.client.enclave().bundle.manifest().name {
        return Err(ApiError::new(
            StatusCode::NOT_FOUND,
            "model_not_found",
            "/v1/models lists the model",
        ));
    }
    Ok(Json(response::model(&proxy.client.enclave())))
}

impl Proxy {
    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turn {
    async fn next(&mut self) -> Result<Part, ApiError> {
        let part = self.advance().await;
        // Stock clients send a failed request again, which would repeat the calls.
        part.map_err(
            |error| if self.reply.calls().is_empty() { error } else { error.without_retry() },
        )
    }

    async fn advance(&mut self) -> Result<Part, ApiError> {
        loop {
            match self.reply.next().await? {
                Progress::Text(text) => return Ok(Part::Text(text.expose().into())),
                Progress::Waiting(Waiting { id, tool, .. }, _) => {
                    tracing::info!(
                        "a call to {tool} waits for approval: cloister approvals allow {id}"
                    );
                }
                Progress::Seen(..) | Progress::Call(_) | Progress::Notice(_) => {}
                // Saved before the caller has the end, so that its next request finds it.
                Progress::Done(answer) => {
                    let mut store = self.proxy.store();
                    if let Some(first) = answer.handed.first() {
                        store.save_paused(self.scope, first.id, &answer.conversation)?;
                    } else {
                        self.lineage
                            .push(&Message { role: Role::Assistant, text: answer.text.clone() });
                        store.save_turn(&self.lineage, &answer.conversation)?;
                    }
                    return Ok(Part::End(answer));
                }
            }
        }
    }

    /// The response waits for the first part, so that an early failure has its own status.
    async fn stream(mut self, completion: Completion) -> Result<Response, ApiError> {
        let first = self.next().await?;
        let rest = stream::unfold(matches!(first, Part::Text(_)).then_some(self), async |turn| {
            let mut turn = turn?;
            let part = turn.next().await;
            let goes_on = matches!(part, Ok(Part::Text(_)));
            Some((part, goes_on.then_some(turn)))
        });
        let opening = completion.opening();
        let chunks = stream::iter([Ok(first)]).chain(rest).flat_map(move |part| {
            stream::iter(match part {
                Ok(Part::Text(text)) => vec![completion.text(&text)],
                Ok(Part::End(answer)) => completion.closing(&answer),
                Err(error) => vec![error.body().to_string()],
            })
        });
        let events = stream::iter([opening]).chain(chunks);
        Ok(Sse::new(events.map(|data| Ok::<_, Infallible>(Event::default().data(data))))
            .into_response())
    }
}

fn token(headers: &HeaderMap) -> Result<Token, TokenError> {
    Token::from_headers(headers).ok_or(TokenError::Missing)
}
