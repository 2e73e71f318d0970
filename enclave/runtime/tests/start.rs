//! The enclave under a host that lies about the manifest or the weights.
#![cfg(test)]

use std::sync::LazyLock;

use cloister_attestation::Platform;
use cloister_attestation::simulator::Chip;
use cloister_protocol::host::{Reply, Request, Unavailable};
use cloister_protocol::limits::GREETING;
use cloister_protocol::manifest::{Bundle, Pins};
use cloister_protocol::{Digest, Hex, frame, link, random_id, stored};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

static CHIP: LazyLock<Chip> = LazyLock::new(|| Chip::generate(Platform::Tdx).unwrap());

/// What the enclave says as it refuses to start on these files.
async fn refusal(manifest: &[u8], weights: &[u8]) -> String {
    let chip = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&chip, stored::encode(Chip::FORMAT, &*CHIP).unwrap()).unwrap();
    let address = link::Address::Unix(format!("@{}", random_id().unwrap()));
    let host = async {
        loop {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            let Ok(mut stream) = address.connect(link::Purpose::Spare).await else { continue };
            let Ok(request) = frame::read(&mut stream, GREETING).await else { continue };
            let (reply, bytes): (Reply, _) = match request {
                Request::Manifest => (Ok(()), manifest),
                Request::Weights => (Ok(()), weights),
                _ => (Err(Unavailable::Unreachable), &[][..]),
            };
            frame::write(&mut stream, &reply, GREETING).await.unwrap();
            let _ = stream.write_all(bytes).await;
        }
    };
    let mut enclave = Command::new(env!("CARGO_BIN_EXE_cloister-enclave"));
    enclave.args(["--listen", &address.to_string(), "--simulator"]).arg(chip.path());
    let ended = tokio::select! {
        ended = enclave.kill_on_drop(true).output() => ended.unwrap(),
        never = host => never,
    };
    assert_eq!((ended.status.code(), &ended.stdout[..]), (Some(1), &b""[..]));
    String::from_utf8(ended.stderr).unwrap()
}

#[tokio::test]
async fn refuses_a_manifest_that_is_damaged_or_too_large() {
    assert!(refusal(&[1, 2, 3], b"").await.contains("the manifest cannot be used: it is damaged"));
    assert!(refusal(&vec![1; 5 << 20], b"").await.contains("limited to 4 MiB"));
}

#[tokio::test]
async fn reads_only_the_weights_that_the_manifest_pins() {
    let pins = Pins {
        keeper: Hex([0; 32]),
        tokens: Hex([0; 32]),
        weights: Some(Digest::sha256(b"pinned")),
    };
    let bundle = Bundle::assemble("name = 'a'".into(), Default::default(), pins).unwrap();
    let not_pinned = "not the ones that the manifest pins";
    assert!(refusal(bundle.bytes(), b"others").await.contains(not_pinned));
    assert!(!refusal(bundle.bytes(), b"pinned").await.contains(not_pinned));
}
