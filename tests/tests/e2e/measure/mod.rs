//! `cloister measure`, and the commands that take its reference values.

mod boot;
mod evidence;
mod image;
mod reference;
mod registers;
mod snp;

use std::path::Path;

use cloister_tests::{Ran, program, run};
use serde_json::Value;

/// Runs `cloister` in `folder`.
async fn cloister(folder: &Path, args: &[&str]) -> Ran {
    run(program("cloister").args(args).current_dir(folder)).await
}

async fn measure(folder: &Path, platform: &str, flags: &[&str]) -> Ran {
    cloister(folder, &[&["measure", ".", "--platform", platform], flags].concat()).await
}

async fn predicted(folder: &Path, platform: &str) -> Value {
    serde_json::from_str(measure(folder, platform, &["--json"]).await.ok()).unwrap()
}
