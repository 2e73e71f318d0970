//! A model on an OpenAI-compatible server.

pub(crate) mod fuzzing;
mod reply;
mod request;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cloister_privacy::Prompt;
use cloister_protocol::api::{Failure, Fault, Sampling};
use cloister_protocol::manifest;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Response, StatusCode, header};
use hyper::body::Incoming;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::{Model, Priority, Reply};

/// The pauses between attempts, where the server asks for none.
const BACKOFF: [Duration; 4] = [
    Duration::from_millis(250),
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
];

/// The longest that a server can hold up every batch with one reply.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// Carries requests to the model's `chat/completions`.
pub trait Transport: Send + Sync {
    /// Posts `json`. The error ends a sentence about the server, and quotes nothing that was sent.
    fn post(&self, json: &[u8]) -> impl Future<Output = Result<Response<Incoming>, String>> + Send;
}

/// A model outside the enclave.
pub struct Remote<T> {
    transport: T,
    name: String,
    stream: bool,
    /// The time limit of a step. No retry waits past it.
    timeout: Duration,
    busy_until: Mutex<Option<Instant>>,
}

impl<T: Transport> Model for Remote<T> {
    fn step<'a>(
        &'a self,
        prompt: &'a Prompt<'a>,
        sampling: Sampling,
        priority: Priority,
        text: mpsc::Sender<String>,
    ) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            let json = request::body(&self.name, prompt, sampling, self.stream)
                .map_err(|error| Failure::new(Fault::InvalidRequest, error))?;
            reply::read(self.send(&json, priority).await?, &text).await
        })
    }

    fn busy_until(&self) -> Option<Instant> {
        *self.busy_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Transport> Remote<T> {
    /// The model that `manifest` describes, by way of `transport`.
    pub fn new(manifest: &manifest::Remote, transport: T) -> Self {
        let (name, stream, timeout) = (manifest.name.clone(), manifest.stream, manifest.timeout);
        Self { transport, name, stream, timeout, busy_until: Mutex::new(None) }
    }

    /// Posts until the server takes the request, or trying again is of no use. A row that finds the
    /// server busy comes back at once, since it can wait far longer than a step may take.
    async fn send(&self, json: &[u8], priority: Priority) -> Result<Response<Incoming>, Failure> {
        let started = Instant::now();
        let mut pauses = BACKOFF.into_iter();
        loop {
            let (failure, asked) = match self.transport.post(json).await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) if is_passing(response.status()) => {
                    let asked = retry_after(response.headers());
                    let failure = reply::failure(response).await;
                    if let (Fault::ModelBusy, Some(pause)) = (failure.fault, asked) {
                        self.hold_rows(pause);
                    }
                    (failure, asked)
                }
                Ok(response) => return Err(reply::failure(response).await),
                Err(cause) => {
                    let message = format!("the model {cause}");
                    (Failure::new(Fault::ModelFailed, message), None)
                }
            };
            match pauses.next().map(|pause| asked.unwrap_or(pause)) {
                _ if priority != Priority::Question && failure.fault == Fault::ModelBusy => {
                    return Err(failure);
                }
                Some(pause) if pause < self.timeout.saturating_sub(started.elapsed()) => {
                    sleep(pause).await
                }
                _ => return Err(failure),
            }
        }
    }

    fn hold_rows(&self, pause: Duration) {
        let mut until = self.busy_until.lock().unwrap_or_else(PoisonError::into_inner);
        *until = Some(Instant::now() + pause).max(*until);
    }
}

/// Whether the same request may succeed later. Some providers send 529 when they are overloaded.
fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 529)
}

/// How long a server asks to be left alone. A date counts from the server's own `Date`, since the
/// enclave's clock may differ.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let pause = match text(header::RETRY_AFTER)?.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => date(header::RETRY_AFTER)?.duration_since(date(header::DATE)?).ok()?,
    };
    Some(pause.min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_forms_of_retry_after() {
        for (asked, seconds) in [
            ("2", Some(2)),
            ("Sat, 02 Jan 2027 10:00:30 GMT", Some(30)),
            ("1e9", Some(3600)),
            ("-1", None),
            ("soon", None),
        ] {
            let headers =
                [(header::RETRY_AFTER, asked), (header::DATE, "Sat, 02 Jan 2027 10:00:00 GMT")];
            let headers = headers.map(|(name, value)| (name, value.parse().unwrap()));
            assert_eq!(
                retry_after(&HeaderMap::from_iter(headers)),
                seconds.map(Duration::from_secs)
            );
        }
    }
}
