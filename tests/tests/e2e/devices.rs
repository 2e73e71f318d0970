//! The real enclave on a source of evidence other than the simulator. Every source that is named
//! here is the test's own.

use std::fs::{self, File};

use axum::http::Uri;
use axum::routing::get;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use cloister_attestation::Attester;
use cloister_attestation::simulator::{self, Chip, Simulator};
use cloister_protocol::{Hex, stored};
use cloister_tests::mock::say;
use cloister_tests::vendors::{Machine, Vendors};
use cloister_tests::{MANIFEST, World, program, run, target_folder};
use serde_json::json;
use tokio::net::TcpListener;

use crate::QUESTION;

/// Serves `routes` on loopback, and returns the address.
async fn serve(routes: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

/// The attestation agent in a TDX `vm`.
async fn agent(vm: Simulator) -> String {
    let evidence = async move |uri: Uri| {
        let query = uri.query().unwrap().strip_prefix("runtime_data=").unwrap();
        let data = URL_SAFE_NO_PAD.decode(query.strip_suffix("&encoding=base64").unwrap());
        let made = vm.evidence(&Hex(data.unwrap().try_into().unwrap())).unwrap().statement;
        let log = made.event_log.map(|log| STANDARD.encode(log));
        Json(json!({ "cc_eventlog": log, "quote": STANDARD.encode(made.report) }))
    };
    serve(Router::new().route("/aa/evidence", get(evidence))).await
}

#[tokio::test]
async fn answers_on_evidence_from_the_agent_and_collateral_from_the_vendor() {
    let mut world = World::prepare(MANIFEST).await;
    world.launch(&["--listen", "127.0.0.1:0", "--platform", "tdx"]).await;
    let chip = fs::read(world.path("state/simulator/tdx")).unwrap();
    let enclave = File::open(target_folder().join("cloister-enclave")).unwrap();
    let vm = Simulator {
        chip: stored::decode(Chip::FORMAT, &chip).unwrap(),
        program: simulator::measure(enclave).unwrap(),
        debug: false,
    };
    let vendors = Vendors::start().await;
    let wanted = vm.attest(&Hex([0; 64])).unwrap().wanted;
    vendors.publish(&Machine { wanted, collateral: vm.chip.collateral().clone() });
    let options = vendors.options();
    let options: Vec<_> = options.iter().map(String::as_str).collect();
    let (profile, _services) = world.by_hand(&options, &["--agent", &agent(vm).await]).await;
    world.mock.model.will([say("Nothing, says [PHONE_1].")]);

    let asked = world.run(&["ask", QUESTION, "--profile", world.save(&profile)]).await;

    assert_eq!(asked.ok(), "Nothing, says 13800138000.");
    assert!(!vendors.requests().is_empty());
}

#[tokio::test]
async fn an_enclave_whose_source_does_not_work_ends_and_says_why() {
    let world = World::start().await;
    let empty = serve(Router::new()).await;
    let agent = format!("--agent={empty}");
    let vtpm = format!("--vtpm={}", world.path("no-tpm").display());
    let service = format!("--quote-service=http://{empty}");

    for (options, status, cause) in [
        (&[agent.as_str()][..], 1, "start api-server-rest with --features attestation"),
        (&[&vtpm, &service], 1, "cannot open the TPM at"),
        (&[&vtpm, &format!("--quote-service={empty}")], 1, "not of the form http://HOST"),
        (&[], 2, "required arguments were not provided"),
        (&[&agent, &vtpm], 2, "cannot be used with"),
        (&[&agent, "--simulator=state/simulator/snp"], 2, "cannot be used with"),
        (&[&agent, "--simulate-debug"], 2, "cannot be used with"),
        (&[&agent, &service], 2, "cannot be used with"),
    ] {
        let mut enclave = program("cloister-enclave");
        enclave.args(["--listen", &cloister_tests::new_link()]);
        let ran = run(enclave.args(options)).await;
        ran.assert_failed(status, cause);
        assert_eq!(ran.stdout, "");
    }
}
