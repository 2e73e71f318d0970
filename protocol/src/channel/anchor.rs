//! What a verifier's trust rests on: values that it has pinned, or the owner's signature.

use std::time::{Duration, SystemTime};

use cloister_attestation::{Verified, Verifier};

use super::{Attested, ChannelError, Transport, Trust, Untrusted, Voucher, in_time, tls};
use crate::PublicKey;
use crate::release::Release;
use crate::token::seconds;

/// Who says which code and manifest are trusted.
#[derive(Clone, Debug)]
pub enum Anchor {
    /// The verifier itself.
    Pinned(Trust),
    /// The verifier itself, which accepts any of these releases.
    Several(Vec<Trust>),
    /// The holder of a key, for as long as each of its signatures lasts.
    Owner {
        /// What is asked of the machine. The owner has no say in it, but for the registers that
        /// hold the workload.
        verifier: Verifier,
        /// The key that signs releases.
        key: PublicKey,
    },
}

/// Why the owner's signature does not vouch for an enclave.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsigned {
    /// It shows none.
    #[error(
        "the enclave shows no signature of its owner: its keeper is unreachable, or does not allow \
         this release"
    )]
    Missing,
    /// It is another key's, or damaged.
    #[error(
        "the enclave's release is not signed by the owner's key\n  trusted  {trusted:#}\n  shown    {shown:#}"
    )]
    OtherKey {
        /// The key that the verifier follows.
        trusted: PublicKey,
        /// The key that the signature names.
        shown: PublicKey,
    },
    /// It has run out.
    #[error(
        "the owner's signature on the enclave's release has expired: the release is retired, its \
         keeper is unreachable, or this machine's clock is ahead"
    )]
    Expired,
}

impl Anchor {
    /// Dials an enclave, and verifies it as of `now`.
    pub async fn connect<S: Transport>(
        &self,
        transport: S,
        now: SystemTime,
    ) -> Result<Attested<S>, ChannelError> {
        in_time(async { Attested::verify(tls::connect(transport, None).await?, self, now).await })
            .await
    }

    /// Checks that the key in `voucher` was held by a trusted enclave, as of `time`.
    pub fn check(&self, voucher: &Voucher, time: SystemTime) -> Result<Verified, Untrusted> {
        self.trust(voucher, time)?.check(voucher, time)
    }

    /// The same, but pinned code passes under any manifest.
    pub fn check_code(&self, voucher: &Voucher, time: SystemTime) -> Result<Verified, Untrusted> {
        let unbound = |trust: &Trust| Trust { manifest: voucher.binding.manifest, ..trust.clone() };
        match self {
            Self::Pinned(trust) => unbound(trust).check(voucher, time),
            Self::Several(all) => {
                Self::Several(all.iter().map(unbound).collect()).check(voucher, time)
            }
            Self::Owner { .. } => self.check(voucher, time),
        }
    }

    /// How long after `now` the signature in `voucher` ends. A pin never does.
    pub fn lasts(&self, voucher: &Voucher, now: SystemTime) -> Option<Duration> {
        let Self::Owner { key, .. } = self else { return None };
        let left = signed(key, voucher, now).map_or(0, |release| release.expires - seconds(now));
        Some(Duration::from_secs(left))
    }

    /// What the evidence in `voucher` must show.
    pub(super) fn trust(&self, voucher: &Voucher, time: SystemTime) -> Result<Trust, Untrusted> {
        match self {
            Self::Pinned(trust) => Ok(trust.clone()),
            Self::Several(all) => nearest(all, voucher, time).cloned(),
            Self::Owner { verifier, key } => {
                let Release { code, manifest, .. } = signed(key, voucher, time)?;
                Ok(code.trust(*manifest, verifier.policy()))
            }
        }
    }
}

/// The one of `trusted` that `voucher` passes. If it passes none, the nearest says why.
fn nearest<'t>(
    trusted: &'t [Trust],
    voucher: &Voucher,
    time: SystemTime,
) -> Result<&'t Trust, Untrusted> {
    let for_manifest = || trusted.iter().filter(|it| it.manifest == voucher.binding.manifest);
    for_manifest()
        .find(|trust| trust.check(voucher, time).is_ok())
        .or(for_manifest().next_back())
        .or(trusted.last())
        .ok_or(Untrusted::Nobody)
}

fn signed<'a>(
    key: &PublicKey,
    voucher: &'a Voucher,
    time: SystemTime,
) -> Result<&'a Release, Unsigned> {
    let shown = voucher.release.as_ref().ok_or(Unsigned::Missing)?;
    let other_key = Unsigned::OtherKey { trusted: *key, shown: shown.claimed_key() };
    let release = shown.signed_by(key).ok_or(other_key)?;
    if seconds(time) < release.expires { Ok(release) } else { Err(Unsigned::Expired) }
}
