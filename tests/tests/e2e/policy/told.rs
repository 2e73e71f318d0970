//! `cloister check` and `cloister verify` tell the rules as the enclave applies them.

use cloister_tests::{MANIFEST, World};

use super::check;

#[tokio::test]
async fn the_high_tier_withholds_a_sensitive_tool_whose_result_is_scanned_whole() {
    let at_client = "name = 'a'\ntier = 'high'\n[tools.pay]\nsensitive = true";
    assert!(check(at_client).await.ok().contains("tools.pay: it is never on offer"));

    // With a `url`, a result without rules is dropped.
    let at_server = format!("{at_client}\nurl = 'https://hr.example'");
    assert_eq!(check(&at_server).await.ok(), "0 errors, 0 notes");
}

#[tokio::test]
async fn verify_tells_of_the_rate_and_of_a_result_that_is_scanned_whole() {
    let added = "[tools.read_file]\n[limits]\nrequests_per_minute = 7";
    let world = World::with(&format!("{MANIFEST}\n{added}")).await;

    let ran = world.run(&["verify"]).await;

    let (before, tool) = ran.ok().split_once("The tool read_file").unwrap();
    assert!(before.contains("questions and new batches to 7 a minute"), "{before}");
    assert!(tool.contains("Its result goes through the detector."), "{tool}");
}
