//! The bound on the memory of all requests together.

use cloister::{Failure, Fault};
use cloister_tests::mock::{call, result, say};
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
    for _ in 0..3 {
        let mut held = Held::by(&world.mock.model, say("Too late."));
        held.meet(&mut Box::pin(answer(&client, &token, &large))).await;
        held.release.closed().await;
    }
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
