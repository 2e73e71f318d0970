//! A model that calls tools on demand, and the audit log that the calls leave.

use std::fs;

use cloister::Profile;
use serde_json::{Value, json};

use crate::mock::{Step, call, last_message, say};
use crate::{Ran, World};

/// The budget of `salary` lasts for four calls.
pub const TOOLS: &str = r#"
[tools.case]
url = "MOCK/case"
ca = "ca.pem"
args.number = { type = "integer" }

[tools.salary]
url = "MOCK/salary"
ca = "ca.pem"
budget = 2.0
result.average = { noise = { epsilon = 0.5, sensitivity = 1000 } }
"#;

/// Calls a tool for "Case N" and for "Salary", and repeats all else.
pub fn on_demand(body: &Value) -> Step {
    match last_message(body).split_once("Case ") {
        Some((_, number)) => call("case", json!({ "number": number.parse::<u32>().unwrap() })),
        None if last_message(body) == "Salary" => call("salary", json!({})),
        None => say(last_message(body)),
    }
}

/// Makes `profile` the one that commands use.
pub fn adopt(world: &World, profile: &Profile) {
    fs::rename(world.path(world.save(profile)), world.path("state/client.toml")).unwrap();
}

/// Exports the log to `log.jsonl`.
pub async fn export(world: &World) -> String {
    let log = format!("{}\n", world.run(&["audit", "export"]).await.ok());
    fs::write(world.path("log.jsonl"), &log).unwrap();
    log
}

pub async fn verify(world: &World, flags: &[&str]) -> Ran {
    world.run(&[&["audit", "verify", "log.jsonl"], flags].concat()).await
}

pub fn lines(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The lines of an export that has verified.
pub async fn verified_log(world: &World) -> Vec<Value> {
    let log = export(world).await;
    verify(world, &[]).await.ok();
    lines(&log)
}

/// The lines in which `field` is `value`.
pub fn with<'l>(log: &'l [Value], field: &str, value: &str) -> Vec<&'l Value> {
    log.iter().filter(|line| line[field] == value).collect()
}
