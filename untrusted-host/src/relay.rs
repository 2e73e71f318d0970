//! Copies bytes between the network and the enclave.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use cloister_protocol::link;
use prometheus_client::metrics::counter::Counter;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_util::io::InspectReader;

use crate::metrics::METRICS;

/// Holds two TLS records of the largest size.
const BUFFER: usize = 36 << 10;

pub struct Relay {
    record: Option<PathBuf>,
    connections: AtomicU64,
}

impl Relay {
    /// With `record`, each direction of each connection is also written to a file in that folder.
    pub fn new(record: Option<PathBuf>) -> Self {
        Self { record, connections: AtomicU64::new(0) }
    }

    /// Relays until the enclave closes. It does so after the peer has, and after its time limits.
    pub async fn join(
        &self,
        peer: &'static str,
        mut outside: TcpStream,
        mut enclave: link::Stream,
    ) {
        let counted = METRICS.relayed(peer);
        let number = self.connections.fetch_add(1, Ordering::Relaxed);
        let name = format!("{}-{number:06}-{peer}", std::process::id());
        let _ = outside.set_nodelay(true);
        let (from_outside, to_outside) = outside.split();
        let (from_enclave, to_enclave) = enclave.split();
        let inward = self.copy(from_outside, to_enclave, format!("{name}.in"), &counted.inward);
        let outward = self.copy(from_enclave, to_outside, format!("{name}.out"), &counted.outward);
        tokio::select! {
            () = outward => {}
            () = async { inward.await; std::future::pending().await } => {}
        }
    }

    /// A side that goes away is no event: the other side is shown the end, and judges for itself.
    async fn copy(
        &self,
        from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        name: String,
        relayed: &Counter,
    ) {
        let mut record = self.recorder(name);
        let from = InspectReader::new(from, |bytes| {
            relayed.inc_by(bytes.len() as u64);
            record(bytes);
        });
        let mut from = BufReader::with_capacity(BUFFER, from);
        let _ = tokio::io::copy_buf(&mut from, &mut to).await;
        let _ = to.shutdown().await;
    }

    fn recorder(&self, name: String) -> impl FnMut(&[u8]) + use<> {
        let warn = |error: io::Error| tracing::warn!("cannot record: {error}");
        let folder = self.record.as_ref();
        let mut file = folder.and_then(|folder| File::create(folder.join(name)).map_err(warn).ok());
        move |bytes| file.iter_mut().for_each(|file| file.write_all(bytes).unwrap_or_else(warn))
    }
}
