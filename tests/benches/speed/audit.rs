//! Audited tool calls a second, and how fast and in how much memory their log verifies.

use std::fs::File;
use std::process::Stdio;
use std::time::Instant;

use cloister::{Ask, Client};
use cloister_tests::World;

use crate::measure::{Processes, load};
use crate::model::{Model, lookup};
use crate::report::{Targets, table};

const CONVERSATIONS: usize = 64;
/// How many calls each run makes.
const CALLS: usize = 50_000;
const CALLS_TARGET: f64 = 5_000.0;
const EVENTS_TARGET: f64 = 200_000.0;

pub async fn run(targets: &mut Targets) {
    let model = Model::start(&["h2"]).await;
    let (world, mut logs) = (model.deploy().await, Vec::new());

    table("Calls in a turn | Turns a second | Audited calls a second");
    for in_a_turn in [1, 4, 16] {
        let rate = call(&world, &model, in_a_turn, CALLS).await;
        println!("| {in_a_turn} | {:.0} | {rate:.0} |", rate / in_a_turn as f64);
        let measure = format!("Audited calls a second, {in_a_turn} in a turn");
        let met = rate >= CALLS_TARGET;
        targets.add_alone(&measure, format!("{rate:.0}"), &CALLS_TARGET.to_string(), met);
        if logs.is_empty() {
            logs.push(export(&world, &model, 1).await);
        }
    }
    call(&world, &model, 16, 7 * CALLS).await;
    logs.push(export(&world, &model, 2).await);

    table("Events | Size | Verified a second | Peak memory");
    for (name, events) in logs {
        let started = Instant::now();
        let report = world.run(&["audit", "verify", &name]).await;
        let rate = events as f64 / started.elapsed().as_secs_f64();
        assert!(report.ok().contains(&format!(" {events}\n")), "every call is logged: {report:?}");
        let megabytes = world.path(&name).metadata().unwrap().len() >> 20;
        let peak = peak_memory(&world, &name).await;
        println!("| {events} | {megabytes} MiB | {rate:.0} | {peak:.0} MiB |");
        let (measure, met) =
            (format!("Events verified a second, of {events}"), rate >= EVENTS_TARGET);
        targets.add_alone(&measure, format!("{rate:.0}"), &EVENTS_TARGET.to_string(), met);
    }
}

/// Makes `calls` calls, and returns how many that was a second.
async fn call(world: &World, model: &Model, in_a_turn: usize, calls: usize) -> f64 {
    let client = Client::connect(world.profile()).await.unwrap();
    let (token, before) = (world.profile().token.unwrap(), model.called());
    let turn = async |number: usize| {
        let ask = Ask::new(lookup(number * in_a_turn..(number + 1) * in_a_turn));
        client.ask(&token, ask).await.unwrap().finish().await.unwrap();
    };
    let (_, turns) = load(CONVERSATIONS, |number| number * in_a_turn < calls, turn).await;
    assert_eq!(model.called() - before, calls);
    turns * in_a_turn as f64
}

/// Makes the export with this `number`. Returns its file, and the events that it must have: two for
/// each call, and one for each export.
async fn export(world: &World, model: &Model, number: usize) -> (String, usize) {
    let (name, mut command) = (format!("{number}.jsonl"), world.cloister(&["audit", "export"]));
    command.stdout(File::create(world.path(&name)).unwrap()).stderr(Stdio::null());
    assert!(command.status().await.unwrap().success());
    (name, 2 * model.called() + number)
}

/// It is read while the verifier waits for the end of its input.
async fn peak_memory(world: &World, name: &str) -> f64 {
    let mut command = world.cloister(&["audit", "verify", "-"]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut verifier = command.spawn().unwrap();
    let mut log = tokio::fs::File::open(world.path(name)).await.unwrap();
    tokio::io::copy(&mut log, verifier.stdin.as_mut().unwrap()).await.unwrap();
    let peak = Processes::child(&verifier).peak().unwrap();
    assert!(verifier.wait().await.unwrap().success());
    peak
}
