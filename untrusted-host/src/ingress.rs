//! Brings clients to the enclave, as many as the limits allow, until the host drains.

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cloister_protocol::link::Purpose;
use cloister_protocol::{limits, service};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::enclave::Enclave;
use crate::metrics::METRICS;
use crate::relay::Relay;
use crate::store::Store;

#[derive(clap::Args)]
#[group(id = "ingress")]
pub struct Options {
    /// The most clients' connections at once. More are closed as they come.
    #[arg(long, value_name = "N", default_value_t = limits::CONNECTIONS)]
    max_connections: u32,
    /// The same for one IP address. Behind a load balancer, all clients have its address.
    #[arg(long, value_name = "N")]
    max_per_address: Option<NonZeroU32>,
    /// How long running requests may take after SIGTERM.
    #[arg(long, value_name = "TIME", default_value = "30s")]
    #[arg(value_parser = humantime::parse_duration)]
    drain: Duration,
}

pub struct Ingress {
    options: Options,
    enclave: Arc<Enclave>,
    relay: Arc<Relay>,
    clients: TaskTracker,
    by_address: Mutex<HashMap<IpAddr, u32>>,
}

impl Ingress {
    pub fn new(options: Options, enclave: Arc<Enclave>, relay: Arc<Relay>) -> Arc<Self> {
        let (clients, by_address) = Default::default();
        Arc::new(Self { options, enclave, relay, clients, by_address })
    }

    /// Serves until `stop`, and then until the clients have left and the enclave has handed its
    /// batches over, or their time is up.
    pub async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
        store: &Store,
    ) {
        let accept = async {
            loop {
                self.admit(service::next_connection(|| listener.accept()).await);
            }
        };
        tokio::select! {
            () = accept => {}
            () = stop => {}
        }
        drop(listener);
        tracing::info!(connections = self.clients.len(), "draining");
        self.enclave.leaving.cancel();
        self.clients.close();
        let left = async { tokio::join!(self.clients.wait(), store.released()) };
        if timeout(self.options.drain, left).await.is_err() {
            tracing::warn!(connections = self.clients.len(), "the time to drain is up");
        }
    }

    fn admit(self: &Arc<Self>, client: TcpStream) {
        let Ok(address) = client.peer_addr().map(|peer| peer.ip()) else { return };
        if let Err(limit) = self.enter(address) {
            return METRICS.refused(limit);
        }
        let this = Arc::clone(self);
        self.clients.spawn(async move {
            match this.enclave.connect(Purpose::Client).await {
                Ok(enclave) => this.relay.join("client", client, enclave).await,
                Err(_) => METRICS.refused("no_enclave"),
            }
            this.leave(address);
        });
    }

    /// Counts a client in, or names the limit that it is past.
    fn enter(&self, address: IpAddr) -> Result<(), &'static str> {
        if self.clients.len() >= self.options.max_connections as usize {
            return Err("max_connections");
        }
        let mut by_address = self.by_address();
        let here = by_address.entry(address).or_default();
        if self.options.max_per_address.is_some_and(|most| *here >= most.get()) {
            return Err("max_per_address");
        }
        *here += 1;
        Ok(())
    }

    fn leave(&self, address: IpAddr) {
        let mut by_address = self.by_address();
        if let Some(here @ 2..) = by_address.remove(&address) {
            by_address.insert(address, here - 1);
        }
    }

    fn by_address(&self) -> MutexGuard<'_, HashMap<IpAddr, u32>> {
        self.by_address.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
