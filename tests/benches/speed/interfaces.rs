//! What Cloister adds to a request through each interface, beside a direct call to the same model.

use std::fs::{self, File};
use std::time::Duration;

use cloister::{Ask, Client};
use cloister_tests::{Proxy, World, run as run_command};
use serde_json::json;

use crate::caller::{Caller, question};
use crate::measure::{spreads, timed};
use crate::model::{ANSWER, Model, lookup};
use crate::report::table;
use crate::texts::Texts;

/// Bytes, and how many rounds they get.
const SIZES: [(usize, usize); 4] = [(4_096, 2000), (40_960, 500), (409_600, 100), (4_096_000, 10)];
/// The most rounds for what starts a process.
const STARTS: usize = 200;

struct Bench {
    model: Model,
    direct: Caller,
    texts: Texts,
}

pub async fn run() {
    let model = Model::start(&[]).await;
    let world = model.deploy().await;
    let (proxy, client) = (Proxy::start(&world).await, Client::connect(world.profile()).await);
    let (caller, client, token) =
        (Caller::of(&proxy), client.unwrap(), proxy.token.as_str().into());
    let library = async |text: &str| {
        timed(async { client.ask(&token, Ask::new(text)).await.unwrap().finish().await.unwrap() })
            .await
    };
    let bench = Bench { direct: Caller::direct(&model), model, texts: Texts::new() };

    table("Interface | Text | Direct, median | Added, median | Added, 99th percentile");
    bench.interface("Library", usize::MAX, library).await;
    bench
        .interface("Proxy", usize::MAX, async |text| caller.ask(question(text, false)).await)
        .await;
    bench.interface("`cloister ask`", STARTS, async |text| command(&world, text).await).await;
    let streamed = async |text: &str| caller.ask(question(text, true)).await;
    bench.compare("Proxy, streamed", SIZES[0], streamed).await;

    // The proxy must find these turns, and the enclave unseal them.
    let mut history = Vec::new();
    for _ in 0..9 {
        history.push(json!({ "role": "user", "content": bench.texts.next(1024) }));
        let mut reply = proxy.chat(&json!({ "messages": history })).await.1;
        history.push(reply["choices"][0]["message"].take());
    }
    let tenth = async |text: &str| {
        let messages = [&history[..], &[json!({ "role": "user", "content": text })]].concat();
        caller.ask(json!({ "messages": messages }).to_string()).await
    };
    bench.compare("Proxy, after nine turns of 1 KB", SIZES[0], tenth).await;
}

impl Bench {
    /// Texts of each size as a question, then a small and a large one as the result of a call.
    async fn interface(&self, name: &str, most: usize, ask: impl AsyncFn(&str) -> Duration) {
        let sizes = SIZES.map(|(bytes, rounds)| (bytes, rounds.min(most)));
        for size in sizes {
            self.compare(name, size, &ask).await;
        }
        let call = async |text: &str| {
            *self.model.shared.note.lock().unwrap() = text.into();
            let (before, time) = (self.model.called(), ask(&lookup(0..1)).await);
            assert_eq!(self.model.called(), before + 1);
            time
        };
        for size in [sizes[0], sizes[3]] {
            self.compare(&format!("{name}, as a tool's result"), size, call).await;
        }
    }

    /// Alternates direct calls with calls `through` Cloister, and prints a row.
    async fn compare(
        &self,
        name: &str,
        (bytes, rounds): (usize, usize),
        through: impl AsyncFn(&str) -> Duration,
    ) {
        let [direct, through] = spreads(rounds, async || {
            let text = self.texts.next(bytes);
            let direct = self.direct.ask(question(&text, false)).await;
            [direct, self.model.masked(through(&text)).await]
        })
        .await;
        let (kilobytes, added) = (bytes / 1024, through.over(direct));
        println!(
            "| {name} | {kilobytes} KB | {:.2?} | {:.2?} | {:.2?} |",
            direct.median, added.median, added.tail
        );
    }
}

/// With its start and its attestation.
async fn command(world: &World, text: &str) -> Duration {
    fs::write(world.path("question"), text).unwrap();
    let mut command = world.cloister(&["ask", "-"]);
    command.stdin(File::open(world.path("question")).unwrap());
    timed(async { assert!(run_command(&mut command).await.ok().contains(ANSWER)) }).await
}
