//! A server that ends a client's TLS itself, and poses as the enclave.

use cloister::Profile;
use cloister_protocol::channel::danger;
use cloister_protocol::{SecretKey, SigningKey};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::World;

pub const QUESTION: &str = "What did the customer with phone 13800138000 order?";

/// Every command that connects refuses, for `cause`. That takes three connections.
pub async fn assert_refused(world: &World, profile: &Profile, cause: &str) {
    let profile = world.save(profile);
    for command in
        [&["ask", QUESTION][..], &["proxy", "--listen", "127.0.0.1:0"], &["verify", "--json"]]
    {
        let ran = world.run(&[command, &["--profile", profile]].concat()).await;
        ran.assert_failed(3, cause);
        if command[0] == "verify" {
            let verdict: Value = serde_json::from_str(&ran.stdout).unwrap();
            assert!(
                verdict["accepted"] == false
                    && verdict["reasons"][0].as_str().unwrap().contains(cause)
            );
        }
    }
    assert!(world.mock.model.requests().is_empty());
}

/// Takes so many `connections` of a `client`, sends each what `greet` gives, and returns the first
/// of what it is sent back on each.
pub async fn pose<T>(
    world: &World,
    connections: usize,
    greet: impl AsyncFn() -> (Vec<u8>, T),
    client: impl AsyncFnOnce(&Profile),
) -> Vec<u8> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let profile =
        Profile { address: listener.local_addr().unwrap().to_string(), ..world.profile() };
    let key = SigningKey::from_seed(&SecretKey::generate().unwrap()).unwrap();
    let impostor = async {
        let mut received = Vec::new();
        for _ in 0..connections {
            let mut client =
                danger::accept(listener.accept().await.unwrap().0, &key).await.unwrap();
            let (greeting, _kept_open) = greet().await;
            client.write_all(&greeting).await.unwrap();
            let _ = client.read_buf(&mut received).await;
        }
        drop(listener);
        received
    };
    tokio::join!(impostor, client(&profile)).0
}

/// Every command refuses an impostor that sends what `greet` gives, and sends it nothing.
pub async fn assert_gets_nothing<T>(
    world: &World,
    cause: &str,
    greet: impl AsyncFn() -> (Vec<u8>, T),
) {
    let refuse = async |profile: &Profile| assert_refused(world, profile, cause).await;
    assert_eq!(pose(world, 3, greet, refuse).await, b"");
}
