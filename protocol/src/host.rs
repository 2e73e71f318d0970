//! What the enclave asks of the host. It believes none of the answers.
//!
//! The enclave sends one [`Request`] on a [spare](crate::link::Purpose::Spare) connection. The host
//! sends one [`Reply`]; after `Ok`, the connection carries what was asked for.

use std::fmt;
use std::str::FromStr;

use cloister_attestation::Wanted;
use serde::{Deserialize, Serialize};

use crate::batch::BatchId;
use crate::batch::queue::Claim;
use crate::batch::store::Operation;
use crate::manifest::HttpsUrl;

/// Something outside the enclave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Request {
    /// The bytes of the manifest's bundle, to the end of the stream.
    Manifest,
    /// The embedded model's GGUF file, to the end of the stream.
    Weights,
    /// One more frame, with the vendor's [`cloister_attestation::Collateral`].
    Collateral(Wanted),
    /// Something in the store of batches.
    Store(BatchId, Operation),
    /// A tunnel to the keeper.
    Keeper,
    /// A tunnel to a tool, a model or an issuer that stands behind no connector.
    Tunnel(Destination),
    /// The second pass's file of this name, to the end of the stream.
    SecondPass(String),
    /// A tunnel to the connector of this name.
    Connector(String),
    /// One more frame, with the batch's [`Lead`](crate::batch::queue::Lead).
    Lead(BatchId),
    /// The lead of a batch. It is held until either side closes the connection.
    Claim(BatchId, Claim),
    /// One more frame, with the addresses of the other hosts that share the store.
    Replicas,
    /// A tunnel to one of them, as a client of its enclave.
    Replica(Destination),
}

/// A TCP server.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Destination {
    /// A name, or an IP address with an IPv6 one in brackets.
    pub host: String,
    /// Its port.
    pub port: u16,
}

impl Destination {
    /// The server of an `https` address with these parts.
    pub fn https(host: Option<&str>, port: Option<u16>) -> Self {
        Self { host: host.unwrap_or_default().to_owned(), port: port.unwrap_or(443) }
    }
}

impl FromStr for Destination {
    type Err = &'static str;

    /// Reads `HOST:PORT`, and spells the host as it is spelt in an address.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let is_bare = !text.contains(['/', '\\', '?', '#', '@', '*']);
        let url = HttpsUrl::try_from(format!("https://{text}")).ok();
        url.filter(|_| has_port && is_bare)
            .map(|url| url.destination())
            .ok_or("expected one host and its port, such as shop.example:443")
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// The host's answer.
pub type Reply = Result<(), Unavailable>;

/// Why the host says that it cannot help. It carries no text, so the host has no say in a message.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    thiserror::Error,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Unavailable {
    /// The request could not be read.
    #[error("the host could not read the request")]
    Malformed,
    /// The destination is not in the manifest.
    #[error("the host dials only what the manifest names")]
    NotInManifest,
    /// The name did not resolve, or nothing answered.
    #[error("the host could not connect")]
    Unreachable,
    /// The host has no such file.
    #[error("the host could not open the file")]
    NoFile,
    /// The vendor's service gave nothing that is valid now, and neither does the host's cache.
    #[error("the host has no valid collateral from the vendor; its log says why")]
    NoCollateral,
    /// The host was started without a store.
    #[error(
        "the host has no store for batches; its operator can give it one with --store or --nats"
    )]
    NoStore,
    /// The store has no such batch.
    #[error("the host has no such batch")]
    NoBatch,
    /// The store has no room.
    #[error("the host's disk is full")]
    StoreFull,
    /// The store failed in another way.
    #[error("the host cannot use its store; its log says why")]
    StoreFailed,
    /// The term that a claim was to end is not the latest.
    #[error("another replica has just taken the batch over")]
    Claimed,
}
