mod owner;
mod twin;

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::SystemTime;

use assert_matches::assert_matches;
use cloister_attestation::simulator::{Chip, Simulator};
use cloister_attestation::{Attester, Collateral, Gap, Made, Platform, Policy, Refusal};
use cloister_attestation::{ReportData, Verifier, Wanted};
use rustls::{NamedGroup, ProtocolVersion};
use tokio::io::duplex;

use super::merkle::Leaf;
use super::*;
use crate::manifest::{Bundle, Pins};
use crate::{Hex, SecretKey, SigningKey, frame, limits};

static CHIP: LazyLock<Chip> = LazyLock::new(|| Chip::generate(Platform::Tdx).unwrap());

fn key() -> SigningKey {
    SigningKey::from_seed(&SecretKey::generate().unwrap()).unwrap()
}

fn simulator() -> Simulator {
    Simulator { chip: CHIP.clone(), program: Hex([1; 48]), debug: false }
}

fn bundle(name: &str) -> Bundle {
    let pins = Pins { keeper: Hex([0; 32]), tokens: Hex([0; 32]), weights: Some(Hex([0; 32])) };
    Bundle::assemble(format!("name = '{name}'"), Default::default(), pins).unwrap()
}

/// A simulator brings its own collateral.
struct NoVendor;

impl CollateralSource for NoVendor {
    async fn get(&mut self, _: Wanted) -> Result<Collateral, NoEvidence> {
        Err(NoEvidence("no vendor".into()))
    }
}

fn enclave_on(attester: impl Attester + 'static) -> Identity {
    let notary = Notary::start(Arc::new(attester), NoVendor);
    Identity::new(notary, bundle("shop"), key())
}

fn enclave() -> Identity {
    enclave_on(simulator())
}

fn trust() -> Trust {
    let (measurement, policy) = simulator().reference();
    Trust { verifier: Verifier::new(policy), measurement, manifest: bundle("shop").digest() }
}

async fn meet(trust: &Trust, enclave: &Identity) -> Result<Enclave, ChannelError> {
    let (near, far) = duplex(1 << 20);
    let serve = async { enclave.accept(far).await.ok() };
    Ok(tokio::join!(trust.connect(near, SystemTime::now()), serve).0?.into_parts().1)
}

/// What a client makes of a greeting for its own connection, after `change`.
async fn greeted(dialled: bool, change: impl FnOnce(&mut Greeting)) -> Result<(), ChannelError> {
    let (near, far) = duplex(1 << 20);
    let (enclave, trust) = (enclave(), trust());
    let serve = async {
        let mut stream = tls::accept(far, &enclave.key).await.unwrap();
        let key = enclave.key.public();
        let leaf = binding(&stream, dialled, enclave.bundle.digest(), key).unwrap().leaf();
        let (data, proofs) = merkle::tree(&[leaf, Leaf::new(&[b"another connection"])]).unwrap();
        let (evidence, proof) = (simulator().evidence(&data).unwrap(), proofs[0].clone());
        let manifest = enclave.bundle.bytes().to_vec();
        let mut greeting = Greeting { evidence, proof, manifest, key, release: None };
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
        greeted(false, |greeting| greeting.proof = Proof::default()).await,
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
        let (dialled, accepted) = tokio::join!(
            enclave.dial(near, pin),
            Trust::accept(std::slice::from_ref(&trust), far, &keeper, SystemTime::now())
        );
        assert_eq!((dialled.is_ok(), accepted.is_ok()), (succeeds, succeeds));
    }
}

/// Hardware whose reports come out as the test says.
struct Hardware<F>(F);

impl<F: Fn() -> Result<(), NoEvidence> + Send + Sync> Attester for Hardware<F> {
    fn attest(&self, data: &ReportData) -> Result<Made, NoEvidence> {
        self.0().and_then(|()| simulator().attest(data))
    }

    fn interval(&self) -> Duration {
        Duration::ZERO
    }
}

#[tokio::test]
async fn connections_that_wait_for_a_report_share_the_next() {
    let (finish, finished) = std::sync::mpsc::channel::<()>();
    let finished = Mutex::new(finished);
    let enclave = enclave_on(Hardware(move || Ok(_ = finished.lock().unwrap().recv())));
    let leaves: Vec<_> = (0..200_u8).map(|number| Leaf::new(&[&[number]])).collect();

    // The first report is under way when the others ask.
    let mut asked: Vec<_> =
        leaves.iter().map(|leaf| Box::pin(enclave.notary.notarise(*leaf))).collect();
    for request in &mut asked {
        tokio::select! { biased; _ = request => panic!("no report is done"), () = tokio::task::yield_now() => {} }
    }
    drop(finish);

    let mut reports = HashSet::new();
    let trust = trust();
    for (request, leaf) in asked.into_iter().zip(leaves) {
        let (evidence, proof) = request.await.unwrap();
        trust
            .verifier
            .verify(&evidence, trust.measurement, &proof.root(leaf), SystemTime::now())
            .unwrap();
        reports.insert(evidence.statement.report.clone());
    }
    assert_eq!(reports.len(), 2);
}

#[tokio::test]
async fn a_failed_report_ends_only_the_connections_that_waited_for_it() {
    let outcomes = Mutex::new(vec![Ok(()), Err(NoEvidence("busy".into()))]);
    let enclave = enclave_on(Hardware(move || outcomes.lock().unwrap().pop().unwrap()));
    assert_matches!(meet(&trust(), &enclave).await, Err(ChannelError::Io(_)));
    assert_matches!(meet(&trust(), &enclave).await, Ok(_));
}

#[tokio::test]
async fn mrtd_alone_proves_no_enclave() {
    let policy = Policy { simulator: Some(CHIP.root()), ..Policy::default() };
    let trust = Trust { verifier: Verifier::new(policy), ..trust() };
    let refused = meet(&trust, &enclave()).await;
    assert_matches!(refused, Err(ChannelError::Untrusted(Untrusted::Evidence(refused))) => {
        assert_matches!(refused.reasons(), [Refusal::Gap(Gap::Workload(_))]);
    });
}

#[tokio::test]
async fn a_survey_learns_the_code_and_forgives_nothing_else() {
    let survey = async |enclave: Identity, expected| {
        let (near, far) = duplex(1 << 20);
        let policy = Policy { simulator: Some(CHIP.root()), ..Policy::default() };
        let survey = Trust::survey(near, policy, expected, SystemTime::now());
        tokio::join!(survey, enclave.accept(far)).0.map(|(trust, _)| trust)
    };
    let (learnt, expected) = (survey(enclave(), (None, None)).await.unwrap(), trust());
    assert_eq!((learnt.measurement, learnt.manifest), (expected.measurement, expected.manifest));
    assert_eq!(learnt.verifier.policy(), expected.verifier.policy());

    for (enclave, expected, cause) in [
        (enclave_on(Simulator { debug: true, ..simulator() }), (None, None), "debug mode"),
        (enclave(), (Some(Hex([0; 48])), None), "different code"),
        (enclave(), (None, Some(Hex([0; 32]))), "different manifest"),
    ] {
        assert!(survey(enclave, expected).await.unwrap_err().to_string().contains(cause));
    }
}
