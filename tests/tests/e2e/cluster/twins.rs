//! Who is a twin, and what the others are told.

use std::fs;

use cloister::Profile;
use cloister_attestation::simulator;
use cloister_tests::cluster::BUNDLE;
use cloister_tests::{run, target_folder};

use super::*;
use crate::encrypted_records;

/// The longest encrypted record that a host has relayed from its clients to its enclave.
fn longest_record(cluster: &Cluster, folder: &str) -> usize {
    let files = fs::read_dir(cluster.world.path(folder)).unwrap().map(|it| it.unwrap().path());
    let inward = files.filter(|path| path.to_str().unwrap().ends_with("client.in"));
    inward.flat_map(|path| encrypted_records(&fs::read(path).unwrap())).max().unwrap()
}

#[tokio::test]
async fn other_code_another_manifest_or_debug_mode_gets_no_key_even_if_the_owner_allows_it() {
    let mut cluster = Cluster::start(&manifest(), 1, 1).await;
    let (world, profile) = (&cluster.world, cluster.world.profile());
    let same = target_folder().join("cloister-enclave");
    let changed = world.changed_enclave("enclave").await;
    let measurement = simulator::measure(fs::File::open(&changed).unwrap()).unwrap();
    let text = fs::read_to_string(world.path("manifest.toml")).unwrap();
    fs::write(world.path("press.toml"), text.replace("support team", "press")).unwrap();
    for (manifest, code, bundle) in
        [("manifest.toml", measurement, "code"), ("press.toml", profile.measurement, "press")]
    {
        let (code, root) = (code.to_string(), profile.policy.simulator.unwrap().to_string());
        let mut allow = world.owner(&["keeper", "--state", "state", "allow", manifest]);
        run(allow.args(["--measurement", &code, "--simulator", &root, "--bundle", bundle]))
            .await
            .ok();
    }
    cluster.add(BUNDLE, &["--record", "other-code"], (&changed, &[])).await;
    cluster.add("press", &["--record", "other-manifest"], (&same, &[])).await;
    cluster.add(BUNDLE, &["--record", "debug"], (&same, &["--simulate-debug"])).await;
    cluster.add(BUNDLE, &["--record", "twin"], (&same, &[])).await;
    write_cases(&cluster.world, 50);
    let dam = Dam::after(&cluster, 0);

    let id = cluster.run(0, &batch_with(&["--detach"])).await.ok().to_owned();
    cluster.run(0, &["approvals", "list"]).await.ok();

    asked_times(&cluster, 2 * SLOTS).await;
    cluster.await_log("is not a twin", 3).await;
    assert_eq!(cluster.world.mock.model.count(), 2 * SLOTS);
    // The end of a handshake is shorter than any token or frame.
    assert!(longest_record(&cluster, "twin") > 256);
    for stranger in ["other-code", "other-manifest", "debug"] {
        assert!(longest_record(&cluster, stranger) < 100, "{stranger}");
    }

    // As in a rolling upgrade: the new code sees the run, stops it, and finishes the batch.
    cluster.save(1, Profile { measurement, ..cluster.profile(1) });
    listed_when(&cluster, "1", |it| it["state"] == "running").await;
    assert_eq!(cluster.world.mock.model.count(), 2 * SLOTS);
    cluster.run(1, &["batch", "cancel", &id]).await.ok();
    listed_when(&cluster, "0", |it| it["state"] == "cancelled").await;
    dam.open();
    cluster.run(1, &BATCH).await.ok();
    assert_whole(&cluster.world, 50);
}
