//! Tokens a second for one question at a time, through the proxy on the embedded model, beside
//! `llama-server`. Both are timed from outside, by the chunks of a streamed answer.

use std::time::Instant;

use cloister_tests::Proxy;
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::llama::{self, GUIDANCE, Server};
use crate::measure::median;
use crate::report::{Targets, table};

/// The better of these counts.
const SETUPS: [&str; 2] = ["1 -fa on", "1 -fa off"];
const ROUNDS: usize = 5;
const WRITTEN: u32 = 48;

/// About 100 tokens, with nothing to hide.
const PROMPT: &str = "days ago a customer ordered a kettle, a lamp and a rug. The kettle came with a \
crack in its lid, the lamp has still not arrived, and the rug was charged to their card twice. They \
have written to us three times, and so far nobody has answered. Write a long and friendly letter \
that goes through each of these problems in turn, says what we will do about it and by when, and \
explains how we will keep such things from happening again.";

pub async fn run(targets: &mut Targets) {
    let model = llama::setting("BENCH_MODEL", "smollm2-1.7b-instruct");
    let world = llama::enclave(&model).await;
    let (proxy, mut servers) = (Proxy::start(&world).await, Vec::new());
    for setup in SETUPS {
        servers.push(Server::start(&model, setup).await);
    }
    let ours = Caller::of(&proxy);
    let callers = [&ours, &servers[0].caller, &servers[1].caller];

    let mut taken = callers.map(|_| Vec::new());
    for round in 0..=ROUNDS {
        for (at, rates) in taken.iter_mut().enumerate() {
            rates.push(answer(callers[at], round, at > 0).await);
        }
    }
    // The first round pages the weights in.
    let rates = taken.map(|rates| [0, 1].map(|at| median(rates[1..].iter().map(|it| it[at]))));

    table(&format!("Tokens a second, {model} | Reading | Writing"));
    let names = SETUPS.map(|setup| format!("`llama-server -np {setup}`"));
    for (name, [reading, writing]) in ["Cloister", &names[0], &names[1]].into_iter().zip(rates) {
        println!("| {name} | {reading:.1} | {writing:.2} |");
    }
    for (at, work) in ["read", "written"].into_iter().enumerate() {
        let (ours, best) = (rates[0][at], rates[1][at].max(rates[2][at]));
        let figures = [format!("{ours:.2}"), format!("`llama-server`, {best:.2}")];
        let measure = format!("Embedded tokens {work} a second");
        targets.add(&measure, figures, "at least equal", ours >= best);
    }
}

/// Tokens a second up to the first of the answer, and from there on. Questions start differently,
/// and the server is told to keep nothing, since an enclave reads a new conversation afresh too.
async fn answer(caller: &Caller, round: usize, is_server: bool) -> [f64; 2] {
    let question = json!({ "role": "user", "content": format!("{} {PROMPT}", 2 + round) });
    let mut request = json!({
        "messages": [question],
        "temperature": 0,
        "max_tokens": WRITTEN,
        "stream": true,
        "stream_options": { "include_usage": true },
    });
    if is_server {
        request["messages"] = json!([{ "role": "system", "content": GUIDANCE }, question]);
        request["cache_prompt"] = false.into();
    }

    let started = Instant::now();
    let (mut response, mut events) = (caller.chat(request.to_string()).await, String::new());
    let mut first = None;
    while let Some(chunk) = response.chunk().await.unwrap() {
        events += &String::from_utf8_lossy(&chunk);
        let has_text = || parsed(&events).any(|it| text(&it).is_some_and(|text| !text.is_empty()));
        first = first.or_else(|| has_text().then(|| started.elapsed()));
    }
    let (reading, writing) = (first.unwrap(), started.elapsed() - first.unwrap());
    let usage = parsed(&events).last().unwrap()["usage"].take();
    assert_eq!(usage["completion_tokens"], WRITTEN);
    let read = usage["prompt_tokens"].as_f64().unwrap();
    [read / reading.as_secs_f64(), f64::from(WRITTEN - 1) / writing.as_secs_f64()]
}

fn parsed(events: &str) -> impl Iterator<Item = Value> {
    events.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok())
}

fn text(chunk: &Value) -> Option<&str> {
    chunk["choices"][0]["delta"]["content"].as_str()
}
