//! Moves bytes between the network and the enclave. A flow in bulk borrows a larger buffer.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cloister_protocol::link;
use prometheus_client::metrics::counter::Counter;
use rustix::net::{AddressFamily, sockopt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::metrics::METRICS;

/// Holds two TLS records of the largest size. A read that fills it shows a flow in bulk.
const BUFFER: usize = 36 << 10;
/// It still fits the processor's cache, where to copy is faster than to splice.
const BULK: usize = 256 << 10;
/// A flow that pauses for this long gives its larger buffer back.
const PAUSE: Duration = Duration::from_millis(100);

/// Bounds the memory that larger buffers take. Further flows go on without.
static IN_BULK: Semaphore = Semaphore::const_new(64);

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
    pub async fn join(&self, peer: &'static str, outside: TcpStream, mut enclave: link::Stream) {
        let counted = METRICS.relayed(peer);
        let number = self.connections.fetch_add(1, Ordering::Relaxed);
        let name = format!("{}-{number:06}-{peer}", std::process::id());
        let _ = outside.set_nodelay(true);
        // As with a link over TCP, one type then serves both sides.
        let alike = |socket| link::Stream::from_std(OwnedFd::from(socket).into());
        let Ok(mut outside) = outside.into_std().and_then(alike) else { return };
        let (from_outside, to_outside) = outside.split();
        let (from_enclave, to_enclave) = enclave.split();
        let inward = self.pass(from_outside, to_enclave, format!("{name}.in"), &counted.inward);
        let outward = self.pass(from_enclave, to_outside, format!("{name}.out"), &counted.outward);
        tokio::select! {
            () = outward => {}
            () = async { inward.await; std::future::pending().await } => {}
        }
    }

    /// A side that goes away is no event: the other side is shown the end, and judges for itself.
    async fn pass(
        &self,
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
        name: String,
        relayed: &Counter,
    ) {
        let (mut record, mut buffer) = (self.recorder(name), Vec::with_capacity(BUFFER));
        let mut send = async |buffer: &mut Vec<u8>, to: &mut WriteHalf<'_>| {
            relayed.inc_by(buffer.len() as u64);
            record(buffer);
            to.write_all(buffer).await.map(|()| buffer.clear())
        };
        let _: io::Result<()> = async {
            while let read @ 1.. = from.read_buf(&mut buffer).await? {
                send(&mut buffer, &mut to).await?;
                if read >= BUFFER
                    && let Ok(_permit) = IN_BULK.try_acquire()
                {
                    widen(to.as_ref());
                    let mut bulk = Vec::with_capacity(BULK);
                    while let Ok(read) = timeout(PAUSE, from.read_buf(&mut bulk)).await
                        && read? > 0
                    {
                        send(&mut bulk, &mut to).await?;
                    }
                }
            }
            Ok(())
        }
        .await;
        let _ = to.shutdown().await;
    }

    fn recorder(&self, name: String) -> impl FnMut(&[u8]) + use<> {
        let warn = |error: io::Error| tracing::warn!("cannot record: {error}");
        let folder = self.record.as_ref();
        let mut file = folder.and_then(|folder| File::create(folder.join(name)).map_err(warn).ok());
        move |bytes| file.iter_mut().for_each(|file| file.write_all(bytes).unwrap_or_else(warn))
    }
}

/// TCP finds the size of its own buffers, but a Unix socket's holds less than one write in bulk.
fn widen(socket: &link::Stream) {
    if sockopt::socket_domain(socket) == Ok(AddressFamily::UNIX) {
        let _ = sockopt::set_socket_send_buffer_size(socket, 4 * BULK);
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    /// The first burst takes the larger buffer, the pause gives it back, and the last ends with it.
    #[tokio::test]
    async fn passes_every_byte_in_order_through_bursts_and_pauses() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (outside, _) = listener.accept().await.unwrap();
        let (inside, mut enclave) = link::Stream::pair().unwrap();
        let sent = Vec::from_iter((0..1_u32 << 20).flat_map(u32::to_be_bytes));
        let (mut from_relay, mut to_relay) = client.split();

        let send = async {
            let (first, rest) = sent.split_at(3 << 20);
            to_relay.write_all(first).await.unwrap();
            tokio::time::sleep(3 * PAUSE).await;
            to_relay.write_all(rest).await.unwrap();
            to_relay.shutdown().await.unwrap();
        };
        let echo = async move {
            let (mut from, mut to) = enclave.split();
            tokio::io::copy(&mut from, &mut to).await.unwrap();
        };
        let (relay, mut received) = (Relay::new(None), Vec::new());
        let receive = from_relay.read_to_end(&mut received);
        let all =
            async { tokio::join!(relay.join("client", outside, inside), send, echo, receive) };

        timeout(Duration::from_secs(60), all).await.unwrap().3.unwrap();
        assert!(received == sent);
    }
}
