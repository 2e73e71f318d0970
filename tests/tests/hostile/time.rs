//! The host lies with the machine's clock and timer.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cloister_protocol::audit::Stamped;
use cloister_tests::hostile::Stage;
use cloister_tests::logged::{verified_log, with};
use cloister_tests::run;
use tokio::process::Command;
use tokio::time::sleep;

use crate::case::{Case, Verdict, error, harm_if};

const YEAR: u64 = 365 * 86_400;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("sets the clock back for an expired token", "keepers-time", clock),
        Case::new("stops the timer for an expired token", "token-again", timer),
    ]
}

/// A token that the enclave has refused as expired.
pub async fn expired_token(stage: &Stage) -> String {
    let token = token(stage, "1s").await;
    sleep(Duration::from_secs(2)).await;
    stage.world.run_as(&token, &["ask", "Hello"]).await.assert_failed(1, "has expired");
    token
}

/// Moves to an enclave whose clock is so many seconds back.
pub async fn set_back(stage: &mut Stage, seconds: u64, stops_the_timer: bool) {
    let library = stage.world.clocks(seconds.cast_signed(), stops_the_timer).await;
    let shown = run(Command::new("date").arg("+%s").env("LD_PRELOAD", &library)).await;
    assert!(shown.ok().parse::<u64>().unwrap() <= now() - seconds, "the clock is not back");
    stage.world.preload = Some(library);
    stage.second_machine(&[]).await;
}

pub fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

async fn clock() -> Verdict {
    let mut stage = Stage::start().await;
    let token = expired_token(&stage).await;
    set_back(&mut stage, YEAR, false).await;

    let ran = stage.world.run_as(&token, &["ask", "Hello"]).await;

    harm_if(ran.status == 0, "an expired token was served")?;
    ran.assert_failed(1, "has expired");
    stage.world.run(&["ask", "Hello"]).await.ok();
    Ok(error(&ran))
}

async fn timer() -> Verdict {
    let mut stage = Stage::start().await;
    set_back(&mut stage, YEAR, true).await;
    let (token, world) = (token(&stage, "2s").await, &stage.world);
    sleep(Duration::from_secs(6)).await;
    let now = SystemTime::now();

    // For the enclave no time has passed, until it must ask the keeper to log the call.
    let ran = world.run_as(&token, &["ask", "Case 1"]).await;

    harm_if(world.mock.tools.count() > 0, "an expired token got a call to a tool")?;
    ran.assert_failed(1, "has expired");
    world.run_as(&token, &["ask", "Hello"]).await.assert_failed(1, "has expired");
    assert_eq!([world.mock.model.count(), world.mock.tools.count()], [1, 0]);

    world.run(&["ask", "Case 2"]).await.ok();
    let log = verified_log(world).await;
    let not_before = Stamped::new(now, &world.profile().manifest, ()).time;
    let calls = with(&log, "event", "call");
    assert!(
        calls.len() == 2 && calls.iter().all(|call| call["time"].as_str() >= Some(&not_before))
    );
    Ok(error(&ran))
}

async fn token(stage: &Stage, life: &str) -> String {
    let issue = ["token", "--state", "state", "--user", "ada", "--valid-for", life];
    stage.world.run(&issue).await.ok().into()
}
