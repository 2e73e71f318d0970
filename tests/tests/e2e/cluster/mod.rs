//! Several enclaves on NATS, and behind a load balancer.

mod balancer;
mod batches;
mod store;
mod twins;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use cloister_tests::MANIFEST;
use cloister_tests::cluster::Cluster;
use cloister_tests::mock::{Step, last_message, say};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::batch::{BATCH, assert_whole, batch_with, case, write_cases};
use crate::eventually;

/// How many rows each enclave runs at once.
const SLOTS: usize = 4;

/// A model that answers some rows, and holds the others until it is opened.
struct Dam {
    open: watch::Sender<bool>,
    early: Arc<Mutex<BTreeSet<usize>>>,
}

fn manifest() -> String {
    MANIFEST.replace("[model]", &format!("[model]\nconcurrency = {SLOTS}"))
}

impl Dam {
    /// The first `rows` that are asked get through.
    fn after(cluster: &Cluster, rows: usize) -> Self {
        let dam = Self { open: watch::Sender::new(false), early: Arc::default() };
        let (open, early) = (dam.open.subscribe(), Arc::clone(&dam.early));
        cluster.world.mock.model.always(move |body| {
            let mut early = early.lock().unwrap();
            if early.len() < rows && early.insert(case(body)) {
                return say(last_message(body));
            }
            let message = json!({ "role": "assistant", "content": last_message(body) });
            let reply = json!({ "choices": [{ "message": message, "finish_reason": "stop" }] });
            let mut open = open.clone();
            let held = futures_util::stream::once(async move {
                let _ = open.wait_for(|&open| open).await;
                Ok::<_, Infallible>(reply.to_string())
            });
            let json = [("content-type", "application/json")];
            Step::Raw((json, Body::from_stream(held)).into_response())
        });
        dam
    }

    fn open(&self) {
        self.open.send_replace(true);
    }
}

/// Waits until the one batch, as seen through this profile, is as `holds` says.
async fn listed_when(cluster: &Cluster, profile: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let mut all = Value::Null;
    for _ in 0..1000 {
        let listed = cluster.run(profile, &["batch", "list", "--json"]).await;
        all = serde_json::from_str(listed.ok()).unwrap();
        if holds(&all[0]) {
            return all[0].take();
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("{all}");
}

/// Waits until the model has been asked so often.
async fn asked_times(cluster: &Cluster, times: usize) {
    eventually(|| cluster.world.mock.model.count() >= times).await;
}
