//! Policies, skills and tiers, and `cloister check`.

mod check;
mod examples;
mod offer;
mod told;

use std::fs;

use cloister_tests::{Ran, program, run};
use tempfile::TempDir;

/// Runs `cloister` in a folder that has only `files`, with no profile and no secret.
pub async fn offline(files: &[(&str, &[u8])], args: &[&str]) -> Ran {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    run(program("cloister").args(args).current_dir(folder.path())).await
}

async fn check(manifest: &str) -> Ran {
    offline(&[("m.toml", manifest.as_bytes())], &["check", "m.toml"]).await
}
