//! The enclave's one socket. The host dials it to bring a client, to leave a spare connection for
//! the enclave's own requests, or to watch its state. Anyone may dial, so nothing here is believed.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::limits;
use cloister_protocol::link::{self, Listener, Purpose, State};
use tokio::io::AsyncReadExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::host::Host;
use crate::keeper::Keeper;

/// How long a connection may take to say what it is for.
const PATIENCE: Duration = Duration::from_secs(10);
/// Far more than one host leaves.
const MAX_SPARES: usize = 256;

pub struct Door {
    clients: mpsc::UnboundedSender<Visit>,
    spares: mpsc::Sender<link::Stream>,
    places: Arc<Semaphore>,
    dismissal: watch::Sender<()>,
    closed: CancellationToken,
    keeper: OnceLock<Arc<Keeper>>,
}

/// A client's connection, which holds one of the places until it is dropped.
pub struct Visit {
    pub stream: link::Stream,
    /// It changes when the client is to go elsewhere with its next request.
    pub dismissal: watch::Receiver<()>,
    _place: OwnedSemaphorePermit,
}

impl Door {
    /// Takes connections from now on. Clients wait in the queue until the enclave serves them.
    pub fn open(listener: Listener) -> (Arc<Self>, Host, mpsc::UnboundedReceiver<Visit>) {
        let ((clients, visits), (spares, left)) =
            (mpsc::unbounded_channel(), mpsc::channel(MAX_SPARES));
        let places = Arc::new(Semaphore::new(limits::CONNECTIONS as usize));
        let (dismissal, closed, keeper) = Default::default();
        let door = Arc::new(Self { clients, spares, places, dismissal, closed, keeper });
        let accepting = Arc::clone(&door);
        tokio::spawn(async move {
            loop {
                tokio::spawn(Arc::clone(&accepting).sort(listener.accept().await));
            }
        });
        (door, Host::new(left), visits)
    }

    /// From now on the enclave is ready whenever it has a lease from `keeper`.
    pub fn started(&self, keeper: Arc<Keeper>) {
        let _ = self.keeper.set(keeper);
    }

    /// Takes no more clients, and returns when those that are here have left, and
    /// the work that is shared with twins has been handed over.
    pub async fn drain(&self) {
        self.closed.cancel();
        self.dismissal.send_replace(());
        self.dismissal.closed().await;
    }

    /// It changes when work is to go elsewhere, and has changed if the door is already closed.
    pub fn dismissal(&self) -> watch::Receiver<()> {
        let mut dismissal = self.dismissal.subscribe();
        if self.closed.is_cancelled() {
            dismissal.mark_changed();
        }
        dismissal
    }

    async fn sort(self: Arc<Self>, mut stream: link::Stream) {
        match timeout(PATIENCE, Purpose::read(&mut stream)).await.ok().flatten() {
            Some(Purpose::Client) => self.admit(stream),
            Some(Purpose::Spare) => drop(self.spares.try_send(stream)),
            Some(Purpose::Watch) => drop(self.report(stream).await),
            None => {}
        }
    }

    fn admit(&self, stream: link::Stream) {
        // In this order, a client that comes as the door closes is either refused or dismissed.
        let dismissal = self.dismissal.subscribe();
        if let Ok(_place) = Arc::clone(&self.places).try_acquire_owned()
            && !self.closed.is_cancelled()
        {
            let _ = self.clients.send(Visit { stream, dismissal, _place });
        }
    }

    async fn report(&self, mut stream: link::Stream) -> Result<(), FrameError> {
        loop {
            frame::write(&mut stream, &self.state(), limits::GREETING).await?;
            if let Ok(asked) = timeout(link::HEARTBEAT, stream.read_u8()).await {
                asked?;
                self.dismissal.send_replace(());
            }
        }
    }

    fn state(&self) -> State {
        match self.keeper.get() {
            _ if self.closed.is_cancelled() => State::Draining,
            None => State::Starting,
            Some(keeper) if keeper.lease().is_err() => State::NoKeeper,
            Some(_) => State::Ready,
        }
    }
}
