//! A client's profile: where the enclave is, and what it must prove.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cloister_attestation::{Measurement, Policy, Registers, Verified, Verifier};
use cloister_protocol::channel::{Anchor, Trust, Untrusted, Voucher};
use cloister_protocol::release::Code;
use cloister_protocol::token::{Token, TokenError};
use cloister_protocol::toml_file::{self, TomlError};
use cloister_protocol::{Digest, PublicKey};
use serde::{Deserialize, Serialize};

/// Where an enclave is, and what it must prove.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The host's name or address, and its port.
    pub address: String,
    /// The code that must be running.
    pub measurement: Measurement,
    /// The digest of the manifest that it must run under.
    pub manifest: Digest,
    /// The owner's key. With it, the enclave must run what this key has signed, and the profile's
    /// own releases only record what the user was last shown.
    pub owner: Option<PublicKey>,
    /// The user's token.
    pub token: Option<Token>,
    /// What is asked of its machine.
    #[serde(default)]
    pub policy: Policy,
    /// The releases that are trusted as well, during an upgrade. The newest is the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Also>,
}

/// A further release that a profile trusts, under the same policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Also {
    /// Its code.
    pub measurement: Measurement,
    /// The digest of its manifest.
    pub manifest: Digest,
    /// The registers that hold its workload, and any others in which it differs from the policy.
    #[serde(default, skip_serializing_if = "Registers::is_empty")]
    pub registers: Registers,
}

/// Why a profile cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    /// The file cannot be read.
    #[error("cannot read the profile {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    /// The file is not a profile.
    #[error("the profile {0} cannot be used: {1}")]
    Invalid(PathBuf, TomlError),
}

impl Profile {
    /// Reads a profile from TOML.
    pub fn load(path: &Path) -> Result<Self, ProfileError> {
        let text =
            crate::text::read_file(path).map_err(|e| ProfileError::Unreadable(path.into(), e))?;
        toml_file::parse(&text).map_err(|error| ProfileError::Invalid(path.into(), error))
    }

    /// The token in `CLOISTER_TOKEN`, or else the profile's own.
    pub fn token(&self) -> Result<Token, TokenError> {
        let variable = std::env::var_os("CLOISTER_TOKEN").filter(|token| !token.is_empty());
        let variable = variable.map(|token| Token::from(&*token.to_string_lossy()));
        variable.or_else(|| self.token.clone()).ok_or(TokenError::Missing)
    }

    /// What the enclave must prove.
    pub fn anchor(&self) -> Anchor {
        match self.owner {
            Some(key) => Anchor::Owner { verifier: Verifier::new(self.policy.clone()), key },
            None if self.also.is_empty() => Anchor::Pinned(self.trust()),
            None => {
                let also = self.also.iter().map(|it| it.trust(&self.policy));
                Anchor::Several([self.trust()].into_iter().chain(also).collect())
            }
        }
    }

    /// The first release that the profile names, whether or not it follows the owner.
    pub fn trust(&self) -> Trust {
        let verifier = Verifier::new(self.policy.clone());
        Trust { verifier, measurement: self.measurement, manifest: self.manifest }
    }

    /// Checks that the key in `voucher` was held by an enclave that this profile trusts, at `time`.
    pub fn check(&self, voucher: &Voucher, time: SystemTime) -> Result<Verified, Untrusted> {
        self.anchor().check(voucher, time)
    }
}

impl Also {
    /// The release that `trust` accepts, for a profile with `policy`.
    pub fn new(trust: &Trust, policy: &Policy) -> Self {
        let mut registers = trust.verifier.policy().registers.clone();
        registers.retain(|register, value| {
            register.holds_workload() || policy.registers.get(register) != Some(value)
        });
        Self { measurement: trust.measurement, manifest: trust.manifest, registers }
    }

    /// Its measurement, and the registers that hold its workload.
    pub fn code(&self) -> Code {
        Code::new(self.measurement, self.registers.clone())
    }

    /// What accepts it, in a profile with `policy`.
    pub fn trust(&self, policy: &Policy) -> Trust {
        let mut policy = policy.clone();
        policy.registers.extend(self.registers.clone());
        self.code().trust(self.manifest, &policy)
    }
}
