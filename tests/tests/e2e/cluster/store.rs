//! What lies on NATS, and how a host gets there.

use std::fs;

use async_nats::jetstream::stream::{Config, DiscardPolicy};
use cloister_tests::cluster::BUNDLE;
use cloister_tests::servers::{Nats, own_loopback};
use cloister_tests::{World, run, target_folder};

use super::*;
use crate::batch::table;
use crate::{all_bytes_under, has};

async fn on_nats(settings: &str) -> Cluster {
    let world = World::prepare(&manifest()).await;
    let nats = Nats::start(&world, own_loopback(), 1, settings).await;
    Cluster::on(world, nats).await
}

async fn messages(cluster: &Cluster) -> u64 {
    cluster.nats.stream().await.cached_info().state.messages
}

#[tokio::test]
async fn nats_holds_no_text_and_each_batch_goes_when_it_is_fetched_or_its_time_is_up() {
    let mut cluster = on_nats("max_payload: 16384").await;
    cluster.grow(2).await;
    let (world, long) = (&cluster.world, "Long-Marker ".repeat(30_000));
    let rows = String::from_iter((1..40).map(|id| format!("{id},Cell-Marker\n")));
    fs::write(world.path("in.csv"), format!("id,text\n0,{long}\n{rows}")).unwrap();
    world.mock.model.always(|_| say("Answer-Marker"));
    let id =
        cluster.run(0, &["batch", "in.csv", "--prompt", "Prompt-Marker {id}", "--detach"]).await;
    listed_when(&cluster, "1", |it| it["state"] == "done").await;

    let stream = cluster.nats.stream().await;
    for number in 1..=stream.cached_info().state.last_sequence {
        assert_eq!(stream.get_raw_message(number).await.unwrap().payload[0], 1, "the version");
    }
    let files = all_bytes_under(&cluster.nats.folder);
    assert!(files.len() > long.len() && has(&files, id.ok()));
    for private in ["Marker", world.profile().token.unwrap().expose()] {
        assert!(!has(&files, private) && cluster.logged(private) == 0);
    }

    let kept = messages(&cluster).await;
    // It is over before it can be run, or soon after.
    cluster.run(1, &["batch", "in.csv", "--prompt", "{id}", "--detach", "--keep-for", "3s"]).await;
    assert!(cluster.nats.stream().await.cached_info().state.last_sequence > kept);
    for _ in 0..600 {
        if messages(&cluster).await > kept {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
    assert_eq!(messages(&cluster).await, kept);
    cluster.run(1, &["batch", "fetch", id.ok(), "--out", "out.csv"]).await.ok();
    assert!(table(world)[1] == ["0", &long, "Answer-Marker", ""]);
    assert_eq!(messages(&cluster).await, 0);
}

#[tokio::test]
async fn a_full_stream_refuses_a_batch_by_name_and_keeps_the_others() {
    let mut cluster = on_nats("").await;
    let limited = Config {
        name: "CLOISTER".into(),
        subjects: vec!["cloister.batch.>".into()],
        discard: DiscardPolicy::New,
        max_bytes: 200_000,
        ..Config::default()
    };
    cluster.nats.jetstream().await.create_stream(limited).await.unwrap();
    cluster.grow(1).await;
    write_cases(&cluster.world, 10);
    let id = cluster.run(0, &batch_with(&["--detach"])).await.ok().to_owned();
    fs::write(cluster.world.path("big.csv"), format!("id,text\n0,{}\n", "x".repeat(300_000)))
        .unwrap();

    let refused = cluster.run(0, &["batch", "big.csv", "--prompt", "{id}", "--detach"]).await;

    refused.assert_failed(1, "is full");
    cluster.run(0, &["batch", "fetch", &id, "--wait"]).await.ok();
    assert_whole(&cluster.world, 10);
    assert_eq!(messages(&cluster).await, 0);
}

#[tokio::test]
async fn a_host_logs_in_over_tls_and_no_message_has_the_password() {
    let (world, ip) = (World::prepare(&manifest()).await, own_loopback());
    let [cert, key, other] = ["nats.pem", "nats.key", "ca.pem"].map(|name| world.path(name));
    let made = rcgen::generate_simple_self_signed([ip.to_string()]).unwrap();
    fs::write(&cert, made.cert.pem()).unwrap();
    fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let settings = format!(
        "tls {{ cert_file: {cert:?}, key_file: {key:?} }}\n\
         authorization {{ user: host, password: \"Secret,1\" }}"
    );
    let nats = Nats::start(&world, ip, 1, &settings).await;
    let mut cluster = Cluster::on(world, nats).await;
    let url = |password| cluster.nats.urls.replace("//", &format!("//host:{password}@"));
    let (good, cert, other) = (url("Secret%2C1"), cert.to_str().unwrap(), other.to_str().unwrap());

    for (url, flags, cause) in [
        (&url("Secret2"), &["--nats-ca", cert][..], "authorization violation"),
        (&url("Secret,1"), &[], "percent-encode"),
        (&good.replace("nats:", "http:"), &[], "URL 1 of --nats"),
        (&format!("{good},{}", url("Secret2")), &[], "different users or passwords"),
        (&good, &["--nats-ca", other], "certificate"),
        (&good, &["--nats-credentials", other], "cannot use"),
        (&good, &["--nats-ca", cert, "--nats-replicas", "3"], "cannot use NATS"),
        (&good, &["--store", "folder"], "cannot be used with"),
    ] {
        let mut host = cluster.host(BUNDLE);
        let ran = run(host.args(["--enclave", "@none", "--nats", url]).args(flags)).await;
        assert!(ran.status != 0 && ran.stderr.contains(cause), "{cause}: {ran:?}");
        assert!(!ran.stderr.contains("Secret"), "{ran:?}");
    }

    let enclave = target_folder().join("cloister-enclave");
    cluster.add(BUNDLE, &["--nats", &good, "--nats-ca", cert], (&enclave, &[])).await;
    write_cases(&cluster.world, 3);
    cluster.run(0, &BATCH).await.ok();
    assert_eq!(cluster.logged("Secret"), 0);
}
