//! Each limit at a tenth, just under it and past it: the time and the memory, as a Markdown table.
//! It fails if an outcome is wrong or a cap is passed.
//!
//! A word as an argument chooses the rows that have it. A number divides the sizes below the limits.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use cloister_protocol::limits::{BATCH, BATCH_ROWS, JSON_DEPTH, REQUEST, TOOL_RESULT};
use cloister_tests::mock::{Step, call, follows_a_call, last_message, say, status};
use cloister_tests::{Proxy, World, footprint};
use rustix::process::Pid;
use serde_json::json;

/// For one case, and in MiB for any one process.
const TIME_CAP: Duration = Duration::from_secs(120);
const MEMORY_CAP: f64 = 2048.0;

/// It ends every input, and must come back in the answer.
const LAST: &str = "last@example.org";

const MANIFEST: &str = "name = 'limits'\n[model]\nurl = 'MOCK/v1'\nname = 'm'\nca = 'ca.pem'\n\
    [tools.t]\nurl = 'MOCK/t'\nca = 'ca.pem'\ntimeout = 600\nargs.n = { type = 'integer' }\n\
    [tools.t.result]\n'scanned[]' = 'scan'\n'hidden[]' = { hide = 'EMAIL' }\nlast = { hide = 'EMAIL' }";

/// What is made as large as the limit allows. The functions give the piece with each number.
#[derive(Clone, Copy)]
enum Input {
    Question(fn(usize) -> String),
    /// A list under this key.
    Result(&'static str, fn(usize) -> String),
    Nesting,
    Steps,
    Rows,
    BatchBytes,
}

const CASES: [(&str, Input); 10] = [
    ("A request of prose, 16 MiB", Input::Question(|_| "The parcel is late, so do tell. ".into())),
    ("A request of distinct addresses, 16 MiB", Input::Question(|it| address(it) + " ")),
    ("A request of distinct placeholders, 16 MiB", Input::Question(|it| format!("[A_{it}]"))),
    ("A result that is dropped, 64 MiB", Input::Result("dropped", address)),
    (
        "A result of short texts under `scan`, 64 MiB",
        Input::Result("scanned", |_| "it is late, so do tell".into()),
    ),
    ("A result of distinct addresses under `hide`, 64 MiB", Input::Result("hidden", address)),
    ("JSON nesting, 128", Input::Nesting),
    ("Steps, 8", Input::Steps),
    ("Submitting a batch, 1,000,000 rows", Input::Rows),
    ("Submitting a batch, 2 GiB", Input::BatchBytes),
];

fn address(number: usize) -> String {
    format!("customer{number:07}@mail.example.org")
}

#[tokio::main]
async fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let divisor = arguments.iter().find_map(|it| it.parse().ok()).unwrap_or(1);
    let word = arguments.iter().find(|it| it.parse::<usize>().is_err());

    println!(
        "| Input and its limit | A tenth | Just under | Past it, refused |\n|---|---|---|---|"
    );
    for (name, input) in CASES {
        if word.is_some_and(|word| !name.contains(word)) {
            continue;
        }
        // The margin is for what goes around the input.
        let (limit, margin, refusal) = match input {
            Input::Question(_) => (REQUEST.bytes, 1024, "limited to 16 MiB"),
            Input::Result(..) => (TOOL_RESULT.bytes, 1024, "RESULT_TOO_LARGE"),
            Input::Nesting => (JSON_DEPTH, 0, "RESULT_INVALID"),
            Input::Steps => (8, 0, "limit of 8 steps"),
            Input::Rows => (BATCH_ROWS, 0, "limited to 1,000,000 rows"),
            Input::BatchBytes => (BATCH.bytes, 4 << 20, "limited to 2 GiB"),
        };
        let under = (limit - margin).div_ceil(divisor);
        let tenth = measure(input, under.div_ceil(10), None).await;
        let under = measure(input, under, None).await;
        let past = measure(input, limit + margin + 1, Some(refusal)).await;
        println!("| {name} | {tenth} | {under} | {past} |");
    }
}

/// The time, and the peaks of enclave and client, in a fresh deployment.
async fn measure(input: Input, size: usize, refusal: Option<&str>) -> String {
    let mut world = World::prepare(MANIFEST).await;
    world.launch(&["--listen", "127.0.0.1:0"]).await;
    let (enclave, all) = (world.up().processes("cloister-enclave\0")[0], world.up().processes(""));
    let (said, time, client) = match input {
        Input::Rows => submit(&world, all, size, "The parcel is late.").await,
        Input::BatchBytes => {
            submit(&world, all, size.div_ceil(1 << 16), &"word".repeat(1 << 14)).await
        }
        _ => {
            let question = script(&world, input, size);
            let body = json!({ "messages": [{ "role": "user", "content": question }] }).to_string();
            let proxy = Proxy::start(&world).await;
            let ask = async { proxy.post().body(body).send().await.unwrap().text().await.unwrap() };
            capped(all, proxy.service.processes("")[0], ask).await
        }
    };
    assert!(said.contains(refusal.unwrap_or(LAST)), "of size {size}: {said:.600}");
    format!(
        "{:.2} s, {:.0} + {client:.0} MiB",
        time.as_secs_f64(),
        footprint::peak(enclave).unwrap()
    )
}

/// Sets model and tool up, and returns the question. The answer is the end of what the model read.
fn script(world: &World, input: Input, size: usize) -> String {
    let fill = |piece: &dyn Fn(usize) -> String| {
        let (mut text, mut pieces) = (String::new(), (1..).map(piece));
        while text.len() < size {
            text.extend(pieces.next());
        }
        text
    };
    let (question, field, calls) = match input {
        Input::Question(piece) => (fill(&piece), "\"a\":0".into(), 0),
        Input::Result(key, piece) => (
            String::new(),
            format!("\"{key}\":[{}null]", fill(&|it| format!("\"{}\",", piece(it)))),
            1,
        ),
        Input::Nesting => {
            let [open, close] = ["[", "]"].map(|it| it.repeat(size - 1));
            (String::new(), format!("\"a\":{open}0{close}"), 1)
        }
        _ => (String::new(), "\"a\":0".into(), size - 1),
    };
    let result = axum::body::Bytes::from(format!("{{{field},\"last\":\"{LAST}\"}}"));
    world.mock.tools.always(move |_| status(200, &[], result.clone()));
    world.mock.model.will((0..calls).map(|it| call("t", json!({ "n": it }))));
    world.mock.model.always(move |body| {
        assert_eq!(follows_a_call(body), calls > 0);
        let read = last_message(body);
        say(read.get(read.len().saturating_sub(100)..).unwrap())
    });
    format!("{question} Write to {LAST}")
}

/// Reads, checks, sends and stores a table. To answer its rows is the `batch` benchmark's job.
async fn submit(
    world: &World,
    others: Vec<Pid>,
    rows: usize,
    cell: &str,
) -> (String, Duration, f64) {
    let mut table = BufWriter::new(File::create(world.path("in.csv")).unwrap());
    writeln!(table, "id,text").unwrap();
    (0..rows).try_for_each(|row| writeln!(table, "{row},{cell}")).unwrap();
    table.flush().unwrap();
    world.mock.model.always(|_| Step::Hang);

    let mut command =
        world.cloister(&["batch", "in.csv", "--prompt", "Is {id} late? {text}", "--detach"]);
    let client = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = Pid::from_raw(client.id().unwrap().cast_signed()).unwrap();
    let (ended, time, peak) = capped(others, pid, client.wait_with_output()).await;
    let ended = ended.unwrap();
    if !ended.status.success() {
        return (String::from_utf8(ended.stderr).unwrap(), time, peak);
    }
    let listed = world.run(&["batch", "list", "--json"]).await;
    assert!(listed.ok().contains(&format!("\"rows\":{rows}")), "{listed:?}");
    (LAST.into(), time, peak)
}

/// What `work` gives, its time, and the client's peak. To pass a cap ends the benchmark at once.
async fn capped<T>(
    others: Vec<Pid>,
    client: Pid,
    work: impl Future<Output = T>,
) -> (T, Duration, f64) {
    let (start, mut work, mut peak) = (Instant::now(), Box::pin(work), 0.0);
    loop {
        let done = tokio::time::timeout(Duration::from_millis(20), &mut work).await;
        let time = start.elapsed();
        peak = footprint::peak(client).unwrap_or(peak);
        let most = others.iter().filter_map(|it| footprint::peak(*it)).fold(peak, f64::max);
        assert!(most < MEMORY_CAP && time < TIME_CAP, "past a cap: {most:.0} MiB, {time:.0?}");
        if let Ok(done) = done {
            return (done, time, peak);
        }
    }
}
