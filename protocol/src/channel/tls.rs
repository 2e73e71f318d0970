//! The TLS of the attested channel: 1.3 with X25519MLKEM768 only, raw Ed25519 keys (RFC 7250), no
//! resumption and no early data.

use std::sync::Arc;

use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::{AlwaysResolvesServerRawPublicKeys, NoServerSessionStorage};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, ServerConfig, SignatureScheme,
};
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};

use super::{ChannelError, Transport};
use crate::keys::is_signed;
use crate::{Hex, PublicKey, SigningKey};

/// What precedes an Ed25519 key in its DER `SubjectPublicKeyInfo` (RFC 8410).
const ED25519_SPKI: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// Answers a handshake as the holder of `key`.
pub async fn accept<S: Transport>(
    transport: S,
    key: &SigningKey,
) -> Result<TlsStream<S>, ChannelError> {
    let signer = aws_lc_rs::sign::any_eddsa_type(&PrivatePkcs8KeyDer::from(key.pkcs8()))?;
    let public = CertificateDer::from([ED25519_SPKI, &key.public().0].concat());
    let key = Arc::new(CertifiedKey::new(vec![public], signer));
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(key)));
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(TlsAcceptor::from(Arc::new(config)).accept(transport).await?.into())
}

/// Starts a handshake. Without a `pin` the peer is nobody until its evidence has passed.
pub async fn connect<S: Transport>(
    transport: S,
    pin: Option<PublicKey>,
) -> Result<TlsStream<S>, ChannelError> {
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(RawKey { pin }))
        .with_no_client_auth();
    config.resumption = Resumption::disabled();
    // An address as the name keeps rustls from sending one.
    let nameless = ServerName::from(std::net::Ipv4Addr::UNSPECIFIED);
    Ok(TlsConnector::from(Arc::new(config)).connect(nameless, transport).await?.into())
}

/// The value that both ends of this connection, and of no other, derive (RFC 9266).
pub(super) fn export<S>(stream: &TlsStream<S>) -> Result<[u8; 32], Error> {
    const LABEL: &[u8] = b"EXPORTER-Channel-Binding";
    match stream {
        TlsStream::Client(tls) => tls.get_ref().1.export_keying_material([0; 32], LABEL, None),
        TlsStream::Server(tls) => tls.get_ref().1.export_keying_material([0; 32], LABEL, None),
    }
}

fn provider() -> Arc<CryptoProvider> {
    let kx_groups = vec![aws_lc_rs::kx_group::X25519MLKEM768];
    Arc::new(CryptoProvider { kx_groups, ..aws_lc_rs::default_provider() })
}

#[derive(Debug)]
struct RawKey {
    pin: Option<PublicKey>,
}

impl ServerCertVerifier for RawKey {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let key = ed25519(presented)?;
        if self.pin.is_some_and(|pin| pin != key) {
            return Err(Error::General("its key is not the pinned one".into()));
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        is_signed(&ed25519(presented)?, message, signed.signature())
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(rustls::PeerIncompatible::Tls12NotOffered.into())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }

    fn requires_raw_public_keys(&self) -> bool {
        true
    }
}

fn ed25519(spki: &[u8]) -> Result<PublicKey, CertificateError> {
    let key = spki.strip_prefix(ED25519_SPKI).and_then(|key| key.try_into().ok());
    key.map(Hex).ok_or(CertificateError::BadEncoding)
}
