use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use assert_matches::assert_matches;
use cloister_attestation::simulator::{Chip, Simulator};
use cloister_attestation::{Attester, Policy, Refusal};
use rustls::{NamedGroup, ProtocolVersion};
use tokio::io::duplex;

use super::*;
use crate::manifest::{Bundle, Pins};
use crate::{Hex, SecretKey, SigningKey, frame, limits};

static CHIP: LazyLock<Chip> = LazyLock::new(|| Chip::generate().unwrap());

fn key() -> SigningKey {
    SigningKey::from_seed(&SecretKey::generate().unwrap()).unwrap()
}

fn simulator() -> Simulator {
    Simulator { chip: CHIP.clone(), measurement: Hex([1; 48]), debug: false }
}

fn bundle(name: &str) -> Bundle {
    let pins = Pins { keeper: Hex([0; 32]), tokens: Hex([0; 32]), weights: Some(Hex([0; 32])) };
    Bundle::assemble(format!("name = '{name}'"), Default::default(), pins).unwrap()
}

fn enclave() -> Identity {
    Identity { attester: Arc::new(simulator()), bundle: bundle("shop"), key: key() }
}

fn trust() -> Trust {
    let policy = Policy { measurement: Hex([1; 48]), simulator: Some(CHIP.root()) };
    Trust { policy, manifest: bundle("shop").digest() }
}

/// What a client makes of a greeting for its own connection, after `change`.
async fn greeted(dialled: bool, change: impl FnOnce(&mut Greeting)) -> Result<(), ChannelError> {
    let (near, far) = duplex(1 << 20);
    let (enclave, trust) = (enclave(), trust());
    let serve = async {
        let mut stream = tls::accept(far, &enclave.key).await.unwrap();
        let key = enclave.key.public();
        let data = binding(&stream, dialled, enclave.bundle.digest(), key).unwrap();
        let evidence = simulator().attest(&data).unwrap();
        let mut greeting = Greeting { evidence, manifest: enclave.bundle.bytes().to_vec(), key };
        change(&mut greeting);
        frame::write(&mut stream, &greeting, limits::GREETING).await.unwrap();
        stream
    };
    tokio::join!(trust.connect(near, SystemTime::now()), serve).0.map(drop)
}

#[tokio::test]
async fn agrees_on_a_post_quantum_key() {
    let (near, far) = duplex(1 << 20);
    let (enclave, trust) = (enclave(), trust());
    let (attested, _far) =
        tokio::join!(trust.connect(near, SystemTime::now()), enclave.accept(far));
    let (stream, proven) = attested.unwrap().into_parts();
    let tls = stream.get_ref().1;
    assert_eq!(tls.protocol_version(), Some(ProtocolVersion::TLSv1_3));
    assert_eq!(tls.negotiated_key_exchange_group().unwrap().name(), NamedGroup::X25519MLKEM768);
    assert_eq!(proven.key, enclave.key.public());
}

#[tokio::test]
async fn binds_the_manifest_the_key_and_the_direction() {
    assert_matches!(greeted(false, |_| {}).await, Ok(()));
    for refused in [
        greeted(false, |greeting| greeting.manifest = bundle("other").bytes().to_vec()).await,
        greeted(false, |greeting| greeting.key = key().public()).await,
        greeted(true, |_| {}).await,
    ] {
        assert_matches!(refused, Err(ChannelError::Untrusted(Untrusted::Evidence(refused))) => {
            assert_eq!(refused.reasons(), [Refusal::WrongBinding]);
        });
    }
}

#[tokio::test]
async fn the_enclave_dials_only_the_pinned_keeper() {
    let (enclave, trust, keeper) = (enclave(), trust(), key());
    for (pin, succeeds) in [(keeper.public(), true), (key().public(), false)] {
        let (near, far) = duplex(1 << 20);
        let (dialled, accepted) =
            tokio::join!(enclave.dial(near, pin), trust.accept(far, &keeper, SystemTime::now()));
        assert_eq!((dialled.is_ok(), accepted.is_ok()), (succeeds, succeeds));
    }
}
