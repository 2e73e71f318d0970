//! The second pass's way from the hub or a folder, through the host, into the enclave.

use std::fs;
use std::time::{Duration, Instant};

use cloister_protocol::Digest;
use cloister_protocol::manifest::SecondPass;
use cloister_tests::mock::{call, result, say};
use cloister_tests::{MANIFEST, MODEL_KEY, Ran, TOOL_KEY, World, program, run};
use serde_json::json;

use super::read_by_model;

const BUILT_IN: &str = "[detector.second_pass]\nname = 'bert-base-ner'\nlabels.ORG = 'FIRM'\n";

/// A manifest that pins a folder of files, each of which holds its own name.
async fn with_a_folder() -> World {
    let pin = |name: &str| format!("sha256.'{name}' = '{}'\n", Digest::sha256(name.as_bytes()));
    let pins = SecondPass::FILES.map(pin).concat();
    let world =
        World::prepare(&format!("{MANIFEST}[detector.second_pass]\nfolder = 'ner'\n{pins}")).await;
    fs::create_dir(world.path("ner")).unwrap();
    for name in SecondPass::FILES {
        fs::write(world.path("ner").join(name), name).unwrap();
    }
    world
}

#[tokio::test]
#[ignore = "downloads a model, 433 MB"]
async fn hides_what_only_the_model_finds_in_questions_results_and_rows() {
    let world = World::with(&format!("{MANIFEST}{BUILT_IN}")).await;
    let verified = world.run(&["verify"]).await;
    assert!(verified.ok().contains("with the neural model dslim/bert-base-NER"), "{verified:?}");

    world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" })), say("[FIRM_2]")]);
    world.mock.tools.will([result(json!({ "note": ["sent by Siemens", 7] }))]);
    let question = "Did Xolani Vrabec of Microsoft order? Try 13800138000";
    assert_eq!(world.run(&["ask", question]).await.ok(), "Siemens");
    let masked = "Did [PERSON_1] of [FIRM_1] order? Try [PHONE_1]";
    assert_eq!(read_by_model(&world), [masked, r#"{"note":["sent by [FIRM_2]",7]}"#]);

    fs::write(world.path("in.csv"), "text\nshe works at Siemens\n").unwrap();
    world.run(&["batch", "in.csv", "--prompt", "note: {text}", "--out", "out.csv"]).await.ok();
    assert_eq!(read_by_model(&world), ["note: she works at [FIRM_1]"]);

    fs::write(world.path("question"), question).unwrap();
    assert_eq!(world.run(&["mask", "question", "--manifest", "manifest.toml"]).await.ok(), masked);
}

#[tokio::test]
#[ignore = "downloads a model, 433 MB"]
async fn refuses_too_much_text_at_once() {
    let world = World::with(&format!("{MANIFEST}{BUILT_IN}")).await;
    let start = Instant::now();
    let refused = world.run(&["ask", &"far too long ".repeat(3000)]).await;
    refused.assert_failed(1, "limited to 32768 bytes");
    assert_eq!(world.mock.model.count(), 0);

    let notes: Vec<_> = (0..10_000).map(|number| format!("note {number}")).collect();
    world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" })), say("sorry")]);
    world.mock.tools.will([result(json!({ "note": notes }))]);
    assert_eq!(world.run(&["ask", "13800138000"]).await.ok(), "sorry");
    assert!(read_by_model(&world)[1].contains("RESULT_TOO_LARGE"));
    // Reading up to the limit would take minutes.
    assert!(start.elapsed() < Duration::from_secs(20));
}

#[tokio::test]
async fn the_owner_is_told_of_a_file_that_is_not_the_pinned_one() {
    let world = with_a_folder().await;
    fs::write(world.path("ner/vocab.txt"), "another").unwrap();
    let cause = "ner/vocab.txt is not the model that the manifest names";
    run(&mut world.up_command()).await.assert_failed(1, cause);
    world.run(&["mask", "--manifest", "manifest.toml"]).await.assert_failed(1, cause);
}

#[tokio::test]
async fn the_enclave_does_not_start_on_other_files_from_the_host() {
    let world = with_a_folder().await;
    // The files are the pinned ones, and get as far as being read.
    run(world.up_command().args(["--listen", "127.0.0.1:0"]))
        .await
        .assert_failed(1, "the second pass cannot use its config.json");

    for other in SecondPass::FILES {
        let served = |name| if name == other { "ca.pem".into() } else { format!("ner/{name}") };
        let files = SecondPass::FILES.map(|name| format!("--second-pass={name}={}", served(name)));
        let cause = format!("{other} that the host gave is not the one that the manifest pins");
        enclave_under_host(&world, &files).await.assert_failed(1, &cause);
    }
    enclave_under_host(&world, &[]).await.assert_failed(1, "cannot get the second pass");
}

/// How the enclave ends, under a host with the manifest that `up` left and with these options.
async fn enclave_under_host(world: &World, options: &[String]) -> Ran {
    let mut keeper = world.cloister(&["keeper", "--state", "state", "--listen", "127.0.0.1:0"]);
    let keeper = world.service(keeper.env("MODEL_KEY", MODEL_KEY).env("TOOL_KEY", TOOL_KEY)).await;
    let link = cloister_tests::new_link();
    let mut host = program("cloister-host");
    host.args(["--listen", "127.0.0.1:0", "--enclave", &link]);
    host.args(["--keeper", &keeper.address, "--manifest", "state/host/manifest"]);
    let _host = world.service(host.args(options)).await;
    let mut enclave = program("cloister-enclave");
    enclave.args(["--listen", &link, "--simulator"]);
    run(enclave.arg(world.path("state/simulator/snp"))).await
}
