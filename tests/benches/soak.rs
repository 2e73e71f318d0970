//! The memory of every process over a million requests, or as many as the argument says. It fails
//! if one of them grows.
//!
//! No value comes twice. Most requests go through the proxy; among them are tool calls, second
//! turns, failures of model and tool, forged tokens, and new clients that vanish.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]

use std::cell::Cell;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use cloister::{Ask, Client};
use cloister_tests::mock::{Step, call, follows_a_call, last_message, result, say, status};
use cloister_tests::{MANIFEST, Proxy, World, footprint};
use futures_util::future::join_all;
use rustix::process::Pid;
use serde_json::{Value, json};

const AT_ONCE: usize = 32;
const USERS: usize = 16;
const STRETCHES: usize = 10;

/// Memory is flat if the last stretch takes no more than the second, times this and plus these MiB.
/// The first is for caches to fill.
const ALLOWED: (f64, f64) = (1.1, 2.0);

struct Load {
    world: World,
    proxy: Proxy,
    http: reqwest::Client,
    tokens: Vec<String>,
    sent: Cell<usize>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let requests: usize = std::env::args().find_map(|it| it.parse().ok()).unwrap_or(1_000_000);
    let mut load = Load::start().await;
    let mut of = |word| load.world.up().processes(word)[0];
    let processes = [
        ("Enclave", of("cloister-enclave\0")),
        ("Host", of("cloister-host\0")),
        ("Keeper", of("\0keeper\0")),
        ("`cloister up`", of("\0up\0")),
        ("Proxy", load.proxy.service.processes("")[0]),
    ];
    println!("| Requests | A second | {} |", processes.map(|it| it.0).join(" | "));
    println!("{}|", "|---".repeat(processes.len() + 2));

    let mut stretches = Vec::new();
    for stretch in 1..=STRETCHES {
        let (start, until) = (Instant::now(), requests * stretch / STRETCHES);
        let medians = load.run(until, processes.map(|it| it.1)).await;
        let rate = (requests / STRETCHES) as f64 / start.elapsed().as_secs_f64();
        println!(
            "| {until} | {rate:.0} | {} |",
            medians.map(|it| format!("{it:.1} MiB")).join(" | ")
        );
        stretches.push(medians);
    }
    let grows =
        |&at: &usize| stretches[STRETCHES - 1][at] > stretches[1][at] * ALLOWED.0 + ALLOWED.1;
    let growing = Vec::from_iter((0..processes.len()).filter(grows).map(|at| processes[at].0));
    if growing.is_empty() {
        println!("\nMemory is flat.");
        return ExitCode::SUCCESS;
    }
    println!("\nMemory GROWS: {}", growing.join(", "));
    ExitCode::FAILURE
}

impl Load {
    async fn start() -> Self {
        let mut world = World::prepare(MANIFEST).await;
        world.launch(&["--listen", "127.0.0.1:0"]).await;
        world.mock.model.always(|body| match last_message(body).split(' ').next() {
            _ if follows_a_call(body) => say("Found [EMAIL_1]"),
            Some("Look") => call("orders", json!({ "phone": "[PHONE_1]" })),
            Some("Fail") => status(200, &[], "rubbish"),
            Some("Hang") => Step::Hang,
            _ => say("Wrote to [EMAIL_1]"),
        });
        world.mock.tools.always(|body| match body["phone"].as_str().unwrap() {
            phone if phone.ends_with("01") => status(500, &[], ""),
            phone => {
                result(json!({ "email": format!("of{phone}@example.org"), "note": "It is late." }))
            }
        });
        let mut tokens = Vec::new();
        for user in 0..USERS {
            tokens.push(world.token(&format!("user{user}"), "support").await);
        }
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        Self { proxy: Proxy::start(&world).await, world, http, tokens, sent: Cell::new(0) }
    }

    /// Sends requests `until` so many are sent, and returns the median memory of each process.
    async fn run<const N: usize>(&self, until: usize, processes: [Pid; N]) -> [f64; N] {
        let mut work = join_all((0..AT_ONCE).map(async |_| {
            while self.sent.get() < until {
                self.converse(self.sent.replace(self.sent.get() + 1)).await;
            }
        }));
        let mut samples = Vec::new();
        loop {
            let done = tokio::time::timeout(Duration::from_millis(100), &mut work).await;
            samples.push(processes.map(|it| footprint::now(it).unwrap()));
            drop((self.world.mock.model.requests(), self.world.mock.tools.requests()));
            if done.is_ok() {
                return std::array::from_fn(|at| {
                    samples.sort_by(|one, other| one[at].total_cmp(&other[at]));
                    samples[samples.len() / 2][at]
                });
            }
        }
    }

    async fn converse(&self, number: usize) {
        let (token, email) = (&*self.tokens[number % USERS], format!("user{number}@example.org"));
        let question = format!("Write to {email} that order A-{number} is late.");
        let ask = async |texts: &[&str], expected: &str| {
            let said = self.chat(token, texts).await;
            assert!(said.contains(expected), "{said}");
            said
        };
        match number % 1000 {
            0 => self.vanish(token).await,
            nth if nth % 10 == 1 => {
                ask(&[&format!("Look up the phone 138{number:08} for {email}")], &email).await;
            }
            nth if nth % 10 == 2 => {
                let first = ask(&[&question], &email).await;
                self.sent.set(self.sent.get() + 1);
                ask(&[&question, &first, "And again?"], &email).await;
            }
            nth if nth % 50 == 4 => drop(ask(&[&format!("Fail {email}")], "model_failed").await),
            nth if nth % 50 == 5 => {
                let said = self.chat(&format!("{token}{number}"), &[&question]).await;
                assert!(said.contains("invalid_api_key"), "{said}");
            }
            _ => drop(ask(&[&question], &email).await),
        }
    }

    /// The answer, or else the whole reply.
    async fn chat(&self, token: &str, texts: &[&str]) -> String {
        let messages = ["user", "assistant"].iter().cycle().zip(texts);
        let messages: Value =
            messages.map(|(role, text)| json!({ "role": role, "content": text })).collect();
        let request = self.http.post(format!("{}/chat/completions", self.proxy.service.address));
        let response = request.bearer_auth(token).json(&json!({ "messages": messages })).send();
        let reply: Value = response.await.unwrap().json().await.unwrap();
        reply["choices"][0]["message"]["content"]
            .as_str()
            .map_or_else(|| reply.to_string(), String::from)
    }

    async fn vanish(&self, token: &str) {
        let (client, token) = (Client::connect(self.world.profile()).await.unwrap(), token.into());
        let turn = client.ask(&token, Ask::new("Hang on."));
        assert!(tokio::time::timeout(Duration::from_millis(50), turn).await.is_err());
    }
}
