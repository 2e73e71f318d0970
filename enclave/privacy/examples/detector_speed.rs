//! Measures the detector: first use, 4 KB of prose, and floods of whatever its scanners react to.
//!
//! Files named as arguments are measured too, in pieces of 4 KB.

use std::hint::black_box;
use std::time::{Duration, Instant};

use cloister_privacy::detect::find;

const ENGLISH: &str = "The parcel left our warehouse on Monday, but the courier says that nobody was at home. \
    Could you check what happened and tell me when it will come? I have already waited for 12 days. ";
const CHINESE: &str = "包裹周一已经从仓库发出，但是快递员说家里没有人。能帮我查一下是怎么回事，什么时候可以送到吗？我已经等了12天了。";
const VALUES: &str = "Call 212-555-0187 or mail ana@example.org from 203.0.113.7, card 4111 1111 1111 1111, password: tulip99. ";
const FLOODS: [&str; 19] = [
    "1",
    "1 ",
    "12 ",
    "1234 ",
    "1.",
    "@",
    "a@",
    ":",
    "password=",
    "pin=",
    "password=“a ",
    "-----BEGIN",
    "://a:b",
    "eyJ-",
    "\\",
    "\u{200b}",
    "a12345 ",
    "call 1234567 ",
    "13800138000 ",
];

fn main() -> std::io::Result<()> {
    println!("{:<24} {:.1?}", "first use", time(VALUES));

    for (name, prose) in [("English", ENGLISH), ("Chinese", CHINESE)] {
        report_pieces(name, &filled(prose, 4 << 20));
        report_pieces(
            &format!("{name}, five values"),
            &(filled(prose, 4096 - VALUES.len()) + VALUES).repeat(1024),
        );
    }
    for path in std::env::args().skip(1) {
        report_pieces(&path, &std::fs::read_to_string(&path)?);
    }
    for flood in FLOODS {
        let [small, large] = [4 << 20, 16 << 20].map(|bytes| time(&filled(flood, bytes)));
        println!("{:<24} 4 MiB {small:>8.1?}   16 MiB {large:>8.1?}", format!("{flood:?}"));
    }
    Ok(())
}

fn report_pieces(name: &str, mut text: &str) {
    let mut times = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(4096));
        times.push(time(piece));
        text = rest;
    }
    times.sort();
    if let Some(median) = times.get(times.len() / 2) {
        println!("{name:<24} 4 KB {median:>9.1?}   {:.0} MB/s", 4096e-6 / median.as_secs_f64());
    }
}

fn filled(unit: &str, bytes: usize) -> String {
    let mut text = unit.repeat(bytes.div_ceil(unit.len()));
    text.truncate(text.floor_char_boundary(bytes));
    text
}

fn time(text: &str) -> Duration {
    let start = Instant::now();
    black_box(find(black_box(text)));
    start.elapsed()
}
