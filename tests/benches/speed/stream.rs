//! The delay added to the first token of a streamed answer. The model holds the rest back until the
//! caller has that token, so nothing can be passed off as streamed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cloister_tests::{MANIFEST, Proxy};
use memchr::memmem;
use tokio::sync::Notify;

use crate::caller::{Caller, question};
use crate::measure::spreads;
use crate::model::Model;
use crate::report::{Targets, table};
use crate::texts::Texts;

const TARGET: Duration = Duration::from_millis(1);
const FIRST_TOKEN: &[u8] = br#""content":"The"#;

pub async fn run(targets: &mut Targets) {
    let model = Model::start(&[]).await;
    let world =
        model.deploy_with(&MANIFEST.replace("[model]", "[model]\nstream = true"), &[]).await;
    let (proxy, rest) = (Proxy::start(&world).await, Arc::new(Notify::new()));
    *model.shared.hold.lock().unwrap() = Some(Arc::clone(&rest));
    let (direct, caller, texts) = (Caller::direct(&model), Caller::of(&proxy), Texts::new());

    table("Request | First token, direct | Added, median | Added, 99th percentile");
    for (name, bytes) in [("100 bytes", 100), ("4 KB", 4096)] {
        let [direct, through] = spreads(3000, async || {
            let body = question(&texts.next(bytes), true);
            let direct = first_token(&direct, body.clone(), &rest).await;
            [direct, model.masked(first_token(&caller, body, &rest)).await]
        })
        .await;
        let added = through.over(direct);
        println!("| {name} | {:.2?} | {:.2?} | {:.2?} |", direct.median, added.median, added.tail);
        targets.add(
            &format!("Added to the first streamed token, {name}"),
            [format!("{:.2?}", added.median), format!("a direct call, {:.2?}", direct.median)],
            &format!("under {TARGET:?}"),
            added.median < TARGET,
        );
    }
}

async fn first_token(caller: &Caller, body: String, rest: &Notify) -> Duration {
    let started = Instant::now();
    let (mut response, mut received) = (caller.chat(body).await, Vec::new());
    while memmem::find(&received, FIRST_TOKEN).is_none() {
        received.extend(response.chunk().await.unwrap().unwrap());
    }
    let time = started.elapsed();
    rest.notify_one();
    assert!(response.text().await.unwrap().contains("has been told"));
    time
}
