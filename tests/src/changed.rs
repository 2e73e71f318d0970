//! An enclave that differs from the real one only in its measurement.

use std::path::PathBuf;

use tokio::process::Command;

use crate::{World, run, target_folder};

impl World {
    /// Another process writes it, since a program cannot start while a child of this one has it open.
    pub async fn changed_enclave(&self, name: &str) -> PathBuf {
        let (mut copy, path) = (Command::new("sh"), self.path(name));
        copy.args(["-c", r#"cp "$0" "$1" && echo >> "$1""#]);
        run(copy.arg(target_folder().join("cloister-enclave")).arg(&path)).await.ok();
        path
    }
}
