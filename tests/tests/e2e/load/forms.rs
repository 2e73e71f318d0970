//! Uploads to the proxy that are cut short or damaged. They need an enclave, so no fuzzer sends them.

use cloister_tests::Proxy;
use serde_json::Value;

use super::*;

const CONTENT: &str = "{\"a\":1}\r\n--\r\n";

#[tokio::test]
async fn a_form_that_is_cut_or_damaged_at_any_byte_is_stored_or_refused() {
    let world = World::start().await;
    let (proxy, http) =
        (Proxy::start(&world).await, reqwest::Client::builder().no_proxy().build().unwrap());
    let files = format!("{}/files", proxy.service.address);
    let upload = async |form: &[u8]| {
        let request = http.post(&files).header("content-type", "multipart/form-data; boundary=b");
        let response = request.bearer_auth(&proxy.token).body(form.to_vec()).send().await.unwrap();
        let (status, reply) = (response.status().as_u16(), response.json::<Value>().await.unwrap());
        assert!(matches!(status, 200 | 400), "{status} for {}: {reply}", form.escape_ascii());
        reply["bytes"].as_u64()
    };
    let part = "--b\r\ncontent-disposition: form-data; name=";
    let form = format!(
        "{part}purpose\r\n\r\nbatch\r\n{part}file; filename=\"a\"\r\n\r\n{CONTENT}\r\n--b--"
    );
    let form = form.as_bytes();
    assert_eq!(upload(form).await, Some(CONTENT.len() as u64));

    let mut stored = 1;
    for at in 0..form.len() {
        assert_eq!(upload(&form[..at]).await, None, "cut at {at}");
        let damaged = [&form[..at], b"\xff", &form[at + 1..]].concat();
        stored += usize::from(upload(&damaged).await.is_some());
    }
    let listed = http.get(&files).bearer_auth(&proxy.token).send().await.unwrap();
    assert_eq!(listed.json::<Value>().await.unwrap()["data"].as_array().unwrap().len(), stored);
}
