//! What an enclave asks of another before it passes on a user's secrets.

use std::time::SystemTime;

use cloister_attestation::{Expected, Policy, Verifier};

use super::merkle::Leaf;
use super::{ChannelError, Identity, Trust, Untrusted};

impl Identity {
    /// The trust that only this enclave's own code and manifest pass, on a machine that meets the
    /// owner's `policy`. The user trusts the code and not the owner, so the policy has no say in
    /// what the code is, and cannot bring in a simulator unless this enclave `is_simulated`.
    pub async fn twin_trust(
        &self,
        policy: Policy,
        is_simulated: bool,
        now: SystemTime,
    ) -> Result<Trust, ChannelError> {
        let mut policy = Policy { simulator: policy.simulator.filter(|_| is_simulated), ..policy };
        let (evidence, _) =
            self.notary.notarise(Leaf::new(&[b"cloister v1 enclave itself"])).await?;
        let own = Verifier::new(policy.clone()).inspect(&evidence, Expected::default(), now);
        let own = own.map_err(Untrusted::from)?;
        policy.registers.extend(own.claims().workload());
        Ok(Trust {
            verifier: Verifier::new(policy),
            measurement: own.claims().measurement,
            manifest: self.bundle.digest(),
        })
    }
}
