//! Who is calling: the holder of one of the owner's tokens, or of one from the manifest's issuer.

mod claims;
mod issuer;
mod keys;

use std::sync::Arc;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::manifest::Bundle;
use cloister_protocol::token::{self, Token, TokenError, User};

use self::issuer::Issuer;
use crate::Enclave;
use crate::https::{Https, SetupError};
use crate::keeper::Lease;

/// A user whose token has been verified.
pub struct Caller {
    pub user: User,
    pub token: Token,
    pub lease: Arc<Lease>,
}

/// The tokens that the manifest accepts.
pub struct Tokens {
    own: token::Verifier,
    issuer: Option<Issuer>,
}

impl Caller {
    /// Refuses a user who has none of these roles.
    pub fn needs(&self, roles: &[&str]) -> Result<(), Failure> {
        if self.user.roles.iter().any(|role| roles.contains(&role.as_str())) {
            return Ok(());
        }
        let message = format_args!("this needs the role `{}`", roles.join("` or `"));
        Err(Failure::new(Fault::Forbidden, message))
    }

    /// The same caller, if their token still counts by the keeper's last word.
    pub async fn again(&self, enclave: &Enclave) -> Result<Self, Failure> {
        enclave.tokens.verify(self.token.clone(), enclave.keeper.lease()?).await
    }

    /// The same, by what the keeper says from now on.
    pub async fn confirmed(&self, enclave: &Enclave) -> Result<Self, Failure> {
        enclave.keeper.fresh_lease().await?;
        self.again(enclave).await
    }
}

impl Tokens {
    pub fn new(bundle: &Bundle, https: &Https) -> Result<Self, SetupError> {
        let issuer = bundle.manifest().oidc.as_ref().map(|oidc| Issuer::new(oidc, https));
        Ok(Self { own: token::Verifier::new(bundle.pins().tokens), issuer: issuer.transpose()? })
    }

    /// The holder of `token`, if it is genuine, in time and not revoked.
    pub async fn verify(&self, token: Token, lease: Arc<Lease>) -> Result<Caller, Failure> {
        let user = match (self.own.verify(&token, lease.now()), &self.issuer) {
            (Err(TokenError::Invalid), Some(issuer)) => issuer.verify(&token, &lease).await?,
            // The name of every issuer's user starts so, under this manifest and any other.
            (Ok(user), _) if user.name.starts_with("https://") => {
                return Err(refused(
                    "has a name that starts with https://, and those are kept for the users of \
                     an OpenID Connect issuer; the owner can issue one under another name",
                ));
            }
            (own, _) => own?,
        };
        lease.admits(&token, &user)?;
        Ok(Caller { user, token, lease })
    }
}

/// `fault` goes on from "the token", and quotes nothing from it.
fn refused(fault: impl std::fmt::Display) -> Failure {
    Failure::new(Fault::InvalidApiKey, format_args!("the token {fault}"))
}
