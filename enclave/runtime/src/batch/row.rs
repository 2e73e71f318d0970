//! One row through the agent. Nobody watches it, so what a person would notice in a question, such
//! as a cut answer or a tool that is down, makes the row fail and be run again.

use std::panic::AssertUnwindSafe;

use cloister_protocol::api::{Failure, Fault, Finish, Options, Usage};
use cloister_protocol::batch::{Answer, Input, Outcome};
use cloister_protocol::limits;
use futures_util::FutureExt;

use super::run::cancelled;
use super::work::Work;
use crate::agent::{Agent, Asker, Order, detect, unanswerable};
use crate::room::{Claim, NoRoom};

/// What is kept of each text of a call, where they would not all fit.
const SHORT: usize = 256;

/// Room for a row. It is waited for before a slot is, since other users' batches need those.
pub(super) async fn claim(work: &Work, input: &Input) -> Result<Claim, NoRoom> {
    work.enclave.room.claim_in_turn(&work.caller.user.name, work.questions.size(input)).await
}

/// The row's outcome, once it has had room and a slot.
pub(super) async fn in_turn(work: &Work, place: (usize, usize), input: &Input) -> Option<Outcome> {
    let claim = work.stop.run_until_cancelled(claim(work, input)).await?;
    let _slot = work.stop.run_until_cancelled(work.enclave.schedule.slot()).await?;
    answer(work, place, input, claim).await
}

/// The row's outcome. There is none if the run was stopped before the row had done anything to
/// account for.
pub(super) async fn answer(
    work: &Work,
    place: (usize, usize),
    input: &Input,
    claim: Result<Claim, NoRoom>,
) -> Option<Outcome> {
    let claim = match claim {
        Ok(claim) => claim,
        Err(lack) => return Some(failed(lack.into())),
    };
    // A row without an outcome would be started again and again.
    let outcome = AssertUnwindSafe(claim.cover(attempt(work, place, input))).catch_unwind().await;
    let outcome =
        outcome.unwrap_or_else(|_| failed(Failure::new(Fault::Unavailable, "the enclave failed")));
    if outcome.calls.is_empty()
        && outcome.answer.as_ref().is_err_and(|it| it.fault == Fault::Cancelled)
    {
        return None;
    }
    Some(after(None, outcome))
}

/// `outcome`, having taken in that of an `earlier` attempt, and cut to the limit.
pub(super) fn after(earlier: Option<Outcome>, mut outcome: Outcome) -> Outcome {
    if let Some(Outcome { calls, usage, .. }) = earlier {
        outcome.calls.splice(..0, calls);
        outcome.usage += usage;
    }
    if let Err(too_large) = limits::OUTCOME.check(outcome.size()) {
        outcome.answer = Err(too_large.into());
        for text in outcome.calls.iter_mut().flat_map(|it| [&mut it.tool, &mut it.arguments]) {
            text.truncate(text.floor_char_boundary(SHORT));
        }
        while limits::OUTCOME.check(outcome.size()).is_err() {
            outcome.calls.truncate(outcome.calls.len() / 2);
        }
    }
    outcome
}

async fn attempt(work: &Work, place: (usize, usize), input: &Input) -> Outcome {
    let Work { enclave, caller, stored, detector, questions, stop } = work;
    let manifest = enclave.identity.bundle.manifest();
    let turn = match detect(detector, questions.size(input), || questions.begin(manifest, input)) {
        Ok(turn) => turn,
        Err(error) => return failed(unanswerable(error)),
    };
    let [number @ .., _, _, _, _] = stored.shelf.id.0;
    let (options, asker) = (questions.options(input), Asker::Batch(u64::from_le_bytes(number)));
    let (key, toolbox) = (stored.shelf.turn(place), &turn.toolbox());
    let mut agent =
        Agent::new(enclave, detector, turn, Order { caller, key, toolbox, options, asker });
    let finish = stop.run_until_cancelled(agent.run()).await.unwrap_or_else(|| Err(cancelled()));
    let answer = finish.and_then(|finish| {
        check(finish, input, options)?;
        Ok(Answer { text: agent.turn.answer().clone(), finish })
    });
    let calls = &agent.turn.calls;
    Outcome { answer, calls: calls.all(), notices: calls.notices(), usage: agent.usage }
}

/// A chat's result says how it finished. A table has only its `error`.
fn check(finish: Finish, input: &Input, options: &Options) -> Result<(), Failure> {
    let cause = match (input, finish) {
        (Input::Cells(_), Finish::ContentFilter) => "the model's provider withheld the answer",
        (Input::Cells(_), Finish::Length) if options.sampling.max_completion_tokens.is_none() => {
            "the answer was cut short at the model's limit on tokens"
        }
        _ => return Ok(()),
    };
    Err(Failure::new(Fault::ModelFailed, cause))
}

fn failed(failure: Failure) -> Outcome {
    Outcome {
        answer: Err(failure),
        calls: Vec::new(),
        notices: Vec::new(),
        usage: Usage::default(),
    }
}
