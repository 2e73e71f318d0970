//! One batch on three enclaves, through deaths and from any of them.

use std::process::Stdio;

use cloister::Profile;
use cloister_tests::servers::Balancer;
use rustix::process::Signal;

use super::*;
use crate::batch::asked;

const ROWS: usize = 120;
const HALF: usize = ROWS / 2;

/// Three replicas, of which the first leads the batch.
async fn half_done(servers: usize, flags: &[&str]) -> (Cluster, Dam, tokio::process::Child) {
    let cluster = Cluster::start(&manifest(), 3, servers).await;
    let (dam, client) = go_half_way(&cluster, "0", flags).await;
    (cluster, dam, client)
}

/// Starts the batch. Returns when half of it is stored, and every slot of every enclave holds a row.
async fn go_half_way(
    cluster: &Cluster,
    profile: &str,
    flags: &[&str],
) -> (Dam, tokio::process::Child) {
    write_cases(&cluster.world, ROWS);
    let dam = Dam::after(cluster, HALF);
    let mut client = cluster.cloister(profile, &batch_with(flags));
    let client = client.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    asked_times(cluster, HALF + 3 * SLOTS).await;
    listed_when(cluster, "1", |it| it["answered"] == HALF && it["state"] == "running").await;
    (dam, client)
}

async fn ended_well(client: tokio::process::Child) -> String {
    let ended = client.wait_with_output().await.unwrap();
    assert!(ended.status.success(), "{ended:?}");
    String::from_utf8(ended.stdout).unwrap().trim().into()
}

/// Every row is in the output once under a valid receipt, and none that was stored was run again.
/// Returns how many others were.
async fn assert_finished(cluster: &Cluster, dam: &Dam) -> usize {
    assert_whole(&cluster.world, ROWS);
    cluster.run(2, &["receipt", "verify", "out.csv.receipt.json"]).await.ok();
    let (asked, early) = (asked(&cluster.world), dam.early.lock().unwrap());
    assert_eq!(asked.iter().filter(|id| early.contains(id)).count(), HALF);
    asked.len() - ROWS
}

#[tokio::test]
async fn every_row_comes_once_though_a_twin_and_a_nats_server_die_half_way() {
    let (mut cluster, dam, client) = half_done(3, &[]).await;
    assert_eq!(cluster.nats.stream().await.cached_info().config.num_replicas, 3);

    cluster.nats.kill_leader().await;
    cluster.replicas[1].enclave.stop(Signal::KILL).await;
    dam.open();

    ended_well(client).await;
    assert_eq!(assert_finished(&cluster, &dam).await, SLOTS);
}

#[tokio::test]
async fn twins_finish_a_detached_batch_unasked_when_its_leader_and_a_nats_server_die() {
    let (mut cluster, dam, client) = half_done(3, &["--detach"]).await;
    let id = ended_well(client).await;

    cluster.nats.kill_leader().await;
    cluster.replicas[0].enclave.stop(Signal::KILL).await;
    dam.open();

    cluster.await_log("took over a batch", 1).await;
    asked_times(&cluster, ROWS + 3 * SLOTS).await;
    cluster.run(1, &["batch", "fetch", &id, "--wait"]).await.ok();
    assert_finished(&cluster, &dam).await;
}

#[tokio::test]
async fn behind_a_load_balancer_the_command_outlives_the_enclave_that_it_submitted_to() {
    let mut cluster = Cluster::start(&manifest(), 3, 1).await;
    // Twice, since the test's wait for the balancer may take a turn.
    let hosts = [0, 0, 1, 2].map(|replica| cluster.replicas[replica].host.address.as_str());
    let balancer = Balancer::start(&cluster.world, hosts.into_iter()).await;
    cluster.save("any", Profile { address: balancer.address.clone(), ..cluster.profile(0) });
    let (dam, client) = go_half_way(&cluster, "any", &[]).await;

    cluster.replicas[0].enclave.stop(Signal::KILL).await;
    dam.open();

    ended_well(client).await;
    assert!(assert_finished(&cluster, &dam).await >= SLOTS);
}

#[tokio::test]
async fn a_client_that_watches_through_another_replica_outlives_the_leader() {
    let (mut cluster, dam, client) = half_done(1, &["--detach"]).await;
    let id = ended_well(client).await;
    let mut watcher = cluster.cloister(2, &["batch", "fetch", &id, "--wait"]);
    let watcher = watcher.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();

    cluster.replicas[0].host.stop(Signal::KILL).await;
    cluster.replicas[0].enclave.stop(Signal::KILL).await;
    dam.open();

    ended_well(watcher).await;
    assert_finished(&cluster, &dam).await;
}

#[tokio::test]
async fn any_replica_cancels_and_resumes_it() {
    let (cluster, dam, client) = half_done(1, &["--detach"]).await;
    let id = ended_well(client).await;

    assert!(cluster.run(1, &["batch", "cancel", &id]).await.ok().contains("cancelled"));
    for replica in ["0", "1", "2"] {
        listed_when(&cluster, replica, |it| it["state"] == "cancelled").await;
    }
    cluster.run(2, &["batch", "fetch", &id]).await.assert_failed(1, "60 of 120 rows answered");
    assert_eq!(cluster.world.mock.model.count(), HALF + 3 * SLOTS);

    dam.open();
    cluster.run(2, &BATCH).await.ok();
    assert_eq!(assert_finished(&cluster, &dam).await, 3 * SLOTS);
}

#[tokio::test]
async fn replicas_that_drain_run_no_row_twice() {
    let (mut cluster, dam, client) = half_done(1, &["--detach"]).await;
    let id = ended_well(client).await;

    cluster.replicas[..2].iter().for_each(|replica| replica.host.signal(Signal::TERM));
    cluster.await_log("draining", 2).await;
    dam.open();

    cluster.run(2, &["batch", "fetch", &id, "--wait"]).await.ok();
    assert_eq!(assert_finished(&cluster, &dam).await, 0);
    assert_eq!(cluster.replicas[1].host.stop(Signal::TERM).await, Some(0));
}

#[tokio::test]
async fn the_limit_of_a_batch_holds_for_all_twins_together() {
    let cluster = Cluster::start(&manifest(), 3, 1).await;
    write_cases(&cluster.world, ROWS);
    let _dam = Dam::after(&cluster, HALF);

    cluster.run(0, &batch_with(&["--detach", "--concurrency", "7"])).await.ok();

    asked_times(&cluster, HALF + 6).await;
    listed_when(&cluster, "2", |it| it["answered"] == HALF).await;
    assert!(cluster.world.mock.model.count() <= HALF + 7);
}
