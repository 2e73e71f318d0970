//! Serves the enclave's requests for files, collateral and tunnels.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cloister_attestation::Collateral;
use cloister_protocol::batch::queue::Lead;
use cloister_protocol::batch::store::{Operation, Record};
use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::host::{Destination, Reply, Request, Unavailable};
use cloister_protocol::manifest::Bundle;
use cloister_protocol::{limits, link};
use tokio::fs::File;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::collateral::Cache;
use crate::metrics::METRICS;
use crate::relay::Relay;
use crate::store::{Holding, Records, Store};

/// How long a request may take to arrive, and a connection to open.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Egress {
    pub bundle: Bundle,
    pub weights: Option<PathBuf>,
    pub second_pass: HashMap<String, PathBuf>,
    pub keeper: String,
    pub collateral: Arc<Cache>,
    pub store: Store,
    pub relay: Arc<Relay>,
}

/// What a request has been granted.
enum Opened {
    Manifest,
    File(File),
    Collateral(Box<Collateral>),
    Records(Option<Records>),
    Lead(Lead),
    Holding(Holding),
    Replicas(Vec<Destination>),
    Done,
    Tunnel(&'static str, TcpStream),
}

impl Egress {
    pub async fn serve(self: Arc<Self>, enclave: link::Stream) {
        if let Err(error) = self.answer(enclave).await {
            tracing::warn!("cannot answer the enclave: {error}");
        }
    }

    async fn answer(&self, mut enclave: link::Stream) -> Result<(), FrameError> {
        let request = timeout(PATIENCE, frame::read::<Request>(&mut enclave, limits::RECORD)).await;
        let (kind, opened) = match request {
            Ok(Ok(request)) => (<&str>::from(&request), self.open(request).await),
            _ => ("unknown", Err(Unavailable::Malformed)),
        };
        let reply: Reply = opened.as_ref().map(drop).map_err(|&refusal| refusal);
        METRICS.answered(kind, reply);
        frame::write(&mut enclave, &reply, limits::GREETING).await?;
        match opened {
            Ok(Opened::Manifest) => enclave.write_all(self.bundle.bytes()).await?,
            Ok(Opened::File(file)) => {
                tokio::io::copy_buf(&mut BufReader::with_capacity(1 << 20, file), &mut enclave)
                    .await?;
            }
            Ok(Opened::Collateral(collateral)) => {
                frame::write(&mut enclave, &collateral, limits::GREETING).await?;
            }
            Ok(Opened::Tunnel(peer, outside)) => self.relay.join(peer, outside, enclave).await,
            Ok(Opened::Records(records)) => send(records, enclave).await?,
            Ok(Opened::Lead(lead)) => frame::write(&mut enclave, &lead, limits::GREETING).await?,
            Ok(Opened::Holding(holding)) => holding.keep(enclave).await,
            Ok(Opened::Replicas(all)) => frame::write(&mut enclave, &all, limits::GREETING).await?,
            Ok(Opened::Done) | Err(_) => {}
        }
        Ok(())
    }

    async fn open(&self, request: Request) -> Result<Opened, Unavailable> {
        match request {
            Request::Manifest => Ok(Opened::Manifest),
            Request::Weights => open_file(self.weights.as_ref()).await,
            Request::SecondPass(name) => open_file(self.second_pass.get(&name)).await,
            Request::Collateral(wanted) => {
                let collateral = self.collateral.get(&wanted).await;
                Ok(Opened::Collateral(collateral.ok_or(Unavailable::NoCollateral)?.into()))
            }
            Request::Store(id, operation) => {
                let reads = matches!(operation, Operation::Read(_));
                let records = self.store.apply(id, operation).await?;
                Ok(if reads { Opened::Records(records) } else { Opened::Done })
            }
            Request::Lead(id) => Ok(Opened::Lead(self.store.lead(id).await?)),
            Request::Claim(id, claim) => Ok(Opened::Holding(self.store.claim(id, claim).await?)),
            Request::Replicas => Ok(Opened::Replicas(self.store.replicas())),
            Request::Replica(replica) if self.store.replicas().contains(&replica) => {
                Ok(Opened::Tunnel("replica", dial(&replica.to_string()).await?))
            }
            Request::Replica(_) => Err(Unavailable::Unreachable),
            Request::Keeper => Ok(Opened::Tunnel("keeper", dial(&self.keeper).await?)),
            Request::Tunnel(destination) => {
                // This protects the operator's network. The enclave has its own reasons to keep to it.
                let mut servers = self.bundle.manifest().behind(None);
                if !servers.any(|server| server.url.destination() == destination) {
                    return Err(Unavailable::NotInManifest);
                }
                Ok(Opened::Tunnel("server", dial(&destination.to_string()).await?))
            }
            Request::Connector(name) => {
                let connector = self.bundle.manifest().connectors.get(name.as_str());
                let address = &connector.ok_or(Unavailable::NotInManifest)?.address;
                Ok(Opened::Tunnel("connector", dial(&address.to_string()).await?))
            }
        }
    }
}

async fn open_file(path: Option<&PathBuf>) -> Result<Opened, Unavailable> {
    let file = File::open(path.ok_or(Unavailable::NoFile)?).await;
    file.map(Opened::File).map_err(|_| Unavailable::NoFile)
}

/// The end is marked, so that the enclave does not take a failure here for a shorter log.
async fn send(records: Option<Records>, mut enclave: link::Stream) -> Result<(), FrameError> {
    if let Some(mut records) = records {
        while let Some(record) = records.next().await? {
            frame::write(&mut enclave, &Some(Record::from(record)), limits::RECORD).await?;
        }
    }
    frame::write(&mut enclave, &None::<Record>, limits::RECORD).await
}

async fn dial(address: &str) -> Result<TcpStream, Unavailable> {
    let dialled = timeout(PATIENCE, TcpStream::connect(address)).await;
    dialled.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
        tracing::warn!("cannot connect to {address}: {error}");
        Unavailable::Unreachable
    })
}
