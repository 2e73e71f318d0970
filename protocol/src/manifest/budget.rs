//! Budgets of differential privacy.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Field, Manifest, ManifestError, Rule, Shape, Tool};

/// A privacy loss, in millionths, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Epsilon(pub u64);

impl Epsilon {
    /// An epsilon of 1.
    pub const ONE: Self = Self(1_000_000);
}

impl Shape {
    /// What one result costs under these rules, at most. Every field and every row counts, since
    /// one person may be in them all.
    pub fn epsilon(&self) -> Epsilon {
        Epsilon(match self {
            Self::Dropped => 0,
            Self::Object(keys) => {
                keys.values().map(|it| it.epsilon().0).fold(0, u64::saturating_add)
            }
            Self::Array(item, first) => {
                let rows = first.as_ref().map_or(u64::MAX, |first| first.rows.get().into());
                item.epsilon().0.saturating_mul(rows)
            }
            Self::Field(field) => field.rule.epsilon().0,
        })
    }

    /// The path of something that this shows more exactly than `other` does. What `other` does not
    /// list cannot be compared: it may be a coarser figure that the tool gives for the purpose.
    fn sharper_than<'s>(&'s self, other: &'s Self) -> Option<&'s str> {
        match (self, other) {
            (_, Self::Dropped | Self::Field(Field { rule: Rule::Verbatim, .. })) => None,
            (Self::Object(keys), Self::Object(others)) => {
                keys.iter().find_map(|(key, shape)| shape.sharper_than(others.get(key)?))
            }
            (Self::Array(_, own), Self::Array(_, Some(first)))
                if own.as_ref().is_none_or(|own| own.rows > first.rows) =>
            {
                Some(&first.path)
            }
            (Self::Array(item, _), Self::Array(other, _)) => item.sharper_than(other),
            (Self::Field(own), Self::Field(other)) if is_as_coarse(&own.rule, &other.rule) => None,
            (Self::Field(Field { rule: Rule::Aggregate(_), .. }), Self::Array(..))
                if other.epsilon().0 == 0 =>
            {
                None
            }
            _ => self.fields().first().map(|field| &*field.path),
        }
    }
}

/// Whether `rule` shows no more of a value than `other` does.
fn is_as_coarse(rule: &Rule, other: &Rule) -> bool {
    match (rule, other) {
        (Rule::Range(width), Rule::Range(other)) => width >= other,
        (Rule::Range(width), Rule::Noise(noise)) => *width >= noise.scale(1),
        (Rule::Aggregate(own), Rule::Aggregate(other)) => {
            let is_same = (&own.of, &own.by, &own.groups) == (&other.of, &other.by, &other.groups);
            is_same
                && other.noise.is_none()
                && own.min_group >= other.min_group
                && own.statistics.is_subset(&other.statistics)
        }
        (Rule::Hide { reveal, .. }, Rule::Hide { reveal: other, .. }) => reveal <= other,
        (Rule::Role(_), Rule::Role(_) | Rule::Hide { .. }) => true,
        (_, Rule::Scan) => *rule != Rule::Verbatim,
        _ => false,
    }
}

impl TryFrom<f64> for Epsilon {
    type Error = &'static str;

    fn try_from(epsilon: f64) -> Result<Self, Self::Error> {
        let valid = (0.000_001..=1_000_000.0).contains(&epsilon);
        valid
            .then(|| Self((epsilon * 1e6).round() as u64))
            .ok_or("an epsilon is from 0.000001 to 1000000")
    }
}

impl From<Epsilon> for f64 {
    fn from(epsilon: Epsilon) -> Self {
        epsilon.0 as f64 / 1e6
    }
}

impl fmt::Display for Epsilon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f64::from(*self).fmt(f)
    }
}

pub(super) fn check(manifest: &Manifest) -> Result<(), ManifestError> {
    manifest.tools.iter().try_for_each(|(name, tool)| {
        check_tool(tool).map_err(|message| ManifestError::at(format!("tools.{name}"), message))
    })
}

fn check_tool(Tool { budget, result, exhausted, .. }: &Tool) -> Result<(), String> {
    let cost = result.epsilon();
    let has = |shape: &Shape, is: fn(&Rule) -> bool| shape.fields().iter().any(|it| is(&it.rule));
    let has_noise = has(result, |rule| rule.noise().is_some());
    match (*budget, exhausted) {
        (None, _) if cost.0 > 0 => {
            Err("noise needs a `budget`, or repeated calls would average it away".into())
        }
        (None, Some(_)) => Err("`exhausted` needs a `budget`".into()),
        (Some(_), _) if cost.0 == 0 => {
            Err("no rule of its result has `noise` or `randomise`, so nothing spends its `budget`"
                .into())
        }
        (Some(budget), _) if cost > budget => {
            Err(format!("one call costs an epsilon of {cost}, more than its `budget` of {budget}"))
        }
        (_, Some(exhausted)) if exhausted.epsilon().0 > 0 => {
            Err("`exhausted` applies once the budget is spent, so it can have no noise".into())
        }
        (_, Some(exhausted)) if let Some(path) = exhausted.sharper_than(result) => Err(format!(
            "`exhausted` shows `{path}` more exactly than `result` does; a noised number may \
             become a `range` of at least sensitivity / epsilon"
        )),
        (_, Some(exhausted)) if has_noise && has(exhausted, |rule| *rule == Rule::Scan) => {
            let cause = "`exhausted` cannot `scan` text, which could give away a figure that \
                         `result` noises";
            Err(cause.into())
        }
        _ => Ok(()),
    }
}
