//! What it takes to answer the rows of a batch, for its leader and for the twins that help.

use std::sync::Arc;
use std::time::Duration;

use cloister_privacy::{Detector, Questions};
use cloister_protocol::api::{Failure, Fault};
use tokio_util::sync::CancellationToken;

use super::shelf::Stored;
use crate::Enclave;
use crate::caller::Caller;

/// How often the submitter's right to go on is checked.
pub(super) const CHECK_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Work {
    pub enclave: Arc<Enclave>,
    pub caller: Caller,
    pub stored: Stored,
    /// It remembers what its rows have in common.
    pub detector: Detector,
    pub questions: Questions,
    /// Abandons the rows that are under way.
    pub stop: CancellationToken,
}

impl Work {
    pub fn new(
        enclave: &Arc<Enclave>,
        caller: Caller,
        stored: Stored,
    ) -> Result<Arc<Self>, Failure> {
        if stored.header.manifest != enclave.identity.bundle.digest() {
            let message = "the batch was submitted under another manifest, so no more of it is \
                           run; its answers so far can be fetched";
            return Err(Failure::new(Fault::InvalidRequest, message));
        }
        let detector = enclave.detector.remembering();
        let questions = super::questions(&stored.header.job, &detector)?;
        let (enclave, stop) = (Arc::clone(enclave), CancellationToken::new());
        Ok(Arc::new(Self { enclave, caller, stored, detector, questions, stop }))
    }

    /// It does not outlive its submitter's token, the keeper's trust or the batch itself.
    pub async fn check(&self) -> Result<(), Failure> {
        let caller = self.caller.again(&self.enclave).await?;
        match caller.lease.now() < self.stored.header.expires {
            true => Ok(()),
            false => Err(Failure::new(Fault::UnknownBatch, "the batch's time has run out")),
        }
    }
}
