//! Times the real binaries, beside their peers. Each argument names a part; with none, all run.
//! `scripts/bench` installs the peers and builds first.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]

mod audit;
mod batch;
mod caller;
mod commands;
mod connections;
mod gateway;
mod interfaces;
mod llama;
mod measure;
mod model;
mod relay;
mod report;
mod review;
mod rows;
#[path = "../../tests/e2e/console/running.rs"]
mod running;
mod stream;
mod texts;
mod tokens;

use std::path::PathBuf;
use std::process::ExitCode;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::signal::unix::{SignalKind, signal};

use report::Targets;

/// A name, and what prints its tables and adds its targets.
type Part = (&'static str, fn(&mut Targets) -> LocalBoxFuture<'_, ()>);

const PARTS: [Part; 12] = [
    ("gateway", |targets| gateway::run(targets).boxed_local()),
    ("stream", |targets| stream::run(targets).boxed_local()),
    ("connection", |targets| connections::alone(targets).boxed_local()),
    ("relay", |targets| relay::run(targets).boxed_local()),
    ("tokens", |targets| tokens::run(targets).boxed_local()),
    ("interfaces", |_| interfaces::run().boxed_local()),
    ("commands", |_| commands::run().boxed_local()),
    ("crowds", |targets| connections::crowds(targets).boxed_local()),
    ("batch", |targets| batch::run(targets).boxed_local()),
    ("audit", |targets| audit::run(targets).boxed_local()),
    ("review", |targets| review::run(targets).boxed_local()),
    ("rows", |targets| rows::run(targets).boxed_local()),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let names = Vec::from_iter(std::env::args().skip(1).filter(|name| name != "--bench"));
    let known = PARTS.map(|(name, _)| name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("error: there is no part `{name}`; there are {}", known.join(", "));
        return ExitCode::from(2);
    }

    let mut targets = Targets::default();
    let parts = async {
        for (name, part) in PARTS {
            if names.is_empty() || names.iter().any(|wanted| wanted == name) {
                println!("\n## {name}");
                part(&mut targets).await;
            }
        }
    };
    // The servers have process groups of their own, and end only when their part is dropped.
    let [mut interrupt, mut terminate] =
        [SignalKind::interrupt(), SignalKind::terminate()].map(|kind| signal(kind).unwrap());
    tokio::select! {
        () = parts => {}
        _ = interrupt.recv() => return ExitCode::FAILURE,
        _ = terminate.recv() => return ExitCode::FAILURE,
    }
    targets.print()
}

/// A file of the peers that `scripts/bench` has installed.
fn installed(path: &str) -> PathBuf {
    let path = cloister_tests::target_folder().with_file_name("peers").join(path);
    assert!(path.exists(), "{} is missing; scripts/bench installs it", path.display());
    path
}
