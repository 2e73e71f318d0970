//! The enclave's HTTP/2 interface, inside the attested channel.

use std::pin::pin;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use cloister_protocol::api::{self, Event, Failure};
use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::token::{Token, TokenError};
use cloister_protocol::{approval, limits};
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use http::request::Parts;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::Serialize;
use tokio::io::AsyncBufReadExt;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::caller::Caller;
use crate::door::Visit;
use crate::keeper::while_valid;
use crate::residue::LastUse;
use crate::room::{Claim, Cost, NoRoom};
use crate::upload::{Upload, unreadable};
use crate::{Enclave, batch, question, review, twins};

/// A shorter answer is never refused for lack of memory.
const SHORT_ANSWER: usize = 16 << 10;

/// How many turns one connection carries at once. More wait at the client.
const MAX_TURNS: u32 = 1024;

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
    let (last_use, router) = (Arc::new(LastUse::now()), TowerToHyperService::new(router));
    let used = Arc::clone(&last_use);
    let service = service_fn(move |request| {
        used.renew();
        router.call(request)
    });
    let mut serving = pin!(
        hyper::server::conn::http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(api::PING_AFTER)
            .max_concurrent_streams(MAX_TURNS)
            // Several times a stream's, so that an upload that waits for the store holds up no other.
            .initial_connection_window_size(8 << 20)
            // A proxy carries many callers, and 20 of them giving up at once would end it for all.
            .max_pending_accept_reset_streams(16 * MAX_TURNS as usize)
            .serve_connection(TokioIo::new(channel), service)
    );
    tokio::select! {
        biased;
        _ = serving.as_mut() => return,
        _ = visit.dismissal.changed() => {}
        () = last_use.lull() => {}
    }
    serving.as_mut().graceful_shutdown();
    let _ = serving.await;
}

async fn turn(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Body, Rejection> {
    enclave.rate.admit(&caller.user)?;
    let claim = enclave.room.claim(&caller.user.name)?;
    let (question, sealed) = Upload::new(body, &claim).turn().await?;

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
    let mut batches =
        while_it_fits(driven(claim.cover(work), received).boxed(), &claim).ready_chunks(16).boxed();
    let first = batches.next().await.unwrap_or_default();
    if matches!(first.last(), Some(Event::Done(_) | Event::Failed(_))) {
        return Ok(frames(first, &claim).map_err(|error| Rejection(unreadable(error)))?.into());
    }
    Ok(Body::from_stream(stream::iter([first]).chain(batches).map(move |it| frames(it, &claim))))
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
        let served = async {
            let upload = Upload::new(body, &enclave.room.claim(&caller.user.name)?);
            batch::serve(&enclave, caller, upload, &reports).await
        };
        if let Err(failure) = served.await {
            let _ = reports.0.send(Err(failure)).await;
        }
    };
    Body::from_stream(driven(work, received).map(|report| frame::encode(&report, limits::EVENT)))
}

async fn twin(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Body, Rejection> {
    let claim = enclave.room.claim(&caller.user.name)?;
    let upload = Upload::new(body, &claim);
    let (replies, received) = mpsc::channel(16);
    let work = async move {
        if let Err(failure) = twins::serve(&enclave, caller, upload, &replies).await {
            let _ = replies.send(Err(failure)).await;
        }
    };
    Ok(Body::from_stream(driven(work, received).ready_chunks(16).map(move |it| frames(it, &claim))))
}

async fn approvals(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Vec<u8>, Rejection> {
    let mut upload = Upload::new(body, &enclave.room.claim(&caller.user.name)?);
    let (command, caller) = upload.command(&enclave, caller).await?;
    Ok(one_frame(&crate::approvals::serve(&enclave, &caller, command).await?))
}

async fn reviews(
    State(enclave): State<Arc<Enclave>>,
    caller: Caller,
    body: Body,
) -> Result<Vec<u8>, Rejection> {
    let mut upload = Upload::new(body, &enclave.room.claim(&caller.user.name)?);
    let (command, caller) = upload.command(&enclave, caller).await?;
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

/// Ends a turn whose answer outgrows the room. A short question can have a long one.
fn while_it_fits(
    events: BoxStream<'static, Event>,
    claim: &Claim,
) -> impl Stream<Item = Event> + use<> {
    stream::unfold(Some((events, claim.part(), 0)), |turn| async move {
        let (mut events, mut room, mut len) = turn?;
        let event = events.next().await?;
        if let Event::Text(text) = &event {
            len += text.expose().len();
        }
        if len > SHORT_ANSWER
            && let Err(lack) = room.reach(len, Cost::Copied)
        {
            return Some((Event::Failed(lack.into()), None));
        }
        if matches!(event, Event::Done(_)) {
            room.keep();
        }
        Some((event, Some((events, room, len))))
    })
}

/// They hold the `claim` until they are sent, which a client may put off.
fn frames<T: Serialize>(events: Vec<T>, claim: &Claim) -> Result<Bytes, FrameError> {
    let frames = events.iter().map(|event| frame::encode(event, limits::EVENT));
    Ok(claim.part().until_freed(frames.collect::<Result<Vec<_>, _>>()?.concat()))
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

impl From<NoRoom> for Rejection {
    fn from(lack: NoRoom) -> Self {
        Self(lack.into())
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        (self.0.fault.status(), one_frame(&self.0)).into_response()
    }
}
