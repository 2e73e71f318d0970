//! All the ways in which the checks look at a machine.

use std::env;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

const VERSION_TIME: Duration = Duration::from_secs(10);

pub struct Machine {
    pub root: PathBuf,
}

impl Machine {
    /// Where the machine's `path` is. A relative one counts from its root.
    pub fn at(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()))
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.at(path).exists()
    }

    /// The text of a file, without the space around it.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        Some(fs::read_to_string(self.at(path)).ok()?.trim().into())
    }

    /// The words after `label`, on the first line of a file that starts with it.
    pub fn words(&self, path: &str, label: &str) -> Option<Vec<String>> {
        let text = self.read(path)?;
        let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
        Some(rest.split_whitespace().map(String::from).collect())
    }

    /// What a folder holds, by paths of the machine's.
    pub fn list(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = self.at(&folder).read_dir().into_iter().flatten().flatten();
        entries.map(|entry| folder.as_ref().join(entry.file_name())).collect()
    }

    /// The program that a shell would start.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let is_program = |it: fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
        let folders = env::var_os("PATH")?;
        let mut paths = env::split_paths(&folders).map(|folder| folder.join(name));
        paths.find(|path| self.at(path).metadata().is_ok_and(is_program))
    }

    /// The first word that starts with a digit, in what `program --version` prints.
    pub async fn version(&self, program: &Path) -> Option<String> {
        let mut command = Command::new(self.at(program));
        command.arg("--version").stdin(Stdio::null()).kill_on_drop(true);
        // rustup would fetch a toolchain that the working folder asks for.
        let output = command.env("RUSTUP_AUTO_INSTALL", "0").output();
        let output = tokio::time::timeout(VERSION_TIME, output).await.ok()?.ok()?;
        let text = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
        let mut words = text.split_whitespace();
        words.find(|word| word.starts_with(|it: char| it.is_ascii_digit())).map(String::from)
    }
}
