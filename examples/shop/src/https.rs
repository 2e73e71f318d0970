//! An HTTPS server on loopback, under a certificate authority of its own.

use std::error::Error;
use std::sync::Arc;

use axum::Router;
use cloister_protocol::service;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

/// A running server.
pub struct HttpsServer {
    /// Its port on `localhost`.
    pub port: u16,
    /// Its authority's certificate, in PEM.
    pub ca: String,
}

impl HttpsServer {
    /// Serves `router` on a free port, for as long as the runtime lives. `alpn` lists the protocols
    /// to agree to, such as `h2`; with none, clients speak HTTP/1.1.
    pub async fn start(router: Router, alpn: &[&str]) -> Result<Self, Box<dyn Error>> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Example authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let certificate =
            CertificateParams::new(["localhost".into()])?.signed_by(&key, &authority)?;
        let mut config =
            ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
                .with_safe_default_protocol_versions()?
                .with_no_client_auth()
                .with_single_cert(vec![certificate.into()], key.into())?;
        config.alpn_protocols = alpn.iter().map(|name| name.as_bytes().to_vec()).collect();

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let port = listener.local_addr()?.port();
        tokio::spawn(serve(listener, Arc::new(config).into(), router));
        Ok(Self { port, ca: authority.pem() })
    }
}

async fn serve(listener: TcpListener, acceptor: TlsAcceptor, router: Router) {
    loop {
        let stream = service::next_connection(|| listener.accept()).await;
        let _ = stream.set_nodelay(true);
        let (handshake, router) =
            (acceptor.accept(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            if let Ok(stream) = handshake.await {
                let _ = auto::Builder::new(TokioExecutor::new())
                    .serve_connection(TokioIo::new(stream), router)
                    .await;
            }
        });
    }
}
