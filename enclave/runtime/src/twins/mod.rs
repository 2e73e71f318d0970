//! Twins: enclaves of the same code and manifest whose hosts share a store.
//!
//! An enclave reaches a twin as a client would, over the attested channel, and sends nothing before
//! the evidence has passed. Each request carries the token of the user for whom it is made, so the
//! twin needs to believe nothing of the sender, and grants only what that user could have anyway.

mod request;
mod twin;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::channel::{ChannelError, Trust, Untrusted};
use cloister_protocol::host::{self, Destination};
use cloister_protocol::keeper::LEASE_TIME;
use cloister_protocol::{limits, toml_file};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::Enclave;
use crate::door::Door;
use crate::keeper::Lease;
use crate::residue::LULL;
pub use request::{PATH, Replies, Reply, Request, serve};
pub use twin::{Answers, Twin};

/// How long it may take to reach a replica and verify it.
const DIAL_TIME: Duration = Duration::from_secs(20);
/// How long a replica that is no twin is left alone. Each try costs it a hardware report.
const REFUSAL_TIME: Duration = Duration::from_secs(10);

pub struct Twins {
    is_simulated: bool,
    door: Arc<Door>,
    /// What is asked of a twin, and the keeper's policy that it was made from.
    trust: tokio::sync::Mutex<Option<(String, Trust)>>,
    known: Mutex<HashMap<Destination, Arc<tokio::sync::Mutex<Option<Verdict>>>>>,
}

/// What was found at an address.
struct Verdict {
    twin: Option<Twin>,
    policy: String,
    made: Instant,
    used: Instant,
}

impl Twins {
    pub fn new(is_simulated: bool, door: Arc<Door>) -> Self {
        Self { is_simulated, door, trust: Default::default(), known: Mutex::default() }
    }

    /// It changes when shared work is to be left to the twins. A drain waits until it is dropped.
    pub fn dismissal(&self) -> watch::Receiver<()> {
        self.door.dismissal()
    }
}

impl Enclave {
    /// Where the host says that there are replicas.
    pub async fn replicas(&self) -> Vec<Destination> {
        let listed = timeout(DIAL_TIME, self.host.ask(host::Request::Replicas)).await;
        let mut replicas: Vec<_> = listed.ok().and_then(Result::ok).unwrap_or_default();
        replicas.truncate(limits::REPLICAS);
        replicas
    }

    /// The enclave at `address`, if it proves to be a twin.
    pub async fn twin(&self, address: &Destination) -> Result<Twin, Failure> {
        let lease = self.keeper.lease()?;
        let known = {
            let mut known = self.twins.known.lock().unwrap_or_else(PoisonError::into_inner);
            if known.len() > 2 * limits::REPLICAS {
                known.clear();
            }
            Arc::clone(known.entry(address.clone()).or_default())
        };
        let find = async {
            let mut verdict = known.lock().await;
            if verdict.as_ref().is_none_or(|it| !it.stands(&lease)) {
                let twin = self.dial(address, &lease).await.ok()?;
                let policy = lease.grant.policy.clone();
                *verdict =
                    Some(Verdict { twin, policy, made: Instant::now(), used: Instant::now() });
            }
            let verdict = verdict.as_mut()?;
            verdict.used = Instant::now();
            verdict.twin.clone()
        };
        timeout(DIAL_TIME, find).await.ok().flatten().ok_or_else(|| {
            let message = "the replica that has it cannot be reached, or runs another release";
            Failure::new(Fault::Unavailable, message)
        })
    }

    /// `None` if what answers is not a twin.
    async fn dial(
        &self,
        address: &Destination,
        lease: &Lease,
    ) -> Result<Option<Twin>, ChannelError> {
        let tunnel = async {
            let trust = self.twin_trust(lease).await?;
            let tunnel = self.host.open(host::Request::Replica(address.clone())).await;
            trust.connect(tunnel.map_err(std::io::Error::other)?, lease.now()).await
        };
        match tunnel.await {
            Ok(attested) => Ok(Twin::new(attested, self.identity.key.public()).await?),
            Err(ChannelError::Untrusted(why)) => {
                tracing::warn!("a replica is not a twin, and is told nothing: {why}");
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn twin_trust(&self, lease: &Lease) -> Result<Trust, ChannelError> {
        let (mut known, text) = (self.twins.trust.lock().await, &lease.grant.policy);
        if let Some((_, trust)) = known.as_ref().filter(|(policy, _)| policy == text) {
            return Ok(trust.clone());
        }
        let policy = toml_file::parse(text).map_err(|_| Untrusted::Nobody)?;
        let trust = self.identity.twin_trust(policy, self.twins.is_simulated, lease.now()).await?;
        *known = Some((text.clone(), trust.clone()));
        Ok(trust)
    }
}

impl Verdict {
    fn stands(&self, lease: &Lease) -> bool {
        let life = match &self.twin {
            // After a lull it takes no new request, though it stays open for those under way.
            Some(twin) if twin.is_gone() || self.used.elapsed() > LULL / 2 => return false,
            Some(_) => LEASE_TIME,
            None => REFUSAL_TIME,
        };
        self.policy == lease.grant.policy && self.made.elapsed() < life
    }
}
