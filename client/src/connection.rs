//! One HTTP/2 connection to an enclave that has been verified on it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use axum::body::Body;
use cloister_attestation::{Measurement, Policy};
use cloister_protocol::api::{self, Failure, Fault};
use cloister_protocol::channel::{Anchor, Enclave, Trust};
use cloister_protocol::token::{Token, TokenError, bearer};
use cloister_protocol::{Digest, frame, limits};
use futures_util::TryStreamExt;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use hyper::client::conn::{TrySendError, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use serde::de::DeserializeOwned;
use tokio::io::AsyncRead;
use tokio::net::TcpStream;
use tokio_util::io::StreamReader;

use crate::{Error, Profile};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// The enclave takes 16 KiB of headers in all.
const TOKEN_KIB: usize = 15;

/// The only way to send a request, and [`Connection::open`] is the only way to one.
#[derive(Clone)]
pub(crate) struct Connection {
    sender: http2::SendRequest<Body>,
    pub enclave: Arc<Enclave>,
    /// The text of the enclave's voucher, for receipts.
    pub voucher: Arc<str>,
    /// When half of what was left of the owner's signature has passed. Requests then move to a new
    /// connection, so that they end, and their receipts are made, while the signature holds.
    renew: Option<SystemTime>,
    /// Whether it has turned a request away unread, as it does when the enclave or its host drains.
    is_dismissed: Arc<AtomicBool>,
    address: Arc<str>,
}

/// The frames of a response.
pub(crate) struct Frames(Box<dyn AsyncRead + Send + Unpin>);

impl Connection {
    pub async fn open(address: &str, anchor: &Anchor) -> Result<Self, Error> {
        let attested = anchor.connect(dial(address).await?, SystemTime::now()).await;
        let (channel, enclave) =
            attested.map_err(|error| Error::channel(address, error))?.into_parts();
        let (sender, driver) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(api::PING_AFTER)
            .keep_alive_while_idle(true)
            // Far above a stream's window, so that callers who read slowly hold up nobody else.
            .initial_connection_window_size(1 << 30)
            .handshake(TokioIo::new(channel))
            .await
            .map_err(|error| Error::Unreachable(address.into(), io::Error::other(error)))?;
        tokio::spawn(driver);
        let voucher = enclave.voucher.to_text().map_err(|_| Error::Unreadable)?.into();
        let now = SystemTime::now();
        let renew = anchor.lasts(&enclave.voucher, now).and_then(|left| now.checked_add(left / 2));
        let (is_dismissed, address) = (Arc::default(), address.into());
        Ok(Self { sender, enclave: Arc::new(enclave), voucher, renew, is_dismissed, address })
    }

    /// Whether the next request needs another connection.
    pub fn is_spent(&self) -> bool {
        self.sender.is_closed()
            || self.is_dismissed.load(Ordering::Relaxed)
            || self.renew.is_some_and(|time| time <= SystemTime::now())
    }

    pub async fn send(
        &mut self,
        (method, path): (Method, &str),
        token: &Token,
        body: Body,
    ) -> Result<Frames, Error> {
        if token.expose().len() > TOKEN_KIB << 10 {
            let message = format!(
                "a token is limited to {TOKEN_KIB} KiB; have the issuer put fewer claims in it"
            );
            return Err(Failure::new(Fault::InvalidApiKey, message).into());
        }
        let invalid = || Failure::from(TokenError::Invalid);
        let bearer = bearer(token.expose()).map_err(|_| invalid())?;
        let request = Request::builder().method(method).uri(format!("https://enclave{path}"));
        let request =
            request.header(header::AUTHORIZATION, bearer).body(body).map_err(|_| invalid())?;

        let response = self.sender.try_send_request(request).await.map_err(|e| self.failed(&e))?;
        let succeeded = response.status().is_success();
        let body = response.into_body().into_data_stream().map_err(io::Error::other);
        let mut frames = Frames(Box::new(StreamReader::new(body)));
        if succeeded { Ok(frames) } else { Err(Error::Failed(frames.next().await?)) }
    }

    /// A request was not read if it never left, or if the enclave says so as it goes away (RFC 9113,
    /// section 6.8). That word comes inside the TLS, so the host cannot have a turn run twice by it.
    fn failed(&self, error: &TrySendError<Request<Body>>) -> Error {
        let cause = std::error::Error::source(error.error()).and_then(|it| it.downcast_ref());
        let goes_away = |it: &h2::Error| {
            it.is_go_away() && it.is_remote() && it.reason() == Some(h2::Reason::NO_ERROR)
        };
        if error.message().is_none() && !cause.is_some_and(goes_away) {
            return Error::Lost;
        }
        self.is_dismissed.store(true, Ordering::Relaxed);
        Error::Unreachable(self.address.to_string(), io::Error::other("it is shutting down"))
    }
}

impl Frames {
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        frame::read(&mut self.0, limits::EVENT).await.map_err(Error::receiving)
    }

    /// Reads to the end of the stream. To drop it earlier would reset it, and a server counts resets.
    pub async fn close(&mut self) {
        let _ = tokio::io::AsyncReadExt::read_u8(&mut self.0).await;
    }
}

/// Learns what the enclave at `address` runs, and sends it nothing. See [`Trust::survey`].
pub async fn survey(
    address: &str,
    policy: Policy,
    expected: (Option<Measurement>, Option<Digest>),
) -> Result<(Trust, Enclave), Error> {
    let surveyed = Trust::survey(dial(address).await?, policy, expected, SystemTime::now()).await;
    surveyed.map_err(|error| Error::channel(address, error))
}

/// Verifies the enclave that `profile` names. It sends no request, and notes nothing down.
pub async fn probe(profile: &Profile) -> Result<Arc<Enclave>, Error> {
    Ok(Connection::open(&profile.address, &profile.anchor()).await?.enclave)
}

async fn dial(address: &str) -> Result<TcpStream, Error> {
    let dial = async {
        let stream = tokio::time::timeout(CONNECT_TIME, TcpStream::connect(address)).await??;
        stream.set_nodelay(true).map(|()| stream)
    };
    dial.await.map_err(|error| Error::Unreachable(address.into(), error))
}
