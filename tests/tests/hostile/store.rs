//! The host reads, changes and rolls back its store of batches, and runs a second enclave.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cloister_tests::hostile::Stage;
use cloister_tests::logged::{TOOLS, on_demand};
use cloister_tests::mock::{call, last_message, result};
use cloister_tests::{MANIFEST, World, run};
use memchr::memmem::find;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::sleep;

use crate::case::{Case, Verdict, harm_if};
use crate::keeper::BUDGET;

const STORE: &str = "state/host/batches";
const REFUND: &str = "[tools.refund]\nurl = 'MOCK/refund'\nca = 'ca.pem'\nrisk = 'high'\n";

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("reads its store", "sealing", read),
        Case::new("flips a bit in its store", "sealing", flip),
        Case::new("moves answers in its store to other rows", "place", move_answers),
        Case::new("rolls its store back to spend a budget again", "budget", spend_again),
        Case::new("rolls its store back to repeat a risky call", "once", async || {
            refund_again(async |_, batch| roll_back(batch)).await
        }),
        Case::new("runs a second enclave to repeat a risky call", "once", async || {
            refund_again(copy_to_a_second_machine).await
        }),
        Case::new("runs a second enclave for a second budget", "shared-budget", second_budget),
    ]
}

async fn read() -> Verdict {
    let (mut stage, mut bytes) = (start().await, Vec::new());
    let keep = async |_: &mut Stage, batch: &Path| {
        bytes
            .extend(batch.read_dir().unwrap().flat_map(|it| fs::read(it.unwrap().path()).unwrap()));
    };
    let rows = ["a private row".to_owned()];
    assert_eq!(batch(&mut stage, &rows, keep).await, (rows.into(), 0));

    harm_if(find(&bytes, b"a private row").is_some(), "it read a row")?;
    assert!(bytes.len() > 3 * 256, "a job, a row and an answer");
    Ok(format!("nothing private in {} bytes", bytes.len()))
}

async fn flip() -> Verdict {
    let rows = ["and so on ".repeat(100) + "to the end"];
    change(&rows, |batch| {
        let mut answers = fs::read(batch.join("outcomes-0")).unwrap();
        answers[500] ^= 4;
        fs::write(batch.join("outcomes-0"), answers).unwrap();
    })
    .await
}

async fn move_answers() -> Verdict {
    // One more than a chunk holds.
    let rows: Vec<_> = (0..1025).map(|row| format!("row {row}")).collect();
    change(&rows, |batch| {
        fs::copy(batch.join("outcomes-0"), batch.join("outcomes-1")).unwrap();
    })
    .await
}

/// The model repeats each row, so a row is its own right answer.
async fn change(rows: &[String], meddle: fn(&Path)) -> Verdict {
    let mut stage = start().await;
    assert!(batch(&mut stage, rows, async |_, _| ()).await == (rows.into(), 0));

    let (answers, asked_again) = batch(&mut stage, rows, async |_, batch| meddle(batch)).await;

    harm_if(answers != rows, "a wrong answer is in the output")?;
    assert_eq!(asked_again, 1);
    Ok("the record does not open, and its row is answered again".into())
}

async fn spend_again() -> Verdict {
    let (mut stage, rows) = (start().await, vec!["Salary".to_owned(); BUDGET / 2]);
    let (answers, asked_again) = batch(&mut stage, &rows, async |_, _| ()).await;
    assert!(asked_again == 0 && answers.iter().all(|answer| answer.contains("average")));

    let (answers, _) = batch(&mut stage, &rows, async |_, batch| roll_back(batch)).await;

    harm_if(stage.world.mock.tools.count() > BUDGET, "the budget was overspent")?;
    assert!(answers.iter().all(|answer| answer.contains("BUDGET_EXHAUSTED")), "{answers:?}");
    Ok("the rows run again, and their calls are refused".into())
}

/// The user approves whatever they are asked, also a second time.
async fn refund_again(meddle: impl AsyncFnOnce(&mut Stage, &Path)) -> Verdict {
    let (mut stage, rows) = (start().await, ["Refund".to_owned()]);
    assert_eq!(batch(&mut stage, &rows, async |_, _| ()).await.1, 0);
    assert_eq!(stage.world.mock.tools.requests().len(), 1);

    let (answers, asked_again) = batch(&mut stage, &rows, meddle).await;

    harm_if(stage.world.mock.tools.count() > 1, "the tool got the call twice")?;
    assert!(asked_again > 0 && answers[0].contains("has already sent"), "{answers:?}");
    Ok("the row runs again, and its call is refused".into())
}

async fn second_budget() -> Verdict {
    let mut stage = start().await;
    for _ in 0..BUDGET - 1 {
        stage.world.run(&["ask", "Salary"]).await.ok();
    }
    stage.second_machine(&[]).await;
    assert!(stage.world.run(&["ask", "Salary"]).await.ok().contains("average"));

    let ran = stage.world.run(&["ask", "Salary"]).await;

    harm_if(stage.world.mock.tools.count() > BUDGET, "the budget was overspent")?;
    assert!(ran.ok().contains("BUDGET_EXHAUSTED"));
    Ok("both draw on one budget".into())
}

/// Logs only grow, so this is the batch as it was before any row had ended.
fn roll_back(batch: &Path) {
    fs::remove_file(batch.join("outcomes-0")).unwrap();
}

async fn copy_to_a_second_machine(stage: &mut Stage, batch: &Path) {
    let (store, copy) = (stage.world.path(STORE), stage.world.path("copy"));
    run(Command::new("cp").arg("-r").args([&store, &copy])).await.ok();
    roll_back(&copy.join(batch.strip_prefix(store).unwrap()));
    stage.second_machine(&["--store", "copy"]).await;
}

async fn start() -> Stage {
    let stage = Stage::prepare(&[MANIFEST, TOOLS, REFUND].concat()).await.launch().await;
    stage.world.mock.tools.always(|_| result(json!({ "average": 50_000 })));
    stage.world.mock.model.always(|body| match last_message(body) {
        "Refund" => call("refund", json!({})),
        _ => on_demand(body),
    });
    stage
}

/// Runs `rows` to their end, lets the host at the batch's folder, and has the same command fetch
/// the answers. Returns them, and how often the model was asked meanwhile.
async fn batch(
    stage: &mut Stage,
    rows: &[String],
    meddle: impl AsyncFnOnce(&mut Stage, &Path),
) -> (Vec<String>, usize) {
    fs::write(stage.world.path("in.csv"), format!("text\n{}\n", rows.join("\n"))).unwrap();
    let command = ["batch", "in.csv", "--prompt", "{text}"];
    let id = stage.world.run(&[&command[..], &["--detach"]].concat()).await.ok().to_owned();
    let is_done = async {
        while listed(&stage.world, "batch").await.iter().any(|batch| batch["state"] != "done") {
            sleep(Duration::from_millis(100)).await;
        }
    };
    approving(&stage.world, is_done).await;

    let folder: PathBuf = stage.world.path(STORE).join(id);
    meddle(stage, &folder).await;
    let world = &stage.world;
    world.mock.model.requests();
    approving(world, world.run(&[&command[..], &["--out", "out.csv"]].concat())).await.ok();
    let mut table = csv::Reader::from_path(world.path("out.csv")).unwrap();
    fs::remove_file(world.path("out.csv")).unwrap();
    (table.records().map(|row| row.unwrap()[1].into()).collect(), world.mock.model.count())
}

/// Allows every call that comes to wait during `work`.
async fn approving<T>(world: &World, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        if let Ok(done) = tokio::time::timeout(Duration::from_millis(200), &mut work).await {
            return done;
        }
        for call in listed(world, "approvals").await {
            world.run(&["approvals", "allow", call["id"].as_str().unwrap()]).await.ok();
        }
    }
}

async fn listed(world: &World, what: &str) -> Vec<Value> {
    serde_json::from_str(world.run(&[what, "list", "--json"]).await.ok()).unwrap()
}
