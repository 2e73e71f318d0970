//! Which enclave leads a batch, where several share a store. The leader hands out the rows that
//! have no outcome yet. A host that lies about it can have rows run twice, and gains nothing else.

use serde::{Deserialize, Serialize};

use crate::Hex;
use crate::host::Destination;

/// The random name of one enclave's time as the leader of a batch.
pub type Term = Hex<12>;

/// Who leads a batch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lead {
    /// No other enclave has this store, so there is nothing to claim.
    Unshared,
    /// No other enclave does. This was the last term, if there has been one.
    Free(Option<Term>),
    /// The replica at this address does.
    Held(Term, Destination),
}

/// Starts a term. Of all claims over one term, only the first succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The new term. To claim it again changes nothing.
    pub term: Term,
    /// The one that it ends.
    pub over: Option<Term>,
}
