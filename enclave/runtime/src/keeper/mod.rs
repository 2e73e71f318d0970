//! The enclave's secrets, its clock and its records, all of which are with the owner's keeper.

mod export;
mod guard;
mod journal;
mod lease;
mod log;
mod review;
mod session;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::audit::Seal;
use cloister_protocol::channel::Identity;
use cloister_protocol::keeper::{Answer, Request};
pub use cloister_protocol::keeper::{Charge, Terms};
use rustls::pki_types::UnixTime;
use rustls::time_provider::TimeProvider;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

pub use self::guard::while_valid;
pub use self::lease::Lease;
pub use self::log::{Denied, Logged};
use self::session::{Job, Session};
use crate::host::Host;

/// How long anything waits for the keeper: enough for it, or the host, to start again.
const PATIENCE: Duration = Duration::from_secs(5);

/// The way to the one session with the keeper.
pub struct Keeper {
    identity: Arc<Identity>,
    jobs: mpsc::UnboundedSender<Job>,
    reviews: mpsc::UnboundedSender<review::Asked>,
    /// It changes with each grant, and when the time turns out to have been behind.
    latest: watch::Sender<Option<Arc<Lease>>>,
    /// Why there is no session.
    trouble: watch::Sender<Option<String>>,
}

impl Keeper {
    /// Dials once, and from then on in the background.
    pub async fn start(host: Host, identity: Arc<Identity>) -> Arc<Self> {
        let (jobs, queue) = mpsc::unbounded_channel();
        let (latest, trouble) = (watch::Sender::new(None), watch::Sender::new(None));
        let (reviews, to_review) = mpsc::unbounded_channel();
        let keeper = Arc::new(Self { identity, jobs, reviews, latest, trouble });
        tokio::spawn(Arc::clone(&keeper).pass_on_reviews(to_review));
        let mut session = Session::new(Arc::clone(&keeper), host, queue);
        let first = session.dial().await;
        tokio::spawn(session.run(first));
        keeper
    }

    /// The lease under which a new request may start.
    pub fn lease(&self) -> Result<Arc<Lease>, Failure> {
        let lease = self.latest().filter(|lease| lease.is_current());
        lease.ok_or_else(|| self.away("the enclave has no secrets and no time from its keeper"))
    }

    /// The last lease however old, for requests that have started.
    pub fn latest(&self) -> Option<Arc<Lease>> {
        self.latest.borrow().clone()
    }

    /// The lease as the keeper has it after this call, whatever the host does to the timer.
    pub async fn fresh_lease(&self) -> Result<Arc<Lease>, Failure> {
        self.wait(Job::Refresh, "the enclave cannot do this without its keeper").await?;
        self.lease()
    }

    /// The lease that follows `known`, which may judge a token differently.
    pub async fn lease_after(&self, known: &Arc<Lease>) -> Result<Arc<Lease>, Failure> {
        let is_other =
            |latest: &Option<_>| latest.as_ref().is_none_or(|it| !Arc::ptr_eq(it, known));
        let _ = self.latest.subscribe().wait_for(is_other).await;
        self.lease()
    }

    /// The answer to `request`, and the enclave's own seal at that moment.
    async fn ask(&self, request: Request, lack: &str) -> Result<(Answer, Seal), Failure> {
        self.wait(|reply| Job::Ask((request, reply)), lack).await
    }

    /// Gives the session a job and waits for its reply, or else says that `lack`, and why.
    async fn wait<T>(
        &self,
        job: impl FnOnce(oneshot::Sender<T>) -> Job,
        lack: &str,
    ) -> Result<T, Failure> {
        let (reply, replied) = oneshot::channel();
        let _ = self.jobs.send(job(reply));
        self.patiently(replied, lack).await
    }

    async fn patiently<T>(&self, replied: oneshot::Receiver<T>, lack: &str) -> Result<T, Failure> {
        timeout(PATIENCE, replied).await.ok().and_then(Result::ok).ok_or_else(|| self.away(lack))
    }

    fn away(&self, lack: &str) -> Failure {
        let trouble = self.trouble.borrow();
        let cause = trouble.as_deref().unwrap_or("the keeper does not answer");
        Failure::new(Fault::Unavailable, format_args!("{lack}: {cause}; it keeps trying"))
    }
}

/// Certificates of tools and models are judged by the owner's time too.
impl TimeProvider for Keeper {
    fn current_time(&self) -> Option<UnixTime> {
        self.latest()?.now().duration_since(UNIX_EPOCH).ok().map(UnixTime::since_unix_epoch)
    }
}

impl fmt::Debug for Keeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keeper")
    }
}
