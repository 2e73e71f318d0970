//! How much faster three enclaves are than one, through `cloister batch` on three NATS servers, with
//! a model that takes 50 ms a row.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

use std::fs;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use cloister_tests::MANIFEST;
use cloister_tests::cluster::Cluster;
use cloister_tests::mock::{Step, say};

const TARGET: f64 = 2.7;
const ROW_TIME: Duration = Duration::from_millis(50);
/// The manifest's `concurrency`, and the rows.
const CASES: [(usize, usize); 2] = [(8, 2000), (32, 5000)];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    println!("| Rows | Rows at once on each | One enclave | Three | Times as fast |");
    println!("|---|---|---|---|---|");
    let mut met = true;
    for (concurrency, rows) in CASES {
        let manifest =
            MANIFEST.replace("[model]", &format!("[model]\nconcurrency = {concurrency}"));
        let mut cluster = Cluster::start(&manifest, 1, 3).await;
        let one = run(&cluster, rows).await;
        cluster.grow(2).await;
        let three = run(&cluster, rows).await;
        let gain = one.div_duration_f64(three);
        println!("| {rows} | {concurrency} | {one:.2?} | {three:.2?} | {gain:.2} |");
        met &= gain >= TARGET;
    }
    println!("\nTarget of {TARGET} times: {}", if met { "met" } else { "MISSED" });
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The time of the whole command, from reading the input to checking the receipt.
async fn run(cluster: &Cluster, rows: usize) -> Duration {
    let (world, out) = (&cluster.world, format!("out-{}.csv", cluster.replicas.len()));
    let lines =
        String::from_iter((0..rows).map(|id| format!("Name{id} Surname,A-{id} is late.\n")));
    fs::write(world.path("in.csv"), format!("name,message\n{lines}")).unwrap();
    world.mock.model.always(|_| Step::Late(ROW_TIME, say("Sorry, [PERSON_1].").into()));

    let start = Instant::now();
    let prompt = "Reply to {name}: {message}";
    cluster.run(0, &["batch", "in.csv", "--prompt", prompt, "--out", &out]).await.ok();
    let time = start.elapsed();
    assert_eq!(world.mock.model.requests().len(), rows);
    time
}
