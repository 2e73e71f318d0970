//! The session between an enclave and its keeper.
//!
//! The enclave sends a [`hello`], and then dials the attested channel. The keeper's first
//! [`Response`] is a welcome. From then on the enclave sends one [`Request`] at a time, and what
//! gathers while it waits leaves together in the next.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::audit::{Link, Seal};
use crate::manifest::Epsilon;
use crate::receipt::Signed;
use crate::release::SignedRelease;
use crate::token::Revocations;
use crate::{Digest, Hex, Plaintext, PublicKey, SecretKey, review};

/// Two letters, the version, and the length of the key that follows.
const HELLO: [u8; 5] = *b"CK\x01\x00\x20";

/// How long an enclave takes new requests without hearing from its keeper.
pub const LEASE_TIME: Duration = Duration::from_secs(300);

/// What an enclave asks.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Nothing but what every reply has.
    Time,
    /// Add all of these events to the log, or none.
    Append(Box<Group>),
    /// Where the log ends, and every enclave's seal at that point.
    Snapshot,
    /// Some of the lines in this range. Both ends are from earlier answers.
    Read {
        /// The line before the first.
        after: u64,
        /// The last.
        last: u64,
    },
    /// Something about transcripts, for each of which there is an answer.
    Review(Vec<review::Request>),
}

/// Events under one signature.
#[derive(Debug, Serialize, Deserialize)]
pub struct Group {
    /// The time that they state.
    pub time: SystemTime,
    /// The bodies of their lines.
    pub bodies: Vec<String>,
    /// What must hold for some of them.
    pub conditions: Vec<Condition>,
    /// The enclave's seal, with them in it.
    pub seal: Signed<Seal>,
}

/// What must hold for the call at one place in a [`Group`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Condition {
    /// The place.
    pub place: usize,
    /// Who asked.
    pub user: String,
    /// The tool.
    pub tool: String,
    /// What must hold.
    pub terms: Terms,
}

/// What must hold, across all enclaves, for a call to be sent. All of it takes effect or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// What it takes from the budget of its user and tool.
    pub charge: Option<Charge>,
    /// Its idempotency key, if no call with that key may have been admitted before.
    pub once: Option<Digest>,
}

/// What a call costs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    /// Its own cost.
    pub epsilon: Epsilon,
    /// What all of the user's calls of the tool may cost together.
    pub budget: Epsilon,
}

/// Which of a call's [`Terms`] does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unmet {
    /// The budget is too small.
    Exhausted,
    /// The key has been used.
    Repeat,
}

/// The keeper's frame.
pub type Response = Result<Reply, Dismissal>;

/// The reply to a request. All that it reports is on the keeper's disk.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    /// The owner's clock, read after the request had come. The enclave believes no other.
    pub now: SystemTime,
    /// A new grant: in the welcome, after any change by the owner, and from time to time.
    pub grant: Option<Box<Grant>>,
    /// What was asked for.
    pub answer: Answer,
}

/// What was asked for.
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// The enclave's last line and its last seal. No earlier session of its can add to them.
    Welcome(Link, Option<Signed<Seal>>),
    /// Nothing.
    Time,
    /// The group is in the log, and ends in this line.
    Appended(Link),
    /// Nothing of the group took effect, because of the calls at these places, in rising order.
    Unmet(Vec<(usize, Unmet)>),
    /// Nothing of the group took effect, because its time is not the keeper's.
    Mistimed,
    /// The last line of the log, and the seals.
    Snapshot(Link, Vec<Signed<Seal>>),
    /// Whole lines, and the number of the last.
    Lines(String, u64),
    /// In the order of the requests.
    Review(Vec<review::Answer>),
}

/// Why the keeper ends a session.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Dismissal {
    /// The enclave must drop its lease.
    #[error("the owner has retired this release")]
    Retired,
    /// The enclave should dial again.
    #[error("the session is out of date")]
    Outdated,
    /// The owner must act.
    #[error("the keeper cannot serve; its log says why")]
    Failed,
}

/// What the keeper gives to an enclave that it has verified.
#[derive(Debug, Serialize, Deserialize)]
pub struct Grant {
    /// The keeper's halves of the keys of conversations and batches. The first seals; all open.
    pub conversation_secrets: Vec<SecretKey>,
    /// The secrets that the manifest names.
    pub secrets: BTreeMap<String, Plaintext>,
    /// The tokens that no longer count.
    pub revocations: Revocations,
    /// The owner's signature on this enclave's code and manifest.
    pub release: SignedRelease,
    /// What the keeper asks of the machines of this release, in TOML. A twin must meet it too.
    pub policy: String,
}

/// Says in the clear which key the manifest pins, since a keeper has several after a rotation.
pub fn hello(pin: PublicKey) -> Vec<u8> {
    [&HELLO[..], &pin.0].concat()
}

/// The key that a [`hello`] names.
pub async fn read_hello(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<PublicKey> {
    let (mut start, mut pin) = ([0; HELLO.len()], Hex([0; 32]));
    stream.read_exact(&mut start).await?;
    if start != HELLO {
        return Err(io::Error::other("it is not an enclave of this version"));
    }
    stream.read_exact(&mut pin.0).await.map(|_| pin)
}
