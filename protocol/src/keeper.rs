//! What the keeper gives to an enclave that it has verified.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{Plaintext, SecretKey};

/// The one frame that the keeper sends on an attested connection.
#[derive(Debug, Serialize, Deserialize)]
pub struct Grant {
    /// The owner's clock. The enclave believes no other.
    pub now: SystemTime,
    /// The keeper's half of the key that seals conversations.
    pub conversation_secret: SecretKey,
    /// The secrets that the manifest names.
    pub secrets: BTreeMap<String, Plaintext>,
}
