//! Lets a test play the enclave towards a real host.

use cloister_protocol::link::{self, Address, Purpose, State};
use cloister_protocol::{frame, limits, random_id};
use tokio::sync::{Mutex, mpsc};

/// An address for an enclave that no other test has.
pub fn new_link() -> String {
    format!("@{}", random_id().unwrap())
}

/// An enclave that says it is ready, and keeps the connections that its host leaves.
pub struct PlayedEnclave {
    /// For the host's `--enclave`.
    pub address: String,
    spares: Mutex<mpsc::UnboundedReceiver<link::Stream>>,
}

impl PlayedEnclave {
    pub async fn start() -> Self {
        let address = new_link();
        let (listener, _) = address.parse::<Address>().unwrap().listen().await.unwrap();
        let (left, spares) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            loop {
                let mut stream = listener.accept().await;
                match Purpose::read(&mut stream).await {
                    Some(Purpose::Spare) => drop(left.send(stream)),
                    Some(Purpose::Watch) => drop(tokio::spawn(beat(stream))),
                    _ => {}
                }
            }
        });
        Self { address, spares: Mutex::new(spares) }
    }

    /// A connection on which the host waits for a request.
    pub async fn spare(&self) -> link::Stream {
        self.spares.lock().await.recv().await.unwrap()
    }
}

async fn beat(mut stream: link::Stream) {
    while frame::write(&mut stream, &State::Ready, limits::GREETING).await.is_ok() {
        tokio::time::sleep(link::HEARTBEAT).await;
    }
}
