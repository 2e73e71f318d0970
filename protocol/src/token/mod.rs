//! Users' tokens: JWTs signed with Ed25519 under a key that the manifest's pin endorses.

mod issuer;
mod revocation;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use http::header::{HeaderValue, InvalidHeaderValue};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use crate::{CryptoFailed, Digest, Plaintext, PublicKey};
use issuer::Endorsed;
pub use issuer::Issuer;
pub use revocation::Revocations;

/// How many tokens a [`Verifier`] remembers.
const REMEMBERED: usize = 4096;

/// The roles that Cloister itself gives a meaning.
pub const BUILT_IN_ROLES: [&str; 3] = ["auditor", "reviewer", "supervisor"];

/// A token as its holder has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Token(Plaintext);

/// Who a token was issued to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    /// The name that conversations are sealed for.
    #[serde(rename = "sub")]
    pub name: String,
    /// The roles that decide which tools are on offer.
    pub roles: Vec<String>,
    /// Further facts that the owner vouches for.
    pub attrs: BTreeMap<String, String>,
}

/// Why a token is not accepted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenError {
    /// There is none.
    #[error("there is no token; the owner can issue one with `cloister token`")]
    Missing,
    /// It is not a token, or not one of this owner's.
    #[error("the token is not one that this enclave's owner issued; see `cloister token`")]
    Invalid,
    /// Its time has run out.
    #[error("the token has expired; the owner can issue another with `cloister token`")]
    Expired,
    /// The owner has taken it back.
    #[error("the token has been revoked; the owner can issue another with `cloister token`")]
    Revoked,
}

/// Checks tokens under one key. Signatures are slow to check, so it remembers which tokens have
/// passed, by their hashes.
pub struct Verifier {
    key: PublicKey,
    passed: Mutex<HashMap<Digest, Claims>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Claims {
    #[serde(flatten)]
    user: User,
    iat: f64,
    exp: u64,
    cloister_key: Endorsed,
}

/// The claims that matter in a token of any issuer.
#[derive(Deserialize)]
struct Outline {
    iat: Option<f64>,
    exp: Option<f64>,
    cloister_key: Option<Endorsed>,
}

impl Token {
    /// Signs a token for `user`.
    pub fn issue(user: User, expires: SystemTime, issuer: &Issuer) -> Result<Self, CryptoFailed> {
        let (iat, exp) = (moment(SystemTime::now()), seconds(expires));
        let claims = Claims { user, iat, exp, cloister_key: issuer.endorsed };
        let key = EncodingKey::from_ed_der(issuer.key.pkcs8());
        jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &key)
            .map(|jwt| Self(jwt.into()))
            .map_err(|_| CryptoFailed)
    }

    /// The name in the token, unverified: good for filing things that only the enclave can open.
    pub fn claimed_name(&self) -> Result<String, TokenError> {
        #[derive(Deserialize)]
        struct Subject {
            sub: String,
        }
        jsonwebtoken::dangerous::insecure_decode_claims::<Subject>(self.expose())
            .map(|subject| subject.sub)
            .map_err(|_| TokenError::Invalid)
    }

    /// When the token says that it ends, as a [`moment`]; unverified.
    pub fn claimed_end(&self) -> Result<Option<f64>, TokenError> {
        Ok(self.outline()?.exp)
    }

    /// What it is revoked by: the hash of its signed part. An ECDSA signature has a twin that anyone
    /// can work out, so the signature is left out.
    pub fn id(&self) -> Digest {
        let (signed, _) = self.expose().rsplit_once('.').unwrap_or_default();
        Digest::sha256(signed.as_bytes())
    }

    /// The bearer token of an HTTP request.
    pub fn from_headers(headers: &http::HeaderMap) -> Option<Self> {
        let (scheme, jwt) =
            headers.get(http::header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| jwt.into())
    }

    /// The JWT itself.
    pub fn expose(&self) -> &str {
        self.0.expose()
    }

    fn outline(&self) -> Result<Outline, TokenError> {
        // With `Bearer` or a quote in front of it, it would have another id.
        jsonwebtoken::decode_header(self.expose()).map_err(|_| TokenError::Invalid)?;
        jsonwebtoken::dangerous::insecure_decode_claims(self.expose())
            .map_err(|_| TokenError::Invalid)
    }
}

impl Verifier {
    /// A verifier of the tokens whose issuer `key` has endorsed.
    pub fn new(key: PublicKey) -> Self {
        Self { key, passed: Mutex::default() }
    }

    /// The user, if the token is genuine and has not expired at `now`.
    pub fn verify(&self, token: &Token, now: SystemTime) -> Result<User, TokenError> {
        let Claims { user, exp, .. } = self.claims(token)?;
        if seconds(now) < exp { Ok(user) } else { Err(TokenError::Expired) }
    }

    fn claims(&self, token: &Token) -> Result<Claims, TokenError> {
        let hash = Digest::sha256(token.expose().as_bytes());
        let passed = || self.passed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(claims) = passed().get(&hash) {
            return Ok(claims.clone());
        }
        let mut validation = Validation::new(Algorithm::EdDSA);
        validation.validate_exp = false; // The library would ask the system's clock.
        let issuer = token.outline()?.cloister_key.and_then(|issuer| issuer.by(&self.key));
        let key = DecodingKey::from_ed_der(&issuer.ok_or(TokenError::Invalid)?.0);
        let decoded = jsonwebtoken::decode(token.expose(), &key, &validation);
        let claims: Claims = decoded.map_err(|_| TokenError::Invalid)?.claims;
        let mut passed = passed();
        if passed.len() == REMEMBERED {
            passed.clear();
        }
        passed.insert(hash, claims.clone());
        Ok(claims)
    }
}

impl From<&str> for Token {
    fn from(jwt: &str) -> Self {
        Self(jwt.trim().into())
    }
}

/// The `authorization` header for `credential`, marked so that HTTP/2 never compresses it by index.
pub fn bearer(credential: &str) -> Result<HeaderValue, InvalidHeaderValue> {
    let mut header = HeaderValue::try_from(format!("Bearer {credential}"))?;
    header.set_sensitive(true);
    Ok(header)
}

/// Seconds since 1970 with their fraction, as a JWT may state them.
pub fn moment(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).map_or(0.0, |since| since.as_secs_f64())
}

/// Whole seconds since 1970.
pub fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
