//! Clients that are slow, or vanish.

use std::io;
use std::time::SystemTime;

use axum::body::Body;
use cloister::{History, Progress};
use cloister_protocol::api::{self, Event, Question, Sealed};
use cloister_protocol::{SecretKey, frame, limits};
use cloister_tests::mock::{call, result, say};
use http_body_util::BodyExt;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::*;
use crate::QUESTION;

#[tokio::test]
async fn connections_that_say_little_or_nothing_hold_up_nobody() {
    let world = World::start().await;
    let mut idlers = Vec::new();
    // Nothing, a part of a TLS record's header, and a part of the record.
    for said in [&b""[..], b"\x16\x03", b"\x16\x03\x01\x10\x00\x01"].into_iter().cycle().take(90) {
        let mut idler = TcpStream::connect(world.profile().address).await.unwrap();
        idler.write_all(said).await.unwrap();
        idlers.push(idler);
    }
    assert_eq!(world.run(&["ask", "Hello"]).await.ok(), "Hello");
    let is_open = |it: &TcpStream| {
        it.try_read(&mut [0]).is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock)
    };
    assert!(idlers.iter().all(is_open), "the answer did not wait for them to be thrown out");
}

#[tokio::test]
async fn a_slow_sender_holds_up_nobody_on_its_connection_and_is_answered() {
    let world = World::start().await;
    let profile = world.profile();
    let stream = TcpStream::connect(&profile.address).await.unwrap();
    let attested = profile.anchor().connect(stream, SystemTime::now()).await.unwrap();
    let channel = TokioIo::new(attested.into_parts().0);
    let (sender, driver) = http2::handshake(TokioExecutor::new(), channel).await.unwrap();
    tokio::spawn(driver);
    let post = |body: Body| {
        let request = http::Request::post(format!("https://enclave{}", api::TURNS))
            .header("authorization", format!("Bearer {}", profile.token().unwrap().expose()));
        let response = sender.clone().send_request(request.body(body).unwrap());
        tokio::spawn(async move {
            let events = response.await.unwrap().collect().await.unwrap().to_bytes();
            match frame::read(&mut &events[..], limits::EVENT).await.unwrap() {
                Event::Text(text) => text.expose().to_owned(),
                other => panic!("{other:?}"),
            }
        })
    };

    let (drip, mut drops) = mpsc::unbounded_channel::<io::Result<Vec<u8>>>();
    let slow = post(Body::from_stream(stream::poll_fn(move |context| drops.poll_recv(context))));
    for part in turn("Slow").chunks(101) {
        assert_eq!(post(turn("Quick").into()).await.unwrap(), "Quick");
        assert!(!slow.is_finished());
        drip.send(Ok(part.into())).unwrap();
    }
    drop(drip);
    assert_eq!(slow.await.unwrap(), "Slow");
}

/// The body of a request.
fn turn(text: &str) -> Vec<u8> {
    let Ask { messages, options, tools, .. } = Ask::new(text);
    let (history, secret) = (History::Sealed, SecretKey::generate().unwrap());
    let question = Question { messages, history, secret, name: None, options, tools };
    let sealed = frame::encode(&None::<Sealed>, limits::CONVERSATION);
    [frame::encode(&question, limits::REQUEST).unwrap(), sealed.unwrap()].concat()
}

#[tokio::test]
async fn a_slow_reader_holds_up_nobody_on_its_connection_and_loses_nothing() {
    let world = World::start().await;
    let client = Client::connect(world.profile()).await.unwrap();
    let token = world.profile().token.unwrap();
    // More than HTTP/2 lets the enclave send ahead.
    let long = "word ".repeat(600_000);
    world.mock.model.will([say(&long)]);

    let mut unread = client.ask(&token, Ask::new("Tell me all.")).await.unwrap();
    for _ in 0..5 {
        assert_eq!(answer(&client, &token, "Hello").await.unwrap(), "Hello");
    }
    assert!(matches!(unread.next().await.unwrap(), Progress::Text(_)));
    assert!(unread.finish().await.unwrap().text.expose() == long);
}

#[tokio::test]
async fn a_client_that_is_killed_ends_the_work_on_its_turn() {
    let world = World::start().await;
    let look_up = || call("orders", json!({ "phone": "[PHONE_1]" }));
    for is_at_the_tool in [false, true] {
        world.mock.model.will(is_at_the_tool.then(look_up));
        let mut held = match is_at_the_tool {
            true => Held::by(&world.mock.tools, result(json!({}))),
            false => Held::by(&world.mock.model, look_up()),
        };
        let mut client = world.cloister(&["ask", QUESTION]).spawn().unwrap();
        held.meet(&mut Box::pin(client.wait())).await;
        client.kill().await.unwrap();

        // Sooner than any time limit, the enclave hangs up on the server.
        timeout(Duration::from_secs(20), held.release.closed()).await.unwrap();
        assert_eq!(world.run(&["ask", "Hello"]).await.ok(), "Hello");
        assert_eq!(world.mock.model.requests().len(), 2);
        assert_eq!(world.mock.tools.requests().len(), usize::from(is_at_the_tool));
    }
}
