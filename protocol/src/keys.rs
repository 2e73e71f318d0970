//! Random secrets, and the Ed25519 keys of the enclave, the keeper and the token issuer.

use std::fmt;

use aws_lc_rs::error::Unspecified;
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::Hex;

/// An Ed25519 public key.
pub type PublicKey = Hex<32>;

/// An Ed25519 signature.
pub type Signature = Hex<64>;

/// The cryptographic library could not do its work. No input causes this.
#[derive(Debug, thiserror::Error)]
#[error("the cryptographic library failed")]
pub struct CryptoFailed;

/// 32 random bytes, zeroized on drop.
#[derive(Clone, Serialize, Deserialize)]
pub struct SecretKey(Zeroizing<[u8; 32]>);

/// An Ed25519 key pair.
pub struct SigningKey {
    pair: Ed25519KeyPair,
    public: PublicKey,
    pkcs8: Zeroizing<Vec<u8>>,
}

impl SecretKey {
    /// Draws a new secret from the system.
    pub fn generate() -> Result<Self, CryptoFailed> {
        let mut bytes = Zeroizing::new([0; 32]);
        aws_lc_rs::rand::fill(bytes.as_mut())?;
        Ok(Self(bytes))
    }

    /// The bytes themselves.
    pub fn expose(&self) -> &[u8; 32] {
        &self.0
    }
}

impl SigningKey {
    /// The key pair that `seed` determines.
    pub fn from_seed(seed: &SecretKey) -> Result<Self, CryptoFailed> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed.expose()).map_err(|_| CryptoFailed)?;
        let public = Hex(pair.public_key().as_ref().try_into().map_err(|_| CryptoFailed)?);
        let pkcs8 = Zeroizing::new(pair.to_pkcs8v1()?.as_ref().to_vec());
        Ok(Self { pair, public, pkcs8 })
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        self.public
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<Signature, CryptoFailed> {
        Ok(Hex(self.pair.sign(message).as_ref().try_into().map_err(|_| CryptoFailed)?))
    }

    pub(crate) fn pkcs8(&self) -> &[u8] {
        &self.pkcs8
    }
}

/// A name that nothing else has, and that nobody can guess.
pub fn random_id() -> Result<Hex<12>, CryptoFailed> {
    let mut id = Hex([0; 12]);
    aws_lc_rs::rand::fill(&mut id.0)?;
    Ok(id)
}

pub(crate) fn is_signed(key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
    UnparsedPublicKey::new(&ED25519, key.0).verify(message, signature).is_ok()
}

impl From<Unspecified> for CryptoFailed {
    fn from(_: Unspecified) -> Self {
        Self
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SecretKey(..)")
    }
}
