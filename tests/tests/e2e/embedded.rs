//! The embedded model's way from the hub, through the host, into the enclave.

use cloister_tests::{Proxy, World};
use serde_json::json;

#[tokio::test]
#[ignore = "downloads a small model, 270 MB"]
async fn a_small_embedded_model_answers_within_its_limits() {
    let world = World::with("name = 'small'\n[model]\nname = 'smollm2-135m-instruct'").await;
    assert!(world.run(&["verify"]).await.ok().contains("embedded in the enclave, with weights"));
    assert!(world.run(&["ask", "What is the capital of France?"]).await.ok().contains("Paris"));

    let proxy = Proxy::start(&world).await;
    let ask = |text: &str| json!({ "messages": [{ "role": "user", "content": text }], "max_completion_tokens": 5 });
    let (_, cut) = proxy.chat(&ask("Tell me a long story about the sea.")).await;
    assert_eq!(
        (&cut["choices"][0]["finish_reason"], &cut["usage"]["completion_tokens"]),
        (&json!("length"), &json!(5))
    );
    let (status, refusal) = proxy.chat(&ask(&"far too long ".repeat(20_000))).await;
    assert_eq!((status, refusal["error"]["code"].as_str()), (400, Some("context_length_exceeded")));
}
