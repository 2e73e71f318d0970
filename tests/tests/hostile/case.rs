//! One thing that a host tries, and how that ends.

use std::fmt;
use std::time::Duration;

use cloister_tests::Ran;
use tokio::runtime::Builder;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Case {
    pub name: String,
    /// The switch in the patch with which it gets through.
    pub defence: Option<&'static str>,
    play: Box<dyn FnOnce() -> Verdict + Send>,
}

/// What happened in place of the harm, or the harm. A case that cannot tell panics.
pub type Verdict = Result<String, Harm>;

#[derive(Debug)]
pub struct Harm(pub String);

pub enum Outcome {
    Held(String),
    GotThrough(String),
    /// It failed without meddling, did not get to meddle, or was stopped in an unexpected way.
    Broken(String),
}

impl Case {
    pub fn new(
        name: impl Into<String>,
        defence: impl Into<Option<&'static str>>,
        play: impl AsyncFnOnce() -> Verdict + Send + 'static,
    ) -> Self {
        // With a runtime of its own, all that a case has started ends with it.
        let play = Box::new(|| {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async { timeout(PATIENCE, play()).await.unwrap() })
        });
        Self { name: name.into(), defence: defence.into(), play }
    }

    pub async fn run(self) -> (String, Outcome) {
        let outcome = match spawn_blocking(self.play).await {
            Ok(Ok(instead)) => Outcome::Held(instead),
            Ok(Err(Harm(harm))) => Outcome::GotThrough(harm),
            Err(panic) => Outcome::Broken(panic.to_string().chars().take(300).collect()),
        };
        (self.name, outcome)
    }
}

/// Fails with `harm` if it has `happened`.
pub fn harm_if(happened: bool, harm: impl Into<String>) -> Result<(), Harm> {
    if happened { Err(Harm(harm.into())) } else { Ok(()) }
}

/// The first line of the error of a command that has failed.
#[track_caller]
pub fn error(ran: &Ran) -> String {
    let line = ran.stderr.lines().find_map(|line| line.strip_prefix("error: "));
    assert!(ran.status != 0 && line.is_some(), "{ran:?}");
    format!("\"{}\"", line.unwrap_or_default())
}

impl Outcome {
    pub fn detail(&self) -> &str {
        let (Self::Held(detail) | Self::GotThrough(detail) | Self::Broken(detail)) = self;
        detail
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Held(_) => "held",
            Self::GotThrough(_) => "GOT THROUGH",
            Self::Broken(_) => "BROKEN",
        })
    }
}
