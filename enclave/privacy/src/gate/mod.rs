//! The gate: the only way from a call that the model proposed to arguments that a tool gets.

mod arguments;
mod cost;
mod refusal;
mod released;

use cloister_protocol::manifest::{Argument, Name, Skill, Tool};

use self::arguments::releasable;
pub use self::refusal::Refusal;
pub use self::released::Released;
use crate::policy::{Access, Choice};
use crate::vault::Vault;
use crate::{Offer, Parameter, ProposedCall, Turn};

/// The tools that are on offer to one user in one turn.
pub struct Gate<'m> {
    tools: Vec<(&'m Name, &'m Tool)>,
    skills: Vec<(&'m Name, &'m Skill)>,
    access: Access<'m>,
}

impl<'m> Gate<'m> {
    /// Of the `candidates`, those that `access` allows and that the question of `turn` needs.
    pub fn among(
        candidates: impl IntoIterator<Item = (&'m Name, &'m Tool)>,
        access: Access<'m>,
        turn: &Turn<'_>,
    ) -> Self {
        let Choice { tools, skills } = access.choose(candidates, turn);
        Self { tools, skills, access }
    }

    /// The tools on offer.
    pub fn tools(&self) -> &[(&'m Name, &'m Tool)] {
        &self.tools
    }

    /// The skills that are in the model's context, for all of the turn and for no longer.
    pub fn skills(&self) -> &[(&'m Name, &'m Skill)] {
        &self.skills
    }

    /// Checks the whole of `call`, and puts the real values in if all of it passes.
    pub fn release(
        &self,
        call: &ProposedCall,
        turn: &mut Turn<'_>,
    ) -> Result<Released<'m>, Refusal> {
        let offered = self.tools.iter().find(|(name, _)| name.as_str() == call.tool);
        let offered = *offered.ok_or(Refusal::NoSuchTool)?;
        self.allows_now(offered)?;
        let released = arguments::release(offered, &call.arguments, turn)?;
        turn.afford(&released)?;
        Ok(released)
    }

    /// Refuses a tool that the policy has ceased to allow since the turn began.
    pub fn allows_now(&self, tool: (&Name, &Tool)) -> Result<(), Refusal> {
        self.access.allows()(tool).then_some(()).ok_or(Refusal::NoLonger)
    }

    pub(crate) fn offers(&self, vault: &Vault) -> Vec<Offer<'m>> {
        let parameter = |(name, rules): (&'m Name, &'m Argument)| {
            let accepted = rules.accepts.iter().flat_map(|kind| vault.of_kind(kind));
            let allowed = accepted.filter(|&(_, value)| releasable(value, rules).is_some());
            let placeholders: Vec<_> = allowed.map(|(it, _)| it).collect();
            let look_alikes = placeholders.iter().filter_map(|it| vault.look_alikes.of(it));
            Parameter {
                name: name.as_str(),
                rules,
                look_alikes: look_alikes.map(String::from).collect(),
                has_look_alikes: vault.look_alikes.are_used(),
                placeholders,
            }
        };
        let offer = |&(name, tool): &(&'m Name, &'m Tool)| Offer {
            name: name.as_str(),
            description: &tool.description,
            parameters: tool.args.iter().map(parameter).collect(),
            declared: tool.schema.as_ref(),
            is_clients: tool.server().is_none(),
        };
        self.tools.iter().map(offer).collect()
    }
}
