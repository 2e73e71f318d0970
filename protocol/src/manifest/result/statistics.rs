//! The terms of noise, randomised response and aggregates.

use std::num::NonZeroU32;

use indexmap::IndexSet;
use serde::Deserialize;

use super::Decimal;
use crate::manifest::Epsilon;

/// Discrete Laplace noise for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Noise {
    /// What one value costs.
    pub epsilon: Epsilon,
    /// By how much one person can change the number. In an aggregate, the bound on a row's value.
    pub sensitivity: Decimal,
    /// The grid: every noised number is a multiple of it.
    pub step: Decimal,
    /// What is taken where the tool gives no number.
    pub default: Decimal,
}

/// Randomised response.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Randomise {
    /// What one value costs.
    pub epsilon: Epsilon,
    /// All that a list can hold. Without it, the value is a boolean.
    pub among: Option<IndexSet<String>>,
    /// How many of those one person can put into the list or take out of it, if not all.
    pub sensitivity: Option<NonZeroU32>,
}

/// Statistics of the rows of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aggregate {
    /// Which are shown.
    pub statistics: IndexSet<Statistic>,
    /// The path, in a row, of the number to add up. It is empty if the row is that number, and
    /// `None` if rows are only counted.
    pub of: Option<String>,
    /// The path, in a row, of the key of its group.
    pub by: Option<String>,
    /// The only groups that there are.
    pub groups: Option<IndexSet<String>>,
    /// A group with fewer rows is left out.
    pub min_group: u32,
    /// The noise. Its epsilon is for all groups and statistics together.
    pub noise: Option<Noise>,
}

/// One number about a group of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Statistic {
    /// How many there are.
    Count,
    /// The sum of their values.
    Sum,
    /// The mean of their values.
    Mean,
}

impl Noise {
    /// The sensitivity in steps, rounded up: two numbers that far apart may be rounded away from
    /// each other.
    pub fn steps(&self) -> u128 {
        self.sensitivity.0.unsigned_abs().div_ceil(self.step.0.unsigned_abs().max(1))
    }

    /// The scale of the noise if its epsilon is split into `shares`. It is about the mean error.
    pub fn scale(&self, shares: u32) -> Decimal {
        let spread = self.steps() as i128 * self.step.0 * i128::from(shares);
        Decimal(spread * i128::from(Epsilon::ONE.0) / i128::from(self.epsilon.0.max(1)))
    }

    /// The noise of a count, under the same epsilon.
    pub fn for_count(&self) -> Self {
        Self { sensitivity: Decimal::ONE, step: Decimal::ONE, ..*self }
    }
}

impl Randomise {
    /// Among how many answers the epsilon is split.
    pub fn shares(&self) -> u32 {
        let all = self.among.as_ref().map_or(1, |among| among.len() as u32);
        self.sensitivity.map_or(all, |sensitivity| sensitivity.get().min(all))
    }
}

impl Aggregate {
    /// Among how many numbers the epsilon is split: the count, and the sum if there is one. A row is
    /// in one group, so groups do not add to it.
    pub fn shares(&self) -> u32 {
        1 + u32::from(self.of.is_some())
    }
}

impl Statistic {
    /// Its name in a manifest, and its key in a result.
    pub fn name(self) -> &'static str {
        self.into()
    }
}
