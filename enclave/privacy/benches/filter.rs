//! Measures the filter on one core: a result of 64 MiB, or of as many MiB as the argument says, in
//! the chunks of a TLS connection. Fails if a target is missed.
//!
//! Each case runs in a process of its own, so that its peak memory is its own.

mod verdicts;

use std::error::Error;
use std::fmt::Write;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use cloister_privacy::filter::Reducer;
use cloister_privacy::{Conversation, Detector};
use cloister_protocol::SecretKey;
use cloister_protocol::api::{History, Message, Question, Role};
use cloister_protocol::manifest::Manifest;

use verdicts::Verdicts;

/// In MB/s and in MiB. They hold where little is kept.
const SPEED_TARGET: f64 = 100.0;
const MEMORY_TARGET: f64 = 32.0;

const ROWS: &str = "'orders[].id' = 'verbatim'\n'orders[].name' = { hide = 'PERSON' }\n\
    'orders[].email' = { hide = 'EMAIL' }\n'orders[].amount' = { range = 100 }\n'orders[].note' = 'scan'";

/// The name, whether the targets apply, and the rules.
const CASES: [(&str, bool, &str); 5] = [
    ("dropped fields", true, "status = 'verbatim'"),
    ("aggregate", true, "orders = { aggregate = ['count', 'mean'], of = 'amount', by = 'region' }"),
    ("first 20 rows", true, "orders = { first = 20 }\nROWS"),
    ("one dropped string", true, "status = 'verbatim'"),
    ("every row hidden", false, "ROWS"),
];

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let mib: usize = env::args().find_map(|it| it.parse().ok()).unwrap_or(64);
    if let Some(case) = CASES.into_iter().find(|(name, ..)| env::args().any(|it| it == *name)) {
        return measure(case, mib << 20);
    }
    println!(
        "| {mib} MiB | MB/s | Extra MiB | Bytes kept | {SPEED_TARGET} MB/s in {MEMORY_TARGET} MiB |"
    );
    println!("|---|---|---|---|---|");
    let mut verdicts = Verdicts::default();
    for (name, ..) in CASES {
        let status = Command::new(env::current_exe()?).args([name, &mib.to_string()]).status()?;
        verdicts.judge(status.success());
    }
    verdicts.finish()
}

fn measure((name, has_target, rules): (&str, bool, &str), bytes: usize) -> Outcome<()> {
    let head = "name = 'a'\n[tools.t]\nurl = 'https://a.example'\n[tools.t.result]\n";
    let manifest = Manifest::parse(&(head.to_owned() + &rules.replace("ROWS", ROWS)))?;
    let (tool, rules) = manifest.tools.first().ok_or("no tool")?;
    let question = Question {
        name: None,
        messages: vec![Message { role: Role::User, text: "Ask Ana Ruiz, 212-555-0187.".into() }],
        history: History::InMessages,
        secret: SecretKey::generate()?,
        options: Default::default(),
        tools: Default::default(),
    };
    let detector = Detector::default();
    let mut turn = Conversation::default().begin(&manifest, &detector, &question)?;
    let body = result(bytes, name == "one dropped string")?;

    let (before, start) = (memory("VmRSS:")?, Instant::now());
    let mut reducer = Reducer::new(&rules.result, &detector);
    body.as_bytes().chunks(16 << 10).try_for_each(|chunk| reducer.push(chunk))?;
    let kept = turn.hide_reduced(tool, &reducer.finish()?, None)?.masked.as_str().len();
    let speed = body.len() as f64 / 1e6 / start.elapsed().as_secs_f64();
    let extra = memory("VmHWM:")? - before;

    let mut verdicts = Verdicts::default();
    let is_met = speed >= SPEED_TARGET && extra < MEMORY_TARGET;
    let verdict = if has_target { verdicts.judge(is_met) } else { "" };
    println!("| {name} | {speed:.0} | {extra:.1} | {kept} | {verdict} |");
    verdicts.finish()
}

/// Rows of about 170 bytes, in which every name and email address is another.
fn result(bytes: usize, is_one_string: bool) -> Outcome<String> {
    let mut json = String::with_capacity(bytes);
    json.push_str(if is_one_string { r#"{"orders":[""# } else { r#"{"orders":["# });
    for row in 0_usize.. {
        if json.len() + 256 > bytes {
            break;
        } else if is_one_string {
            json.push_str(r"the parcel is late, so do tell\n");
            continue;
        }
        let letter = |place| char::from(b'a' + (row / 26_usize.pow(place) % 26) as u8);
        let surname: String = (0..5).map(letter).collect();
        let (amount, cents, region) = (row * 7919 % 5000, row % 100, row % 50);
        write!(
            json,
            r#"{{"id":"A-{row}","name":"Maria K{surname}","email":"u{row}@example.org","#
        )?;
        write!(json, r#""amount":{amount}.{cents:02},"region":"R{region}","paid":true,"#)?;
        json.push_str(r#""note":"the parcel is late, so do tell"},"#);
    }
    json.push_str(if is_one_string { r#""],"status":"ok"}"# } else { r#"null],"status":"ok"}"# });
    Ok(json)
}

/// A figure of this process, in MiB.
fn memory(label: &str) -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kib = status.lines().find_map(|line| line.strip_prefix(label)).ok_or("no such figure")?;
    Ok(kib.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}
