//! `cloister batch`.

mod crashes;
mod detached;
mod privacy;
mod scheduling;
mod tables;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use cloister_tests::World;
use cloister_tests::mock::{Step, last_message, say};
use serde_json::Value;

pub const BATCH: [&str; 6] = ["batch", "in.csv", "--prompt", "Case {id}", "--out", "out.csv"];

/// A deployment with `in.csv`, whose rows have the ids from 0 and a name each.
async fn with_cases(rows: usize) -> World {
    let world = World::start().await;
    write_cases(&world, rows);
    world
}

pub fn write_cases(world: &World, rows: usize) {
    let lines: String = (0..rows).map(|id| format!("{id},Person {id} Marker\n")).collect();
    fs::write(world.path("in.csv"), format!("id,name\n{lines}")).unwrap();
}

pub fn batch_with<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&BATCH, flags].concat()
}

/// The id in a request for a case.
pub fn case(body: &Value) -> usize {
    last_message(body).strip_prefix("Case ").unwrap().parse().unwrap()
}

fn echo_after(millis: u64) -> impl Fn(&Value) -> Step {
    move |body| Step::Late(Duration::from_millis(millis), say(last_message(body)).into())
}

/// The ids that the model has been asked since this was last asked, in rising order.
pub fn asked(world: &World) -> Vec<usize> {
    let mut ids: Vec<_> = world.mock.model.bodies().iter().map(case).collect();
    ids.sort_unstable();
    ids
}

/// The records of `out.csv`, with its header.
pub fn table(world: &World) -> Vec<Vec<String>> {
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).from_path(world.path("out.csv")).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

/// `out.csv` has each case once and in order, with its own answer.
#[track_caller]
pub fn assert_whole(world: &World, rows: usize) {
    let row = |id: usize| {
        [id.to_string(), format!("Person {id} Marker"), format!("Case {id}"), String::new()]
    };
    let header = ["id", "name", "answer", "error"].map(String::from);
    let expected: Vec<_> = [header].into_iter().chain((0..rows).map(row)).collect();
    assert!(table(world) == expected, "{:?}", table(world));
}

/// The folders in the host's store.
fn stored(world: &World) -> Vec<PathBuf> {
    let folders = fs::read_dir(world.path("state/host/batches")).into_iter().flatten();
    folders.map(|folder| folder.unwrap().path()).collect()
}

/// The one batch that `batch list` shows.
async fn listed(world: &World) -> Value {
    let all: Value =
        serde_json::from_str(world.run(&["batch", "list", "--json"]).await.ok()).unwrap();
    assert_eq!(all.as_array().unwrap().len(), 1, "{all}");
    all[0].clone()
}

/// Waits until that batch is as `holds` says.
async fn listed_when(world: &World, holds: impl Fn(&Value) -> bool) -> Value {
    for _ in 0..2000 {
        let batch = listed(world).await;
        if holds(&batch) {
            return batch;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("{}", listed(world).await);
}
