//! One HTTP/2 connection to an enclave that has been verified on it.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use cloister_protocol::api::{self, Failure};
use cloister_protocol::channel::{ChannelError, Enclave};
use cloister_protocol::token::{Token, TokenError, bearer};
use cloister_protocol::{frame, limits};
use futures_util::TryStreamExt;
use http::{Method, Request, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use serde::de::DeserializeOwned;
use tokio::io::AsyncRead;
use tokio::net::TcpStream;
use tokio_util::io::StreamReader;

use crate::{Error, Profile};

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// The only way to send a request, and [`Connection::open`] is the only way to one.
#[derive(Clone)]
pub(crate) struct Connection {
    sender: http2::SendRequest<Full<Bytes>>,
    pub enclave: Arc<Enclave>,
}

/// The frames of a response.
pub(crate) struct Frames(Box<dyn AsyncRead + Send + Unpin>);

impl Connection {
    pub async fn open(profile: &Profile) -> Result<Self, Error> {
        let unreachable = |error| Error::Unreachable(profile.address.clone(), error);
        let stream = dial(&profile.address).await.map_err(unreachable)?;
        let (channel, enclave) = match profile.trust().connect(stream, SystemTime::now()).await {
            Ok(attested) => attested.into_parts(),
            Err(ChannelError::Untrusted(untrusted)) => return Err(untrusted.into()),
            Err(other) => return Err(unreachable(io::Error::other(other))),
        };
        let (sender, driver) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(api::PING_AFTER)
            .keep_alive_while_idle(true)
            // Far above a stream's window, so that callers who read slowly hold up nobody else.
            .initial_connection_window_size(1 << 30)
            .handshake(TokioIo::new(channel))
            .await
            .map_err(|error| unreachable(io::Error::other(error)))?;
        tokio::spawn(driver);
        Ok(Self { sender, enclave: Arc::new(enclave) })
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    pub async fn send(
        &mut self,
        (method, path): (Method, &str),
        token: &Token,
        body: Bytes,
    ) -> Result<Frames, Error> {
        let invalid = || Failure::from(TokenError::Invalid);
        let bearer = bearer(token.expose()).map_err(|_| invalid())?;
        let request = Request::builder().method(method).uri(format!("https://enclave{path}"));
        let request = request
            .header(header::AUTHORIZATION, bearer)
            .body(body.into())
            .map_err(|_| invalid())?;

        let response = self.sender.send_request(request).await.map_err(|_| Error::Lost)?;
        let succeeded = response.status().is_success();
        let body = response.into_body().into_data_stream().map_err(io::Error::other);
        let mut frames = Frames(Box::new(StreamReader::new(body)));
        if succeeded { Ok(frames) } else { Err(Error::Failed(frames.next().await?)) }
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

async fn dial(address: &str) -> io::Result<TcpStream> {
    let stream = tokio::time::timeout(CONNECT_TIME, TcpStream::connect(address)).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}
