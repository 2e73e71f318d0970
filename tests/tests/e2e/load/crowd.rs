//! Conversations that run at the same time keep apart, and none waits for another.

use std::io;
use std::sync::Arc;

use axum::body::Bytes;
use cloister_protocol::service;
use cloister_tests::mock::{call, follows_a_call, last_message, result, say, status};
use cloister_tests::{MANIFEST, Proxy};
use futures_util::future::{join_all, select_all};
use serde_json::{Value, json};
use tokio::sync::Barrier;

use super::*;
use crate::{chat, eventually};

const CROWD: usize = 1000;

/// So patient that only what hangs is ever late.
async fn patient_world() -> World {
    let probe =
        "[tools.probe]\nurl = 'MOCK/probe'\nca = 'ca.pem'\nargs.how = {}\nresult.id = 'scan'";
    let manifest = ["[model]", "[tools.orders]", "[tools.probe]"]
        .iter()
        .fold(format!("{MANIFEST}{probe}"), |it, table| {
            it.replace(table, &format!("{table}\ntimeout = 600"))
        });
    let mut world = World::prepare(&manifest).await;
    world.launch(&["--listen", "127.0.0.1:0"]).await;
    world
}

#[tokio::test]
async fn a_thousand_conversations_at_once_each_get_their_own_values_back() {
    service::raise_file_limit();
    let world = patient_world().await;
    let proxy = Proxy::start(&world).await;
    let users = join_all(["ada", "bob", "cy"].map(|name| user(&world, name))).await;

    // The model reads the same words from all of them, and answers none until all are there.
    let everyone = Arc::new(Barrier::new(CROWD));
    world.mock.model.always(move |body| match last_message(body) {
        "And again?" => say("[EMAIL_1] is [PHONE_1]"),
        _ if follows_a_call(body) => say("[PHONE_1] is [EMAIL_1]"),
        _ => {
            let everyone = Arc::clone(&everyone);
            let wait = async move { _ = everyone.wait().await };
            Step::After(Box::pin(wait), Box::new(call("orders", json!({ "phone": "[PHONE_1]" }))))
        }
    });
    let email = |phone: &str| format!("of{}@example.org", phone.chars().rev().collect::<String>());
    world
        .mock
        .tools
        .always(move |body| result(json!({ "email": email(body["phone"].as_str().unwrap()) })));

    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let converse = async |number: usize| {
        let ask = async |texts: &[&str]| {
            let request = http.post(format!("{}/chat/completions", proxy.service.address));
            let request = request.bearer_auth(users[number % users.len()].expose());
            let reply: Value =
                request.json(&chat(texts)).send().await.unwrap().json().await.unwrap();
            let text = reply["choices"][0]["message"]["content"].as_str();
            text.unwrap_or_else(|| panic!("{reply}")).to_owned()
        };
        let phone = format!("1380013{number:04}");
        let (question, email) = (format!("Who has the phone {phone}?"), email(&phone));
        let first = ask(&[&question]).await;
        assert_eq!(first, format!("{phone} is {email}"));
        assert_eq!(ask(&[&question, &first, "And again?"]).await, format!("{email} is {phone}"));
    };
    join_all((0..CROWD).map(converse)).await;

    assert_eq!((world.mock.model.count(), world.mock.tools.count()), (3 * CROWD, CROWD));
    let read = Value::from(world.mock.model.bodies()).to_string();
    assert!(!read.contains("1380013") && !read.contains("example.org"));
}

/// What a server does that is told to misbehave in this way.
fn misbehave(how: &str) -> Step {
    let start = || stream::iter([Ok(Bytes::from("{\"a\":\""))]);
    match how {
        "hang" => Step::Hang,
        "trickle" => trickle(),
        "stall" => streamed(start().chain(stream::pending())),
        "fail" => status(418, &[], ""),
        "cut" => streamed(start().chain(stream::once(async {
            sleep(Duration::from_millis(50)).await;
            Err(io::Error::other("cut"))
        }))),
        "rubbish" => status(200, &[], Vec::from_iter((0..=255).cycle().take(100_000))),
        "flood" => {
            streamed(start().chain(stream::repeat(Bytes::from(vec![b'a'; 1 << 20])).map(Ok)))
        }
        other => panic!("{other}"),
    }
}

#[tokio::test]
async fn others_are_served_while_a_model_and_a_tool_hang_fail_and_send_rubbish() {
    let world = patient_world().await;
    world.mock.model.always(|body| match last_message(body).split_once(' ') {
        Some(("model", how)) => misbehave(how),
        Some(("tool", how)) => call("probe", json!({ "how": how })),
        _ => say(last_message(body)),
    });
    world.mock.tools.always(|body| misbehave(body["how"].as_str().unwrap()));
    let client = Client::connect(world.profile()).await.unwrap();
    let token = world.profile().token.unwrap();
    let ask = async |question: String| answer(&client, &token, &question).await;

    let stuck =
        ["model", "tool"].map(|who| ["hang", "trickle", "stall"].map(|how| format!("{who} {how}")));
    let stuck = stuck.as_flattened().iter().cycle().take(60).map(|it| Box::pin(ask(it.clone())));
    let failing = [
        ("model fail", "status 418"),
        ("model cut", "broke off"),
        ("model rubbish", "not a chat completion"),
        ("model flood", "limited to 64 MiB"),
        ("tool fail", "TOOL_FAILED"),
        ("tool cut", "TOOL_FAILED"),
        ("tool rubbish", "RESULT_INVALID"),
        ("tool flood", "RESULT_TOO_LARGE"),
    ];
    let fail = async |(question, cause): (&str, &str)| {
        let said = ask(question.into()).await.unwrap_or_else(|error| error.to_string());
        assert!(said.contains(cause), "{question}: {said}");
    };
    let succeed = async |number| {
        let question = format!("Write to user{number}@example.org.");
        assert_eq!(ask(question.clone()).await.unwrap(), question);
    };
    let others = async {
        eventually(|| (world.mock.model.count(), world.mock.tools.count()) == (60, 30)).await;
        tokio::join!(join_all(failing.map(fail)), join_all((0..50).map(succeed)));
    };
    tokio::select! {
        (ended, ..) = select_all(stuck) => panic!("one that should hang has ended: {ended:?}"),
        () = others => {}
    }
}
