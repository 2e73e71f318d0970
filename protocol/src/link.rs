//! The sockets between host and enclave. The host always dials, so an enclave needs no address of
//! its host and no route out. Each conversation between them has a connection of its own, so that
//! the kernel does the flow control.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use rustix::net::{RecvFlags, sockopt};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio_vsock::{VMADDR_CID_ANY, VsockAddr, VsockListener, VsockStream};

use crate::host::Destination;
use crate::service;

/// How often the enclave tells its [`State`].
pub const HEARTBEAT: Duration = Duration::from_millis(250);

/// A TCP peer that has been silent for this long is probed three times, as far apart.
const PROBE_AFTER: Duration = Duration::from_secs(5);

/// One connection of any family. Once connected, they all take the same system calls.
pub type Stream = UnixStream;

/// Where an enclave listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A path, or `@name` in Linux's abstract namespace.
    Unix(String),
    /// `tcp:HOST:PORT`, for a host beside a cloud's confidential VM.
    Tcp(String),
    /// `vsock:CID:PORT`, for a host that runs the VM itself. The CID to listen on is `any`.
    Vsock {
        /// The VM's context id.
        cid: u32,
        /// The port in it.
        port: u32,
    },
}

/// The enclave's socket.
pub enum Listener {
    #[doc(hidden)]
    Unix(UnixListener),
    #[doc(hidden)]
    Tcp(TcpListener),
    #[doc(hidden)]
    Vsock(VsockListener),
}

/// What a connection is for, which is its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Purpose {
    /// A client's bytes follow.
    Client,
    /// It waits until the enclave has a [`Request`](crate::host::Request).
    Spare,
    /// The enclave sends a frame with its [`State`] at each [`HEARTBEAT`]. Any byte from the host
    /// asks it to send its present clients away, once their requests have ended.
    Watch,
}

/// All that an enclave tells its host of itself.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// It is loading its manifest or its model.
    Starting,
    /// It has no secrets and no time from its keeper.
    NoKeeper,
    /// It answers.
    Ready,
    /// It ends once its requests have.
    Draining,
}

impl Address {
    /// Opens a connection to the enclave.
    pub async fn connect(&self, purpose: Purpose) -> io::Result<Stream> {
        let mut stream = match self {
            Self::Unix(name) => UnixStream::connect(path(name)).await?,
            Self::Tcp(address) => from_tcp(TcpStream::connect(address).await?)?,
            &Self::Vsock { cid, port } => {
                from_socket(VsockStream::connect(VsockAddr::new(cid, port)).await?)?
            }
        };
        stream.write_u8(purpose as u8).await?;
        Ok(stream)
    }

    /// Starts to listen. Also returns the address with the port that TCP has chosen.
    pub async fn listen(&self) -> io::Result<(Listener, Self)> {
        Ok(match self {
            Self::Unix(name) => (Listener::Unix(UnixListener::bind(path(name))?), self.clone()),
            Self::Tcp(address) => {
                let listener = service::listen(address).await?;
                let chosen = Self::Tcp(listener.local_addr()?.to_string());
                (Listener::Tcp(listener), chosen)
            }
            &Self::Vsock { cid, port } => {
                let listener = VsockListener::bind(VsockAddr::new(cid, port))?;
                rustix::net::listen(&listener, service::BACKLOG)?;
                (Listener::Vsock(listener), self.clone())
            }
        })
    }
}

impl Listener {
    /// The next connection, whose [`Purpose`] is still to be read.
    pub async fn accept(&self) -> Stream {
        let accept = || async {
            let stream = match self {
                Self::Unix(listener) => listener.accept().await?.0,
                Self::Tcp(listener) => from_tcp(listener.accept().await?.0)?,
                Self::Vsock(listener) => from_socket(listener.accept().await?.0)?,
            };
            Ok((stream, ()))
        };
        service::next_connection(accept).await
    }
}

impl Purpose {
    /// Reads the first byte of a connection.
    pub async fn read(stream: &mut Stream) -> Option<Self> {
        Self::from_repr(stream.read_u8().await.ok()?)
    }
}

/// Waits until the peer speaks or closes, reads nothing, and returns whether it spoke.
pub async fn speaks(stream: &Stream) -> bool {
    let peek = || Ok(rustix::net::recv(stream, &mut [0; 1], RecvFlags::PEEK)?.0);
    stream.async_io(Interest::READABLE, peek).await.is_ok_and(|len| len > 0)
}

fn path(name: &str) -> PathBuf {
    name.strip_prefix('@').map_or_else(|| name.into(), |name| format!("\0{name}")).into()
}

/// A machine can vanish without closing its connections, and a spare one must not outlive it.
fn from_tcp(stream: TcpStream) -> io::Result<Stream> {
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, PROBE_AFTER)?;
    sockopt::set_tcp_keepintvl(&stream, PROBE_AFTER)?;
    sockopt::set_tcp_keepcnt(&stream, 3)?;
    from_socket(stream.into_std()?)
}

fn from_socket(socket: impl Into<OwnedFd>) -> io::Result<Stream> {
    UnixStream::from_std(socket.into().into())
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let vsock = |rest: &str| {
            let (cid, port) = rest.split_once(':')?;
            let cid = if cid == "any" { VMADDR_CID_ANY } else { cid.parse().ok()? };
            Some(Self::Vsock { cid, port: port.parse().ok()? })
        };
        match text.split_once(':') {
            Some(("tcp", rest)) => rest.parse::<Destination>().map(|_| Self::Tcp(rest.into())),
            Some(("vsock", rest)) => vsock(rest).ok_or("expected vsock:CID:PORT"),
            // Else HOST:PORT would be taken for the name of a file.
            Some(_) if !text.starts_with(['/', '.', '@']) => {
                Err("expected tcp:HOST:PORT, vsock:CID:PORT, @NAME or a path")
            }
            _ => Ok(Self::Unix(text.into())),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(name) => f.write_str(name),
            Self::Tcp(address) => write!(f, "tcp:{address}"),
            Self::Vsock { cid: VMADDR_CID_ANY, port } => write!(f, "vsock:any:{port}"),
            Self::Vsock { cid, port } => write!(f, "vsock:{cid}:{port}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_as_it_was_written() {
        for text in ["@a:b", "link", "./a:b", "tcp:[::]:7445", "vsock:3:7445", "vsock:any:7445"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        assert_eq!("vsock:3:9".parse(), Ok(Address::Vsock { cid: 3, port: 9 }));
    }

    #[test]
    fn a_network_address_is_never_taken_for_a_path() {
        for text in ["10.0.0.2:7445", "TCP:a:1", "tcp:a", "tcp://a:1", "vsock:3", "vsock:a:1"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
