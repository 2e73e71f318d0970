//! Who leads a batch. The stream has its terms in order, and the host of the leader answers on the
//! term's own subject for as long as its enclave holds on. So no clock decides that one has ended.

use std::sync::Arc;
use std::time::Duration;

use async_nats::{Request, RequestErrorKind, Subscriber};
use cloister_protocol::batch::BatchId;
use cloister_protocol::batch::queue::{Claim, Lead, Term};
use cloister_protocol::host::{Destination, Unavailable};
use cloister_protocol::{link, stored};
use futures_util::StreamExt;
use tokio::io::AsyncReadExt;
use tokio::time::sleep;

use super::stream::FORMAT;
use super::{Nats, subject};

const LEAD: &str = "lead";
/// A leader's host that stays silent so often for so long is taken for dead.
const SILENCE: (usize, Duration) = (3, Duration::from_secs(2));
/// How often a leader's host looks for a later term.
const CHECK_AFTER: Duration = Duration::from_secs(1);

/// A term of this host's enclave.
pub struct Holding {
    nats: Arc<Nats>,
    id: BatchId,
    term: Term,
    questions: Subscriber,
}

impl Nats {
    pub async fn lead(&self, id: BatchId) -> Result<Lead, Unavailable> {
        let Some((_, term)) = self.term(id).await? else { return Ok(Lead::Free(None)) };
        // The enclave knows its own runs better.
        let holder = self.holder(term).await.filter(|holder| *holder != self.replicas.own);
        Ok(holder.map_or(Lead::Free(Some(term)), |holder| Lead::Held(term, holder)))
    }

    pub async fn claim(
        self: &Arc<Self>,
        id: BatchId,
        Claim { term, over }: Claim,
    ) -> Result<Holding, Unavailable> {
        self.check(id).await?;
        let questions = self.client.subscribe(term_subject(term)).await;
        let questions = questions.map_err(|_| Unavailable::StoreFailed)?;
        let (number, last) = self.term(id).await?.unzip();
        if last == over && last != Some(term) {
            match self.stream.publish(&subject(id, LEAD), &term, number.or(Some(0))).await {
                // It may have lost to its own first attempt.
                Err(Unavailable::Claimed) => {}
                published => published?,
            }
        }
        match self.term(id).await? {
            Some((_, last)) if last == term => {
                Ok(Holding { nats: Arc::clone(self), id, term, questions })
            }
            _ => Err(Unavailable::Claimed),
        }
    }

    async fn term(&self, id: BatchId) -> Result<Option<(u64, Term)>, Unavailable> {
        self.stream.last(&subject(id, LEAD)).await
    }

    async fn holder(&self, term: Term) -> Option<Destination> {
        for _ in 0..SILENCE.0 {
            let question = Request::new().timeout(Some(SILENCE.1));
            match self.client.send_request(term_subject(term), question).await {
                Ok(answer) => return stored::decode(FORMAT, &answer.payload).ok(),
                Err(error) if error.kind() == RequestErrorKind::NoResponders => break,
                Err(_) => {}
            }
        }
        None
    }
}

impl Holding {
    /// Answers for the term until the enclave lets go, or is shown by the close that it has ended.
    pub async fn keep(self, mut enclave: link::Stream) {
        let Self { nats, id, term, mut questions } = self;
        let _counted = nats.terms.token();
        let Ok(own) = stored::encode(FORMAT, &nats.replicas.own) else { return };
        let answer = async {
            while let Some(question) = questions.next().await {
                if let Some(asker) = question.reply {
                    let _ = nats.client.publish(asker, own.clone().into()).await;
                }
            }
        };
        let is_other = |last: Option<(u64, Term)>| last.is_none_or(|(_, last)| last != term);
        let outlive = async {
            while !nats.term(id).await.is_ok_and(is_other) {
                sleep(CHECK_AFTER).await;
            }
        };
        tokio::select! {
            () = answer => {}
            () = outlive => {}
            _ = enclave.read_u8() => {}
        }
    }
}

fn term_subject(term: Term) -> String {
    format!("cloister.term.{term}")
}
