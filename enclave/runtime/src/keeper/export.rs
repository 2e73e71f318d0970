//! Passes the audit log from the keeper to an auditor, and signs its end.

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::audit::{self, Event, Head, Link, Note, Part, Seal, Stamped};
use cloister_protocol::keeper::{Answer, Request};
use cloister_protocol::receipt::Signed;
use tokio::sync::mpsc;

use super::Keeper;
use crate::caller::Caller;

const LACK: &str = "the audit log is with the keeper";

impl Keeper {
    /// Sends the whole log to `parts`, as it is once it has the event of this export.
    pub async fn export(&self, caller: &Caller, parts: &mpsc::Sender<Part>) -> Result<(), Failure> {
        caller.needs(&[audit::ROLE])?;
        self.log(Event::Export { user: caller.user.name.clone() }, LACK).await?;
        let (Answer::Snapshot(last, seals), own) = self.ask(Request::Snapshot, LACK).await? else {
            return Err(unusable());
        };
        let mut after = 0;
        while after < last.line {
            match self.ask(Request::Read { after, last: last.line }, LACK).await?.0 {
                Answer::Lines(lines, reached) if reached > after => {
                    after = reached;
                    let _ = parts.send(Ok(Some(lines))).await;
                }
                _ => return Err(unusable()),
            }
        }
        let _ = parts.send(Ok(Some(self.close(last, seals, own)?))).await;
        Ok(())
    }

    /// The lines after `last`: every enclave's seal, and the head.
    fn close(
        &self,
        mut last: Link,
        seals: Vec<Signed<Seal>>,
        own: Seal,
    ) -> Result<String, Failure> {
        let (now, key, mut lines) = (self.lease()?.now(), &self.identity.key, String::new());
        for signed in seals {
            let seal = Stamped::new(now, &signed.claimed_key(), Note::Seal { signed });
            last.append(&seal.body().map_err(|_| unusable())?, &mut lines);
        }
        let mut head = Stamped::new(now, &key.public(), None);
        let signed = Signed::sign(Head { time: head.time.clone(), last, seal: own }, key)?;
        head.what = Some(Note::Head { signed });
        last.append(&head.body().map_err(|_| unusable())?, &mut lines);
        Ok(lines)
    }
}

fn unusable() -> Failure {
    Failure::new(Fault::Unavailable, "the keeper did not give all of its log; export it again")
}
