//! One HTTP/2 connection to an enclave that has been verified on it.

use std::io;
use std::time::Duration;

use axum::body::Body;
use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::channel::Attested;
use cloister_protocol::token::bearer;
use cloister_protocol::{PublicKey, frame, limits, link};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::header::AUTHORIZATION;
use http_body_util::BodyExt;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use serde::Serialize;
use tokio_util::io::StreamReader;

use super::{PATH, Reply, Request};
use crate::caller::Caller;

/// A twin that is silent for the first is pinged, and has the second to answer.
const PINGS: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(15));

/// The only way to send a user's secrets to another enclave.
#[derive(Clone)]
pub struct Twin(http2::SendRequest<Body>);

/// What a twin answers. The end of the response is a failure too.
pub struct Answers(BoxStream<'static, Result<Reply, Failure>>);

impl Twin {
    /// `None` if the host has led the holder of `own` back to itself.
    pub(super) async fn new(
        attested: Attested<link::Stream>,
        own: PublicKey,
    ) -> io::Result<Option<Self>> {
        let (channel, enclave) = attested.into_parts();
        if enclave.key == own {
            return Ok(None);
        }
        let (sender, driver) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PINGS.0)
            .keep_alive_timeout(PINGS.1)
            // Far above a stream's window, so that one that is read slowly holds up no other.
            .initial_connection_window_size(1 << 30)
            .handshake(TokioIo::new(channel))
            .await
            .map_err(io::Error::other)?;
        tokio::spawn(driver);
        Ok(Some(Self(sender)))
    }

    pub(super) fn is_gone(&self) -> bool {
        self.0.is_closed()
    }

    /// Sends `request` in the name of `caller`.
    pub async fn ask(self, caller: &Caller, request: Request) -> Result<Answers, Failure> {
        self.converse(caller, request, stream::empty::<()>()).await
    }

    /// The same, with `more` frames as they come.
    pub async fn converse<T: Serialize>(
        mut self,
        caller: &Caller,
        request: Request,
        more: impl Stream<Item = T> + Send + 'static,
    ) -> Result<Answers, Failure> {
        let first = frame::encode(&request, limits::REQUEST);
        let frames = stream::iter([first]).chain(more.map(|it| frame::encode(&it, limits::CHUNK)));
        let request = http::Request::post(format!("https://enclave{PATH}"))
            .header(AUTHORIZATION, bearer(caller.token.expose()).map_err(gone)?)
            .body(Body::from_stream(frames));
        let response = self.0.send_request(request.map_err(gone)?).await.map_err(gone)?;

        let succeeded = response.status().is_success();
        let body = response.into_body().into_data_stream().map_err(io::Error::other);
        let mut body = StreamReader::new(body);
        if !succeeded {
            return Err(frame::read(&mut body, limits::REQUEST).await.map_err(gone)?);
        }
        let replies = stream::try_unfold(body, async |mut body| {
            let reply = frame::read::<Result<Reply, Failure>>(&mut body, limits::EVENT).await;
            Ok(Some((reply.map_err(gone)??, body)))
        });
        Ok(Answers(replies.boxed()))
    }
}

impl Answers {
    /// Nothing is lost if this is dropped before it returns.
    pub async fn next(&mut self) -> Result<Reply, Failure> {
        self.0.next().await.unwrap_or_else(|| Err(gone(())))
    }

    /// Reads to the end. To drop a response earlier would reset it, and a server counts resets.
    pub async fn close(mut self) {
        while self.next().await.is_ok() {}
    }
}

fn gone<T>(_: T) -> Failure {
    Failure::new(Fault::Unavailable, "the connection to another replica was lost")
}
