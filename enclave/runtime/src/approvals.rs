//! The high-risk calls that wait for a person. A call stays in the memory of the enclave that has
//! its turn, and a command is passed on to every twin.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::approval::{ApprovalId, Command, Decision, Waiting};
use cloister_protocol::host::Destination;
use cloister_protocol::token::User;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::oneshot;

use crate::Enclave;
use crate::caller::Caller;
use crate::twins::{Reply, Request};

/// A decision, and the name of whoever made it.
type Answer = (Decision, String);

type Queue = HashMap<ApprovalId, (Waiting, oneshot::Sender<Answer>)>;

#[derive(Default)]
pub struct Approvals(Mutex<Queue>);

/// A call's place in the queue, which it leaves when this is dropped.
pub struct Place<'a> {
    approvals: &'a Approvals,
    id: ApprovalId,
    answer: oneshot::Receiver<Answer>,
}

/// Does as `caller` says, here and on the twins, and returns the calls that this concerned.
pub async fn serve(
    enclave: &Enclave,
    caller: &Caller,
    command: Command,
) -> Result<Vec<Waiting>, Failure> {
    let mut calls = enclave.approvals.command(&caller.user, command);
    let is_done = |calls: &[Waiting]| matches!(command, Command::Decide(..)) && !calls.is_empty();
    let replicas = if is_done(&calls) { Vec::new() } else { enclave.replicas().await };
    let mut twins = FuturesUnordered::new();
    for replica in replicas {
        twins.push(pass_on(enclave, caller, command, replica));
    }
    let message = "no call of that name waits for this user: it has been decided, its time is \
                   over, or it needs another user or role";
    let mut failure = Failure::new(Fault::NotFound, message);
    while !is_done(&calls)
        && let Some(answer) = twins.next().await
    {
        match answer {
            Ok(more) => calls.extend(more),
            // It may have taken the decision before it was lost.
            Err(lost) => failure = lost,
        }
    }
    calls.sort_by_key(|call| (call.expires, call.id.0));
    calls.dedup_by_key(|call| call.id);
    if matches!(command, Command::List) || is_done(&calls) { Ok(calls) } else { Err(failure) }
}

async fn pass_on(
    enclave: &Enclave,
    caller: &Caller,
    command: Command,
    replica: Destination,
) -> Result<Vec<Waiting>, Failure> {
    let Ok(twin) = enclave.twin(&replica).await else { return Ok(Vec::new()) };
    let mut answers = twin.ask(caller, Request::Approvals(command)).await?;
    let Reply::Calls(calls) = answers.next().await? else { return Ok(Vec::new()) };
    answers.close().await;
    Ok(calls)
}

impl Approvals {
    pub fn join(&self, call: Waiting) -> Place<'_> {
        let ((sender, answer), id) = (oneshot::channel(), call.id);
        self.queue().insert(id, (call, sender));
        Place { approvals: self, id, answer }
    }

    /// Does as `user` says with the calls that wait here, and returns those that this concerned.
    pub fn command(&self, user: &User, command: Command) -> Vec<Waiting> {
        let mut queue = self.queue();
        let Command::Decide(id, decision) = command else {
            let calls = queue.values().map(|(call, _)| call).filter(|call| may_decide(user, call));
            return calls.cloned().collect();
        };
        let is_theirs = queue.get(&id).is_some_and(|(call, _)| may_decide(user, call));
        let Some((call, answer)) = is_theirs.then(|| queue.remove(&id)).flatten() else {
            return Vec::new();
        };
        let _ = answer.send((decision, user.name.clone()));
        vec![call]
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Place<'_> {
    /// The answer, if one comes within `limit`.
    pub async fn answer(mut self, limit: Duration) -> Option<Answer> {
        if let Ok(answer) = tokio::time::timeout(limit, &mut self.answer).await {
            return answer.ok();
        }
        // Whoever was told that their decision counts has sent it under the lock.
        self.approvals.queue().remove(&self.id);
        self.answer.try_recv().ok()
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.approvals.queue().remove(&self.id);
    }
}

pub fn may_decide(user: &User, call: &Waiting) -> bool {
    call.role.as_ref().map_or(user.name == call.user, |role| user.roles.contains(role))
}
