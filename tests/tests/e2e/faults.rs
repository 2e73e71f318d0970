//! Models, tools and clients that misbehave. The enclave names the cause and keeps serving.

use std::sync::Arc;
use std::time::Duration;

use cloister::{Ask, Client, Failure, Fault};
use cloister_protocol::{frame, limits};
use cloister_tests::mock::{Mock, Step, call, result, say, status};
use cloister_tests::{MANIFEST, MODEL_KEY, TOOL_KEY, World};
use futures_util::future::join_all;
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::load::trickle;
use crate::{QUESTION, post_turn};

const EVENTS: &[(&str, &str)] = &[("content-type", "text/event-stream")];

/// What the model read of a tool's response, and what the user was told.
async fn after_tool(world: &World, response: Step) -> (Value, String) {
    world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" })), say("Sorry.")]);
    world.mock.tools.will([response]);
    let asked = world.run(&["ask", QUESTION]).await;
    assert_eq!(asked.ok(), "Sorry.");
    (serde_json::from_str(&world.mock.model.last_read()[1]).unwrap(), asked.stderr)
}

#[tokio::test]
async fn a_failing_tool_becomes_a_fixed_code_and_is_called_once() {
    let world = World::start().await;
    let elsewhere = format!("{}/mail", world.mock_url());
    for (response, code, cause) in [
        (status(500, &[], "PRIVATE trace"), "TOOL_FAILED", "status 500"),
        (status(307, &[("location", &elsewhere)], ""), "TOOL_FAILED", "status 307"),
        (status(200, &[], "<html>PRIVATE"), "RESULT_INVALID", "not JSON"),
        (status(200, &[], &b"{\"id\":\"PRIVATE\xff\"}"[..]), "RESULT_INVALID", "not JSON"),
        (status(200, &[], r#"["PRIVATE"]"#), "RESULT_INVALID", "result rules"),
        (status(200, &[], "[".repeat(100_000)), "RESULT_INVALID", "128 levels"),
        (status(200, &[], vec![b' '; (64 << 20) + 1]), "RESULT_TOO_LARGE", "64 MiB"),
    ] {
        let (read, told) = after_tool(&world, response).await;
        assert_eq!(read["error"], code);
        assert!(told.contains(cause) && !format!("{read}{told}").contains("PRIVATE"), "{told}");
        assert_eq!(world.mock.tools.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_tool_that_repeats_its_credential_does_not_pass_it_on() {
    let world = World::start().await;
    let escaped = format!(r#"{{"id": "got {}"}}"#, TOOL_KEY.replace('-', "\\u002d"));
    let (read, _) = after_tool(&world, status(200, &[], escaped)).await;
    assert_eq!(read, json!({ "id": "got (credential removed)" }));
}

#[tokio::test]
async fn a_server_under_another_authority_gets_nothing() {
    let other = Mock::start().await;
    let world = World::with(
        &MANIFEST.replace("MOCK/orders", &format!("https://localhost:{}", other.server.port)),
    )
    .await;
    let (read, told) = after_tool(&world, result(json!({}))).await;
    assert_eq!(read["error"], "TOOL_FAILED");
    assert!(told.contains("certificate"), "{told}");
    assert!(other.tools.requests().is_empty());
}

#[tokio::test]
async fn tools_and_models_have_time_limits() {
    let world =
        World::with(&MANIFEST.replace("[tools.orders]", "[tools.orders]\ntimeout = 0.2")).await;
    for response in [Step::Hang, trickle()] {
        assert_eq!(after_tool(&world, response).await.0["error"], "TOOL_TIMEOUT");
    }

    let world = World::with(&MANIFEST.replace("[model]", "[model]\ntimeout = 0.2")).await;
    for response in [Step::Hang, trickle()] {
        world.mock.model.will([response]);
        world.run(&["ask", "Hello"]).await.assert_failed(1, "time limit of 200ms");
    }
}

#[tokio::test]
async fn a_busy_model_is_tried_again_but_not_for_ever() {
    let world = World::start().await;
    let busy = |after| status(429, &[("retry-after", after)], "");
    world.mock.model.will([busy("0"), status(503, &[], ""), say("Here.")]);
    assert_eq!(world.run(&["ask", "Hello"]).await.ok(), "Here.");
    assert_eq!(world.mock.model.requests().len(), 3);

    for (pause, attempts) in [("0", 5), ("86400", 1)] {
        world.mock.model.will((0..attempts).map(|_| busy(pause)));
        world.run(&["ask", "Hello"]).await.assert_failed(1, "busy");
        assert_eq!(world.mock.model.requests().len(), attempts);
    }
}

#[tokio::test]
async fn a_broken_reply_of_the_model_is_an_error_and_never_an_answer() {
    let world = World::start().await;
    for (response, cause) in [
        (status(401, &[], format!("wrong key {MODEL_KEY}")), "check the model's `secret`"),
        (status(400, &[], r#"{"error":{"code":"context_length_exceeded"}}"#), "too long"),
        (status(200, &[], "<html>"), "not a chat completion"),
        (result(json!({ "choices": [] })), "has no message"),
        (result(json!({ "error": { "message": MODEL_KEY } })), "reports an error"),
        (
            status(200, EVENTS, "data: {\"choices\":[{\"delta\":{\"content\":\"Half\"}}]}\n\n"),
            "broke off",
        ),
    ] {
        world.mock.model.will([response]);
        let asked = world.run(&["ask", "Hello"]).await;
        asked.assert_failed(1, cause);
        assert!(!asked.stderr.contains(MODEL_KEY));
        assert_eq!(world.mock.model.requests().len(), 1);
    }
    assert_eq!(world.run(&["ask", "Hello"]).await.ok(), "Hello");
}

#[tokio::test]
async fn a_malformed_frame_gets_a_clear_error() {
    let world = World::start().await;
    let profile = world.profile();
    let mut plain = TcpStream::connect(&profile.address).await.unwrap();
    plain.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    assert_eq!(plain.read_u8().await.unwrap(), 21, "a TLS alert");

    for (body, fault, cause) in [
        (vec![], Fault::InvalidRequest, "closed before a whole message"),
        (vec![0, 0, 1, 0, 7], Fault::InvalidRequest, "closed before a whole message"),
        (
            frame::encode(&"not a question", limits::REQUEST).unwrap(),
            Fault::InvalidRequest,
            "malformed",
        ),
        (vec![0xff; 4], Fault::TooLarge, "16 MiB"),
    ] {
        let (status, body) = post_turn(&world, body).await;
        assert_eq!(status, fault.status());
        let failure: Failure = frame::read(&mut &body[..], limits::EVENT).await.unwrap();
        assert!(failure.fault == fault && failure.message.contains(cause), "{failure:?}");
    }
    assert_eq!(world.run(&["ask", "Hello"]).await.ok(), "Hello");
}

#[tokio::test]
async fn a_token_must_be_this_owners_and_in_date() {
    let (world, other) = (World::start().await, World::start().await);
    let expired =
        world.run(&["token", "--state", "state", "--user", "ada", "--valid-for", "0s"]).await;
    let foreign = other.token("ada", "support").await;
    for (token, cause) in
        [(expired.ok(), "has expired"), (&foreign, "is not one"), ("rubbish", "is not one")]
    {
        world.run_as(token, &["ask", "Hello"]).await.assert_failed(1, cause);
    }
    assert!(world.mock.model.requests().is_empty());
}

#[tokio::test]
async fn replies_are_read_in_the_forms_that_servers_send() {
    let world = World::start().await;
    let both = r#"{"choices":[{"delta":{"content":"Yes"},"message":{"content":"Yes"}}],"usage":{"prompt_tokens":null}}"#;
    let (start, end) = both.split_at(both.find("\"usage").unwrap());
    for response in [
        status(200, &[], both),
        status(200, EVENTS, format!("\u{feff}data:{both}\n\ndata: [DONE]")),
        status(
            200,
            EVENTS,
            format!(
                ": ping\r\n\r\nid: 1\r\ndata: {start}\r\ndata: {end}\r\n\r\ndata: [DONE]\r\n\r\n"
            ),
        ),
    ] {
        world.mock.model.will([response]);
        assert_eq!(world.run(&["ask", "Hello"]).await.ok(), "Yes");
    }
}

#[tokio::test]
async fn callers_that_give_up_do_not_end_the_connection_for_others() {
    let mut world = World::start().await;
    let client = Client::connect(world.profile()).await.unwrap();
    let (token, before) = (world.profile().token.unwrap(), client.enclave());
    let enclave = world.up().processes("cloister-enclave\0")[0];

    // While the enclave is stopped, the requests and their resets pile up for one read.
    kill_process(enclave, Signal::STOP).unwrap();
    let impatient = || timeout(Duration::from_millis(200), client.ask(&token, Ask::new("Hello")));
    assert!(join_all((0..60).map(|_| impatient())).await.iter().all(Result::is_err));
    tokio::time::sleep(Duration::from_millis(200)).await;
    kill_process(enclave, Signal::CONT).unwrap();

    let answer = client.ask(&token, Ask::new("Still there?")).await.unwrap().finish().await;
    assert_eq!(answer.unwrap().text.expose(), "Still there?");
    assert!(Arc::ptr_eq(&before, &client.enclave()), "the same connection");
}
