//! The attested channel: post-quantum TLS 1.3, then evidence that is bound to that connection.
//!
//! [`Identity`] is the enclave's end and [`Trust`] the verifier's. Either may be the one that
//! dials. The verifier sends nothing until it holds an [`Attested`], which only it can make.

mod anchor;
mod identity;
mod lobby;
mod merkle;
mod notary;
#[cfg(test)]
mod tests;
mod tls;
mod trust;
pub mod tunnel;
mod twin;
mod voucher;

use std::io;
use std::time::Duration;

use cloister_attestation::{Evidence, NoEvidence, Refused};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
pub use tokio_rustls::TlsStream;

use crate::frame::FrameError;
use crate::manifest::ManifestError;
use crate::release::SignedRelease;
use crate::{Digest, PublicKey};
pub use anchor::{Anchor, Unsigned};
pub use identity::Identity;
pub use merkle::Proof;
pub use notary::{CollateralSource, Notary};
pub use trust::{Attested, Enclave, Trust};
pub use voucher::{Binding, Voucher};

/// The channel's TLS with no evidence made or checked, for tests that play a hostile host.
pub mod danger {
    pub use super::tls::{accept, connect};
}

/// How long a peer may take over the handshake and the evidence.
const SETUP_TIME: Duration = Duration::from_secs(20);

/// A connection to run the channel over.
pub trait Transport: AsyncRead + AsyncWrite + Unpin {}
impl<S: AsyncRead + AsyncWrite + Unpin> Transport for S {}

/// The first frame after the handshake, from the enclave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    /// Evidence whose report data commits to this connection, the manifest and the key.
    pub evidence: Evidence,
    /// Where this connection is among those that share the evidence.
    pub proof: Proof,
    /// The bytes of the manifest's bundle.
    #[serde(with = "serde_bytes")]
    pub manifest: Vec<u8>,
    /// The key that signs receipts.
    pub key: PublicKey,
    /// The owner's latest signature on this code and manifest.
    pub release: Option<SignedRelease>,
}

/// Why no channel came about.
#[derive(Debug, thiserror::Error)]
pub enum ChannelError {
    /// The peer answered, and is not to be trusted.
    #[error(transparent)]
    Untrusted(#[from] Untrusted),
    /// The connection failed before anything could be judged.
    #[error("the connection failed before any evidence came: {0}")]
    Io(io::Error),
    /// The enclave could not make evidence.
    #[error(transparent)]
    NoEvidence(#[from] NoEvidence),
}

/// Why a peer is not trusted.
#[derive(Debug, thiserror::Error)]
pub enum Untrusted {
    /// It does not speak this TLS, or has another key than the pinned one.
    #[error("the peer did not complete Cloister's post-quantum handshake: {0}")]
    Handshake(String),
    /// What it sent is not a greeting.
    #[error("the peer sent no evidence that can be read: {0}")]
    Greeting(FrameError),
    /// Its evidence does not pass the policy.
    #[error(transparent)]
    Evidence(#[from] Refused),
    /// It is the trusted code, under other rules.
    #[error(
        "the enclave runs a different manifest than is trusted\n  trusted  {trusted:#}\n  running  {running:#}"
    )]
    OtherManifest {
        /// The digest that the verifier was given.
        trusted: Digest,
        /// The digest in the evidence.
        running: Digest,
    },
    /// The owner, whose signature is followed, does not vouch for it.
    #[error(transparent)]
    Unsigned(#[from] Unsigned),
    /// It asks a connector for a tunnel with a signature that does not hold here.
    #[error("the peer's signature was not made for this connection")]
    OtherConnection,
    /// No enclave at all is trusted.
    #[error("no release is allowed")]
    Nobody,
    /// Its manifest is the trusted one, but not one that this release understands.
    #[error("the enclave's manifest cannot be read: {0}")]
    Manifest(#[from] ManifestError),
}

fn binding<S>(
    stream: &TlsStream<S>,
    enclave_dialled: bool,
    manifest: Digest,
    key: PublicKey,
) -> Result<Binding, ChannelError> {
    Ok(Binding { enclave_dialled, exported: tls::export(stream)?, manifest, key })
}

async fn in_time<T>(
    setup: impl Future<Output = Result<T, ChannelError>>,
) -> Result<T, ChannelError> {
    tokio::time::timeout(SETUP_TIME, setup).await.map_err(io::Error::from)?
}

impl From<rustls::Error> for ChannelError {
    fn from(error: rustls::Error) -> Self {
        Untrusted::Handshake(error.to_string()).into()
    }
}

impl From<io::Error> for ChannelError {
    fn from(error: io::Error) -> Self {
        error.downcast::<rustls::Error>().map_or_else(Self::Io, Self::from)
    }
}

impl From<FrameError> for ChannelError {
    fn from(error: FrameError) -> Self {
        match error {
            FrameError::Closed => Self::Io(io::ErrorKind::UnexpectedEof.into()),
            FrameError::Io(error) => error.into(),
            unreadable => Untrusted::Greeting(unreadable).into(),
        }
    }
}
