//! End-to-end tests of the real binaries.
#![cfg(test)]

mod agent;
mod attestation;
mod batch;
mod cluster;
mod collateral;
mod console;
mod deployment;
mod detector;
mod devices;
mod doctor;
mod embedded;
mod evidence;
mod faults;
mod filters;
mod gate;
mod host;
mod identity;
mod image;
mod init;
mod init_data;
mod keeper;
mod load;
mod manual;
mod measure;
mod openai_batch;
mod operations;
mod placeholders;
mod policy;
mod proxy;
mod reuse;
mod review;
mod tools;
mod trust;
mod upgrade;

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use axum::body::Bytes;
use cloister_protocol::api;
use cloister_tests::World;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};

const QUESTION: &str = "What did the customer with phone 13800138000 order?";

/// A chat request whose messages are the user's and the assistant's by turns.
fn chat(texts: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let messages = roles.zip(texts).map(|(role, text)| json!({ "role": role, "content": text }));
    json!({ "model": "support", "messages": messages.collect::<Value>() })
}

/// The length of each encrypted record in one direction of a TLS connection.
fn encrypted_records(mut bytes: &[u8]) -> Vec<usize> {
    let mut lengths = Vec::new();
    while let Some((&[sort, _, _, high, low], rest)) = bytes.split_first_chunk() {
        let length = usize::from(u16::from_be_bytes([high, low]));
        lengths.extend((sort == 23).then_some(length));
        bytes = rest.get(length..).unwrap_or_default();
    }
    lengths
}

/// Posts any bytes as a turn, over a verified channel, and returns the response's own bytes.
async fn post_turn(world: &World, body: Vec<u8>) -> (http::StatusCode, Bytes) {
    let profile = world.profile();
    let stream = tokio::net::TcpStream::connect(&profile.address).await.unwrap();
    let (channel, _) =
        profile.trust().connect(stream, SystemTime::now()).await.unwrap().into_parts();
    let handshake =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(channel));
    let (mut sender, driver) = handshake.await.unwrap();
    tokio::spawn(driver);
    let request = http::Request::post(format!("https://enclave{}", api::TURNS))
        .header("authorization", format!("Bearer {}", profile.token.unwrap().expose()));
    let response =
        sender.send_request(request.body(Full::<Bytes>::from(body)).unwrap()).await.unwrap();
    (response.status(), response.collect().await.unwrap().to_bytes())
}

async fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never came to hold");
}

fn all_bytes_under(path: &Path) -> Vec<u8> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| all_bytes_under(&entry.unwrap().path())).collect(),
        Err(_) => fs::read(path).unwrap(),
    }
}

fn has(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}
