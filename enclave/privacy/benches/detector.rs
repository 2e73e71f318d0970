//! Measures the detector on one core: on the text files given as arguments, and on floods of whatever
//! its scanners react to. Fails if a target is missed.
//!
//! A file is read once, in pieces of 4 KB, so that no cache can flatter it.

mod verdicts;

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use cloister_privacy::Detector;
use cloister_privacy::detect::{find, patterns};

use verdicts::Verdicts;

/// In MB/s.
const DEFAULT_TARGET: f64 = 30.0;
const PATTERN_TARGET: f64 = 200.0;

/// Four times the text may take this many times as long.
const LINEAR: f64 = 6.0;

const FLOODS: &str = "1|1 |12 |1234 |1.|@|a@|:|password=|pin=|password=“a |-----BEGIN|://a:b|eyJ-|\\|\
    \u{200b}|%41|a12345 |call 1234567 |13800138000 |a|王|Ann Lee, |7 Elm Road |name: a\n|phone,a\n";

fn main() -> Result<(), Box<dyn Error>> {
    let detector = Detector::default();
    let mask = |text: &str| drop(black_box(detector.mask(text)));
    let mut verdicts = Verdicts::default();
    println!("First use: {:.1} ms\n", 1e3 * seconds(mask, "Call Ana Ruiz on 212-555-0187."));

    println!("| MB/s | Patterns | Detector | Masking | {PATTERN_TARGET} and {DEFAULT_TARGET} |");
    println!("|---|---|---|---|---|");
    for path in std::env::args().skip(1).filter(|it| !it.starts_with("--")) {
        let text = std::fs::read_to_string(&path)?;
        let speed = |work: &dyn Fn(&str)| {
            text.len() as f64 / 1e6 / pieces(&text).map(|it| seconds(work, it)).sum::<f64>()
        };
        let alone = speed(&|text| drop(black_box(patterns(text))));
        let (whole, masking) = (speed(&|text| drop(black_box(find(text)))), speed(&mask));
        let verdict = verdicts.judge(alone >= PATTERN_TARGET && whole >= DEFAULT_TARGET);
        println!("| {path} | {alone:.0} | {whole:.0} | {masking:.0} | {verdict} |");
    }

    let floods = FLOODS.split('|').map(|unit| {
        (format!("`{unit:?}`"), [4 << 20, 16 << 20].map(|bytes| unit.repeat(bytes / unit.len())))
    });
    let values = ("100,000 values".to_owned(), [25_000, 100_000].map(distinct_values));
    println!("\n| Flood | 4 MiB | 16 MiB | At most {LINEAR} times as long |\n|---|---|---|---|");
    for (name, texts) in floods.chain([values]) {
        let [small, large] = texts.map(|text| seconds(mask, &text));
        let verdict = verdicts.judge(large <= LINEAR * small);
        println!("| {name} | {small:.3} s | {large:.3} s | {verdict} |");
    }
    verdicts.finish()
}

fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.floor_char_boundary(4096));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// 100,000 of these lines fill 16 MiB.
fn distinct_values(count: u64) -> String {
    let line = |index: u64| {
        let number = index * 7919 % 100_000_000;
        let value = match index % 2 {
            0 => format!("139{number:08}"),
            _ => format!("u{number}@example.org"),
        };
        format!("{:<167}\n", format!("{}{value}", "the parcel is late, so do tell ".repeat(4)))
    };
    (0..count).map(line).collect()
}

fn seconds(work: impl Fn(&str), text: &str) -> f64 {
    let start = Instant::now();
    work(black_box(text));
    start.elapsed().as_secs_f64()
}
