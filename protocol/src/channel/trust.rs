//! The verifier's end of the attested channel.

use std::time::SystemTime;

use cloister_attestation::{Policy, Verified};

use super::{ChannelError, Greeting, TlsStream, Transport, Untrusted, binding, in_time, tls};
use crate::manifest::Bundle;
use crate::{Digest, PublicKey, SigningKey, frame, limits};

/// The enclave that a client or keeper is willing to talk to.
#[derive(Clone, Debug)]
pub struct Trust {
    /// The code, and the root of the machine that runs it.
    pub policy: Policy,
    /// The digest of the manifest.
    pub manifest: Digest,
}

/// A connection whose other end has been verified. Only [`Trust`] makes one.
pub struct Attested<S> {
    stream: TlsStream<S>,
    enclave: Enclave,
}

/// What is proven about the other end of an [`Attested`] connection.
#[derive(Debug)]
#[non_exhaustive]
pub struct Enclave {
    /// Its code and machine.
    pub verified: Verified,
    /// Its rules.
    pub bundle: Bundle,
    /// The key that signs its receipts.
    pub key: PublicKey,
}

impl Trust {
    /// Dials an enclave, and verifies it as of `now`.
    pub async fn connect<S: Transport>(
        &self,
        transport: S,
        now: SystemTime,
    ) -> Result<Attested<S>, ChannelError> {
        in_time(async { self.verify(tls::connect(transport, None).await?, now).await }).await
    }

    /// Answers an enclave as the holder of `key`, and verifies it as of `now`.
    pub async fn accept<S: Transport>(
        &self,
        transport: S,
        key: &SigningKey,
        now: SystemTime,
    ) -> Result<Attested<S>, ChannelError> {
        in_time(async { self.verify(tls::accept(transport, key).await?, now).await }).await
    }

    async fn verify<S: Transport>(
        &self,
        mut stream: TlsStream<S>,
        now: SystemTime,
    ) -> Result<Attested<S>, ChannelError> {
        let Greeting { evidence, manifest, key } =
            frame::read(&mut stream, limits::GREETING).await?;
        let running = Digest::sha256(&manifest);
        let enclave_dialled = matches!(stream, TlsStream::Server(_));
        let expected = binding(&stream, enclave_dialled, running, key)?;

        let verified = self.policy.verify(&evidence, &expected, now).map_err(Untrusted::from)?;
        if running != self.manifest {
            return Err(Untrusted::OtherManifest { trusted: self.manifest, running }.into());
        }
        let bundle = Bundle::open(manifest).map_err(Untrusted::from)?;
        Ok(Attested { stream, enclave: Enclave { verified, bundle, key } })
    }
}

impl<S> Attested<S> {
    /// The connection, now safe to write to, and what is known of its other end.
    pub fn into_parts(self) -> (TlsStream<S>, Enclave) {
        (self.stream, self.enclave)
    }
}
