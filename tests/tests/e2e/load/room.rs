//! The bound on the memory of all requests together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cloister::{Failure, Fault};
use cloister_tests::mock::{call, last_message, result, say};
use serde_json::json;

use super::*;
use crate::QUESTION;

/// A user has 30 MiB of these, or less beside others.
const MEMORY: &[&str] = &["--memory", "40"];

/// Text for which about this many MiB are set aside.
fn text(mib: usize) -> String {
    "word ".repeat(mib * 3200)
}

#[track_caller]
fn assert_refused(outcome: Result<String, Error>, expected: Fault, cause: &str) {
    let Err(Error::Failed(Failure { fault, message })) = outcome else { panic!("not refused") };
    assert!(fault == expected && message.contains(cause), "{fault:?}: {message}");
}

#[tokio::test]
async fn a_user_who_has_their_share_is_refused_and_others_are_served() {
    let world = World::start().await;
    let (profile, _machine) = machine(&world, MEMORY).await;
    let client = Client::connect(profile).await.unwrap();
    let (ada, bob, large) = (user(&world, "ada").await, user(&world, "bob").await, text(16));
    world.mock.model.always(|_| say("Yes."));

    let mut held = Held::by(&world.mock.model, say("First."));
    let mut first = Box::pin(answer(&client, &ada, &large));
    held.meet(&mut first).await;
    for _ in 0..20 {
        assert_refused(answer(&client, &ada, &large).await, Fault::Unavailable, "try again");
    }
    assert_eq!(answer(&client, &ada, "Hello").await.unwrap(), "Yes.");
    assert_eq!(answer(&client, &bob, &large).await.unwrap(), "Yes.");

    held.release();
    assert_eq!(first.await.unwrap(), "First.");
    assert_eq!(answer(&client, &ada, &large).await.unwrap(), "Yes.");
}

#[tokio::test]
async fn a_turn_that_is_given_up_frees_its_share() {
    let world = World::start().await;
    let (profile, _machine) = machine(&world, MEMORY).await;
    let (token, large) = (profile.token().unwrap(), text(16));
    let client = Client::connect(profile).await.unwrap();
    world.mock.model.always(|_| say("Yes."));
    let mut held = Held::by(&world.mock.model, say("Too late."));
    held.meet(&mut Box::pin(answer(&client, &token, &large))).await;
    held.release.closed().await;
    // The model is told before the turn's values are wiped.
    let freed = async {
        while answer(&client, &token, &large).await.is_err() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), freed).await.unwrap();
}

#[tokio::test]
async fn a_question_result_or_answer_that_could_never_fit_is_told_so() {
    let world = World::start().await;
    let (profile, _machine) = machine(&world, MEMORY).await;
    let token = profile.token().unwrap();
    let client = Client::connect(profile).await.unwrap();
    let cause = "more than the 30 MiB of memory";

    // It is refused while most of it is still to be sent.
    assert_refused(answer(&client, &token, &text(600)).await, Fault::TooLarge, cause);
    assert_eq!(world.mock.model.count(), 0);

    world.mock.model.will([say(&text(256))]);
    assert_refused(answer(&client, &token, "Hello").await, Fault::TooLarge, cause);

    // Only what the rules keep of a result counts.
    for (field, read) in [("note", "RESULT_TOO_LARGE"), ("unlisted", "A-1")] {
        world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" }))]);
        world.mock.tools.will([result(json!({ "id": "A-1", field: text(32) }))]);
        assert!(answer(&client, &token, QUESTION).await.unwrap().contains(read));
    }
}

#[tokio::test]
async fn rows_wait_for_room_and_their_results_count() {
    let world = World::start().await;
    let (profile, _machine) = machine(&world, &["--memory", "160"]).await;
    let rows: String = (0..12).map(|row| format!("{row} {}\n", text(32))).collect();
    std::fs::write(world.path("in.csv"), format!("text\n{rows}")).unwrap();
    let saved = world.save(&profile);
    let batch = async |prompt| {
        world
            .run(&["--profile", saved, "batch", "in.csv", "--prompt", prompt, "--out", "out.csv"])
            .await
    };

    let (now, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&most);
    world.mock.model.always(move |_| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        let now = Arc::clone(&now);
        let wait = async move {
            sleep(Duration::from_millis(500)).await;
            now.fetch_sub(1, SeqCst);
        };
        Step::After(Box::pin(wait), Box::new(say("Yes.")))
    });
    batch("Is it late? {text}").await.ok();
    assert_eq!(world.mock.model.count(), 12);
    assert!(most.load(SeqCst) <= 2, "{most:?} rows of 32 MiB ran in 120");

    world.mock.model.requests();
    std::fs::remove_file(world.path("out.csv")).unwrap();
    std::fs::write(world.path("in.csv"), "phone\n13800138000\n").unwrap();
    world.mock.model.always(|body| say(last_message(body)));
    world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" }))]);
    world.mock.tools.will([result(json!({ "id": "A-1", "note": text(128) }))]);
    batch("Look up {phone}").await;
    assert!(world.mock.model.bodies().iter().all(|body| body.to_string().len() < 200_000));
    assert_eq!(world.mock.tools.count(), 1);
}
