//! Plays an example through the real vault, policy, gate and result filter.

use std::time::UNIX_EPOCH;

use cloister_privacy::policy::Access;
use cloister_privacy::{Gate, ProposedCall, Refusal, Released, Turn};
use cloister_protocol::manifest::Risk;
use cloister_protocol::receipt::Outcome;

use super::example::{Earlier, Example, Expect};
use crate::mask::first_turn;
use crate::source::Source;

/// How an example did not hold.
pub struct Miss {
    pub problem: String,
    /// What the model would have read by then, which shows the placeholders.
    pub seen: Vec<String>,
}

pub fn run(source: &Source<'_>, example: &Example) -> Result<(), Miss> {
    let mut seen = Vec::new();
    play(source, example, &mut seen).map_err(|problem| Miss { problem, seen })
}

fn play(source: &Source<'_>, example: &Example, seen: &mut Vec<String>) -> Result<(), String> {
    let Source { manifest, policy, detector, .. } = source;
    if policy.reads_the_time() && example.time.is_none() {
        return Err("the policy reads the time, so the example needs a `time`".into());
    }
    let messages = example.history.iter().chain([&example.question]).cloned();
    let mut turn = first_turn(manifest, detector, messages)?;
    seen.extend(turn.question().map(|question| format!("model saw: {question}")));

    let (user, time) = (example.user(), example.time.unwrap_or(UNIX_EPOCH));
    let access = Access { manifest, policy, user: &user, clock: &time };
    let gate = Gate::among(&manifest.tools, access, &turn);
    for (number, earlier) in (1..).zip(&example.earlier) {
        let result = answer(&gate, &mut turn, earlier);
        let result =
            result.map_err(|cause| format!("earlier call {number} did not pass: {cause}"))?;
        seen.push(format!("model saw: {result}"));
    }

    let call = example.call.proposed();
    if !manifest.tools.contains_key(call.tool.as_str()) {
        return Err(format!("the manifest has no tool `{}`", call.tool));
    }
    let decision = propose(&gate, &mut turn, &call);
    if matches!(decision, Err(Refusal::NoSuchTool)) {
        let tools: Vec<_> = gate.tools().iter().map(|(name, _)| name.as_str()).collect();
        seen.push(format!("on offer: [{}]", tools.join(", ")));
    }
    judge(example, decision.map(|released| released.tool().risk))
}

fn propose<'m>(
    gate: &Gate<'m>,
    turn: &mut Turn<'_>,
    call: &ProposedCall,
) -> Result<Released<'m>, Refusal> {
    turn.end_step(vec![call.clone()]);
    turn.begin_call(call);
    gate.release(call, turn)
}

/// Makes a call, and returns what the model reads of its result.
fn answer(gate: &Gate<'_>, turn: &mut Turn<'_>, earlier: &Earlier) -> Result<String, String> {
    let call = earlier.proposed();
    let released = propose(gate, turn, &call).map_err(|refusal| refusal.to_string())?;
    let outcome = match turn.calls.first_like(&released) {
        Some(first) => Outcome::Repeated(first.number),
        None => {
            turn.calls.send(&released, None);
            Outcome::Answered
        }
    };
    let (rules, result) = (released.tool().result_rules(), earlier.result.to_string());
    let masked = turn.hide_result(released.name(), rules, result.as_bytes(), None);
    let masked = masked.map_err(|error| error.to_string())?;
    turn.calls.end(turn.calls.count(), outcome, Some(&masked));
    let shown = turn.shown(&masked);
    turn.end_call(&call, masked);
    Ok(shown)
}

fn judge(example: &Example, decision: Result<Risk, Refusal>) -> Result<(), String> {
    let problem = match (example.expect, decision, &example.because) {
        (Expect::Allow | Expect::Approval, _, Some(_)) => "`because` is for a refusal".into(),
        (Expect::Allow, Ok(_), _) | (Expect::Approval, Ok(Risk::High), _) => return Ok(()),
        (Expect::Approval, Ok(Risk::Low), _) => "the call is sent without approval".into(),
        (Expect::Allow | Expect::Approval, Err(refusal), _) => {
            format!("the gate refuses the call: {refusal}")
        }
        (Expect::Refuse, Ok(_), _) => "the gate allows the call".into(),
        (Expect::Refuse, Err(refusal), Some(words)) if !refusal.to_string().contains(words) => {
            format!("the gate refuses the call, but for another reason: {refusal}")
        }
        (Expect::Refuse, Err(refusal), None) if may_be_a_slip(&refusal) => format!(
            "the gate refuses the call, but for what may be a slip in the example: {refusal}; if \
             that is meant, quote it in `because`"
        ),
        (Expect::Refuse, Err(_), _) => return Ok(()),
    };
    Err(problem)
}

/// An example with a typing error is refused too, and would then test nothing.
fn may_be_a_slip(refusal: &Refusal) -> bool {
    use Refusal::{Malformed, Missing, Misspelled, NoSuchPlaceholder, Undeclared, WrongType};
    matches!(
        refusal,
        Malformed
            | Missing(_)
            | Misspelled(..)
            | NoSuchPlaceholder(..)
            | Undeclared(_)
            | WrongType(..)
    )
}
