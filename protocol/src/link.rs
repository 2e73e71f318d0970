//! The local sockets between host and enclave. Each conversation between them has a connection of
//! its own, so that the kernel does the flow control.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;
use std::{fmt, io};

use tokio::net::{UnixListener, UnixStream};

/// One connection between host and enclave.
pub type Stream = UnixStream;

/// A Unix socket: a path, or `@name` in Linux's abstract namespace.
#[derive(Clone, Debug)]
pub struct Address(String);

impl Address {
    /// Opens a connection.
    pub async fn connect(&self) -> io::Result<Stream> {
        UnixStream::connect(self.path()).await
    }

    /// Starts to listen.
    pub fn listen(&self) -> io::Result<UnixListener> {
        UnixListener::bind(self.path())
    }

    fn path(&self) -> PathBuf {
        self.0.strip_prefix('@').map_or_else(|| self.0.clone(), |name| format!("\0{name}")).into()
    }
}

impl FromStr for Address {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
