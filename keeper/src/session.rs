//! One enclave's session: verify it, then answer its requests for as long as the owner allows it.

use std::error::Error;
use std::time::{Duration, Instant, SystemTime};

use cloister_protocol::channel::{Enclave, TlsStream, Trust};
use cloister_protocol::keeper::{self, Answer, Dismissal, Grant, Group, Reply, Request, Response};
use cloister_protocol::receipt::Signed;
use cloister_protocol::release::Release;
use cloister_protocol::stored::FormatError;
use cloister_protocol::{frame, limits, token};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::records::{Place, Revision};
use crate::writer::Writer;
use crate::{KeeperError, Records};

/// An enclave that is silent for this long is gone.
const SILENCE: Duration = Duration::from_secs(30);
/// How often the evidence is judged again, and a new grant made.
const RENEW_AFTER: Duration = Duration::from_secs(30);
/// How long the signature on a release lasts: a lease, and as much again for a client's clock.
const RELEASE_LIFE: Duration = keeper::LEASE_TIME.saturating_mul(2);
/// How far the time of an event may be from the keeper's. The host can stop an enclave's timer.
const TIME_TOLERANCE: Duration = Duration::from_secs(5);

struct Session {
    enclave: Enclave,
    /// Its place in the log, once it has been welcomed.
    place: Option<Place>,
    /// The owner's rules that its last grant was made from, and when.
    granted: Option<(Revision, Instant)>,
}

pub async fn serve(writer: Writer, stream: TcpStream) {
    let (mut channel, enclave) = match verify(&writer, stream).await {
        Ok(verified) => verified,
        Err(error) => return tracing::warn!("gave nothing to a peer: {error}"),
    };
    let mut session = Box::new(Session { enclave, place: None, granted: None });
    let mut request = Request::Time;
    let dismissal = loop {
        let work = move |records: &Records| Ok((session.respond(records, request)?, session));
        let reply = match writer.run(work).await {
            Ok((Err(dismissal), _)) => break dismissal,
            Ok((reply, going_on)) => {
                session = going_on;
                reply
            }
            Err(error) => {
                tracing::error!("cannot serve an enclave: {error}");
                break Dismissal::Failed;
            }
        };
        let exchange = async {
            frame::write(&mut channel, &reply, limits::SESSION).await?;
            frame::read(&mut channel, limits::SESSION).await
        };
        let Ok(Ok(next)) = timeout(SILENCE, exchange).await else { return };
        request = next;
    };
    let farewell: Response = Err(dismissal);
    let _ = timeout(SILENCE, frame::write(&mut channel, &farewell, limits::SESSION)).await;
}

/// Retired releases pass too, so that their enclaves can be told.
async fn verify(
    writer: &Writer,
    mut stream: TcpStream,
) -> Result<(TlsStream<TcpStream>, Enclave), Box<dyn Error + Send + Sync>> {
    stream.set_nodelay(true)?;
    let pin = timeout(SILENCE, keeper::read_hello(&mut stream)).await??;
    let (keys, releases) = writer.run(|records| Ok((records.keys()?, records.releases()?))).await?;
    let key = keys.keeper(pin).ok_or("its manifest pins a key that this keeper does not have")?;
    let trusted: Vec<_> = releases.into_iter().map(|release| release.trust).collect();
    Ok(Trust::accept(&trusted, stream, &key, SystemTime::now()).await?.into_parts())
}

impl Session {
    /// The owner's rules are read in the transaction of the request, so none can slip past them.
    fn respond(&mut self, records: &Records, request: Request) -> Result<Response, KeeperError> {
        let (now, revision) = (SystemTime::now(), records.revision()?);
        let mut grant = None;
        if self.granted.is_none_or(|(seen, at)| seen != revision || at.elapsed() > RENEW_AFTER) {
            match self.grant(records, now)? {
                Ok(granted) => grant = Some(Box::new(granted)),
                Err(dismissal) => return Ok(Err(dismissal)),
            }
            self.granted = Some((revision, Instant::now()));
        }
        let Some(place) = &mut self.place else {
            // With it, the log satisfies a profile that follows the owner's signature.
            self.enclave.voucher.release = grant.as_ref().map(|grant| grant.release.clone());
            records.take_marks_of(&self.enclave.bundle, now)?;
            let (place, answer) = records.welcome(&self.enclave, now)?;
            self.place = Some(place);
            return Ok(Ok(Reply { now, grant, answer }));
        };
        if !records.holds(place)? {
            return Ok(Err(Dismissal::Outdated));
        }
        let answer = match request {
            Request::Time => Answer::Time,
            Request::Append(group) => append(records, place, &group, now)?,
            Request::Review(requests) => {
                let manifest = self.enclave.bundle.manifest();
                let answers = requests.into_iter().map(|it| records.review(manifest, it, now));
                Answer::Review(answers.collect::<Result<_, _>>()?)
            }
            Request::Snapshot => records.snapshot()?,
            Request::Read { after, last } => records.lines(after, last)?,
        };
        Ok(Ok(Reply { now, grant, answer }))
    }

    fn grant(
        &self,
        records: &Records,
        now: SystemTime,
    ) -> Result<Result<Grant, Dismissal>, KeeperError> {
        let voucher = &self.enclave.voucher;
        let releases = records.releases()?;
        let mut passing = releases.iter().filter(|release| {
            release.trust.manifest == voucher.binding.manifest
                && release.trust.check(voucher, now).is_ok()
        });
        let release = match passing.next_back() {
            Some(release) if release.retired.is_none() => release,
            Some(_) => return Ok(Err(Dismissal::Retired)),
            // Its collateral may have run out, which new evidence mends.
            None => return Ok(Err(Dismissal::Outdated)),
        };
        let keys = records.keys()?;
        let allowed = Release::new(&release.trust, token::seconds(now + RELEASE_LIFE));
        Ok(Ok(Grant {
            conversation_secrets: keys.conversation_secrets(),
            secrets: release.secrets.values()?,
            revocations: records.revocations(&keys)?,
            release: Signed::sign(allowed, &keys.owner()?)?,
            policy: toml::to_string(release.trust.verifier.policy())
                .map_err(|_| FormatError::Damaged)?,
        }))
    }
}

fn append(
    records: &Records,
    place: &mut Place,
    group: &Group,
    now: SystemTime,
) -> Result<Answer, KeeperError> {
    if now.duration_since(group.time).unwrap_or_else(|ahead| ahead.duration()) > TIME_TOLERANCE {
        return Ok(Answer::Mistimed);
    }
    match records.meet(&group.conditions, now)? {
        unmet if unmet.is_empty() => records.append(place, group).map(Answer::Appended),
        unmet => Ok(Answer::Unmet(unmet)),
    }
}
