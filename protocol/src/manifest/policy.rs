//! The manifest's keys that say which tools are on offer: the tier, and the policy with its clock.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use super::{Manifest, ManifestError, Model, Risk, Shape, Tool};

/// How tools are chosen for a question.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Every tool that the user may use.
    Full,
    /// As `Full`, narrowed by skills.
    #[default]
    Balanced,
    /// As `Balanced`, with the embedded model only, and without the tools that it
    /// [withholds](Self::withholds).
    High,
}

/// Why a tier offers a tool to nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Withheld {
    #[error("the tier `high` offers no high-risk tool")]
    Risky,
    #[error(
        "the tier `high` offers a sensitive tool only if all its results are noised or aggregated"
    )]
    Exact,
}

/// A file of Cedar policies.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct PolicyFile {
    /// Its name in the manifest.
    pub name: String,
    /// What it says. It is empty, and so permits nothing, until the files are taken in.
    pub text: String,
}

/// How far the policy's clock is ahead of UTC. A manifest gives it in hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub struct UtcOffset {
    minutes: i16,
}

impl Tier {
    /// Why no user is offered `tool`, if that is so.
    pub fn withholds(self, tool: &Tool) -> Option<Withheld> {
        let is_exact = |shape: &Shape| !shape.is_aggregated();
        match self {
            Self::Full | Self::Balanced => None,
            Self::High if tool.risk == Risk::High => Some(Withheld::Risky),
            Self::High => {
                let mut shapes = [tool.result_rules()].into_iter().chain(&tool.exhausted);
                (tool.sensitive && shapes.any(is_exact)).then_some(Withheld::Exact)
            }
        }
    }
}

impl PolicyFile {
    pub(super) fn take_in(
        &mut self,
        files: &BTreeMap<String, Vec<u8>>,
    ) -> Result<(), ManifestError> {
        let text = files.get(&self.name).and_then(|file| str::from_utf8(file).ok());
        self.text =
            text.ok_or_else(|| self.fault(None, "it is missing, or not UTF-8 text"))?.into();
        Ok(())
    }

    /// A fault in it, which starts `at` that byte if it has a place.
    pub fn fault(&self, at: Option<usize>, message: impl fmt::Display) -> ManifestError {
        let line = |at| 1 + self.text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        let place = at.map(|at| format!("line {}: ", line(at))).unwrap_or_default();
        ManifestError::at("policy", format!("{}: {place}{message}", self.name))
    }
}

impl From<String> for PolicyFile {
    fn from(name: String) -> Self {
        Self { name, text: String::new() }
    }
}

impl UtcOffset {
    /// The offset in minutes.
    pub fn minutes(self) -> i64 {
        self.minutes.into()
    }
}

impl TryFrom<f64> for UtcOffset {
    type Error = &'static str;

    fn try_from(hours: f64) -> Result<Self, Self::Error> {
        let valid = (-12.0..=14.0).contains(&hours) && (hours * 4.0).fract() == 0.0;
        valid
            .then_some(Self { minutes: (hours * 60.0) as i16 })
            .ok_or("`utc_offset` is in hours from -12 to 14, in quarters, such as 8 or 5.5")
    }
}

impl fmt::Display for UtcOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, minutes) = (if self.minutes < 0 { '-' } else { '+' }, self.minutes.abs());
        write!(f, "UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    }
}

pub(super) fn check(manifest: &Manifest) -> Result<(), ManifestError> {
    let fault = |key: &str, message: &str| Err(ManifestError::at(key, message));
    if manifest.tier == Tier::High && matches!(manifest.model, Model::Remote(_)) {
        let message = "`high` allows only the embedded model; take the `url` out of [model], or \
                       choose `balanced`";
        return fault("tier", message);
    }
    if manifest.policy.is_none() && manifest.utc_offset != UtcOffset::default() {
        return fault("utc_offset", "it sets the clock of a `policy`, and there is none");
    }
    let limit = manifest.max_cost;
    match manifest.tools.iter().find(|(_, tool)| u32::from(tool.cost()) > limit) {
        Some((name, _)) => fault(
            &format!("tools.{name}"),
            &format!("one call costs more than a turn may spend; `max_cost` is {limit}"),
        ),
        None => Ok(()),
    }
}
