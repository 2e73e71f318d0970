//! Keeps in touch with the enclave: watches its state, and leaves it connections for its requests.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::limits;
use cloister_protocol::link::{self, Purpose, State};
use futures_util::future::select_all;
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::egress::Egress;

/// How many requests the enclave can start without waiting for a new connection.
const SPARES: usize = 16;
const DIAL_TIME: Duration = Duration::from_secs(10);
/// An enclave that misses its heartbeat for this long counts as gone.
const SILENCE: Duration = Duration::from_secs(30);
/// The first pause before dialling again, which doubles up to the second.
const PAUSES: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(100));

pub struct Enclave {
    address: link::Address,
    /// Its last word, while it can be reached.
    state: watch::Sender<Option<State>>,
    /// Cancelled once this host drains.
    pub leaving: CancellationToken,
}

impl Enclave {
    pub fn new(address: link::Address) -> Self {
        Self { address, state: watch::Sender::new(None), leaving: CancellationToken::new() }
    }

    pub fn state(&self) -> Option<State> {
        *self.state.borrow()
    }

    pub async fn connect(&self, purpose: Purpose) -> io::Result<link::Stream> {
        timeout(DIAL_TIME, self.address.connect(purpose)).await?
    }

    /// Answers the enclave's requests with `egress`, whenever there is an enclave.
    pub async fn attend(self: Arc<Self>, egress: Arc<Egress>) -> Infallible {
        let mut pause = PAUSES.0;
        loop {
            let spares = select_all((0..SPARES).map(|_| Box::pin(self.keep_spare(&egress))));
            let Err(error) = tokio::select! {
                ended = self.watch() => ended,
                (never, ..) = spares => match never {},
            };
            if self.state.send_replace(None).is_some() {
                tracing::warn!(enclave = %self.address, "the enclave is gone: {error}");
                pause = PAUSES.0;
            }
            sleep(pause).await;
            pause = PAUSES.1.min(pause * 2);
        }
    }

    async fn watch(&self) -> Result<Infallible, FrameError> {
        let (mut states, mut orders) = self.connect(Purpose::Watch).await?.into_split();
        let listen = async {
            loop {
                let told = timeout(SILENCE, frame::read(&mut states, limits::GREETING)).await;
                let state: State = told.map_err(io::Error::from)??;
                if self.state.send_replace(Some(state)) != Some(state) {
                    tracing::info!(state = <&str>::from(state), "the enclave's state has changed");
                }
            }
        };
        let dismiss = async {
            self.leaving.cancelled().await;
            orders.write_u8(0).await?;
            std::future::pending().await
        };
        tokio::select! {
            ended = listen => ended,
            ended = dismiss => ended,
        }
    }

    async fn keep_spare(&self, egress: &Arc<Egress>) -> Infallible {
        // A port forwarder takes connections before the enclave is there.
        let _ = self.state.subscribe().wait_for(Option::is_some).await;
        loop {
            match self.connect(Purpose::Spare).await {
                Ok(spare) if link::speaks(&spare).await => {
                    tokio::spawn(Arc::clone(egress).serve(spare));
                }
                _ => sleep(PAUSES.1).await,
            }
        }
    }
}
