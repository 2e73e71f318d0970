//! Rows a second through `cloister batch` and the proxy's Batch API, and the most memory that each
//! program takes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use cloister_tests::{Proxy, World};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::caller::{Caller, question};
use crate::measure::Processes;
use crate::model::Model;
use crate::report::{Targets, table};
use crate::texts::Texts;

const TARGET_RATE: f64 = 5000.0;
/// Memory is flat if ten times the rows take no more than this many times as much.
const TARGET_GROWTH: f64 = 1.25;
const PROMPT: &str = "Customer {name} ({phone}) writes: {message} Is this a complaint?";
const COLUMNS: [&str; 4] = ["id", "name", "phone", "message"];
const LOOK_AFTER: Duration = Duration::from_millis(10);

pub async fn run(targets: &mut Targets) {
    let model = &Model::start(&[]).await;
    table("Input | Rows | Time | Rows a second | Client | Enclave | Host");
    command(model, "csv", 10).await;
    let small = command(model, "csv", 100_000).await;
    let large = command(model, "csv", 1_000_000).await;
    for format in ["jsonl", "xlsx"] {
        command(model, format, 100_000).await;
    }
    for rows in [10, 100_000] {
        through_proxy(model, rows).await;
    }

    let (rate, growth) = (small.0.min(large.0), large.1 / small.1);
    let (figure, target) = (format!("{rate:.0}"), TARGET_RATE.to_string());
    targets.add_alone("Rows of a batch a second", figure, &target, rate >= TARGET_RATE);
    let (figure, target) = (format!("{growth:.2} times"), format!("at most {TARGET_GROWTH} times"));
    targets.add_alone("Memory for ten times the rows", figure, &target, growth <= TARGET_GROWTH);
}

async fn command(model: &Model, format: &str, rows: usize) -> (f64, f64) {
    let (mut world, asked) = (model.deploy().await, model.asked());
    let (input, output) = (format!("in.{format}"), format!("out.{format}"));
    write(&world.path(&input), format, rows);

    let started = Instant::now();
    let mut command = world.cloister(&["batch", &input, "--prompt", PROMPT, "--out", &output]);
    let mut client = command.stderr(Stdio::null()).spawn().unwrap();
    let (process, mut peak) = (Processes::child(&client), 0.0);
    while tokio::time::timeout(LOOK_AFTER, client.wait()).await.is_err() {
        peak = process.peak().unwrap_or(peak);
    }
    assert!(client.wait().await.unwrap().success() && model.asked() - asked == rows);
    report(&mut world, format, rows, started.elapsed(), peak)
}

/// From the upload of the requests to the download of their answers.
async fn through_proxy(model: &Model, rows: usize) {
    let mut world = model.deploy().await;
    let (proxy, texts) = (Proxy::start(&world).await, Texts::new());
    let line = |id| {
        let body = question(&texts.next(100), false);
        format!(
            r#"{{"custom_id":"{id}","method":"POST","url":"/v1/chat/completions","body":{body}}}"#
        ) + "\n"
    };
    let part = "--part\r\ncontent-disposition: form-data; name=";
    let form = format!(
        "{part}\"purpose\"\r\n\r\nbatch\r\n{part}\"file\"; filename=\"in.jsonl\"\r\n\r\n{}\r\n--part--\r\n",
        String::from_iter((0..rows).map(line))
    );
    let caller = Caller::of(&proxy);
    let (get, post) =
        (|path: &str| caller.request(Method::GET, path), |path| caller.request(Method::POST, path));
    let send = async |request: RequestBuilder| -> Value {
        request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    };

    let started = Instant::now();
    let upload = post("files").header("content-type", "multipart/form-data; boundary=part");
    let file = send(upload.body(form)).await["id"].take();
    let order = json!({ "input_file_id": file, "endpoint": "/v1/chat/completions", "completion_window": "24h" });
    let mut batch = send(post("batches").json(&order)).await;
    while batch["status"] != "completed" {
        assert!(batch["errors"].is_null(), "{batch}");
        tokio::time::sleep(LOOK_AFTER).await;
        batch = send(get(&format!("batches/{}", batch["id"].as_str().unwrap()))).await;
    }
    let answers = get(&format!("files/{}/content", batch["output_file_id"].as_str().unwrap()));
    assert_eq!(answers.send().await.unwrap().text().await.unwrap().lines().count(), rows);
    let peak = Processes(proxy.service.processes("")).peak().unwrap();
    report(&mut world, "The proxy's Batch API", rows, started.elapsed(), peak);
}

/// Prints a row, and returns the rate and the MiB of the three programs together.
fn report(world: &mut World, input: &str, rows: usize, time: Duration, client: f64) -> (f64, f64) {
    let [enclave, host] = ["cloister-enclave\0", "cloister-host\0"]
        .map(|name| Processes(world.up().processes(name)).peak().unwrap());
    let rate = rows as f64 / time.as_secs_f64();
    println!(
        "| {input} | {rows} | {time:.2?} | {rate:.0} | {client:.0} MiB | {enclave:.0} MiB | {host:.0} MiB |"
    );
    (rate, client + enclave + host)
}

fn write(path: &Path, format: &str, rows: usize) {
    let cells = |id: usize| {
        let message =
            format!("My order A-{id} is {} days late. Write to user{id}@example.org.", id % 30);
        [id.to_string(), format!("Name{id} Surname"), format!("138{:08}", id * 37), message]
    };
    let (header, rows) = (COLUMNS.map(String::from), (0..rows).map(cells));
    if format == "xlsx" {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        workbook.add_worksheet().write_row_matrix(0, 0, [header].into_iter().chain(rows)).unwrap();
        return workbook.save(path).unwrap();
    }
    let mut file = BufWriter::new(File::create(path).unwrap());
    let object = |cells: [String; 4]| Value::from_iter(COLUMNS.into_iter().zip(cells));
    match format {
        "csv" => {
            [header].into_iter().chain(rows).try_for_each(|row| writeln!(file, "{}", row.join(",")))
        }
        _ => rows.map(object).try_for_each(|object| writeln!(file, "{object}")),
    }
    .unwrap();
}
