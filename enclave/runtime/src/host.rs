//! The enclave's requests to the host.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::host::{Reply, Request, Unavailable};
use cloister_protocol::limits::{Limit, TooLarge};
use cloister_protocol::{limits, link};
use futures_util::FutureExt;
use serde::de::DeserializeOwned;
use tokio::io::AsyncReadExt;
use tokio::sync::{Mutex, mpsc};
use tokio::time::timeout;

/// How long a request waits for a connection: enough for the host to start again.
const PATIENCE: Duration = Duration::from_secs(10);

/// The spare connections that the host has left.
#[derive(Clone)]
pub struct Host(Arc<Mutex<mpsc::Receiver<link::Stream>>>);

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("no host is connected")]
    Away,
    #[error("the link to the host failed: {0}")]
    Link(#[from] FrameError),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

impl Host {
    pub fn new(spares: mpsc::Receiver<link::Stream>) -> Self {
        Self(Arc::new(Mutex::new(spares)))
    }

    /// Waits for the first host, however long that takes.
    pub async fn arrival(&self) {
        self.spare().await;
    }

    /// A connection that carries what was asked for, or whatever else the host likes.
    pub async fn open(&self, request: Request) -> Result<link::Stream, HostError> {
        let spare = timeout(PATIENCE, self.spare()).await;
        let mut stream = spare.ok().flatten().ok_or(HostError::Away)?;
        frame::write(&mut stream, &request, limits::RECORD).await?;
        frame::read::<Reply>(&mut stream, limits::GREETING).await??;
        Ok(stream)
    }

    /// The one frame that answers `request`, or whatever else the host likes.
    pub async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T, HostError> {
        Ok(frame::read(&mut self.open(request).await?, limits::GREETING).await?)
    }

    /// The bytes of a file, or whatever else the host likes.
    pub async fn read(&self, request: Request, limit: Limit) -> Result<Vec<u8>, HostError> {
        let mut bytes = Vec::new();
        let one_too_many = limit.bytes as u64 + 1;
        self.open(request).await?.take(one_too_many).read_to_end(&mut bytes).await?;
        limit.check(bytes.len())?;
        Ok(bytes)
    }

    /// Passes over those of a host that has gone, which are closed.
    async fn spare(&self) -> Option<link::Stream> {
        let mut spares = self.0.lock().await;
        loop {
            let spare = spares.recv().await?;
            if link::speaks(&spare).now_or_never().is_none() {
                return Some(spare);
            }
        }
    }
}

impl From<io::Error> for HostError {
    fn from(error: io::Error) -> Self {
        Self::Link(error.into())
    }
}
