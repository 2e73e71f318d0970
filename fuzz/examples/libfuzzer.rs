//! The target that `CLOISTER_TARGET` names, under libFuzzer, with its seeds put into the folder
//! `corpus`. Without one, it lists them. `scripts/fuzz` builds and runs this.
#![no_main]
#![allow(clippy::unwrap_used, reason = "a fuzzer fails by panicking")]

use std::sync::LazyLock;
use std::{env, fs, process};

use cloister_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("CLOISTER_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(if name.is_empty() { 0 } else { 2 })
    })
});

libfuzzer_sys::fuzz_target!(
    init: {
        for (number, seed) in (TARGET.seeds)().iter().enumerate() {
            fs::write(format!("corpus/seed-{number}"), seed).unwrap();
        }
    },
    |input: &[u8]| {
        (TARGET.run)(input);
    }
);
