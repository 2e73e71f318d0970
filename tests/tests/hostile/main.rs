//! A hostile host in front of the real enclave, client and keeper. Prints each case with its outcome.
//!
//! A case first runs with no meddling, which must work. It then meddles, looks for its harm, and
//! makes sure that the meddling took place. `scripts/attack` runs it.
#![cfg(test)]

mod case;
mod errand;
mod keeper;
mod reading;
mod servers;
mod sizes;
mod store;
mod substitutes;
mod time;
mod traffic;

use std::collections::BTreeSet;
use std::process::{Command, ExitCode};
use std::{env, thread};

use futures_util::{StreamExt, stream};

use case::{Case, Outcome};

/// Names the defence that a build with [`PATCH`] leaves out. The product knows nothing of it.
const WITHOUT: &str = "CLOISTER_WITHOUT";
const PATCH: &str = "tests/without-defences.patch";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cases = [
        reading::cases,
        traffic::cases,
        keeper::cases,
        substitutes::cases,
        servers::cases,
        time::cases,
        store::cases,
        sizes::cases,
    ];
    let mut cases: Vec<_> = cases.into_iter().flat_map(|cases| cases()).collect();
    let defences: BTreeSet<_> = cases.iter().filter_map(|case| case.defence).collect();
    let without = env::var(WITHOUT).ok();
    let args: Vec<_> = env::args().skip(1).collect();
    cases.retain(|case| {
        is_chosen(&case.name, &args) && (without.is_none() || case.defence == without.as_deref())
    });
    if args.iter().any(|arg| arg == "--list") {
        cases.iter().for_each(|case| println!("{}: test", case.name));
        return ExitCode::SUCCESS;
    }

    // Many cases spend their time waiting for a time limit.
    let at_once = 2 * thread::available_parallelism().map_or(1, usize::from);
    let (total, mut as_expected) = (cases.len(), 0);
    let mut outcomes = stream::iter(cases).map(Case::run).buffered(at_once);
    while let Some((name, outcome)) = outcomes.next().await {
        println!("{outcome:<11}  {name}: {}", outcome.detail());
        as_expected += usize::from(match outcome {
            Outcome::Held(_) => without.is_none(),
            Outcome::GotThrough(_) => without.is_some(),
            Outcome::Broken(_) => false,
        });
    }
    match &without {
        Some(defence) => println!("without {defence}, {as_expected} of {total} got through\n"),
        None => println!("\n{as_expected} of {total} cases were held off"),
    }
    if without.is_none() && is_chosen("the patch applies", &args) {
        assert_the_patch_fits(&defences);
    }
    if as_expected == total { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Reads the arguments as the usual test harness does.
fn is_chosen(name: &str, args: &[String]) -> bool {
    let (mut args, mut words) = (args.iter().map(String::as_str), Vec::new());
    while let Some(arg) = args.next() {
        match arg {
            "--skip" if args.next().is_some_and(|skipped| name.contains(skipped)) => return false,
            "--ignored" => return false,
            "--color" | "--format" | "--test-threads" => _ = args.next(),
            word if !word.starts_with('-') => words.push(word),
            _ => {}
        }
    }
    words.is_empty() || words.iter().any(|word| name.contains(word))
}

/// The patch has a switch for each defence that a case names and for no other, and it applies.
fn assert_the_patch_fits(defences: &BTreeSet<&str>) {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let patch = std::fs::read_to_string(format!("{root}/{PATCH}")).unwrap();
    let switches = patch.split("off(\"").skip(1).filter_map(|rest| rest.split('"').next());
    assert_eq!(&switches.collect::<BTreeSet<_>>(), defences);
    let mut git = Command::new("git");
    git.args(["apply", "--check", "--unidiff-zero", PATCH]).current_dir(root);
    assert!(git.status().unwrap().success(), "{PATCH} no longer applies; see docs/attacks.md");
}
