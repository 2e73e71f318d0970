//! How fast the console opens conversations among many, and what keeping them costs. All are made
//! through the enclave.

use std::time::{Duration, Instant};

use cloister::{Ask, Client};
use cloister_tests::{MANIFEST, World};
use serde_json::{Value, json};

use crate::measure::{load, spreads, timed};
use crate::model::{Model, lookup};
use crate::report::{Targets, table};
use crate::running::Console;

const TARGET: Duration = Duration::from_millis(100);
const COUNT: usize = 100_000;
const AT_ONCE: usize = 64;
const LONG: usize = 200;
/// So few that their 99th percentile is the slowest.
const RUNS: usize = 21;

pub async fn run(targets: &mut Targets) {
    let model = Model::start(&["h2"]).await;
    let without = converse(&model.deploy().await).await;
    let world = model.deploy_with(&format!("transcripts = 'masked'\n{MANIFEST}"), &[]).await;
    let with = converse(&world).await;
    converse_at_length(&world).await;
    let console = Console::start(&world, "").await;
    let (all, last_page) = walk(&console, "").await;
    assert_eq!(all.len(), COUNT + 1);

    table(&format!("Among {COUNT} conversations | Median | Slowest of {RUNS}"));
    for (view, route, body) in [
        ("The first page of the list", "conversations", json!({})),
        ("The last page of the list", "conversations", json!({ "before": last_page })),
        ("A conversation of 200 turns", "conversation", json!({ "name": "long" })),
    ] {
        let open = async || {
            let reply = console.ask(route, body.clone()).await;
            assert!(reply["items"][0].is_object() || reply["turns"][LONG - 1]["locked"] == false);
        };
        let first = timed(open()).await;
        let [times] = spreads(RUNS, async || [timed(open()).await]).await;
        let slowest = times.tail.max(first);
        println!("| {view} | {:.1?} | {slowest:.1?} |", times.median);
        let target = format!("under {TARGET:?}");
        targets.add_alone(view, format!("{slowest:.1?}"), &target, slowest < TARGET);
    }

    let started = Instant::now();
    assert!(walk(&console, "quince").await.0.is_empty());
    println!("| A search that finds nothing, once | {:.2?} | |", started.elapsed());

    let mark = json!({ "list": "tool", "name": "orders" });
    let change = json!({ "action": "add", "mark": mark, "reason": "A test." });
    let took = timed(console.ask("change", change)).await;
    let hit = walk(&console, "").await.0.iter().filter(|it| it["has_locked_turns"] == true).count();
    assert_eq!(hit, COUNT.div_ceil(10) + 1);
    println!("| A new mark that hits {hit} conversations, once | {took:.2?} | |");
    println!("\nTurns a second: {with:.0} with transcripts, {without:.0} without.");
}

/// Has conversations of one turn, every tenth with a call, and returns how many a second.
async fn converse(world: &World) -> f64 {
    let client = Client::connect(world.profile()).await.unwrap();
    let token = world.profile().token.unwrap();
    let turn = async |number: usize| {
        let has_call = number.is_multiple_of(10);
        let ask = Ask::new(if has_call { lookup(0..1) } else { "When will it come?".into() });
        client.ask(&token, ask).await.unwrap().finish().await.unwrap();
    };
    load(AT_ONCE, |number| number < COUNT, turn).await.1
}

/// The conversation `long`, with a call in each turn.
async fn converse_at_length(world: &World) {
    let client = Client::connect(world.profile()).await.unwrap();
    let (token, mut conversation) = (world.profile().token.unwrap(), None);
    for _ in 0..LONG {
        let ask = Ask { conversation, name: Some("long".into()), ..Ask::new(lookup(0..1)) };
        let answer = client.ask(&token, ask).await.unwrap().finish().await.unwrap();
        conversation = Some(answer.conversation);
    }
}

/// Every conversation that `search` finds, and where the last page starts.
async fn walk(console: &Console, search: &str) -> (Vec<Value>, Value) {
    let (mut found, mut before) = (Vec::new(), Value::Null);
    loop {
        let mut page =
            console.ask("conversations", json!({ "before": before, "search": search })).await;
        found.append(page["items"].as_array_mut().unwrap());
        if page["next"].is_null() {
            return (found, before);
        }
        before = page["next"].take();
    }
}
