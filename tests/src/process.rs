//! Starts the binaries that cargo built beside this test.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(600);

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A process that has said `ready`. Its whole group is killed when this is dropped.
pub struct Service {
    child: Child,
    pid: Pid,
    /// The word after `ready`.
    pub address: String,
}

/// The folder of this build's binaries.
pub fn target_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
}

pub fn program(name: &str) -> Command {
    let path = target_folder().join(name);
    assert!(path.is_file(), "{name} is not built; run `cargo build --workspace` in this profile");
    let mut command = Command::new(path);
    command.env_remove("CLOISTER_PROFILE").env_remove("CLOISTER_TOKEN");
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

pub async fn run(command: &mut Command) -> Ran {
    let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    /// What it printed, having succeeded.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout.trim_end()
    }

    #[track_caller]
    pub fn assert_failed(&self, status: i32, cause: &str) {
        assert!(
            self.status == status && self.stderr.contains(cause),
            "expected {cause:?}: {self:?}"
        );
    }
}

impl Service {
    /// Starts `command`, with its standard error appended to `log`.
    pub async fn start(command: &mut Command, log: &Path) -> Self {
        let stderr = File::options().create(true).append(true).open(log).unwrap();
        let mut child =
            command.process_group(0).stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap_or_default();
        assert!(line.starts_with("ready "), "{command:?}: {}", fs::read_to_string(log).unwrap());
        let pid = Pid::from_raw(child.id().unwrap().cast_signed()).unwrap();
        Self { child, pid, address: line.split(' ').nth(1).unwrap().into() }
    }

    /// Sends `signal` to this process alone, and waits for its end.
    pub async fn stop(&mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.ended().await
    }

    /// Waits for its end.
    pub async fn ended(&mut self) -> Option<i32> {
        self.child.wait().await.unwrap().code()
    }

    /// Sends `signal` to this process alone.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid, signal).unwrap();
    }

    /// The living processes of its group whose command line has `word` in it.
    pub fn processes(&self, word: &str) -> Vec<Pid> {
        let matches = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let command = fs::read_to_string(entry.path().join("cmdline")).ok()?;
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let group = stat
                .rsplit_once(") ")?
                .1
                .split(' ')
                .nth(2)?
                .parse()
                .ok()
                .and_then(Pid::from_raw)?;
            (group == self.pid && command.contains(word)).then_some(pid)
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(matches).collect()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = kill_process_group(self.pid, Signal::KILL);
    }
}
