//! The rules by which recent calls raise an alert.

use std::collections::{BTreeMap, BTreeSet};

use cloister_protocol::manifest::{Manifest, Risk};
use serde::Serialize;

use super::spending::{Account, accounts};
use super::{Decision, Line, Recent};

/// What counts as recent, in minutes and in seconds.
const MINUTES: u64 = 15;
const WINDOW: u64 = 60 * MINUTES;
const REFUSALS: usize = 5;
/// A surge is at least this many calls, and over this many times the user's earlier most.
const SURGE_CALLS: usize = 20;
const SURGE_FACTOR: usize = 3;

#[derive(Debug, Serialize)]
pub struct Alert {
    pub rule: Rule,
    pub user: String,
    /// What they did, to follow their name.
    pub what: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Rule {
    #[serde(rename = "Fast spending")]
    Spending,
    #[serde(rename = "Many refusals")]
    Refusals,
    #[serde(rename = "Surge of calls")]
    Surge,
    #[serde(rename = "First use")]
    FirstUse,
}

/// Each rule in words.
pub fn rules() -> [(Rule, String); 4] {
    let surge = format!(
        "made {SURGE_CALLS} calls or more, and over {SURGE_FACTOR} times as many as in their \
         busiest {MINUTES} minutes before"
    );
    [
        (Rule::Spending, "spent half of a tool's budget or more, in several calls".into()),
        (Rule::Refusals, format!("had {REFUSALS} calls or more refused")),
        (Rule::Surge, surge),
        (Rule::FirstUse, "used a sensitive or high-risk tool for the first time".into()),
    ]
    .map(|(rule, what)| (rule, format!("In the last {MINUTES} minutes a user {what}.")))
}

/// The alerts that hold at `now`, in seconds since 1970.
pub fn raised(recent: &Recent, manifest: &Manifest, now: u64) -> Vec<Alert> {
    let is_recent = |line: &&Line| now.saturating_sub(line.time) < WINDOW;
    // Nobody can tell what is unusual without one whole window to compare with.
    let is_old = |line: &Line| now.saturating_sub(line.time) >= 2 * WINDOW;
    let knows_earlier = recent.is_whole() || recent.0.last().is_some_and(is_old);
    let scope = if recent.is_whole() { "" } else { " in the log's latest lines" };
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for call in recent.0.iter().filter(|line| line.decision.is_some()) {
        users.entry(&call.user).or_default().push(call);
    }
    let mut alerts = Vec::new();
    for (user, calls) in users {
        let (lately, earlier): (Vec<_>, Vec<_>) = calls.into_iter().partition(is_recent);
        let mut raise = |rule, what| alerts.push(Alert { rule, user: user.clone(), what });
        fast_spending(&lately, manifest).for_each(|what| raise(Rule::Spending, what));
        refusals(&lately).into_iter().for_each(|what| raise(Rule::Refusals, what));
        if knows_earlier {
            surge(&lately, &earlier).into_iter().for_each(|what| raise(Rule::Surge, what));
            for tool in guarded(&lately, manifest).difference(&guarded(&earlier, manifest)) {
                raise(Rule::FirstUse, format!("used {tool} for the first time{scope}"));
            }
        }
    }
    alerts.sort_by_key(|alert| alert.rule);
    alerts
}

fn fast_spending(lately: &[&Line], manifest: &Manifest) -> impl Iterator<Item = String> {
    let accounts = accounts(lately.iter().copied(), manifest).into_iter();
    accounts.filter(|it| it.steps.len() > 1 && it.share() >= 0.5).map(
        |Account { tool, spent, budget, .. }| {
            format!("spent {spent} of a budget of {budget} for {tool} within {MINUTES} minutes")
        },
    )
}

fn refusals(lately: &[&Line]) -> Option<String> {
    let refused = lately.iter().filter(|call| call.decision == Some(Decision::Refused)).count();
    (refused >= REFUSALS).then(|| format!("had {refused} calls refused within {MINUTES} minutes"))
}

/// The busiest earlier time counts, since nights and weekends would lower an average.
fn surge(lately: &[&Line], earlier: &[&Line]) -> Option<String> {
    let mut times = Vec::from_iter(earlier.iter().map(|call| call.time));
    times.sort_unstable();
    let from = |(first, start): (usize, &u64)| {
        times.partition_point(|&time| time < start + WINDOW) - first
    };
    let (calls, most) = (lately.len(), times.iter().enumerate().map(from).max()?);
    (calls >= SURGE_CALLS && calls > SURGE_FACTOR * most)
        .then(|| format!("made {calls} calls within {MINUTES} minutes, and before at most {most}"))
}

/// The sensitive and the high-risk tools that `calls` were allowed to use.
fn guarded<'a>(calls: &[&'a Line], manifest: &Manifest) -> BTreeSet<&'a str> {
    let allowed = calls.iter().filter(|call| call.decision == Some(Decision::Allowed));
    let is_guarded = |name: &&str| {
        manifest.tools.get(*name).is_some_and(|tool| tool.sensitive || tool.risk == Risk::High)
    };
    allowed.filter_map(|call| call.tool.as_deref()).filter(is_guarded).collect()
}
