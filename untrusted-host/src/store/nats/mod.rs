//! The store on NATS JetStream, which is as untrusted as the host. A batch has a subject for its
//! end, one for its [terms](queue), and one for each of its logs.

mod options;
mod pieces;
mod queue;
mod replicas;
mod stream;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use async_nats::Client;
use cloister_protocol::batch::store::Operation;
use cloister_protocol::batch::{BatchId, MAX_LIFE};
use cloister_protocol::host::Unavailable;
use cloister_protocol::random_id;
use tokio_util::task::TaskTracker;

use super::{SWEEP_AFTER, log_name};
pub use options::{NatsError, Options};
use pieces::Assembly;
pub use queue::Holding;
use replicas::Replicas;
use stream::{SUBJECTS, Stream};

const EXPIRES: &str = "expires";

pub struct Nats {
    client: Client,
    stream: Stream,
    pub replicas: Arc<Replicas>,
    /// Those that the enclave holds.
    pub terms: TaskTracker,
}

/// The whole records of a log, one at a time.
pub struct Records {
    stream: Stream,
    subject: String,
    from: u64,
    assembly: Assembly,
}

impl Nats {
    /// Connects, unless the options name no server.
    pub async fn start(
        options: Options,
        listening: SocketAddr,
    ) -> Result<Option<Arc<Self>>, NatsError> {
        let Some((client, own)) = options.connect(listening).await? else { return Ok(None) };
        let server = client.server_info();
        if !server.jetstream && server.cluster.is_none() {
            return Err(NatsError::Stream("the server runs without JetStream".into()));
        }
        let copies = options.nats_replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 });
        let stream = Stream::open(client.clone(), copies.into()).await?;
        let replicas = Replicas::join(client.clone(), own).await;
        let replicas = replicas.map_err(|error| NatsError::Stream(error.to_string()))?;
        let nats = Arc::new(Self { client, stream, replicas, terms: TaskTracker::new() });
        tokio::spawn(Arc::clone(&nats).sweep());
        Ok(Some(nats))
    }

    /// Returns the records to send, if there are any.
    pub async fn apply(
        &self,
        id: BatchId,
        operation: Operation,
    ) -> Result<Option<Records>, Unavailable> {
        match operation {
            Operation::Create(life) => {
                self.delete(id).await?;
                let expires = SystemTime::now() + life.min(MAX_LIFE);
                self.stream.publish(&subject(id, EXPIRES), &expires, None).await?;
            }
            Operation::Append(log, record) => {
                self.check(id).await?;
                let name = random_id().map_err(|_| Unavailable::StoreFailed)?;
                let subject = subject(id, &log_name(log));
                for piece in pieces::cut(name, &record, self.client.max_payload()) {
                    self.stream.publish(&subject, &piece, None).await?;
                }
            }
            Operation::Read(log) => {
                self.check(id).await?;
                let (stream, subject) = (self.stream.clone(), subject(id, &log_name(log)));
                return Ok(Some(Records {
                    stream,
                    subject,
                    from: 1,
                    assembly: Assembly::default(),
                }));
            }
            Operation::Delete => self.delete(id).await?,
        }
        Ok(None)
    }

    /// Refuses a batch that is not there.
    async fn check(&self, id: BatchId) -> Result<(), Unavailable> {
        self.expires(id).await?.map(drop).ok_or(Unavailable::NoBatch)
    }

    async fn expires(&self, id: BatchId) -> Result<Option<SystemTime>, Unavailable> {
        Ok(self.stream.last(&subject(id, EXPIRES)).await?.map(|(_, expires)| expires))
    }

    async fn delete(&self, id: BatchId) -> Result<(), Unavailable> {
        self.stream.purge(&subject(id, ">")).await
    }

    /// Removes batches as their time runs out, for ever. A failure has been logged.
    async fn sweep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_AFTER).await;
            // NATS may have come back empty.
            let _ = self.stream.make().await;
            let subjects = self.stream.subjects(&format!("{SUBJECTS}.*.{EXPIRES}")).await;
            for subject in subjects.unwrap_or_default() {
                if let Some(id) = subject.rsplit('.').nth(1).and_then(|id| id.parse().ok())
                    && let Ok(Some(expires)) = self.expires(id).await
                    && expires <= SystemTime::now()
                {
                    let _ = self.delete(id).await;
                }
            }
        }
    }
}

impl Records {
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Unavailable> {
        while let Some((number, piece)) = self.stream.next(&self.subject, self.from).await? {
            let next = number.checked_add(1).filter(|&next| next > self.from);
            self.from = next.ok_or(Unavailable::StoreFailed)?;
            if let Some(record) = self.assembly.add(piece) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }
}

fn subject(id: BatchId, part: &str) -> String {
    format!("{SUBJECTS}.{id}.{part}")
}
