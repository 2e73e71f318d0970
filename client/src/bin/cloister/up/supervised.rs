//! Child processes that are started again when they die, and that die with their parent.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use cloister_protocol::service::LOG_FORMAT;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};
use tokio::time::sleep;

use crate::exit::{Context, Exit};
use crate::terminal;

/// The pauses before each attempt to start a service again. One may have to wait for another.
const RESTARTS: [Duration; 4] = [
    Duration::from_millis(50),
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(3),
];

/// How to start one of the three services.
pub struct Program {
    name: &'static str,
    path: PathBuf,
    args: Vec<OsString>,
    listen: String,
    /// Only the keeper gets the environment, since the owner's secrets are in it.
    gets_environment: bool,
}

/// A service that has said that it is ready.
pub struct Supervised {
    program: Program,
    child: Child,
    /// The child exits when this closes.
    _lifeline: Option<ChildStdin>,
}

impl Program {
    pub fn new(name: &'static str, path: PathBuf, listen: &str) -> Self {
        Self { name, path, args: Vec::new(), listen: listen.into(), gets_environment: false }
    }

    pub fn with_environment(self) -> Self {
        Self { gets_environment: true, ..self }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().into());
        self
    }

    pub fn option(self, name: &str, value: Option<impl AsRef<OsStr>>) -> Self {
        match value {
            Some(value) => self.arg(name).arg(value),
            None => self,
        }
    }

    /// Starts it, adds it to `services`, and returns the address at which it serves.
    pub async fn start(mut self, services: &mut Vec<Supervised>) -> Result<String, Exit> {
        let (child, _lifeline) = self.spawn().await?;
        let address = self.listen.clone();
        services.push(Supervised { program: self, child, _lifeline });
        Ok(address)
    }

    /// Waits until it is ready, and remembers its address, so that it gets the same port again.
    async fn spawn(&mut self) -> Result<(Child, Option<ChildStdin>), Exit> {
        let mut command = Command::new(&self.path);
        command.args(&self.args).args(["--listen", &self.listen, "--exit-with-parent"]);
        if !self.gets_environment {
            let log = std::env::var_os(LOG_FORMAT).map(|format| (LOG_FORMAT, format));
            command.env_clear().envs(log);
        }
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().context(format_args!("cannot start the {}", self.name))?;

        let mut line = String::new();
        if let Some(output) = child.stdout.take() {
            BufReader::new(output).read_line(&mut line).await?;
        }
        let failed = || Exit::failed(format_args!("the {} did not start", self.name));
        self.listen = line.strip_prefix("ready ").ok_or_else(failed)?.trim().into();
        let lifeline = child.stdin.take();
        Ok((child, lifeline))
    }
}

impl Supervised {
    /// Returns only if the service has died and cannot be started again.
    pub async fn keep_running(&mut self) -> Exit {
        loop {
            let ended =
                self.child.wait().await.map_or_else(|e| e.to_string(), |status| status.to_string());
            if !self.restart().await {
                return Exit::failed(format_args!(
                    "the {} stopped ({ended}) for good",
                    self.program.name
                ));
            }
            terminal::notice(format_args!(
                "note: the {} stopped ({ended}) and runs again",
                self.program.name
            ));
        }
    }

    pub async fn stop(&mut self) {
        // None of the three has anything left to save. An error means that it is gone already.
        let _ = self.child.kill().await;
    }

    async fn restart(&mut self) -> bool {
        for pause in RESTARTS {
            sleep(pause).await;
            if let Ok(started) = self.program.spawn().await {
                (self.child, self._lifeline) = started;
                return true;
            }
        }
        false
    }
}
