//! One line of a `result` table, as the owner writes it.

use std::fmt;
use std::num::NonZeroU32;

use indexmap::{IndexMap, IndexSet};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Aggregate, Decimal, Noise, Randomise, Role, Rule, Statistic};
use crate::Kind;
use crate::manifest::Epsilon;

const MIN_GROUP: u32 = 10;

/// What a path is given.
pub enum Line {
    Rule(Rule),
    First(NonZeroU32),
}

/// The keys of all rules. An untagged enum would lose the name of a misspelt one.
#[derive(Default, PartialEq, Deserialize)]
struct Table {
    hide: Option<Kind>,
    reveal: Option<bool>,
    range: Option<Decimal>,
    role: Option<String>,
    role_from: Option<String>,
    first: Option<NonZeroU32>,
    noise: Option<NoiseTable>,
    randomise: Option<Randomise>,
    aggregate: Option<IndexSet<Statistic>>,
    of: Option<String>,
    by: Option<String>,
    groups: Option<IndexSet<String>>,
    min_group: Option<u32>,
    #[serde(flatten)]
    unknown: IndexMap<String, IgnoredAny>,
}

#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct NoiseTable {
    epsilon: Epsilon,
    sensitivity: Option<Decimal>,
    step: Option<Decimal>,
    default: Option<Decimal>,
}

impl Table {
    /// Takes out the keys of one rule, and demands that none is left.
    fn line(mut self) -> Result<Line, String> {
        if let Some((key, _)) = self.unknown.first() {
            return Err(format!(
                "unknown field `{key}`, expected `hide` or one of `reveal`, `range`, `role`, \
                 `role_from`, `first`, `noise`, `randomise`, `aggregate`, `of`, `by`, `groups`, \
                 `min_group`"
            ));
        }
        let line = match self.first.take() {
            Some(rows) => Line::First(rows),
            None => Line::Rule(self.rule()?),
        };
        let mixed = "a path has one rule, and these keys belong to several";
        (self == Self::default()).then_some(line).ok_or(mixed.into())
    }

    fn rule(&mut self) -> Result<Rule, &'static str> {
        if let Some(kind) = self.hide.take() {
            Ok(Rule::Hide { kind, reveal: self.reveal.take().unwrap_or(true) })
        } else if let Some(width) = self.range.take() {
            (width.0 > 0).then_some(Rule::Range(width)).ok_or("a `range` is more than 0")
        } else if self.role.is_some() || self.role_from.is_some() {
            let label = self.role.take().unwrap_or("a person".into());
            Ok(Rule::Role(Role { from: self.role_from.take(), label }))
        } else if let Some(statistics) = self.aggregate.take() {
            Ok(Rule::Aggregate(self.aggregate(statistics)?.into()))
        } else if let Some(noise) = self.noise.take() {
            noise.checked().map(Rule::Noise)
        } else if let Some(randomise) = self.randomise.take() {
            match &randomise.among {
                Some(among) if among.is_empty() => Err("`among` names all that the list can hold"),
                None if randomise.sensitivity.is_some() => Err("`sensitivity` needs `among` here"),
                _ => Ok(Rule::Randomise(randomise)),
            }
        } else {
            Err(
                "a rule needs `hide`, `range`, `role`, `first`, `noise`, `randomise` or `aggregate`",
            )
        }
    }

    fn aggregate(&mut self, statistics: IndexSet<Statistic>) -> Result<Aggregate, &'static str> {
        let adds = statistics.iter().any(|it| *it != Statistic::Count);
        let (of, by, groups) = (self.of.take(), self.by.take(), self.groups.take());
        let (mut noise, min_group) =
            (self.noise.take(), self.min_group.take().unwrap_or(MIN_GROUP));
        let is_path =
            |path: &String| !path.contains(['[', ']']) && !path.split('.').any(str::is_empty);
        let has = |key: fn(&NoiseTable) -> Option<Decimal>| noise.as_ref().and_then(key).is_some();
        let faults = [
            (statistics.is_empty(), r#"`aggregate` lists some of "count", "sum" and "mean""#),
            (of.is_some() && !adds, r#"`of` needs "sum" or "mean""#),
            (
                !of.iter().chain(&by).all(is_path),
                "`of` and `by` are keys in a row, such as `pay.base`",
            ),
            (by.is_some() && adds && of.is_none(), "with `by`, a sum or mean needs `of`"),
            (min_group < 2, "`min_group` is at least 2, since a group of one is a row"),
            (groups.is_some() && by.is_none(), "`groups` needs `by`"),
            (
                noise.is_some() && by.is_some() && groups.is_none(),
                "noise does not cover keys that come from the rows, so `by` needs `groups` to name them",
            ),
            (has(|it| it.default), "a row without a number is left out, so there is no `default`"),
            (
                !adds && (has(|it| it.sensitivity) || has(|it| it.step)),
                "the noise of a count takes only `epsilon`",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(applies, _)| *applies) {
            return Err(fault);
        }
        if let Some(noise) = noise.as_mut().filter(|_| !adds) {
            noise.sensitivity = Some(Decimal::ONE);
        }
        let noise = noise.map(NoiseTable::checked).transpose()?;
        let of = adds.then(|| of.unwrap_or_default());
        Ok(Aggregate { statistics, of, by, groups, min_group, noise })
    }
}

impl NoiseTable {
    fn checked(self) -> Result<Noise, &'static str> {
        let sensitivity = self.sensitivity.filter(|it| it.0 > 0).ok_or(
            "`noise` needs a `sensitivity` of more than 0: how much one person can change the number",
        )?;
        // A power of ten that is at most 1, and at most a thousandth of the sensitivity.
        let fine = 10_i128.pow((sensitivity.0 / 1000).clamp(1, Decimal::ONE.0).ilog10());
        let step = Some(self.step.unwrap_or(Decimal(fine))).filter(|it| it.0 > 0);
        let step = step.ok_or("a `step` is more than 0")?;
        Ok(Noise {
            epsilon: self.epsilon,
            sensitivity,
            step,
            default: self.default.unwrap_or_default(),
        })
    }
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordOrTable)
    }
}

struct WordOrTable;

impl<'de> Visitor<'de> for WordOrTable {
    type Value = Line;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#""verbatim", "scan" or a rule such as { hide = "KIND" }"#)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Line, E> {
        match word {
            "verbatim" => Ok(Line::Rule(Rule::Verbatim)),
            "scan" => Ok(Line::Rule(Rule::Scan)),
            "hide" => Err(E::custom(r#"`hide` needs a kind: { hide = "EMAIL" }"#)),
            _ => Err(E::unknown_variant(word, &["verbatim", "scan"])),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Line, A::Error> {
        Table::deserialize(MapAccessDeserializer::new(table))?.line().map_err(de::Error::custom)
    }
}
