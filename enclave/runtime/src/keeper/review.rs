//! The enclave's requests about transcripts. Those that wait together travel together, and so share
//! one flush of the keeper's disk.

use std::sync::Arc;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::audit::Event;
use cloister_protocol::keeper::{Answer, Request};
use cloister_protocol::review::{self, Change, Opening, Reply, Verdict};
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::{Keeper, PATIENCE};

/// The most that travel together. None, and no answer, is much above 2 MiB.
const GROUP: usize = 32;

/// Places for the shells that the keeper has missed.
static OVERDUE: Semaphore = Semaphore::const_new(10_000);

const LACK: &str = "transcripts and lists are with the keeper";

pub(super) type Asked = (review::Request, oneshot::Sender<review::Answer>);

impl Keeper {
    pub async fn review(&self, request: review::Request) -> Result<review::Answer, Failure> {
        let (reply, replied) = oneshot::channel();
        let _ = self.reviews.send((request, reply));
        self.patiently(replied, LACK).await
    }

    /// The verdict on a turn, if it comes in time. If not, the shell still gets to the keeper once
    /// that is back, as long as the enclave lives.
    pub async fn open(self: &Arc<Self>, opening: Opening) -> Option<Verdict> {
        if let Ok(review::Answer::Verdict(verdict)) =
            self.review(review::Request::Open(opening.clone())).await
        {
            return Some(verdict);
        }
        let (keeper, place) = (Arc::clone(self), OVERDUE.try_acquire().ok()?);
        tokio::spawn(async move {
            while keeper.review(review::Request::Open(opening.clone())).await.is_err() {
                tokio::time::sleep(PATIENCE).await;
            }
            drop(place);
        });
        None
    }

    /// For the requests that a person waits for.
    pub async fn reply_to(&self, request: review::Request) -> Result<Reply, Failure> {
        match self.review(request).await? {
            review::Answer::Reply(reply) => reply,
            _ => Err(Failure::new(
                Fault::Unavailable,
                "the keeper's answer does not fit the request",
            )),
        }
    }

    /// Logs the change of the supervisor `user`, and then makes it.
    pub async fn change(&self, user: &str, change: Change) -> Result<Reply, Failure> {
        self.log(Event::List { user: user.into(), change: change.clone() }, LACK).await?;
        self.reply_to(review::Request::Change(user.into(), change)).await
    }

    pub(super) async fn pass_on_reviews(
        self: Arc<Self>,
        mut queue: mpsc::UnboundedReceiver<Asked>,
    ) {
        let mut waiting = Vec::new();
        while queue.recv_many(&mut waiting, GROUP).await > 0 {
            let (requests, replies): (Vec<_>, Vec<_>) =
                waiting.drain(..).filter(|(_, reply)| !reply.is_closed()).unzip();
            let answered = self.ask(Request::Review(requests), LACK).await;
            if let Ok((Answer::Review(answers), _)) = answered {
                replies
                    .into_iter()
                    .zip(answers)
                    .for_each(|(reply, answer)| drop(reply.send(answer)));
            }
        }
    }
}
