//! The one JetStream stream that holds all batches. Each request goes to the stream's leader, and
//! is made again through an election, so whatever is published here must bear being repeated.

use std::error::Error;
use std::iter::successors;
use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::context::{CreateStreamErrorKind, PublishError};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{self, Config, DiscardPolicy, RawMessageError};
use async_nats::jetstream::{self, Context, ErrorCode};
use cloister_protocol::batch::MAX_LIFE;
use cloister_protocol::host::Unavailable;
use cloister_protocol::stored::{self, FormatError};
use futures_util::TryStreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use super::NatsError;

const NAME: &str = "CLOISTER";
pub const SUBJECTS: &str = "cloister.batch";
/// The first byte of every message.
pub const FORMAT: u8 = 1;

const REQUEST_TIME: Duration = Duration::from_secs(3);
const RETRY_AFTER: Duration = Duration::from_millis(200);
/// Enough for three elections, and less than an enclave waits.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Stream {
    context: Context,
    stream: stream::Stream<()>,
    replicas: usize,
}

/// Why one attempt failed.
enum Trouble {
    Passing(String),
    Lasting(Unavailable),
}

impl Stream {
    pub async fn open(client: Client, replicas: usize) -> Result<Self, NatsError> {
        let mut context = jetstream::new(client);
        context.set_timeout(REQUEST_TIME);
        let stream = context.get_stream_no_info(NAME).await;
        let stream = stream.map_err(|error| NatsError::Stream(error.to_string()))?;
        let (this, deadline) = (Self { context, stream, replicas }, Instant::now() + 2 * PATIENCE);
        // A cluster that has just started has no leader, and then too few members.
        let may_pass = |kind| match kind {
            CreateStreamErrorKind::JetStream(error) => {
                [ErrorCode::CLUSTER_NO_PEERS, ErrorCode::INSUFFICIENT_RESOURCES]
                    .contains(&error.error_code())
                    || error.code() == 503
            }
            _ => true,
        };
        loop {
            match this.make().await {
                Ok(()) => return Ok(this),
                Err(error) if may_pass(error.kind()) && Instant::now() < deadline => {
                    sleep(RETRY_AFTER).await;
                }
                Err(error) => return Err(NatsError::Stream(error.to_string())),
            }
        }
    }

    /// Makes the stream. One that is there keeps the limits that its operator gave it.
    pub async fn make(&self) -> Result<(), jetstream::context::CreateStreamError> {
        let config = Config {
            name: NAME.into(),
            subjects: vec![format!("{SUBJECTS}.>")],
            num_replicas: self.replicas,
            discard: DiscardPolicy::New,
            // For what a writer adds just as its batch is removed.
            max_age: MAX_LIFE + Duration::from_secs(86_400),
            ..Config::default()
        };
        self.context.get_or_create_stream(config).await.map(drop)
    }

    /// Stores `value`. With `after`, only if that is the number of the subject's last message, or 0.
    pub async fn publish(
        &self,
        subject: &str,
        value: &impl Serialize,
        after: Option<u64>,
    ) -> Result<(), Unavailable> {
        let payload = stored::encode(FORMAT, value).map_err(unusable)?;
        let mut message = PublishMessage::build().payload(payload.into());
        if let Some(last) = after {
            message = message.expected_last_subject_sequence(last);
        }
        let attempt = || async {
            let sent = self.context.send_publish(subject.to_owned(), message.clone()).await;
            sent.map_err(refusal)?.await.map(drop).map_err(refusal)
        };
        persist(attempt).await
    }

    /// The subject's first message from this number on, with its own number.
    pub async fn next<T: DeserializeOwned>(
        &self,
        subject: &str,
        from: u64,
    ) -> Result<Option<(u64, T)>, Unavailable> {
        let attempt =
            || async { found(self.stream.get_first_raw_message_by_subject(subject, from).await) };
        persist(attempt).await?.map(decode).transpose()
    }

    /// The subject's last message, with its number.
    pub async fn last<T: DeserializeOwned>(
        &self,
        subject: &str,
    ) -> Result<Option<(u64, T)>, Unavailable> {
        let attempt =
            || async { found(self.stream.get_last_raw_message_by_subject(subject).await) };
        persist(attempt).await?.map(decode).transpose()
    }

    /// The subjects that match `filter` and have a message.
    pub async fn subjects(&self, filter: &str) -> Result<Vec<String>, Unavailable> {
        let attempt = || async {
            let subjects = self.stream.info_with_subjects(filter).await.map_err(passing)?;
            subjects.map_ok(|(subject, _)| subject).try_collect().await.map_err(passing)
        };
        persist(attempt).await
    }

    pub async fn purge(&self, filter: &str) -> Result<(), Unavailable> {
        persist(|| async { self.stream.purge().filter(filter).await.map(drop).map_err(passing) })
            .await
    }
}

async fn persist<T, F>(attempt: impl Fn() -> F) -> Result<T, Unavailable>
where
    F: Future<Output = Result<T, Trouble>>,
{
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(Trouble::Lasting(refusal)) => return Err(refusal),
            Err(Trouble::Passing(_)) if Instant::now() < deadline => sleep(RETRY_AFTER).await,
            Err(Trouble::Passing(cause)) => {
                tracing::warn!("cannot use NATS: {cause}");
                return Err(Unavailable::StoreFailed);
            }
        }
    }
}

fn found(got: Result<StreamMessage, RawMessageError>) -> Result<Option<StreamMessage>, Trouble> {
    match got {
        Err(error) if error.kind() == stream::RawMessageErrorKind::NoMessageFound => Ok(None),
        got => got.map(Some).map_err(passing),
    }
}

fn decode<T: DeserializeOwned>(message: StreamMessage) -> Result<(u64, T), Unavailable> {
    Ok((message.sequence, stored::decode(FORMAT, &message.payload).map_err(unusable)?))
}

fn unusable(error: FormatError) -> Unavailable {
    tracing::warn!("cannot use a message on NATS: {error}");
    Unavailable::StoreFailed
}

fn passing(error: impl Error) -> Trouble {
    Trouble::Passing(error.to_string())
}

fn refusal(error: PublishError) -> Trouble {
    let mut causes = successors(error.source(), |&cause| cause.source());
    let code = causes.find_map(|it| it.downcast_ref().map(jetstream::Error::error_code));
    let is_full = match code {
        Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE) => {
            return Trouble::Lasting(Unavailable::Claimed);
        }
        Some(ErrorCode::ACCOUNT_RESOURCES_EXCEEDED | ErrorCode::INSUFFICIENT_RESOURCES) => true,
        // The limits of a stream have no code of their own.
        Some(ErrorCode::STREAM_STORE_FAILED) => error.to_string().contains("maximum"),
        _ => false,
    };
    if !is_full {
        return passing(error);
    }
    tracing::warn!("NATS has no room: {error}");
    Trouble::Lasting(Unavailable::StoreFull)
}
