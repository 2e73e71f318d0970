//! Chooses the tools that are on offer for a question.
//!
//! A tool must pass each of four tests, so none can widen another: the tier, its `roles`, the Cedar
//! policy, and being in a skill that the user's words pick or else in none.

mod cedar;
mod entities;
pub(crate) mod exposure;
mod intent;
mod load;
mod terms;

use std::collections::HashMap;
use std::time::SystemTime;

use cloister_protocol::manifest::{Manifest, ManifestError, Name, Skill, Tier, Tool};
use cloister_protocol::token::User;

use self::cedar::Cedar;
pub use self::exposure::Exposure;
use self::intent::Intent;
use crate::Turn;

/// A manifest's policy and skills, checked and ready for use.
pub struct Policy {
    cedar: Option<Cedar>,
    intent: Option<Intent>,
    /// For each tool that skills narrow, the places of those skills in the manifest.
    skills_of: HashMap<Name, Vec<usize>>,
}

/// A user at the gate, under one policy and one clock.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// The manifest.
    pub manifest: &'a Manifest,
    /// What was made of that manifest.
    pub policy: &'a Policy,
    /// Who asks.
    pub user: &'a User,
    /// The owner's time. Where there is none, a Cedar policy permits nothing.
    pub clock: &'a dyn Clock,
}

/// Tells the time anew for each decision.
pub trait Clock: Sync {
    /// The time, if it is known.
    fn now(&self) -> Option<SystemTime>;
}

/// What is on offer in one turn.
pub(crate) struct Choice<'a> {
    pub tools: Vec<(&'a Name, &'a Tool)>,
    pub skills: Vec<(&'a Name, &'a Skill)>,
}

impl Policy {
    /// Checks the policy and the skills of `manifest`, whose files have been taken in.
    pub fn new(manifest: &Manifest) -> Result<Self, ManifestError> {
        let cedar = manifest.policy.as_ref().map(|file| Cedar::new(file, manifest)).transpose()?;
        let intent = (!manifest.skills.is_empty()).then(|| Intent::new(manifest)).transpose()?;
        let mut skills_of = HashMap::<_, Vec<_>>::new();
        if manifest.tier != Tier::Full {
            for (index, skill) in manifest.skills.values().enumerate() {
                for tool in &skill.tools {
                    skills_of.entry(tool.clone()).or_default().push(index);
                }
            }
        }
        Ok(Self { cedar, intent, skills_of })
    }

    /// Whether a decision can depend on when it is made.
    pub fn reads_the_time(&self) -> bool {
        self.cedar.as_ref().is_some_and(Cedar::reads_the_time)
    }
}

impl<'a> Access<'a> {
    /// Of the `candidates`, those that the user may call and that the question of `turn` needs.
    pub(crate) fn choose(
        self,
        candidates: impl IntoIterator<Item = (&'a Name, &'a Tool)>,
        turn: &Turn<'_>,
    ) -> Choice<'a> {
        let Policy { intent, skills_of, .. } = self.policy;
        let picked = intent.as_ref().map(|it| it.pick(turn.own_words())).unwrap_or_default();
        let is_needed = |name: &Name| {
            skills_of.get(name).is_none_or(|skills| skills.iter().any(|it| picked.contains(it)))
        };
        let allows = self.allows();
        let tools: Vec<_> =
            candidates.into_iter().filter(|&tool| is_needed(tool.0) && allows(tool)).collect();

        let is_usable = |skill: &Skill| {
            skill.tools.is_empty() || tools.iter().any(|(name, _)| skill.tools.contains(name))
        };
        let skills = picked.iter().filter_map(|&index| self.manifest.skills.get_index(index));
        Choice { skills: skills.filter(|(_, skill)| is_usable(skill)).collect(), tools }
    }

    /// Tells which tools the user may call at this moment, whatever the question.
    pub(crate) fn allows(self) -> impl Fn((&Name, &Tool)) -> bool + use<'a> {
        let Self { manifest, policy, user, clock } = self;
        let cedar = policy
            .cedar
            .as_ref()
            .map(|cedar| (cedar, clock.now().and_then(|now| cedar.standing(manifest, user, now))));
        move |(name, tool)| {
            tool.is_open_to(&user.roles)
                && manifest.tier.withholds(tool).is_none()
                && cedar.as_ref().is_none_or(|(cedar, standing)| {
                    standing.as_ref().is_some_and(|it| cedar.permits(manifest, it, (name, tool)))
                })
        }
    }
}

/// The privacy cost of a call to the tool of this `name`, which may be a client's without an entry.
pub(crate) fn cost_of(manifest: &Manifest, name: &str) -> u16 {
    manifest.tools.get(name).map_or_else(|| Tool::default().cost(), Tool::cost)
}

/// A clock that stands still.
impl Clock for SystemTime {
    fn now(&self) -> Option<SystemTime> {
        Some(*self)
    }
}
