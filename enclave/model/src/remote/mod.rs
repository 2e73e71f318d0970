//! A model on an OpenAI-compatible server.

mod reply;
mod request;

use std::time::Duration;

use cloister_privacy::Prompt;
use cloister_protocol::api::{Failure, Fault, Sampling};
use futures_util::future::BoxFuture;
use http::{Response, StatusCode, header};
use hyper::body::Incoming;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::{Model, Reply};

/// The pauses between attempts, where the server asks for none.
const BACKOFF: [Duration; 4] = [
    Duration::from_millis(250),
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
];

/// Carries requests to the model's `chat/completions`.
pub trait Transport: Send + Sync {
    /// Posts `json`. The error ends a sentence about the server, and quotes nothing that was sent.
    fn post(&self, json: &[u8]) -> impl Future<Output = Result<Response<Incoming>, String>> + Send;
}

/// A model outside the enclave.
pub struct Remote<T> {
    /// The way to it.
    pub transport: T,
    /// Its name on its server.
    pub name: String,
    /// Whether to ask for chunks.
    pub stream: bool,
    /// The time limit of a step. No retry waits past it.
    pub timeout: Duration,
}

impl<T: Transport> Model for Remote<T> {
    fn step<'a>(
        &'a self,
        prompt: &'a Prompt<'a>,
        sampling: Sampling,
        text: mpsc::Sender<String>,
    ) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            let json = request::body(&self.name, prompt, sampling, self.stream);
            reply::read(self.send(json.as_bytes()).await?, &text).await
        })
    }
}

impl<T: Transport> Remote<T> {
    /// Posts until the server takes the request, or trying again is of no use.
    async fn send(&self, json: &[u8]) -> Result<Response<Incoming>, Failure> {
        let started = Instant::now();
        let mut pauses = BACKOFF.into_iter();
        loop {
            let (failure, asked) = match self.transport.post(json).await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) if is_passing(response.status()) => {
                    let asked = retry_after(&response);
                    (reply::failure(response).await, asked)
                }
                Ok(response) => return Err(reply::failure(response).await),
                Err(cause) => {
                    let message = format!("the model {cause}");
                    (Failure::new(Fault::ModelFailed, message), None)
                }
            };
            match pauses.next().map(|pause| asked.unwrap_or(pause)) {
                Some(pause) if pause < self.timeout.saturating_sub(started.elapsed()) => {
                    sleep(pause).await
                }
                _ => return Err(failure),
            }
        }
    }
}

/// Whether the same request may succeed later. Some providers send 529 when they are overloaded.
fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 529)
}

/// The header's other form, a date, is left to the backoff.
fn retry_after(response: &Response<Incoming>) -> Option<Duration> {
    let seconds = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}
