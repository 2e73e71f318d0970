//! What Cloister adds to a request, beside a direct call to the same model, which answers at once.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]

use std::process::ExitCode;
use std::time::{Duration, Instant};

use cloister::{Ask, Client};
use cloister_tests::mock::say;
use cloister_tests::{MANIFEST, Proxy, World};
use reqwest::{Certificate, RequestBuilder};
use serde_json::{Value, json};

const TARGET: Duration = Duration::from_millis(1);
const ANSWER: &str =
    "The order for [PHONE_1] left the warehouse today, and [EMAIL_1] has been told.";
const WORDS: &str = "the customer wrote that a parcel was late and asked for refund of 49.90 on \
    2026-03-14 because order A-1001 never came we checked with carrier 请 帮我 查一下 订单 退款 谢谢";

/// Texts that never repeat, with an email address and a phone number in each kilobyte.
struct Texts(u64);

struct Bench {
    world: World,
    proxy: Proxy,
    direct: reqwest::Client,
    texts: Texts,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let mut world = World::prepare(MANIFEST).await;
    world.launch(&["--listen", "127.0.0.1:0"]).await;
    let ca = Certificate::from_pem(world.mock.server.ca.as_bytes()).unwrap();
    let direct = reqwest::Client::builder().no_proxy().tls_certs_only([ca]).build().unwrap();
    let mut bench = Bench { proxy: Proxy::start(&world).await, world, direct, texts: Texts(1) };

    println!("| Interface | Request | Direct, median | Added, median | Added, 99th percentile |");
    println!("|---|---|---|---|---|");
    let added = bench.proxy("proxy", 4_096, 3000, json!({})).await;
    bench.proxy("proxy, streamed", 4_096, 3000, json!({ "stream": true })).await;
    for (bytes, rounds) in [(40_960, 500), (409_600, 100), (4_096_000, 20)] {
        bench.proxy("proxy", bytes, rounds, json!({})).await;
    }
    bench.tenth_turn().await;
    bench.library().await;
    bench.command().await;

    let met = added < TARGET;
    println!(
        "\nTarget of {TARGET:?} added to 4 KB through the proxy: {}",
        if met { "met" } else { "MISSED" }
    );
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Bench {
    async fn proxy(&mut self, name: &str, bytes: usize, rounds: usize, fields: Value) -> Duration {
        let through = async |bench: &Self, text: &str| {
            let mut request = fields.clone();
            request["messages"] = json!([{ "role": "user", "content": text }]);
            send(bench.proxy.post().json(&request)).await
        };
        self.compare(name, bytes, rounds, through).await
    }

    /// Nine earlier turns, which the proxy must find and the enclave unseal, and a new question.
    async fn tenth_turn(&mut self) {
        let mut history = Vec::new();
        for _ in 0..9 {
            history.push(json!({ "role": "user", "content": self.texts.next(1024) }));
            self.world.mock.model.will([say(ANSWER)]);
            history.push(
                self.proxy.chat(&json!({ "messages": history })).await.1["choices"][0]["message"]
                    .take(),
            );
        }
        let through = async |bench: &Self, text: &str| {
            let messages = [&history[..], &[json!({ "role": "user", "content": text })]].concat();
            send(bench.proxy.post().json(&json!({ "messages": messages }))).await
        };
        self.compare("proxy, after nine turns of 1 KB", 4_096, 1000, through).await;
    }

    async fn library(&mut self) {
        let client = Client::connect(self.world.profile()).await.unwrap();
        let token = self.proxy.token.as_str().into();
        let through = async |_: &Self, text: &str| {
            let started = Instant::now();
            client.ask(&token, Ask::new(text)).await.unwrap().finish().await.unwrap();
            started.elapsed()
        };
        self.compare("library", 4_096, 3000, through).await;
    }

    async fn command(&mut self) {
        let through = async |bench: &Self, text: &str| {
            let started = Instant::now();
            bench.world.run(&["ask", text]).await.ok();
            started.elapsed()
        };
        self.compare("`cloister ask`, with start-up and attestation", 4_096, 200, through).await;
    }

    /// Alternates direct calls with calls `through` Cloister, prints a row, and returns the
    /// difference of the medians. A tenth more rounds come first, and are not counted.
    async fn compare(
        &mut self,
        name: &str,
        bytes: usize,
        rounds: usize,
        through: impl AsyncFn(&Self, &str) -> Duration,
    ) -> Duration {
        let url = format!("{}/v1/chat/completions", self.world.mock_url());
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..rounds + rounds / 10 {
            let text = self.texts.next(bytes);
            self.world.mock.model.will([say(ANSWER), say(ANSWER)]);
            let request = json!({ "messages": [{ "role": "user", "content": text }] });
            times[0].push(send(self.direct.post(&url).json(&request)).await);
            times[1].push(through(self, &text).await);
            assert!(!self.world.mock.model.last_read().concat().contains("@example.com"));
        }
        let [direct, cloister] = times.map(|mut times| {
            let counted = &mut times[rounds / 10..];
            counted.sort();
            [counted[rounds / 2], counted[rounds * 99 / 100]]
        });
        let [median, tail] = [0, 1].map(|index| cloister[index].saturating_sub(direct[index]));
        println!(
            "| {name} | {} KB | {:.2?} | {median:.2?} | {tail:.2?} |",
            bytes / 1024,
            direct[0]
        );
        median
    }
}

async fn send(request: RequestBuilder) -> Duration {
    let started = Instant::now();
    let response = request.send().await.unwrap().error_for_status().unwrap();
    assert!(response.text().await.unwrap().contains("left the warehouse"));
    started.elapsed()
}

impl Texts {
    fn next(&mut self, bytes: usize) -> String {
        let words: Vec<_> = WORDS.split(' ').collect();
        let mut text = String::new();
        while text.len() < bytes {
            let end = text.len() + 1024;
            text += &format!(
                "mail u{}@example.com or call 138{:08}. ",
                self.draw(),
                self.draw() % 100_000_000
            );
            while text.len() < end {
                text.extend([words[self.draw() % words.len()], " "]);
            }
        }
        text
    }

    fn draw(&mut self) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize
    }
}
