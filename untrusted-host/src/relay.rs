//! Moves bytes between the network and the enclave. Small messages are copied, and a flow in bulk
//! is spliced through a pipe, so that its bytes stay in the kernel.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cloister_protocol::link;
use prometheus_client::metrics::counter::Counter;
use rustix::pipe::{self, PipeFlags, SpliceFlags};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::TcpStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::metrics::METRICS;

/// Holds two TLS records of the largest size. A read that fills it shows a flow in bulk.
const BUFFER: usize = 36 << 10;
const PIPE: usize = 1 << 20;
/// A flow that pauses for this long gives its pipe back.
const PAUSE: Duration = Duration::from_millis(100);

/// Bounds the kernel's memory and the files that pipes take. Further flows go on being copied.
static PIPES: Semaphore = Semaphore::const_new(32);

pub struct Relay {
    record: Option<PathBuf>,
    connections: AtomicU64,
}

struct Pipe {
    outlet: OwnedFd,
    inlet: OwnedFd,
    _permit: SemaphorePermit<'static>,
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
        let _: io::Result<()> = async {
            while from.read_buf(&mut buffer).await? > 0 {
                relayed.inc_by(buffer.len() as u64);
                record(&buffer);
                to.write_all(&buffer).await?;
                if buffer.len() >= BUFFER
                    && self.record.is_none()
                    && let Some(pipe) = Pipe::open()
                {
                    pipe.carry(from.as_ref(), to.as_ref(), relayed).await?;
                }
                buffer.clear();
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

impl Pipe {
    fn open() -> Option<Self> {
        let _permit = PIPES.try_acquire().ok()?;
        let (outlet, inlet) = pipe::pipe_with(PipeFlags::CLOEXEC).ok()?;
        pipe::fcntl_setpipe_size(&inlet, PIPE).ok()?;
        Some(Self { outlet, inlet, _permit })
    }

    /// Carries bytes until they end or pause, and leaves none in the pipe. It is empty before each
    /// read, so whatever would block is a socket.
    async fn carry(
        self,
        from: &link::Stream,
        to: &link::Stream,
        relayed: &Counter,
    ) -> io::Result<()> {
        let flags = SpliceFlags::NONBLOCK;
        let fill = || Ok(pipe::splice(from, None, &self.inlet, None, PIPE, flags)?);
        while let Ok(filled) = timeout(PAUSE, from.async_io(Interest::READABLE, fill)).await
            && let mut left @ 1.. = filled?
        {
            relayed.inc_by(left as u64);
            while left > 0 {
                let empty = || Ok(pipe::splice(&self.outlet, None, to, None, left, flags)?);
                left -= to.async_io(Interest::WRITABLE, empty).await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    /// The first burst is spliced, the pause gives the pipe back, and the last ends while spliced.
    #[tokio::test]
    async fn passes_every_byte_in_order_through_bursts_and_pauses() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (outside, _) = listener.accept().await.unwrap();
        let (inside, mut enclave) = link::Stream::pair().unwrap();
        let sent = Vec::from_iter((0..PIPE as u32).flat_map(u32::to_be_bytes));
        let (mut from_relay, mut to_relay) = client.split();

        let send = async {
            let (first, rest) = sent.split_at(3 * PIPE);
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
