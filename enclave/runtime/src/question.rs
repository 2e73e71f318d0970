//! A person's question: open the conversation, let the agent answer, sign, and seal it again.

use std::time::SystemTime;

use cloister_privacy::Conversation;
use cloister_protocol::api::{Done, Event, Failure, Question, Sealed};
use cloister_protocol::receipt::{Account, Receipt, handed_digest};
use cloister_protocol::{Digest, random_id, token};
use tokio::sync::mpsc;

use crate::Enclave;
use crate::agent::{Agent, Asker, Order, TurnKey, compute, detect, unanswerable};
use crate::caller::Caller;
use crate::resume::take_results;
use crate::seal::Seal;

/// Answers one question, and sends what happens on the way to `events`.
pub async fn answer(
    enclave: &Enclave,
    caller @ Caller { user, lease, .. }: &Caller,
    question: Question,
    sealed: Option<Sealed>,
    events: &mpsc::Sender<Event>,
) -> Result<Done, Failure> {
    let bundle = &enclave.identity.bundle;
    let keeper = &lease.grant.conversation_secrets;
    let seal = Seal { keeper, client: &question.secret, user: &user.name };
    let size = question
        .messages
        .iter()
        .map(|message| size_of_val(message) + message.text.expose().len())
        .sum::<usize>()
        + question
            .tools
            .declared
            .iter()
            .map(|tool| tool.description.expose().len() + tool.parameters.expose().len())
            .sum::<usize>()
        + sealed.as_ref().map_or(0, |sealed| sealed.0.len());
    let detector = &enclave.detector.remembering();
    let conversation = match sealed {
        Some(sealed) => open(enclave, &seal, &sealed, lease.now()).await?,
        None => Conversation::default(),
    };
    let conversation =
        take_results(conversation, bundle.manifest(), detector, &question.tools.results).await?;
    let id = conversation
        .paused_turn()
        .filter(|_| question.tools.continues)
        .map_or_else(random_id, Ok)?;
    let turn = detect(detector, size, || {
        let read = detector.read_messages_ahead(&conversation, &question.messages);
        read.map_err(|unread| unanswerable(unread.into()))?;
        conversation.begin(bundle.manifest(), detector, &question).map_err(unanswerable)
    })?;

    let _waiting = enclave.schedule.question();
    let (key, toolbox) = (TurnKey::new(id, &question.secret), &turn.toolbox());
    let order =
        Order { caller, key, toolbox, options: &question.options, asker: Asker::Person(events) };
    let mut agent = Agent::new(enclave, detector, turn, order);
    let finish = agent.run().await;
    let transcript = agent.record(question.name, &finish).await;
    let finish = finish?;

    let Agent { turn, handed, usage, .. } = agent;
    // Results count too, and it takes a while even to free millions of values.
    let size = size + turn.size();
    let account = Account {
        time: token::seconds(lease.now()),
        turn: id,
        transcript,
        user: user.name.clone(),
        manifest: bundle.digest(),
        model: bundle.describe_model(),
        calls: turn.calls.all(),
        unused: compute(size, || turn.unused()),
        kinds: turn.kinds(),
        notices: turn.calls.notices(),
        handed: handed_digest(&Vec::from_iter(
            handed.iter().map(|it| (&*it.tool, it.arguments.expose())),
        )),
        answer: Digest::sha256(turn.answer().expose().as_bytes()),
    };
    let receipt = Receipt::sign(account, &enclave.identity.key)?;
    let conversation = if handed.is_empty() { turn.finish() } else { turn.pause(id) };
    let is_plain = conversation.is_plain();
    let sealed = compute(size, || seal.close(conversation, lease.now()))?;
    Ok(Done { conversation: sealed, is_plain, receipt, finish, handed, usage })
}

/// Another enclave may have sealed it under a secret so new that this one has yet to hear of it.
async fn open(
    enclave: &Enclave,
    seal: &Seal<'_>,
    sealed: &Sealed,
    now: SystemTime,
) -> Result<Conversation, Failure> {
    let open = |seal: &Seal| compute(sealed.0.len(), || seal.open(sealed, now));
    if let Ok(conversation) = open(seal) {
        return Ok(conversation);
    }
    let lease = enclave.keeper.fresh_lease().await?;
    open(&Seal { keeper: &lease.grant.conversation_secrets, ..*seal })
}
