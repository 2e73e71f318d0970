//! Each reason to refuse an enclave ends in exit status 3, with nothing sent.

use std::collections::HashSet;

use cloister::{Client, Profile};
use cloister_attestation::{Policy, Register};
use cloister_protocol::{Hex, frame, limits};
use cloister_tests::World;
use cloister_tests::hostile::impostor::{assert_gets_nothing, assert_refused};
use futures_util::future::join_all;

use crate::encrypted_records;

/// Refused, and the host relayed nothing from the client after the record that ends its handshake.
async fn assert_refused_at_the_host(world: &World, profile: &Profile, cause: &str) {
    let before = world.recorded("client.in").len();
    assert_refused(world, profile, cause).await;
    let sent: Vec<_> =
        world.recorded("client.in").iter().map(|bytes| encrypted_records(bytes).len()).collect();
    assert_eq!(sent[before..], [1, 1, 1]);
    assert!(sent[0] > 1, "a client that accepts does send more");
}

#[tokio::test]
async fn verify_says_what_the_manifest_allows() {
    let world = World::start().await;
    let verified = world.run(&["verify"]).await;
    for words in [
        "a simulator",
        "the evidence covers only its address, name and CA",
        "Its argument to can receive EMAIL from user or orders.email.",
        &world.profile().measurement.to_string(),
    ] {
        assert!(verified.ok().contains(words), "{verified:?}");
    }
}

#[tokio::test]
async fn refuses_another_measurement() {
    let world = World::start().await;
    let profile = Profile { measurement: Hex([7; 48]), ..world.profile() };
    assert_refused_at_the_host(&world, &profile, "different code").await;
}

#[tokio::test]
async fn refuses_another_manifest() {
    let world = World::start().await;
    let profile = Profile { manifest: Hex([7; 32]), ..world.profile() };
    assert_refused_at_the_host(&world, &profile, "different manifest").await;
}

#[tokio::test]
async fn refuses_a_simulator_that_the_profile_does_not_name() {
    let world = World::start().await;
    for simulator in [None, Some(Hex([7; 32]))] {
        assert_refused_at_the_host(
            &world,
            &Profile { policy: Policy { simulator, ..Policy::default() }, ..world.profile() },
            "not trusted",
        )
        .await;
    }
}

#[tokio::test]
async fn on_tdx_the_registers_hold_the_code() {
    let mut world = World::prepare(cloister_tests::MANIFEST).await;
    world.launch(&["--listen", "127.0.0.1:0", "--record", "--platform", "tdx"]).await;
    assert!(world.run(&["verify"]).await.ok().contains("a simulator of Intel TDX"));

    let mut profile = world.profile();
    profile.policy.registers.get_mut(&Register::Rtmr(2)).unwrap().0[0] ^= 1;
    assert_refused_at_the_host(&world, &profile, "different code").await;
    profile.policy.registers.clear();
    assert_refused_at_the_host(&world, &profile, "does not pin: rtmr0, rtmr1, rtmr2, rtmr3").await;

    world.run(&["ask", "Hello"]).await.ok();
    assert_eq!(world.mock.model.requests().len(), 1);
}

#[tokio::test]
async fn clients_that_connect_at_once_share_reports() {
    let world = World::start().await;
    let enclave = ["--simulator", "state/simulator/snp", "--simulate-report-time", "1s"];
    let (profile, _services) = world.by_hand(&[], &enclave).await;

    let report = async |_| {
        let client = Client::connect(profile.clone()).await.unwrap();
        client.user(profile.token.as_ref().unwrap()).await.unwrap();
        client.enclave().voucher.evidence.statement.report.clone()
    };
    let reports: HashSet<_> = join_all((0..200).map(report)).await.into_iter().collect();
    assert!(reports.len() <= 3, "{} reports", reports.len());
}

#[tokio::test]
async fn refuses_a_peer_that_sends_no_evidence() {
    let world = World::start().await;
    let rubbish = async || (frame::encode(&"welcome", limits::GREETING).unwrap(), ());
    assert_gets_nothing(&world, "no evidence", rubbish).await;

    let web_server =
        Profile { address: format!("127.0.0.1:{}", world.mock.server.port), ..world.profile() };
    assert_refused(&world, &web_server, "handshake").await;
}
