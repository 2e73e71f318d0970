//! The leader's side of sharing: each twin adds seats, and a seat takes one row at a time. The
//! outcomes come back here to be stored, so a twin's death costs only its rows under way.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::queue::Term;
use cloister_protocol::batch::{Input, Outcome};
use cloister_protocol::host::Destination;
use futures_util::{FutureExt, stream};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::{Errand, LOOK_AFTER, Order};
use crate::batch::row;
use crate::batch::run::Run;
use crate::batch::work::Work;
use crate::twins::{Reply, Request};

/// How long a twin has to account for its rows after a stop, and to take its leave.
const PARTING_TIME: Duration = Duration::from_secs(5);

/// A row for a twin, and where its outcome goes.
type Task = ((usize, usize), Input, oneshot::Sender<Outcome>);
type Helper = mpsc::UnboundedSender<Task>;

/// The free seats of a run's twins.
pub struct Crew {
    free: Mutex<mpsc::UnboundedReceiver<Helper>>,
    vacate: mpsc::UnboundedSender<Helper>,
}

/// The right to give one row to a twin. It is free again when dropped, unless the twin has left.
pub struct Seat {
    helper: Helper,
    vacate: mpsc::UnboundedSender<Helper>,
}

impl Crew {
    pub fn new() -> Self {
        let (vacate, free) = mpsc::unbounded_channel();
        Self { free: Mutex::new(free), vacate }
    }

    pub async fn seat(&self) -> Option<Seat> {
        let helper = self.free.lock().await.recv().await?;
        Some(Seat { helper, vacate: self.vacate.clone() })
    }
}

impl Seat {
    /// The row's outcome from the twin, or else from here. A twin that cannot reach the model would
    /// fail rows faster than the others answer them, so such a row has a second try.
    pub async fn answer(
        &self,
        work: &Work,
        place: (usize, usize),
        input: &Input,
    ) -> Option<Outcome> {
        let (reply, replied) = oneshot::channel();
        let _ = self.helper.send((place, input.clone(), reply));
        let first = replied.await.ok();
        let may_pass = |it: &Failure| matches!(it.fault, Fault::Unavailable | Fault::ModelFailed);
        let is_open = |it: &Outcome| it.calls.is_empty() && it.answer.as_ref().is_err_and(may_pass);
        match first.as_ref().is_none_or(is_open) {
            true => row::in_turn(work, place, input).await.map(|it| row::after(first, it)),
            false => first,
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if !self.helper.is_closed() {
            let _ = self.vacate.send(self.helper.clone());
        }
    }
}

/// Invites each replica as it turns up, and again when it has left.
pub(super) async fn recruit(run: &Arc<Run>, term: Term) -> Infallible {
    let mut invited = HashMap::<Destination, JoinHandle<_>>::new();
    loop {
        invited.retain(|_, task| !task.is_finished());
        let is_going_on = !run.work.stop.is_cancelled() && !run.leave.is_cancelled();
        for replica in run.work.enclave.replicas().await.into_iter().filter(|_| is_going_on) {
            let attend = |at: &Destination| tokio::spawn(attend(Arc::clone(run), term, at.clone()));
            invited.entry(replica).or_insert_with_key(attend);
        }
        sleep(LOOK_AFTER).await;
    }
}

/// Keeps one twin supplied, until it leaves or the run has ended.
async fn attend(run: Arc<Run>, term: Term, replica: Destination) -> Result<(), Failure> {
    let Work { enclave, caller, stored, stop, .. } = &*run.work;
    let (orders, mut to_send) = mpsc::unbounded_channel();
    let order = |order| drop(orders.send(order));
    let request = Request::Batch(stored.shelf.key.clone(), Errand::Help(stored.submission, term));
    let to_send = stream::poll_fn(move |context| to_send.poll_recv(context));
    let mut answers = enclave.twin(&replica).await?.converse(caller, request, to_send).await?;

    let (helper, mut tasks) = mpsc::unbounded_channel::<Task>();
    let (mut under_way, mut is_leaving) = (HashMap::new(), false);
    let mut wills = interval(LOOK_AFTER);
    wills.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut stopped = pin!(stop.cancelled().fuse());
    let mut overdue = pin!(stop.cancelled().then(|()| sleep(PARTING_TIME)));
    let farewell = loop {
        tokio::select! {
            biased;
            () = run.over.cancelled() => break run.farewell(),
            () = &mut stopped => order(Order::Stop),
            () = &mut overdue => break Some(None),
            _ = wills.tick() => order(Order::Will(run.will())),
            Some((place, input, reply)) = tasks.recv(), if !is_leaving => {
                under_way.insert(place, reply);
                order(Order::Row(place, input));
            }
            answer = answers.next() => match answer? {
                Reply::Helping => {
                    let seats = 0..enclave.schedule.seats();
                    seats.for_each(|_| drop(run.crew.vacate.send(helper.clone())));
                }
                Reply::Ended(place, outcome) => {
                    if let Some((reply, outcome)) = under_way.remove(&place).zip(outcome) {
                        let _ = reply.send(outcome);
                    }
                }
                _ => {
                    is_leaving = true;
                    tasks.close();
                    while tasks.try_recv().is_ok() {}
                }
            },
        }
        if is_leaving && under_way.is_empty() {
            break Some(None);
        }
    };
    if let Some(trouble) = farewell {
        order(Order::Farewell(trouble));
    }
    drop((orders, tasks, under_way));
    let _ = timeout(PARTING_TIME, answers.close()).await;
    Ok(())
}
