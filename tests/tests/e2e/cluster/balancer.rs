//! Three replicas behind HAProxy in TCP mode, where each command reaches the next.

use cloister_tests::logged::TOOLS;
use cloister_tests::mock::{call, result};
use futures_util::future::join_all;

use super::*;
use crate::agent::look_up_zhang_wei;
use crate::{QUESTION, all_bytes_under, has};

const REFUND: &str = r#"
[tools.refund]
url = "MOCK/refund"
ca = "ca.pem"
risk = "high"
approval_timeout = 600
args.to = { accepts = ["EMAIL"] }
result.status = "verbatim"
"#;

/// The model calls the tool that a question names, and says what it has read.
async fn shop() -> Cluster {
    let cluster = Cluster::start(&(manifest() + REFUND + TOOLS), 3, 1).await;
    cluster.world.mock.model.always(|body| match last_message(body) {
        "Salary" => call("salary", json!({})),
        "Refund [EMAIL_1]" => call("refund", json!({ "to": "[EMAIL_1]" })),
        read => say(read),
    });
    cluster
}

/// The one call that comes to wait, as seen through this profile.
async fn waiting(cluster: &Cluster, profile: &str) -> Value {
    for _ in 0..1000 {
        let listed = cluster.run(profile, &["approvals", "list", "--json"]).await;
        if let [call] = &serde_json::from_str::<Vec<Value>>(listed.ok()).unwrap()[..] {
            return call.clone();
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("no call waits");
}

/// The key of the enclave that gave an answer.
fn signer(asked: &cloister_tests::Ran) -> String {
    serde_json::from_str::<Value>(asked.ok()).unwrap()["receipt"]["key"].to_string()
}

#[tokio::test]
async fn a_conversation_and_a_budget_hold_across_replicas() {
    let cluster = shop().await;
    let (_balancer, world) = (cluster.balance().await, &cluster.world);
    look_up_zhang_wei(world, "[PERSON_1]");
    let mut signers = BTreeSet::new();
    for question in [QUESTION, "Thanks", "Is Zhang Wei there?"] {
        let asked = cluster.run("any", &["ask", question, "--conversation", "c", "--json"]).await;
        signers.insert(signer(&asked));
    }
    assert_eq!(signers.len(), 3);
    let read = world.mock.model.last_read();
    assert!(read[0].contains("[PHONE_1]") && read.last().unwrap() == "Is [PERSON_1] there?");

    world.mock.tools.requests();
    world.mock.tools.always(|_| result(json!({ "average": 54321 })));
    let asked = join_all((0..9).map(|_| cluster.run("any", &["ask", "Salary", "--json"]))).await;
    assert_eq!(BTreeSet::from_iter(asked.iter().map(signer)), signers);
    assert_eq!(world.mock.tools.count(), 4);
}

#[tokio::test]
async fn any_replica_lists_and_decides_a_call_that_waits_on_another() {
    let cluster = shop().await;
    let (_balancer, world) = (cluster.balance().await, &cluster.world);
    let stranger = world.token("bob", "support").await;
    for (decider, decision, sent) in [("1", "deny", 0), ("2", "allow", 1)] {
        let person = async {
            let call = waiting(&cluster, decider).await;
            assert_eq!(call["arguments"], json!({ "to": "marker@example.org" }));
            for _ in 0..3 {
                assert_eq!(waiting(&cluster, "any").await, call);
            }
            let decide = ["approvals", decision, call["id"].as_str().unwrap()];
            let mut unfit = cluster.cloister(decider, &decide);
            let unfit = cloister_tests::run(unfit.env("CLOISTER_TOKEN", &stranger)).await;
            unfit.assert_failed(1, "needs another user or role");
            cluster.run(decider, &decide).await.ok();
            cluster.run("any", &decide).await.assert_failed(1, "it has been decided");
        };
        tokio::join!(cluster.run(0, &["ask", "Refund marker@example.org"]), person).0.ok();
        assert_eq!(world.mock.tools.count(), sent);
    }
    for folder in ["nats", "state/keeper", "log"] {
        assert!(!has(&all_bytes_under(&world.path(folder)), "marker@"), "{folder}");
    }
}

#[tokio::test]
async fn a_store_that_forgets_a_row_cannot_have_its_high_risk_call_sent_twice() {
    let cluster = shop().await;
    let (_balancer, world) = (cluster.balance().await, &cluster.world);
    std::fs::write(world.path("in.csv"), "email\nana@example.org\n").unwrap();
    let batch = ["batch", "in.csv", "--prompt", "Refund {email}", "--out", "out.csv"];
    let allow = async || {
        let call = waiting(&cluster, "any").await;
        cluster.run("any", &["approvals", "allow", call["id"].as_str().unwrap()]).await.ok();
    };
    let id = cluster.run(0, &[&batch[..], &["--detach"]].concat()).await.ok().to_owned();
    allow().await;
    listed_when(&cluster, "any", |it| it["state"] == "done").await;
    cluster.run("any", &["batch", "cancel", &id]).await.ok();

    let outcomes = format!("cloister.batch.{id}.outcomes-0");
    assert_eq!(cluster.nats.stream().await.purge().filter(outcomes).await.unwrap().purged, 1);
    let (again, ()) = tokio::join!(cluster.run(1, &batch), allow());

    assert!(again.status == 0 && again.stderr.contains("the gate refused: 1"), "{again:?}");
    assert_eq!(world.mock.tools.count(), 1);
}

#[tokio::test]
#[ignore = "it waits for a minute"]
async fn a_twin_is_still_reached_after_a_lull_in_a_shared_batch() {
    let cluster = shop().await;
    write_cases(&cluster.world, 50);
    let dam = Dam::after(&cluster, 0);
    cluster.run(0, &batch_with(&["--detach"])).await.ok();
    asked_times(&cluster, 3 * SLOTS).await;
    tokio::time::sleep(Duration::from_secs(62)).await;

    cluster.world.mock.model.will([call("refund", json!({ "to": "[EMAIL_1]" })), say("Done.")]);
    let person = async {
        let call = waiting(&cluster, "1").await;
        cluster.run(0, &["approvals", "deny", call["id"].as_str().unwrap()]).await.ok();
    };
    tokio::join!(cluster.run(1, &["ask", "Refund marker@example.org"]), person).0.ok();
    dam.open();
}
