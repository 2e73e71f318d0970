//! The keeper and its audit log.

mod crashes;
mod log;
mod owner;
mod records;
mod samples;
mod tampering;
mod time;

use std::fs;
use std::time::Duration;

use cloister::Profile;
use cloister_tests::hostile::{BUNDLE, CHIP};
use cloister_tests::logged::{TOOLS, adopt, export, on_demand, verified_log, verify, with};
use cloister_tests::mock::{call, say};
use cloister_tests::{MANIFEST, Ran, Service, World, run};
use rustix::process::Signal;
use serde_json::{Value, json};

const SIMULATOR: &[&str] = &["--simulator", CHIP];

/// A deployment whose model calls a tool for "Case N" and for "Salary", and repeats all else.
async fn deployment() -> World {
    let world = World::with(&format!("{MANIFEST}{TOOLS}")).await;
    world.mock.model.always(on_demand);
    world
}

/// That deployment without `up`: a keeper by itself, and a machine that the profile is for.
async fn apart() -> (World, Service, [Service; 2]) {
    let mut world = deployment().await;
    world.up().stop(Signal::TERM).await;
    let keeper = world.keeper("state", "127.0.0.1:0").await;
    let (profile, machine) = world.machine(&keeper.address, BUNDLE, &[], SIMULATOR).await;
    adopt(&world, &profile);
    (world, keeper, machine)
}

/// Stops `up`, lets `meanwhile` change its files, and starts it again.
async fn restart(world: &mut World, meanwhile: impl FnOnce(&World)) {
    world.up().stop(Signal::TERM).await;
    meanwhile(world);
    world.launch(&["--listen", "127.0.0.1:0"]).await;
}

fn edit_manifest(world: &World) {
    let text = fs::read_to_string(world.path("manifest.toml")).unwrap();
    fs::write(world.path("manifest.toml"), text + "# Edited.\n").unwrap();
}

/// One of the owner's commands.
async fn manage(world: &World, args: &[&str]) -> Ran {
    run(world.owner(&["keeper"]).args(args).args(["--state", "state"])).await
}

/// Runs a command until it ends with `status`, which a change at the keeper will bring about.
async fn soon(status: i32, command: impl AsyncFn() -> Ran) -> Ran {
    for _ in 0..100 {
        let ran = command().await;
        if ran.status == status {
            return ran;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("{:?}", command().await);
}
