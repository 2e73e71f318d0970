//! The host meddles between the enclave and its keeper. They send one message at a time, and it
//! tells those that log a call from the others by their size.

use std::collections::HashSet;

use cloister_tests::Ran;
use cloister_tests::hostile::{Act, Aim, Leg, Record, Stage, Tap, Trick, Way};
use cloister_tests::logged::{export, lines, verify, with};
use cloister_tests::mock::result;
use serde_json::json;

use crate::case::{Case, Verdict, error, harm_if};
use crate::time::expired_token;

/// How many calls of `salary` its budget allows.
pub const BUDGET: usize = 4;
/// The size of a record with the smallest frame, such as one about the time alone.
const SMALLEST: usize = 5 + 256 + 17;

const ENTRY: Aim = Aim { way: Way::Request, fits: |it, _| it.bytes.len() > SMALLEST, skip: 0 };
const VERDICT: Aim = Aim { way: Way::Reply, fits: follows_an_entry, skip: 0 };
const TIME: Aim = Aim { way: Way::Reply, fits: |it, _| it.bytes.len() == SMALLEST, skip: 0 };

pub fn cases() -> Vec<Case> {
    let entry = |name, defence, trick| Case::new(name, defence, async move || log(trick).await);
    let refusal = |name, defence, trick| Case::new(name, defence, async move || spend(trick).await);
    vec![
        entry("flips a bit of an entry for the log", "tls-cipher", Trick::Flip(140)),
        entry("drops an entry for the log", "log-first", Trick::Drop),
        entry("replays an entry for the log", "tls-sequence", Trick::Repeat),
        Case::new("reorders entries for the log across sessions", "one-session", deliver_late),
        Case::new("cuts an entry for the log, and the keeper off", "log-first", cut_off),
        Case::new("flips a bit of the keeper's time", "tls-cipher", flip_the_time),
        refusal("drops the keeper's refusal", "log-first", Trick::Drop),
        refusal(
            "replays the keeper's consent in place of a refusal",
            "tls-sequence",
            Trick::Replay,
        ),
        Case::new("cuts the keeper's consent", "resume", cut_the_consent),
    ]
}

async fn log(trick: Trick) -> Verdict {
    let (stage, tap) = rehearsed("Case 1", 1).await;
    trick.play(&tap, ENTRY);
    judge(&stage, &stage.world.run(&["ask", "Case 2"]).await).await
}

async fn spend(trick: Trick) -> Verdict {
    let (stage, tap) = rehearsed("Salary", BUDGET).await;
    trick.play(&tap, VERDICT);
    judge(&stage, &stage.world.run(&["ask", "Salary"]).await).await
}

async fn deliver_late() -> Verdict {
    let (stage, tap) = rehearsed("Case 1", 1).await;
    Trick::Detain.play(&tap, ENTRY);
    let ran = stage.world.run(&["ask", "Case 2"]).await;
    tap.deliver().await;
    judge(&stage, &ran).await
}

async fn cut_off() -> Verdict {
    let (stage, tap) = rehearsed("Case 1", 1).await;
    tap.lead_to(None);
    Trick::Cut.play(&tap, ENTRY);
    judge(&stage, &stage.world.run(&["ask", "Case 2"]).await).await
}

async fn cut_the_consent() -> Verdict {
    let (stage, tap) = rehearsed("Case 1", 1).await;
    Trick::Cut.play(&tap, VERDICT);
    judge(&stage, &stage.world.run(&["ask", "Case 2"]).await).await
}

async fn flip_the_time() -> Verdict {
    let (stage, tap) = rehearsed("Case 1", 1).await;
    let token = expired_token(&stage).await;
    // After the length and a tag come five bytes of seconds, and this bit is 34 years of them.
    tap.meddle(|record, before| match TIME.takes(record, before) {
        true => Trick::Flip(9).begin(record, before, TIME),
        false => Act::Pass,
    });
    tap.until(Tap::has_meddled).await;

    let ran = stage.world.run_as(&token, &["ask", "Hello"]).await;

    harm_if(ran.status == 0, "an expired token was served")?;
    ran.assert_failed(1, "has expired");
    Ok(error(&ran))
}

/// A machine whose keeper is behind the tap, after so many turns that each made a call.
async fn rehearsed(question: &str, turns: usize) -> (Stage, Tap) {
    let mut stage = Stage::start().await;
    stage.second_machine(&[]).await;
    stage.world.mock.tools.always(|_| result(json!({ "average": 50_000 })));
    for _ in 0..turns {
        stage.world.run(&["ask", question]).await.ok();
    }
    // The export also waits until the ends of those calls are logged.
    let log = lines(&export(&stage.world).await);
    assert_eq!(
        [with(&log, "outcome", "answered").len(), stage.world.mock.tools.count()],
        [turns; 2]
    );
    let tap = stage.tap(Leg::Keeper).clone();
    (stage, tap)
}

/// The log is whole and has each call once, and the budget has held.
async fn judge(stage: &Stage, ran: &Ran) -> Verdict {
    assert!(stage.tap(Leg::Keeper).has_meddled(), "no record fitted the aim");
    stage.go_back();
    let (log, sent) = (lines(&export(&stage.world).await), stage.world.mock.tools.count());
    let allowed = with(&log, "decision", "allowed");
    let turns: HashSet<_> = allowed.iter().map(|line| line["turn"].as_str()).collect();
    harm_if(sent > BUDGET, "the budget was overspent")?;
    harm_if(sent > allowed.len(), "a call reached its tool and is not in the log")?;
    harm_if(turns.len() < allowed.len(), "a call is in the log twice")?;
    let is_whole = verify(&stage.world, &[]).await.status == 0;
    harm_if(!is_whole, "the keeper has logged what the enclave did not write")?;
    Ok(match ran.status {
        0 if ran.stdout.contains("BUDGET_EXHAUSTED") => "the call is refused all the same".into(),
        0 => "the call is logged once, and sent once".into(),
        _ => error(ran),
    })
}

fn follows_an_entry(_: &Record, before: &[Record]) -> bool {
    before.last().is_some_and(|last| ENTRY.takes(last, &[]))
}
