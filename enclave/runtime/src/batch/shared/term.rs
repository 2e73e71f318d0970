//! Takes the lead of a batch, and keeps it for as long as the run lasts.

use std::convert::Infallible;
use std::sync::Arc;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::batch::queue::{Claim, Lead, Term};
use cloister_protocol::host::Unavailable;
use cloister_protocol::{link, random_id};
use tokio::io::AsyncReadExt;
use tokio::time::sleep;

use super::crew;
use crate::batch::run::{RETRY_AFTER, Run};
use crate::batch::shelf::Shelf;

/// Whom a new run may follow.
#[derive(Clone, Copy)]
pub enum Succession {
    /// Anyone who has ended.
    Anyone,
    /// Only the leader of this term. A later one has taken over, or has stopped the batch.
    Of(Term),
}

/// The lead of a batch, which ends when this is dropped.
pub struct Leadership {
    term: Term,
    hold: link::Stream,
}

/// The lead, unless the store is not shared.
pub async fn lead(shelf: &Shelf, succession: Succession) -> Result<Option<Leadership>, Failure> {
    let over = match (succession, shelf.lead().await?) {
        (_, Lead::Unshared) => return Ok(None),
        (_, Lead::Held(..)) => return Err(taken()),
        (Succession::Anyone, Lead::Free(last)) => last,
        (Succession::Of(term), Lead::Free(_)) => Some(term),
    };
    claim(shelf, over).await.map(Some)
}

pub(super) async fn claim(shelf: &Shelf, over: Option<Term>) -> Result<Leadership, Failure> {
    let term = random_id()?;
    let hold = shelf.claim(Claim { term, over }).await?.ok_or_else(taken)?;
    Ok(Leadership { term, hold })
}

impl Leadership {
    /// Finds twins for `run`, and winds it down if the lead is lost or this enclave drains.
    pub async fn serve(mut self, run: &Arc<Run>) -> Infallible {
        let (term, work) = (self.term, &run.work);
        let mut dismissal = work.enclave.twins.dismissal();
        let drain = async {
            let _ = dismissal.changed().await;
            run.leave.cancel();
        };
        let keep = async {
            self.keep(&work.stored.shelf).await;
            match work.stored.shelf.lead().await {
                Ok(Lead::Held(..)) => run.leave.cancel(),
                _ => work.stop.cancel(),
            }
        };
        tokio::join!(crew::recruit(run, term), drain, keep).0
    }

    /// Holds on through restarts of the host, and returns when there is a later term or no batch.
    async fn keep(&mut self, shelf: &Shelf) {
        loop {
            let _ = self.hold.read_u8().await;
            match shelf.claim(Claim { term: self.term, over: Some(self.term) }).await {
                Ok(Some(hold)) => self.hold = hold,
                Err(failure) if failure.fault == Fault::Unavailable => {}
                _ => return,
            }
            sleep(RETRY_AFTER).await;
        }
    }
}

fn taken() -> Failure {
    Failure::new(Fault::Unavailable, Unavailable::Claimed)
}
