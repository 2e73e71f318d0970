//! The sealed rows and answers of batches: in files for one machine, on NATS for several.

mod files;
mod log;
mod nats;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cloister_protocol::batch::BatchId;
use cloister_protocol::batch::queue::{Claim, Lead};
use cloister_protocol::batch::store::{Log, Operation};
use cloister_protocol::host::{Destination, Unavailable};
use tokio::task::block_in_place;

use files::Files;
use nats::Nats;
pub use nats::{Holding, NatsError};

/// How often batches whose time has run out are looked for.
const SWEEP_AFTER: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(id = "batches")]
pub struct Options {
    /// Keep the sealed rows and answers of batches in this folder.
    #[arg(long, value_name = "DIR", conflicts_with = "nats")]
    store: Option<PathBuf>,
    #[command(flatten)]
    nats: nats::Options,
}

pub enum Store {
    None,
    Files(Files),
    Nats(Arc<Nats>),
}

/// The whole records of a log, one at a time.
pub enum Records {
    File(log::Records),
    Nats(Box<nats::Records>),
}

impl Store {
    /// The store of a host that takes clients at `listening`. It removes old batches by itself.
    pub async fn open(options: Options, listening: SocketAddr) -> Result<Self, NatsError> {
        if let Some(files) = options.store.map(Files) {
            tokio::spawn(files.clone().sweep());
            return Ok(Self::Files(files));
        }
        Ok(Nats::start(options.nats, listening).await?.map_or(Self::None, Self::Nats))
    }

    /// Returns the records to send, if there are any.
    pub async fn apply(
        &self,
        id: BatchId,
        operation: Operation,
    ) -> Result<Option<Records>, Unavailable> {
        match self {
            Self::None => Err(Unavailable::NoStore),
            Self::Files(files) => Ok(files.apply(id, operation).await?.map(Records::File)),
            Self::Nats(nats) => {
                Ok(nats.apply(id, operation).await?.map(Box::new).map(Records::Nats))
            }
        }
    }

    pub async fn lead(&self, id: BatchId) -> Result<Lead, Unavailable> {
        let Self::Nats(nats) = self else { return Ok(Lead::Unshared) };
        nats.lead(id).await
    }

    pub async fn claim(&self, id: BatchId, claim: Claim) -> Result<Holding, Unavailable> {
        let Self::Nats(nats) = self else { return Err(Unavailable::Malformed) };
        nats.claim(id, claim).await
    }

    /// Returns once the enclave leads no batch that another could take over.
    pub async fn released(&self) {
        if let Self::Nats(nats) = self {
            nats.terms.close();
            nats.terms.wait().await;
        }
    }

    /// The other hosts that share it.
    pub fn replicas(&self) -> Vec<Destination> {
        let Self::Nats(nats) = self else { return Vec::new() };
        nats.replicas.others()
    }
}

impl Records {
    pub async fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        match self {
            Self::File(records) => block_in_place(|| records.next()),
            Self::Nats(records) => records.next().await.map_err(io::Error::other),
        }
    }
}

fn log_name(log: Log) -> String {
    match log {
        Log::Job => "job".into(),
        Log::Rows(chunk) => format!("rows-{chunk}"),
        Log::Outcomes(chunk) => format!("outcomes-{chunk}"),
    }
}
