//! Seals what leaves the enclave and comes back: a conversation, or a record of a batch.
//!
//! The bytes are a format version, a random salt, and AES-256-GCM of the contents. The key comes by
//! HKDF-SHA256 from the salt, the keeper's secret and the client's, so it is used once and neither
//! party has it alone. It also depends on what the contents are for and where they are kept, and
//! the user's name is authenticated with it.

use std::time::SystemTime;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use cloister_privacy::Conversation;
use cloister_protocol::api::{CONVERSATION_LIFE, Failure, Fault, Sealed};
use cloister_protocol::{CryptoFailed, SecretKey, limits, stored};
use zeroize::Zeroizing;

const VERSION: u8 = 1;
const LABEL: &[u8] = b"cloister conversation";
const SALT_LEN: usize = 32;

/// All that something is sealed under.
pub struct Seal<'a> {
    /// The first seals, and any opens.
    pub keeper: &'a [SecretKey],
    pub client: &'a SecretKey,
    pub user: &'a str,
}

impl Seal<'_> {
    pub fn close(&self, conversation: Conversation, now: SystemTime) -> Result<Sealed, Failure> {
        let expires: SystemTime = now + CONVERSATION_LIFE;
        let contents = (expires, conversation);
        // A buffer that grows is copied and wiped each time, beside a vault that may be large.
        let size = postcard::experimental::serialized_size(&contents).map_err(|_| CryptoFailed)?;
        limits::CONVERSATION.check(size)?;
        let plain =
            postcard::to_extend(&contents, Vec::with_capacity(size)).map_err(|_| CryptoFailed)?;
        drop(contents);
        let sealed = self.encrypt(LABEL, &[], plain.into())?;
        limits::CONVERSATION.check(sealed.len())?;
        Ok(Sealed(sealed))
    }

    pub fn open(&self, sealed: &Sealed, now: SystemTime) -> Result<Conversation, Failure> {
        let unusable = |cause: &dyn std::fmt::Display| {
            let message = format!("the conversation cannot be continued: {cause}; start a new one");
            Failure::new(Fault::UnknownConversation, message)
        };
        stored::body(VERSION, &sealed.0).map_err(|error| unusable(&error))?;
        let plain = self
            .decrypt(LABEL, &[], &sealed.0)
            .map_err(|_| unusable(&"it is damaged, or was sealed for another user or owner"))?;
        let (expires, conversation): (SystemTime, _) =
            postcard::from_bytes(&plain).map_err(|_| unusable(&stored::FormatError::Damaged))?;
        if now < expires { Ok(conversation) } else { Err(unusable(&"it has expired")) }
    }

    /// No label may be the start of another.
    pub fn encrypt(
        &self,
        label: &[u8],
        place: &[u8],
        mut text: Zeroizing<Vec<u8>>,
    ) -> Result<Vec<u8>, CryptoFailed> {
        let mut salt = [0; SALT_LEN];
        aws_lc_rs::rand::fill(&mut salt)?;
        let key = self.key(self.keeper.first().ok_or(CryptoFailed)?, &salt, [label, place])?;
        let tag = key.seal_in_place_separate_tag(nonce(), Aad::from(self.user), &mut text)?;
        Ok([&[VERSION][..], &salt, &text, tag.as_ref()].concat())
    }

    pub fn decrypt(
        &self,
        label: &[u8],
        place: &[u8],
        sealed: &[u8],
    ) -> Result<Zeroizing<Vec<u8>>, Unspecified> {
        let body = stored::body(VERSION, sealed).map_err(|_| Unspecified)?;
        let (salt, text) = body.split_at_checked(SALT_LEN).ok_or(Unspecified)?;
        let open = |keeper| {
            let key = self.key(keeper, salt, [label, place])?;
            let mut text = Zeroizing::new(text.to_vec());
            let len = key.open_in_place(nonce(), Aad::from(self.user), &mut text)?.len();
            text.truncate(len);
            Ok(text)
        };
        self.keeper.iter().map(open).find(Result::is_ok).unwrap_or(Err(Unspecified))
    }

    fn key(
        &self,
        keeper: &SecretKey,
        salt: &[u8],
        [label, place]: [&[u8]; 2],
    ) -> Result<LessSafeKey, Unspecified> {
        let secrets = Zeroizing::new([&keeper.expose()[..], self.client.expose()].concat());
        let extracted = Salt::new(HKDF_SHA256, salt).extract(&secrets);
        Ok(LessSafeKey::new(extracted.expand(&[label, &[VERSION], place], &AES_256_GCM)?.into()))
    }
}

/// Each key encrypts one message, so the nonce need not vary.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn opens_only_with_both_secrets_for_the_same_user_in_time() {
        let secrets = [(); 3].map(|()| SecretKey::generate().unwrap());
        let (keeper, client, other) = (&secrets[1..2], &secrets[2], &secrets[0]);
        let seal = Seal { keeper, client, user: "ada" };
        let sealed = seal.close(Conversation::default(), UNIX_EPOCH).unwrap();
        let last_moment = UNIX_EPOCH + CONVERSATION_LIFE - Duration::from_secs(1);

        assert!(seal.open(&sealed, last_moment).is_ok());
        assert!(Seal { keeper: &secrets[..2], ..seal }.open(&sealed, last_moment).is_ok());
        assert!(seal.open(&sealed, UNIX_EPOCH + CONVERSATION_LIFE).is_err());
        for wrong in [
            Seal { keeper: &secrets[..1], ..seal },
            Seal { client: other, ..seal },
            Seal { user: "bob", ..seal },
        ] {
            assert!(wrong.open(&sealed, last_moment).is_err());
        }
        for index in 0..sealed.0.len() {
            let mut changed = sealed.clone();
            changed.0[index] ^= 1;
            assert!(seal.open(&changed, last_moment).is_err());
            assert!(seal.open(&Sealed(sealed.0[..index].to_vec()), last_moment).is_err());
        }
    }
}
