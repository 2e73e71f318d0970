//! The enclave's HTTP/2 interface, inside the attested channel.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use cloister_protocol::api::{self, Event, Failure, Fault};
use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::limits::Limit;
use cloister_protocol::token::{Token, TokenError};
use cloister_protocol::{approval, limits};
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use http::request::Parts;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncRead};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use crate::caller::Caller;
use crate::door::Visit;
use crate::keeper::while_valid;
use crate::{Enclave, batch, question, review, twins};

/// How long a client may take to send one frame of its request.
const UPLOAD_TIME: Duration = Duration::from_secs(300);

/// How many turns one connection carries at once. More wait at the client.
const MAX_TURNS: u32 = 1024;

/// The frames of a request.
pub struct Upload(Box<dyn AsyncRead + Send + Unpin>);

/// A failure before the turn has begun.
struct Rejection(Failure);

pub async fn serve(enclave: Enclave, mut visits: mpsc::UnboundedReceiver<Visit>) {
    let enclave = Arc::new(enclave);
    let router = Router::new()
        .route(api::TURNS, post(turn))
        .route(cloister_protocol::batch::PATH, post(command))
        .route(approval::PATH, post(approvals))
        .route(cloister_protocol::audit::PATH, get(export))
        .route(cloister_protocol::review::PATH, post(reviews))
        .route(twins::PATH, post(twin))
        .route(api::USER, get(async |caller: Caller| one_frame(&caller.user)))
        .with_state(Arc::clone(&enclave));
    while let Some(visit) = visits.recv().await {
        tokio::spawn(connection(Arc::clone(&enclave), router.clone(), visit));
    }
}

/// Anyone can connect and break off, so no failure here is logged.
async fn connection(enclave: Arc<Enclave>, router: Router, mut visit: Visit) {
    let Ok(mut channel) = enclave.identity.accept(&mut visit.stream).await else { return };
    // Pings start only once the client has spoken.
    let Ok(Ok(_)) = timeout(api::PING_AFTER, channel.fill_buf()).await else { return };
    let mut serving = pin!(
        hyper::server::conn::http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(api::PING_AFTER)
            .max_concurrent_streams(MAX_TURNS)
            // A proxy carries many callers, and 20 of them giving up at once would end it for all.
            .max_pending_accept_reset_streams(16 * MAX_TURNS as usize)
            .serve_connection(TokioIo::new(channel), TowerToHyperService::new(router))
    );
    tokio::select! {
        biased;
        _ = serving.as_mut() => return,
        _ = visit.dismissal.changed() => serving.as_mut().graceful_shutdown(),
    }
    let _ = serving.await;
}

async fn turn(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Body, Rejection> {
    enclave.rate.admit(&caller.user)?;
    let mut upload = Upload::new(body);
    let question = upload.next(limits::REQUEST).await?;
    let sealed = upload.next(limits::CONVERSATION).await?;

    // The response drives the turn, so a client that goes away ends it and frees its values.
    let (events, received) = mpsc::channel(16);
    let work = async move {
        let answer = question::answer(&enclave, &caller, question, sealed, &events);
        let end = match while_valid(&enclave, &caller, answer).await {
            Ok(done) => Event::Done(Box::new(done)),
            Err(failure) => Event::Failed(failure),
        };
        let _ = events.send(end).await;
    };
    // Each write wakes the host and the client, so all that is ready leaves together, and the
    // head waits for the first of it.
    let mut batches = driven(work, received).ready_chunks(16).boxed();
    let first = batches.next().await.unwrap_or_default();
    if matches!(first.last(), Some(Event::Done(_) | Event::Failed(_))) {
        return Ok(frames(first).map_err(|error| Rejection(unreadable(error)))?.into());
    }
    Ok(Body::from_stream(stream::iter([first]).chain(batches).map(frames)))
}

async fn export(State(enclave): State<Arc<Enclave>>, caller: Caller) -> Body {
    let (parts, received) = mpsc::channel(1);
    let work = async move {
        let exported =
            async { enclave.keeper.export(&caller.confirmed(&enclave).await?, &parts).await }.await;
        let _ = parts.send(exported.map(|()| None)).await;
    };
    Body::from_stream(driven(work, received).map(|part| frame::encode(&part, limits::EVENT)))
}

async fn command(State(enclave): State<Arc<Enclave>>, caller: Caller, body: Body) -> Body {
    let (sender, received) = mpsc::channel(1);
    let work = async move {
        let reports = batch::Reports(sender);
        if let Err(failure) = batch::serve(&enclave, caller, Upload::new(body), &reports).await {
            let _ = reports.0.send(Err(failure)).await;
        }
    };
    Body::from_stream(driven(work, received).map(|report| frame::encode(&report, limits::EVENT)))
}

async fn twin(State(enclave): State<Arc<Enclave>>, caller: Caller, body: Body) -> Body {
    let (replies, received) = mpsc::channel(16);
    let work = async move {
        if let Err(failure) = twins::serve(&enclave, caller, Upload::new(body), &replies).await {
            let _ = replies.send(Err(failure)).await;
        }
    };
    Body::from_stream(driven(work, received).ready_chunks(16).map(frames))
}

async fn approvals(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Vec<u8>, Rejection> {
    let (command, caller) = Upload::new(body).command(&enclave, caller).await?;
    Ok(one_frame(&crate::approvals::serve(&enclave, &caller, command).await?))
}

async fn reviews(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Vec<u8>, Rejection> {
    let (command, caller) = Upload::new(body).command(&enclave, caller).await?;
    Ok(one_frame(&review::serve(&enclave, &caller, command).await?))
}

/// What `work` sends to `received`. It goes on only while this is read, and ends with it.
fn driven<T>(
    work: impl Future<Output = ()>,
    mut received: mpsc::Receiver<T>,
) -> impl Stream<Item = T> {
    let work = work.into_stream().filter_map(async |()| None);
    stream::select(work, stream::poll_fn(move |context| received.poll_recv(context)))
}

fn frames<T: Serialize>(events: Vec<T>) -> Result<Vec<u8>, FrameError> {
    let frames = events.iter().map(|event| frame::encode(event, limits::EVENT));
    Ok(frames.collect::<Result<Vec<_>, _>>()?.concat())
}

impl FromRequestParts<Arc<Enclave>> for Caller {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        enclave: &Arc<Enclave>,
    ) -> Result<Self, Response> {
        let authenticate = async {
            let lease = enclave.keeper.lease()?;
            let token = Token::from_headers(&parts.headers).ok_or(TokenError::Missing)?;
            // It may be under a key so new that the lease does not list it yet.
            let lease = match lease.grant.revocations.lack_issuer(&token) {
                true => enclave.keeper.fresh_lease().await?,
                false => lease,
            };
            enclave.tokens.verify(token, lease).await
        };
        authenticate.await.map_err(|failure| Rejection(failure).into_response())
    }
}

fn one_frame(value: &impl Serialize) -> Vec<u8> {
    frame::encode(value, limits::EVENT).unwrap_or_default()
}

impl From<Failure> for Rejection {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        (self.0.fault.status(), one_frame(&self.0)).into_response()
    }
}

impl Upload {
    fn new(body: Body) -> Self {
        Self(Box::new(StreamReader::new(body.into_data_stream().map_err(io::Error::other))))
    }

    pub async fn next<T: DeserializeOwned>(&mut self, limit: Limit) -> Result<T, Failure> {
        let frame = timeout(UPLOAD_TIME, frame::read(&mut self.0, limit)).await;
        frame.unwrap_or(Err(FrameError::Closed)).map_err(unreadable)
    }

    /// A command, and its sender as the keeper sees them once all of it has come.
    pub async fn command<T: DeserializeOwned>(
        &mut self,
        enclave: &Enclave,
        caller: Caller,
    ) -> Result<(T, Caller), Failure> {
        let command = self.next(limits::REQUEST).await?;
        Ok((command, caller.confirmed(enclave).await?))
    }
}

fn unreadable(error: FrameError) -> Failure {
    match error {
        FrameError::TooLarge(limit) => limit.into(),
        other => {
            Failure::new(Fault::InvalidRequest, format!("the request cannot be read: {other}"))
        }
    }
}
