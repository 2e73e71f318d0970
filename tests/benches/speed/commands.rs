//! The commands that ask no question, each from its start to its end.

use std::fs;

use cloister_tests::MANIFEST;

use crate::measure::{spreads, timed};
use crate::model::{Model, lookup};
use crate::report::table;
use crate::texts::Texts;

const COMMANDS: [&str; 10] = [
    "mask 4-KB.txt",
    "mask 4000-KB.txt",
    "verify",
    "check manifest.toml",
    "token --state state --user ada --role support",
    "receipt verify answer.json",
    "approvals list --json",
    "transcripts show first --json",
    "audit export",
    "audit verify log.jsonl",
];

pub async fn run() {
    let (model, texts) = (Model::start(&[]).await, Texts::new());
    let world = model.deploy_with(&format!("transcripts = 'masked'\n{MANIFEST}"), &[]).await;
    let write = |name: &str, text: &str| fs::write(world.path(name), text).unwrap();
    for kilobytes in [4, 4000] {
        write(&format!("{kilobytes}-KB.txt"), &texts.next(1024 * kilobytes));
    }
    let asked = world.run(&["ask", &lookup(0..1), "--json", "--conversation", "first"]).await;
    write("answer.json", asked.ok());
    write("log.jsonl", &format!("{}\n", world.run(&["audit", "export"]).await.ok()));

    table("Command | Median | Slowest of 21");
    for command in COMMANDS {
        let args = Vec::from_iter(command.split(' '));
        let once = async || [timed(async { _ = world.run(&args).await.ok() }).await];
        let [times] = spreads(21, once).await;
        println!("| `cloister {command}` | {:.1?} | {:.1?} |", times.median, times.tail);
    }
}
