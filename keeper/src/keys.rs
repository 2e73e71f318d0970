//! The owner's long-lived keys.

use cloister_protocol::manifest::Pins;
use cloister_protocol::{CryptoFailed, Digest, SecretKey, SigningKey};
use serde::{Deserialize, Serialize};

/// The secrets of one deployment. To lose them ends its tokens and its conversations.
#[derive(Debug, Serialize, Deserialize)]
pub struct OwnerKeys {
    keeper: SecretKey,
    tokens: SecretKey,
    pub(crate) conversations: SecretKey,
}

impl OwnerKeys {
    /// New keys.
    pub fn generate() -> Result<Self, CryptoFailed> {
        Ok(Self {
            keeper: SecretKey::generate()?,
            tokens: SecretKey::generate()?,
            conversations: SecretKey::generate()?,
        })
    }

    /// The key that signs tokens.
    pub fn tokens(&self) -> Result<SigningKey, CryptoFailed> {
        SigningKey::from_seed(&self.tokens)
    }

    /// What a manifest of this owner pins.
    pub fn pins(&self, weights: Option<Digest>) -> Result<Pins, CryptoFailed> {
        Ok(Pins { keeper: self.keeper()?.public(), tokens: self.tokens()?.public(), weights })
    }

    pub(crate) fn keeper(&self) -> Result<SigningKey, CryptoFailed> {
        SigningKey::from_seed(&self.keeper)
    }
}
