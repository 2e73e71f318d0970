//! Copies bytes between the network and the enclave.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use cloister_protocol::link;
use tokio::io::copy_bidirectional_with_sizes;
use tokio::net::TcpStream;
use tokio_util::io::InspectReader;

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

    /// Relays until both sides have closed, or one fails.
    pub async fn join(&self, peer: &str, outside: TcpStream, enclave: link::Stream) {
        let number = self.connections.fetch_add(1, Ordering::Relaxed);
        let name = format!("{}-{number:06}-{peer}", std::process::id());
        // A peer that goes away is no event; the other end sees it for itself.
        let _ = outside.set_nodelay(true);
        let mut outside = InspectReader::new(outside, self.recorder(format!("{name}.in")));
        let mut enclave = InspectReader::new(enclave, self.recorder(format!("{name}.out")));
        let _ = copy_bidirectional_with_sizes(&mut outside, &mut enclave, BUFFER, BUFFER).await;
    }

    fn recorder(&self, name: String) -> impl FnMut(&[u8]) + use<> {
        let warn = |error: io::Error| tracing::warn!("cannot record: {error}");
        let folder = self.record.as_ref();
        let mut file = folder.and_then(|folder| File::create(folder.join(name)).map_err(warn).ok());
        move |bytes| file.iter_mut().for_each(|file| file.write_all(bytes).unwrap_or_else(warn))
    }
}
