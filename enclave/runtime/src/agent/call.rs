//! The way of one call: the gate, a person if it is risky, the keeper, and then the tool.

use cloister_privacy::{First, Masked, ProposedCall, Refusal, Released, ToolFailure};
use cloister_protocol::api::{Event, Failure, Fault, Seen};
use cloister_protocol::client_tools::Handed;
use cloister_protocol::manifest::{Risk, Shape};
use cloister_protocol::receipt::Outcome;
use cloister_protocol::{audit, random_id};
use tokio::time::timeout;

use super::{Agent, Asker};
use crate::keeper::{Charge, Denied, Logged, Terms};
use crate::result::{self, Filtered};
use crate::tools::ToolError;

/// A call that the keeper has let through.
struct Admitted<'m> {
    logged: Logged,
    /// The tool's coarser rules, if the user's budget is spent.
    coarser: Option<&'m Shape>,
}

impl<'a> Agent<'a> {
    /// Runs one call that the model proposed, and shows the model what it may see of it.
    pub(super) async fn run_call(&mut self, call: &ProposedCall) -> Result<(), Failure> {
        let mut entry = self.begin(call);
        let released = match self.gate.release(call, &mut self.turn) {
            Ok(released) => released,
            Err(refusal) => return self.refuse(call, entry, refusal).await,
        };
        entry.placeholders = released.placeholders().map(ToString::to_string).collect();
        let is_clients = released.tool().server().is_none();
        if is_clients && self.turn.calls.are_awaited() && self.turn.toolbox().one_at_a_time {
            return self.refuse(call, entry, Refusal::OneAtATime).await;
        }
        if let Some(first) = self.turn.calls.first_like(&released) {
            return self.repeat(call, entry, first).await;
        }
        if released.tool().risk == Risk::High
            && let Err(refusal) = self
                .approval(&released, &mut entry)
                .await?
                .and_then(|()| self.gate.allows_now((released.name(), released.tool())))
        {
            return self.refuse(call, entry, refusal).await;
        }
        let admitted = match self.admit(&released, &entry).await {
            Ok(admitted) => admitted,
            Err(Denied::Exhausted) => {
                return self.refuse(call, entry, Refusal::BudgetExhausted).await;
            }
            Err(Denied::Repeat) => return self.refuse(call, entry, Refusal::AlreadySent).await,
            Err(Denied::Failed(failure)) => {
                self.end_call(call, Outcome::Refused(failure.to_string()), None).await;
                return Err(failure);
            }
        };
        self.turn.calls.send(&released, entry.approver);
        match is_clients {
            true => self.hand_over(call, &released, admitted).await,
            false => self.call_tool(call, &released, admitted).await,
        }
    }

    /// Starts the account of `call`, and returns what the owner's log is to say of it.
    pub(super) fn begin(&mut self, call: &ProposedCall) -> audit::Call {
        audit::Call {
            user: self.caller.user.name.clone(),
            turn: self.key.id,
            tool: self.turn.real_tool(&call.tool),
            placeholders: self.turn.placeholders_in(call),
            approver: None,
            number: self.turn.begin_call(call),
        }
    }

    pub(super) async fn refuse(
        &mut self,
        call: &ProposedCall,
        entry: audit::Call,
        refusal: Refusal,
    ) -> Result<(), Failure> {
        let logged = self.enclave.keeper.refuse(entry, refusal.for_log()).await;
        self.end_call(call, Outcome::Refused(refusal.to_string()), Some(Masked::from(&refusal)))
            .await;
        logged
    }

    async fn repeat(
        &mut self,
        call: &ProposedCall,
        entry: audit::Call,
        first: First,
    ) -> Result<(), Failure> {
        let logged = self.enclave.keeper.repeat(entry, first.number).await;
        if first.result.is_none() {
            self.turn.calls.await_too(first.number, call);
        }
        self.end_call(call, Outcome::Repeated(first.number), first.result).await;
        logged
    }

    async fn admit(
        &mut self,
        released: &Released<'a>,
        entry: &audit::Call,
    ) -> Result<Admitted<'a>, Denied> {
        let (tool, keeper) = (released.tool(), &self.enclave.keeper);
        let (caller, enclave) = (self.caller, self.enclave);
        let confirm = async || caller.again(enclave).await.map(drop);
        let terms = Terms {
            charge: tool.budget.map(|budget| Charge { epsilon: tool.result.epsilon(), budget }),
            once: (tool.risk == Risk::High).then(|| self.key.idempotency_key(released)),
        };
        match (keeper.admit(entry.clone(), terms, confirm()).await, &tool.exhausted) {
            (Err(Denied::Exhausted), Some(coarser)) => {
                let logged =
                    keeper.admit(entry.clone(), Terms { charge: None, ..terms }, confirm()).await?;
                let name = released.name();
                self.notice(format!(
                    "your privacy budget for {name} is spent, so its result is coarser"
                ))
                .await;
                Ok(Admitted { logged, coarser: Some(coarser) })
            }
            (logged, _) => Ok(Admitted { logged: logged?, coarser: None }),
        }
    }

    async fn hand_over(
        &mut self,
        call: &ProposedCall,
        released: &Released<'a>,
        Admitted { logged, coarser }: Admitted<'a>,
    ) -> Result<(), Failure> {
        let (id, tool) = (random_id()?, released.name().to_string());
        logged.hand_over();
        self.turn.hand_over(call, released, id, coarser.is_some());
        self.handed.push(Handed { id, tool, arguments: released.body().clone() });
        self.end_call(call, Outcome::HandedOver, None).await;
        Ok(())
    }

    async fn call_tool(
        &mut self,
        call: &ProposedCall,
        released: &Released<'a>,
        admitted: Admitted<'a>,
    ) -> Result<(), Failure> {
        let filtered = self.send_when_free(released, &admitted).await;
        admitted.logged.end(filtered.as_ref().map(drop).map_err(ToolError::for_log));
        match filtered {
            Ok(Filtered { masked, blurred }) => {
                self.end_call(call, Outcome::Answered, Some(masked)).await;
                for how in blurred {
                    self.notice(format!("{}: {how}", call.tool)).await;
                }
                Ok(())
            }
            Err(error) => {
                let failure = ToolFailure::from(&error).into();
                self.end_call(call, Outcome::Failed(error.to_string()), Some(failure)).await;
                match self.asker {
                    // The model's apology would pass for the row's answer.
                    Asker::Batch(_) if error.may_pass() => {
                        Err(Failure::new(Fault::ToolFailed, format_args!("{}: {error}", call.tool)))
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    /// A call is sent again only for a row, and only if the tool has said that it did not act.
    async fn send_when_free(
        &mut self,
        released: &Released<'a>,
        Admitted { logged, coarser }: &Admitted<'a>,
    ) -> Result<Filtered, ToolError> {
        let (tool, key) = (released.tool(), self.key.idempotency_key(released));
        let rules = (released.name(), coarser.unwrap_or(&tool.result));
        let mut patience = self.enclave.schedule.patience();
        loop {
            let exchange = async {
                let returned = self.enclave.tools.call(released, key, logged).await?;
                result::filter(&mut self.turn, self.detector, rules, returned).await
            };
            match (timeout(tool.timeout(), exchange).await, self.asker) {
                (Ok(Err(busy @ ToolError::Busy(_, asked))), Asker::Batch(_)) => {
                    if !patience.wait(asked).await {
                        return Err(busy);
                    }
                }
                (filtered, _) => return filtered.unwrap_or(Err(ToolError::TimedOut)),
            }
        }
    }

    /// Tells the user how the call under way has ended, and shows the model its `result`.
    async fn end_call(&mut self, call: &ProposedCall, outcome: Outcome, result: Option<Masked>) {
        if matches!(outcome, Outcome::Refused(_) | Outcome::Repeated(_)) {
            self.turn.withdraw();
        }
        let number = self.turn.calls.count();
        if let Some(ended) = self.turn.calls.end(number, outcome, result.as_ref()).cloned() {
            self.send(Event::Call(ended)).await;
        }
        if let Some(result) = result {
            if self.options.explain {
                self.explain(Seen::Result, &self.turn.shown(&result)).await;
            }
            self.turn.end_call(call, result);
        }
    }
}
