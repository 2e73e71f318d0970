//! The host's side of the link, driven as the enclave drives it.
#![cfg(test)]

use std::process::Stdio;
use std::time::Duration;

use cloister_protocol::host::{Destination, Reply, Request, Unavailable};
use cloister_protocol::limits::GREETING;
use cloister_protocol::manifest::{Bundle, Pins};
use cloister_protocol::{Hex, frame};
use cloister_tests::PlayedEnclave;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::process::Command;

#[tokio::test]
async fn dials_only_what_the_manifest_names_and_outlives_a_malformed_frame() {
    let named = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let unnamed = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let behind = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let connector = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let text = format!(
        "name = 'a'\nmodel = {{ url = 'https://{}', name = 'm' }}\n\
         tools.t = {{ url = 'https://{}', connector = 'office' }}\n\
         connectors.office = {{ address = '{}', key = '{}' }}",
        named.local_addr().unwrap(),
        behind.local_addr().unwrap(),
        connector.local_addr().unwrap(),
        Hex([0; 32])
    );
    let pins = Pins { keeper: Hex([0; 32]), tokens: Hex([0; 32]), weights: None };
    let manifest = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&manifest, Bundle::assemble(text, Default::default(), pins).unwrap().bytes())
        .unwrap();
    let enclave = PlayedEnclave::start().await;
    let mut host = Command::new(env!("CARGO_BIN_EXE_cloister-host"));
    host.args(["--listen", "127.0.0.1:0", "--enclave", &enclave.address]);
    host.args(["--keeper", &unnamed.local_addr().unwrap().to_string(), "--manifest"])
        .arg(manifest.path());
    let mut host = host.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    host.stdout.take().unwrap().read_u8().await.unwrap();

    let send = async |bytes: Vec<u8>| {
        let mut stream = enclave.spare().await;
        stream.write_all(&bytes).await.unwrap();
        frame::read::<Reply>(&mut stream, GREETING).await.unwrap().map(|()| stream)
    };
    let tunnel = |listener: &TcpListener| {
        let destination =
            Destination::https(Some("127.0.0.1"), Some(listener.local_addr().unwrap().port()));
        frame::encode(&Request::Tunnel(destination), GREETING).unwrap()
    };
    assert_eq!(send(vec![0xff; 4]).await.err(), Some(Unavailable::Malformed));
    assert_eq!(send(vec![0, 0, 0, 1, 99]).await.err(), Some(Unavailable::Malformed));
    assert_eq!(send(tunnel(&unnamed)).await.err(), Some(Unavailable::NotInManifest));
    assert_eq!(send(tunnel(&behind)).await.err(), Some(Unavailable::NotInManifest));

    let through = |name: &str| frame::encode(&Request::Connector(name.into()), GREETING).unwrap();
    assert_eq!(send(through("home")).await.err(), Some(Unavailable::NotInManifest));
    send(through("office")).await.unwrap().write_u8(7).await.unwrap();
    assert_eq!(connector.accept().await.unwrap().0.read_u8().await.unwrap(), 7);

    send(tunnel(&named)).await.unwrap().write_u8(42).await.unwrap();
    let (mut server, _) = named.accept().await.unwrap();
    assert_eq!(server.read_u8().await.unwrap(), 42);

    // The enclave has closed, so the host lets go of a peer that never does.
    let let_go = async {
        while server.write_u8(0).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), let_go).await.unwrap();
}
