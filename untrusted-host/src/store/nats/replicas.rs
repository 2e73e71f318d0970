//! How hosts find each other: each says its address on one subject, again and again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, SubscribeError, Subscriber};
use cloister_protocol::host::Destination;
use cloister_protocol::{limits, stored};
use futures_util::StreamExt;
use tokio::time::{MissedTickBehavior, interval};

use super::stream::FORMAT;

const SUBJECT: &str = "cloister.hosts";
const CALL_AFTER: Duration = Duration::from_secs(1);
/// A host is forgotten once this one has heard so many of its own regular calls, and none of the other's.
/// So none is forgotten while NATS is away.
const MISSED_CALLS: u32 = 10;

pub struct Replicas {
    pub own: Destination,
    /// How many calls each has missed.
    heard: Mutex<HashMap<Destination, u32>>,
}

impl Replicas {
    pub async fn join(client: Client, own: Destination) -> Result<Arc<Self>, SubscribeError> {
        let calls = client.subscribe(SUBJECT).await?;
        let replicas = Arc::new(Self { own, heard: Mutex::default() });
        tokio::spawn(Arc::clone(&replicas).converse(client, calls));
        Ok(replicas)
    }

    pub fn others(&self) -> Vec<Destination> {
        self.heard().keys().cloned().collect()
    }

    async fn converse(self: Arc<Self>, client: Client, mut calls: Subscriber) {
        let mut ticks = interval(CALL_AFTER);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let is_regular = tokio::select! {
                _ = ticks.tick() => true,
                Some(call) = calls.next() => {
                    if !self.hear(&call.payload) {
                        continue;
                    }
                    false
                }
            };
            // Calls that were held back would all come at once, and count against the others.
            if client.connection_state() == State::Connected
                && let Ok(call) = stored::encode(FORMAT, &(self.own.to_string(), is_regular))
            {
                let _ = client.publish(SUBJECT, call.into()).await;
            }
        }
    }

    /// Returns whether the call is from a newcomer, who should hear of this host at once.
    fn hear(&self, call: &[u8]) -> bool {
        let Ok((address, is_regular)) = stored::decode::<(String, bool)>(FORMAT, call) else {
            return false;
        };
        let Ok(address) = address.parse::<Destination>() else { return false };
        let mut heard = self.heard();
        if address == self.own {
            heard.values_mut().for_each(|missed| *missed += u32::from(is_regular));
            for (address, _) in heard.extract_if(|_, missed| *missed > MISSED_CALLS) {
                tracing::info!(%address, "a replica has gone");
            }
            return false;
        }
        let is_new = !heard.contains_key(&address);
        if is_new && heard.len() >= limits::REPLICAS {
            return false;
        }
        if is_new {
            tracing::info!(%address, "found a replica");
        }
        heard.insert(address, 0);
        is_new
    }

    fn heard(&self) -> MutexGuard<'_, HashMap<Destination, u32>> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
