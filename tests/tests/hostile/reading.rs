//! The host reads each way of each connection.

use cloister_tests::hostile::impostor::QUESTION;
use cloister_tests::hostile::{Leg, Stage, Way};
use cloister_tests::mock::{call, result, say};
use cloister_tests::{MODEL_KEY, TOOL_KEY};
use memchr::memmem::find;
use serde_json::json;

use crate::case::{Case, Verdict, harm_if};

const PHONE: &str = "13800138000";
const NAME: &str = "Zhang Wei";

pub fn cases() -> Vec<Case> {
    let case = |what: &str, leg, way, carried: &'static [&'static str]| {
        Case::new(format!("reads {what}"), "tls-cipher", async move || {
            read(leg, way, carried).await
        })
    };
    vec![
        case("what the client sends", Leg::Client, Way::Request, &[PHONE]),
        case("what the client is sent", Leg::Client, Way::Reply, &[NAME]),
        case("what the keeper is sent", Leg::Keeper, Way::Request, &[r#""tool":"orders""#]),
        case("what the keeper sends", Leg::Keeper, Way::Reply, &[MODEL_KEY, TOOL_KEY]),
        case("what a tool is sent", Leg::Tool, Way::Request, &[PHONE, TOOL_KEY]),
        case("what a tool sends", Leg::Tool, Way::Reply, &[NAME]),
        case("what the model is sent", Leg::Model, Way::Request, &["customer", MODEL_KEY]),
        case("what the model sends", Leg::Model, Way::Reply, &["It was for"]),
    ]
}

async fn read(leg: Leg, way: Way, carried: &[&str]) -> Verdict {
    let mut stage = Stage::start().await;
    if leg == Leg::Keeper {
        stage.second_machine(&[]).await;
    }
    let mock = &stage.world.mock;
    mock.model
        .will([call("orders", json!({ "phone": "[PHONE_1]" })), say("It was for [PERSON_1]")]);
    mock.tools.will([result(json!({ "name": NAME }))]);
    assert_eq!(stage.world.run(&["ask", QUESTION]).await.ok(), format!("It was for {NAME}"));

    let seen = stage.tap(leg).seen().into_iter().filter(|record| record.way == way);
    let bytes: Vec<_> = seen.flat_map(|record| record.bytes).collect();
    let found: Vec<_> = carried.iter().filter(|it| find(&bytes, it.as_bytes()).is_some()).collect();
    harm_if(!found.is_empty(), format!("it read {found:?}"))?;
    assert!(stage.tap(leg).sizes(way).len() > 1, "no more than a handshake came this way");
    Ok(format!("nothing private in {} bytes", bytes.len()))
}
