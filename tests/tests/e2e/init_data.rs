//! Guests that run containers. All have one measurement, and only their init data says what they run.

use std::fs;

use cloister::Profile;
use cloister_attestation::Register;
use cloister_attestation::simulator::Chip;
use cloister_protocol::stored;
use cloister_tests::cluster::{BUNDLE, Cluster};
use cloister_tests::{MANIFEST, run, target_folder};

const CHIP: &str = "state/simulator/snp";

/// Replica 0 has no init data, and 1 and 2 each have their own. The owner allows all three.
async fn pods() -> Cluster {
    let mut cluster = Cluster::start(MANIFEST, 1, 1).await;
    let profile = cluster.world.profile();
    let chip: Chip =
        stored::decode(Chip::FORMAT, &fs::read(cluster.world.path(CHIP)).unwrap()).unwrap();
    for byte in [1, 2] {
        let mut allow =
            cluster.world.owner(&["keeper", "--state", "state", "allow", "manifest.toml"]);
        allow.args(["--measurement", &profile.measurement.to_string(), "--bundle", "bundle"]);
        allow.args(["--simulator", &chip.root().to_string(), "--register", &pin(byte)]);
        run(&mut allow).await.ok();
        let launched = stored::encode(Chip::FORMAT, &chip.clone().with_init_data(&[byte; 32]));
        fs::write(cluster.world.path(CHIP), launched.unwrap()).unwrap();
        cluster.add(BUNDLE, &[], (&target_folder().join("cloister-enclave"), &[])).await;
    }
    cluster
}

fn pin(byte: u8) -> String {
    format!("host_data={}", hex::encode([byte; 32]))
}

#[tokio::test]
async fn init_data_is_code_to_a_profile_to_trust_and_to_a_twin() {
    let cluster = pods().await;
    cluster.run(1, &["ask", "Hello"]).await.assert_failed(3, "host_data");

    let measurement = cluster.world.profile().measurement.to_string();
    let unseen = ["trust", "--yes", "--measurement", &measurement];
    cluster.run(1, &unseen).await.assert_failed(3, "does not cover the workload");
    cluster.run(1, &[&unseen[..], &["--register", &pin(1)]].concat()).await.ok();
    cluster.run(1, &["ask", "Hello"]).await.ok();

    // Neither other init data nor none takes the place of the pin.
    for other in [0, 2] {
        let address = cluster.profile(other).address;
        cluster.save("moved", Profile { address, ..cluster.profile(1) });
        cluster.run("moved", &["ask", "Hello"]).await.assert_failed(3, "host_data");
        cluster.run("moved", &unseen).await.assert_failed(3, "does not cover the workload");
    }

    cluster.run(0, &["approvals", "list"]).await.ok();
    assert_eq!(cluster.logged("is not a twin"), 2);
    cluster.run(1, &["approvals", "list"]).await.ok();
    assert_eq!(cluster.logged("is not a twin"), 4);
}

#[tokio::test]
async fn the_owner_signs_the_init_data() {
    let cluster = pods().await;
    cluster.run(2, &["trust", "--follow", "--yes"]).await.ok();
    let client = cloister::Client::connect(cluster.profile(2)).await.unwrap();
    let (enclave, owner) = (client.enclave(), cluster.profile(2).owner.unwrap());
    let signed = enclave.voucher.release.as_ref().unwrap().signed_by(&owner).unwrap();
    assert_eq!(signed.code.registers()[&Register::HostData].0, [2; 32]);
}

#[tokio::test]
async fn no_upgrade_loses_the_init_data_by_an_oversight() {
    let cluster = pods().await;
    let (world, measurement) = (&cluster.world, cluster.world.profile().measurement);
    let reference = format!("platform = 'snp'\nmeasurement = '{measurement}'");
    fs::write(world.path("kata.toml"), reference).unwrap();
    let allow = ["keeper", "--state", "state", "allow", "manifest.toml", "--bundle", "bundle"];
    let allow = [&allow[..], &["--reference", "kata.toml"]].concat();
    run(&mut world.owner(&allow)).await.assert_failed(2, "pins host_data");
    run(world.owner(&allow).args(["--register", &pin(3)])).await.ok();

    cluster.run(1, &["trust", "--yes", "--register", &pin(1)]).await.ok();
    let verify = ["verify", "--reference", "kata.toml"];
    cluster.run(1, &verify).await.ok();
    cluster.save("moved", Profile { address: cluster.profile(0).address, ..cluster.profile(1) });
    cluster.run("moved", &verify).await.assert_failed(3, "host_data");

    let other_guest = "7".repeat(96).parse().unwrap();
    cluster.save("moved", Profile { measurement: other_guest, ..cluster.profile("moved") });
    let unseen = ["trust", "--yes", "--measurement", &measurement.to_string()];
    cluster.run("moved", &unseen).await.assert_failed(3, "does not cover the workload");
}
