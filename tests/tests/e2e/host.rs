//! What the operator can see.

use std::fs;

use cloister::Ask;
use cloister_protocol::api::{Event, Question, Sealed};
use cloister_protocol::limits::REQUEST;
use cloister_protocol::{SecretKey, frame};
use cloister_tests::mock::{call, result, say};
use cloister_tests::{MANIFEST, MODEL_KEY, Proxy, TOOL_KEY, World};
use serde_json::json;

use crate::{all_bytes_under, chat, encrypted_records, has, post_turn};

#[tokio::test]
async fn no_marker_is_in_any_byte_that_the_host_relayed_stored_or_logged() {
    let mut world = World::start().await;
    let proxy = Proxy::start(&world).await;
    let question = "MARKER-IN-QUESTION: what did 13800138000 order?";
    for _ in 0..2 {
        world.mock.model.will([
            call("orders", json!({ "phone": "[PHONE_1]" })),
            say("MARKER-IN-ANSWER [PERSON_1]"),
        ]);
        world
            .mock
            .tools
            .will([result(json!({ "id": "MARKER-IN-RESULT", "name": "MARKER-IN-HIDDEN-FIELD" }))]);
    }
    let asked = world.run(&["ask", question, "--conversation", "c"]).await;
    assert_eq!(asked.ok(), "MARKER-IN-ANSWER MARKER-IN-HIDDEN-FIELD");
    assert_eq!(proxy.chat(&chat(&[question])).await.0, 200);
    assert!(world.mock.model.last_read()[1].contains("MARKER-IN-RESULT"));

    let mut seen =
        [all_bytes_under(&world.path("state/host")), all_bytes_under(&world.path("log"))].concat();
    let [host] = world.up().processes("cloister-host\0")[..] else { panic!("one host") };
    for file in ["environ", "cmdline"] {
        seen.extend(fs::read(format!("/proc/{}/{file}", host.as_raw_nonzero())).unwrap());
    }
    // The search covers every leg in both directions, and does find what is in the clear.
    for leg in ["client.in", "client.out", "server.in", "server.out", "keeper.in", "keeper.out"] {
        assert!(
            world.recorded(leg).iter().any(|bytes| encrypted_records(bytes).len() > 1),
            "{leg}"
        );
    }
    assert!(
        has(&world.recorded("server.out").concat(), "localhost")
            && has(&seen, "You help the support team.")
    );

    let stored_by_the_client = all_bytes_under(&world.path("home"));
    for marker in ["MARKER", "13800138000", "[PHONE_1]", MODEL_KEY, TOOL_KEY, &proxy.token] {
        assert!(!has(&seen, marker) && !has(&stored_by_the_client, marker), "{marker}");
    }
}

#[tokio::test]
async fn streamed_chunks_have_one_size() {
    let world = World::with(&MANIFEST.replace("[model]", "[model]\nstream = true")).await;
    world.mock.model.will([say("a好[EMAIL_1]")]);
    let Ask { messages, history, options, tools, .. } =
        Ask::new("a.rather.long.address@example.com");
    let question = Question {
        messages,
        history,
        options,
        tools,
        name: None,
        secret: SecretKey::generate().unwrap(),
    };
    let frames = [frame::encode(&question, REQUEST), frame::encode(&None::<Sealed>, REQUEST)];

    let (_, body) = post_turn(&world, frames.map(Result::unwrap).concat()).await;

    for (mut chunk, expected) in
        body.chunks(256).zip(["a", "好", "a.rather.long.address@example.com"])
    {
        let Ok(Event::Text(text)) = frame::read(&mut chunk, REQUEST).await else {
            panic!("a text")
        };
        assert_eq!((text.expose(), chunk.len()), (expected, 0));
    }
}
