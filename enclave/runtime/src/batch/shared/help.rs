//! A twin's side of sharing: it answers the rows that the leader sends, and is the leader's heir.

use std::pin::pin;
use std::sync::Arc;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::queue::{Lead, Term};
use cloister_protocol::{Digest, batch, limits};
use futures_util::{TryStreamExt, stream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::{Order, Succession};
use crate::batch::row;
use crate::batch::run::RETRY_AFTER;
use crate::batch::runs::Runs;
use crate::batch::work::{CHECK_AFTER, Work};
use crate::twins::{Replies, Reply};
use crate::upload::Upload;

/// How often an heir looks whether the leader has really gone.
const TRIES: usize = 120;

/// Takes the batch over when dropped, if the leader's will still stands.
struct Heir {
    work: Arc<Work>,
    term: Term,
    will: Option<batch::Run>,
}

pub(super) async fn help(
    work: Arc<Work>,
    submission: Digest,
    term: Term,
    upload: Upload,
    replies: &Replies,
) -> Result<(), Failure> {
    let refusal = |cause| Failure::new(Fault::InvalidRequest, cause);
    if work.stored.submission != submission {
        return Err(refusal("the store has another submission of the batch"));
    }
    let (runs, seats) = (&work.enclave.runs, work.enclave.schedule.seats());
    let mut orders = pin!(stream::try_unfold(upload, async |mut upload| {
        Ok::<_, Failure>(Some((upload.next_apart::<Order>(limits::CHUNK).await?, upload)))
    }));
    let mut heir = Heir { work: Arc::clone(&work), term, will: None };
    let (mut under_way, mut dismissal) = (JoinSet::new(), work.enclave.twins.dismissal());
    let (mut next_check, mut may_go_on, mut is_draining) = (Instant::now(), true, false);
    runs.note_end(&work, None);
    let mut reply = Some(Reply::Helping);
    loop {
        if let Some(reply) = reply.take() {
            let _ = replies.send(Ok(reply)).await;
        }
        let order = tokio::select! {
            order = orders.try_next() => match order {
                // It has no room for a row. The leader runs that one, and those under way may end.
                Err(failure) if failure.fault != Fault::InvalidRequest => {
                    heir.will = None;
                    let _ = replies.send(Ok(Reply::Leaving)).await;
                    while let Some(Ok(ended)) = under_way.join_next().await {
                        let _ = replies.send(Ok(ended)).await;
                    }
                    return Err(failure);
                }
                order => order?,
            },
            Some(ended) = under_way.join_next() => {
                reply = Some(ended.map_err(|_| Failure::new(Fault::Unavailable, "a row failed"))?);
                continue;
            }
            _ = dismissal.changed() => {
                (reply, heir.will, is_draining) = (Some(Reply::Leaving), None, true);
                continue;
            }
        };
        match order {
            Some(Order::Row(..)) if under_way.len() >= seats => {
                return Err(refusal("there are more rows than seats"));
            }
            Some(Order::Row(place, input)) => {
                if may_go_on && Instant::now() >= next_check {
                    may_go_on = work.check().await.is_ok();
                    next_check = Instant::now() + CHECK_AFTER;
                    reply = (!may_go_on).then_some(Reply::Leaving);
                }
                let work = may_go_on.then(|| Arc::clone(&work));
                under_way.spawn(async move {
                    let Some(work) = work else { return Reply::Ended(place, None) };
                    Reply::Ended(place, row::in_turn(&work, place, &input).await)
                });
            }
            Some(Order::Will(will)) => heir.will = will.filter(|_| !is_draining),
            Some(Order::Stop) => work.stop.cancel(),
            Some(Order::Farewell(trouble)) => {
                heir.will = None;
                runs.note_end(&work, trouble);
                return Ok(());
            }
            None => return Ok(()),
        }
    }
}

impl Drop for Heir {
    fn drop(&mut self) {
        if let Some(how) = self.will {
            tokio::spawn(inherit(Arc::clone(&self.work), self.term, how));
        }
    }
}

/// All heirs try, and the store lets one of them through.
async fn inherit(work: Arc<Work>, term: Term, how: batch::Run) {
    for _ in 0..TRIES {
        match work.stored.shelf.lead().await {
            _ if work.stop.is_cancelled() => return,
            Ok(Lead::Free(Some(last))) if last == term => {
                if Runs::join(Arc::clone(&work), how, Succession::Of(term)).next().await.is_ok() {
                    return tracing::info!("took over a batch from a twin");
                }
            }
            Ok(Lead::Held(last, _)) if last == term => {}
            Ok(_) => return,
            Err(_) => {}
        }
        sleep(RETRY_AFTER).await;
    }
}
