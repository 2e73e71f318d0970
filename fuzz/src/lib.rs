//! Every parser of Cloister's as a function of bytes, with what must hold of it and inputs to start
//! from. `scripts/fuzz` runs them under libFuzzer, and `tests/seeds.rs` briefly without.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a target reports a fault by panicking"
)]

mod evidence;
mod files;
mod frames;
mod image;
mod manifest;
mod openai;
mod sample;
mod signed;
mod tools;
mod turn;

/// One parser, or a few that belong together.
pub struct Target {
    /// What `scripts/fuzz` calls it.
    pub name: &'static str,
    /// Panics at a fault, and says whether the input was accepted.
    pub run: fn(&[u8]) -> Option<()>,
    /// Inputs that are accepted.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// All of them.
pub const TARGETS: &[Target] = &[
    evidence::WHOLE,
    evidence::PARTS,
    frames::FRAMES,
    signed::GREETING,
    signed::TOKEN,
    signed::RECEIPT,
    signed::AUDIT,
    manifest::TEXT,
    manifest::BUNDLE,
    manifest::ROUTE,
    turn::DETECTOR,
    turn::RESTORING,
    turn::CONVERSATION,
    tools::GATE,
    tools::FILTER,
    tools::MCP,
    openai::REQUEST,
    openai::BATCH_FILE,
    openai::REPLY,
    openai::SCHEMA,
    files::TABLE,
    files::WORKBOOK,
    files::STORE_LOG,
    image::PROGRAM,
    image::PARTITIONS,
];

/// The texts between the NULs of an input, of which the last has all the rest.
fn texts<const N: usize>(input: &[u8]) -> Option<[&str; N]> {
    Vec::from_iter(str::from_utf8(input).ok()?.splitn(N, '\0')).try_into().ok()
}

fn owned(seeds: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    seeds.iter().map(|seed| seed.as_ref().into()).collect()
}
