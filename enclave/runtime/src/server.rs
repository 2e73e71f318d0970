//! The enclave's HTTP/2 interface, inside the attested channel.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use cloister_protocol::api::{self, Event, Failure, Fault};
use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::token::{Token, TokenError, User};
use cloister_protocol::{limits, link, service};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use http::request::Parts;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::Serialize;
use tokio::io::AsyncBufReadExt;
use tokio::net::UnixListener;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use crate::keeper::Lease;
use crate::{Enclave, agent};

/// How long a client may take to send its request.
const UPLOAD_TIME: Duration = Duration::from_secs(300);

/// How many turns one connection carries at once. More wait at the client.
const MAX_TURNS: u32 = 1024;

/// A user whose token has been verified.
pub struct Caller {
    pub user: User,
    pub lease: Arc<Lease>,
}

/// A failure before the turn has begun.
struct Rejection(Failure);

pub async fn serve(enclave: Enclave, listener: UnixListener) -> ! {
    let enclave = Arc::new(enclave);
    let router = Router::new()
        .route(api::TURNS, post(turn))
        .route(api::USER, get(async |caller: Caller| one_frame(&caller.user)))
        .with_state(Arc::clone(&enclave));
    loop {
        let stream = service::next_connection(|| listener.accept()).await;
        tokio::spawn(connection(Arc::clone(&enclave), router.clone(), stream));
    }
}

/// Anyone can connect and break off, so no failure here is logged.
async fn connection(enclave: Arc<Enclave>, router: Router, stream: link::Stream) {
    let Ok(mut channel) = enclave.identity.accept(stream).await else { return };
    // Pings start only once the client has spoken.
    let Ok(Ok(_)) = timeout(api::PING_AFTER, channel.fill_buf()).await else { return };
    let _ = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(api::PING_AFTER)
        .max_concurrent_streams(MAX_TURNS)
        // A proxy carries many callers, and 20 of them giving up at once would end it for all.
        .max_pending_accept_reset_streams(16 * MAX_TURNS as usize)
        .serve_connection(TokioIo::new(channel), TowerToHyperService::new(router))
        .await;
}

async fn turn(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Body, Rejection> {
    let mut body = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    let upload = async {
        let question = frame::read(&mut body, limits::REQUEST).await?;
        Ok((question, frame::read(&mut body, limits::CONVERSATION).await?))
    };
    let upload = timeout(UPLOAD_TIME, upload).await;
    let (question, sealed) = upload.unwrap_or(Err(FrameError::Closed))?;

    // The response drives the turn, so a client that goes away ends it and frees its values.
    let (events, mut received) = mpsc::channel(16);
    let work = async move {
        let end = match agent::answer(&enclave, &caller, question, sealed, &events).await {
            Ok(done) => Event::Done(Box::new(done)),
            Err(failure) => Event::Failed(failure),
        };
        let _ = events.send(end).await;
    };
    let work = work.into_stream().filter_map(async |()| None);
    let events = stream::select(work, stream::poll_fn(move |context| received.poll_recv(context)));
    // Each write wakes the host and the client, so all that is ready leaves together, and the
    // head waits for the first of it.
    let mut batches = events.ready_chunks(16).boxed();
    let first = batches.next().await.unwrap_or_default();
    if matches!(first.last(), Some(Event::Done(_) | Event::Failed(_))) {
        return Ok(frames(first)?.into());
    }
    Ok(Body::from_stream(stream::iter([first]).chain(batches).map(frames)))
}

fn frames(events: Vec<Event>) -> Result<Vec<u8>, FrameError> {
    let frames = events.iter().map(|event| frame::encode(event, limits::EVENT));
    Ok(frames.collect::<Result<Vec<_>, _>>()?.concat())
}

impl FromRequestParts<Arc<Enclave>> for Caller {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        enclave: &Arc<Enclave>,
    ) -> Result<Self, Response> {
        let authenticate = || -> Result<Self, Failure> {
            let lease = enclave.keeper.lease()?;
            let token = Token::from_headers(&parts.headers).ok_or(TokenError::Missing)?;
            let user = enclave.tokens.verify(&token, lease.now())?;
            Ok(Self { user, lease })
        };
        authenticate().map_err(|failure| Rejection(failure).into_response())
    }
}

fn one_frame(value: &impl Serialize) -> Vec<u8> {
    frame::encode(value, limits::EVENT).unwrap_or_default()
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        (self.0.fault.status(), one_frame(&self.0)).into_response()
    }
}

impl From<FrameError> for Rejection {
    fn from(error: FrameError) -> Self {
        Self(match error {
            FrameError::TooLarge(limit) => limit.into(),
            other => {
                Failure::new(Fault::InvalidRequest, format!("the request cannot be read: {other}"))
            }
        })
    }
}
