//! Many conversations at once, among clients and servers that misbehave; and what they leave behind.

mod clients;
mod crowd;
mod forms;
mod residue_as_root;
mod room;

use std::time::Duration;

use cloister::{Ask, Client, Error, Profile, Token};
use cloister_tests::mock::{Party, Step, streamed};
use cloister_tests::{Service, World};
use futures_util::{StreamExt, stream};
use tokio::sync::oneshot;
use tokio::time::sleep;

/// A request that the model or a tool keeps waiting.
struct Held {
    arrival: oneshot::Receiver<()>,
    release: oneshot::Sender<()>,
}

impl Held {
    /// Scripts `party` to take `step` only when released.
    fn by(party: &Party, step: Step) -> Self {
        let ((arrive, arrival), (release, released)) = (oneshot::channel(), oneshot::channel());
        let wait = async move {
            arrive.send(()).unwrap();
            let _ = released.await;
        };
        party.will([Step::After(Box::pin(wait), Box::new(step))]);
        Self { arrival, release }
    }

    /// Drives `turn` until its request has arrived.
    async fn meet(&mut self, turn: &mut (impl Future<Output: std::fmt::Debug> + Unpin)) {
        tokio::select! {
            ended = turn => panic!("it has ended: {ended:?}"),
            arrived = &mut self.arrival => arrived.unwrap(),
        }
    }

    fn release(self) {
        self.release.send(()).unwrap();
    }
}

/// A response that is never silent for long, and never ends.
pub fn trickle() -> Step {
    streamed(stream::repeat(()).then(async |()| {
        sleep(Duration::from_millis(20)).await;
        Ok(" ".into())
    }))
}

async fn answer(client: &Client, token: &Token, question: &str) -> Result<String, Error> {
    Ok(client.ask(token, Ask::new(question)).await?.finish().await?.text.expose().into())
}

async fn user(world: &World, name: &str) -> Token {
    world.token(name, "support").await.as_str().into()
}

/// A keeper, a host and an enclave with these further options.
async fn machine(world: &World, enclave: &[&str]) -> (Profile, [Service; 3]) {
    let enclave = [&["--simulator", "state/simulator/snp"], enclave].concat();
    world.by_hand(&["--store", "other-store"], &enclave).await
}
