//! What an operator relies on: the link over TCP, probes, metrics, logs, limits and draining.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use cloister::batch::{Input, MAX_LIFE, Piece, Row, Task, Ticket, plan};
use cloister::{Ask, Client, Profile};
use cloister_tests::mock::{Step, call, result, say};
use cloister_tests::{MANIFEST, Proxy, Service, World, new_link, program, run};
use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};

use crate::{QUESTION, chat, eventually};

/// A host that logs JSON, and where it is monitored.
struct Monitored {
    service: Service,
    profile: Profile,
    monitor: String,
}

impl Monitored {
    async fn start(world: &World, link: &str, keeper: &str, options: &[&str]) -> Self {
        let mut host = program("cloister-host");
        host.args(["--enclave", link, "--keeper", keeper, "--manifest=state/host/manifest"]);
        host.args(["--monitor=127.0.0.1:0"]).args(options).env("CLOISTER_LOG", "json");
        if !options.contains(&"--listen") {
            host.arg("--listen=127.0.0.1:0");
        }
        let service = world.service(&mut host).await;
        let said = json_log(world).into_iter().rfind(|line| line["message"] == "monitoring");
        let monitor = format!("http://{}", said.unwrap()["address"].as_str().unwrap());
        let profile = Profile { address: service.address.clone(), ..world.profile() };
        Self { service, profile, monitor }
    }

    async fn get(&self, path: &str) -> (u16, String) {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = client.get(format!("{}{path}", self.monitor)).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    /// Waits until `path` has `text`, and returns its status.
    async fn until(&self, path: &str, text: &str) -> u16 {
        for _ in 0..3000 {
            match self.get(path).await {
                (status, body) if body.contains(text) => return status,
                _ => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
        panic!("{path} never had {text:?}: {:?}", self.get(path).await);
    }
}

fn json_log(world: &World) -> Vec<Value> {
    let log = fs::read_to_string(world.path("log")).unwrap();
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

async fn enclave(world: &World, link: &str) -> Service {
    let mut enclave = program("cloister-enclave");
    world.service(enclave.args(["--listen", link, "--simulator=state/simulator/snp"])).await
}

/// A keeper, a host and an enclave, once they are ready, and the link between the last two.
async fn machine(world: &World, options: &[&str]) -> (Service, Monitored, Service, String) {
    let (keeper, link) = (world.keeper("state", "127.0.0.1:0").await, new_link());
    let host = Monitored::start(world, &link, &keeper.address, options).await;
    let enclave = enclave(world, &link).await;
    host.until("/readyz", "ready").await;
    (keeper, host, enclave, link)
}

async fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().to_string()
}

async fn answer(client: &Client, profile: &Profile, text: &str) -> String {
    let mut reply = client.ask(profile.token.as_ref().unwrap(), Ask::new(text)).await.unwrap();
    reply.finish().await.unwrap().text.expose().into()
}

#[tokio::test]
async fn over_tcp_a_question_is_answered_and_the_metrics_say_only_what_was_relayed() {
    let world = World::start().await;
    let keeper = world.keeper("state", "127.0.0.1:0").await;
    let link = format!("tcp:{}", free_address().await);
    let host = Monitored::start(&world, &link, &keeper.address, &[]).await;
    let _enclave = enclave(&world, &link).await;
    world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" })), say("[PERSON_1]")]);
    world.mock.tools.will([result(json!({ "name": "Zhang Wei" }))]);

    let asked = world.run(&["ask", QUESTION, "--profile", world.save(&host.profile)]).await;

    assert_eq!(asked.ok(), "Zhang Wei");
    host.until("/metrics", "cloister_enclave_state{state=\"ready\"} 1").await;
    host.until("/metrics", "cloister_open_connections{peer=\"client\"} 0").await;
    let (_, metrics) = host.get("/metrics").await;
    for line in [
        "cloister_connections_total{peer=\"client\"} 1",
        "cloister_open_connections{peer=\"keeper\"} 1",
        "cloister_enclave_requests_total{kind=\"manifest\",outcome=\"ok\"} 1",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} in {metrics}");
    }
    let sent = "cloister_relayed_bytes_total{peer=\"client\",direction=\"out\"} ";
    let sent = metrics.lines().find_map(|line| line.strip_prefix(sent)).unwrap();
    assert!(sent.parse::<u64>().unwrap() > 5000, "the evidence alone is larger than {sent}");

    fs::write(world.path("metrics"), &metrics).unwrap();
    let mut promtool = tokio::process::Command::new("promtool");
    run(promtool.args(["check", "metrics"]).stdin(fs::File::open(world.path("metrics")).unwrap()))
        .await
        .ok();
    assert!(json_log(&world).iter().any(|line| line["state"] == "ready"));
    let told = metrics + &fs::read_to_string(world.path("log")).unwrap();
    for private in ["13800138000", "Zhang", "orders", "\"local\""] {
        assert!(!told.contains(private), "{private}");
    }
}

#[tokio::test]
async fn readiness_names_what_is_missing() {
    let world = World::start().await;
    let (link, keeper) = (new_link(), free_address().await);
    let host = Monitored::start(&world, &link, &keeper, &[]).await;
    assert_eq!(host.get("/healthz").await.0, 200);
    assert_eq!(host.until("/readyz", "cannot be reached").await, 503);

    let enclave = enclave(&world, &link).await;
    assert_eq!(host.until("/readyz", "has no keeper").await, 503);
    let _keeper = world.keeper("state", &keeper).await;
    assert_eq!(host.until("/readyz", "ready").await, 200);
    drop(enclave);
    assert_eq!(host.until("/readyz", "cannot be reached").await, 503);
}

#[tokio::test]
async fn at_sigterm_host_and_enclave_finish_the_running_turn_and_send_idle_clients_away() {
    let world = World::start().await;
    for stops_host in [true, false] {
        let (_keeper, mut host, mut enclave, _) = machine(&world, &["--drain=10m"]).await;
        let profile = host.profile.clone();
        let (busy, _idle) =
            tokio::try_join!(Client::connect(profile.clone()), Client::connect(profile.clone()))
                .unwrap();
        world.mock.model.requests();
        world.mock.model.will([Step::Late(Duration::from_secs(4), say("Done").into())]);

        let (answered, ()) = tokio::join!(answer(&busy, &profile, "Hello"), async {
            eventually(|| world.mock.model.count() == 1).await;
            if stops_host { &host.service } else { &enclave }.signal(Signal::TERM);
            assert_eq!(host.until("/readyz", "is draining").await, 503);
            assert!(Client::connect(profile.clone()).await.is_err());
        });

        assert_eq!(answered, "Done");
        let stopped = if stops_host { &mut host.service } else { &mut enclave };
        assert_eq!(stopped.ended().await, Some(0));
    }
    assert!(!fs::read_to_string(world.path("log")).unwrap().contains("time to drain is up"));
}

#[tokio::test]
async fn no_question_is_lost_or_asked_twice_while_hosts_are_replaced() {
    let world = World::start().await;
    let (keeper, mut host, _enclave, link) = machine(&world, &[]).await;
    let profile = host.profile.clone();
    let client = Client::connect(profile.clone()).await.unwrap();
    let is_done = std::cell::Cell::new(false);
    let asker = async |_| {
        let mut asked = 0;
        while !is_done.get() {
            assert_eq!(answer(&client, &profile, "Hello").await, "Hello");
            asked += 1;
        }
        asked
    };

    let (asked, ()) = tokio::join!(join_all((0..8).map(asker)), async {
        for _ in 0..3 {
            let before = world.mock.model.count();
            eventually(|| world.mock.model.count() > before + 16).await;
            assert_eq!(host.service.stop(Signal::TERM).await, Some(0));
            let listen = ["--listen", &profile.address];
            host = Monitored::start(&world, &link, &keeper.address, &listen).await;
        }
        is_done.set(true);
    });

    assert_eq!(asked.iter().sum::<usize>(), world.mock.model.count());
}

#[tokio::test]
async fn a_batch_is_submitted_and_asked_after_while_hosts_are_replaced() {
    let world = World::start().await;
    let store = "--store=store";
    let (keeper, mut host, _enclave, link) = machine(&world, &[store]).await;
    let (profile, token) = (host.profile.clone(), host.profile.token().unwrap());
    let client = Client::connect(profile.clone()).await.unwrap();
    let rows = Arc::new(vec![Row { input: Input::Cells(vec!["Hi".into()]), layout: Vec::new() }]);
    let task = Task { template: vec![Piece::Cell(0)], ..Task::default() };
    let job = plan(task, Vec::new(), &*rows).unwrap();
    let (submitted, is_done) = (std::cell::Cell::new(0), std::cell::Cell::new(false));
    let submitter = async |_| {
        while !is_done.get() {
            let ticket = Ticket::new(&job).unwrap();
            let batch = client.batch(&token, &ticket);
            batch.submit(&job, Arc::clone(&rows), MAX_LIFE).await.unwrap();
            assert!(!batch.status().await.unwrap().is_complete());
            submitted.set(submitted.get() + 1);
        }
    };

    tokio::join!(join_all((0..8).map(submitter)), async {
        for _ in 0..3 {
            let before = submitted.get();
            eventually(|| submitted.get() > before + 16).await;
            assert_eq!(host.service.stop(Signal::TERM).await, Some(0));
            let options = [store, "--listen", &profile.address];
            host = Monitored::start(&world, &link, &keeper.address, &options).await;
        }
        is_done.set(true);
    });
}

#[tokio::test]
async fn a_host_gives_up_on_a_turn_that_outlasts_its_time_to_drain() {
    let world = World::start().await;
    let (_keeper, mut host, _enclave, _) = machine(&world, &["--drain=200ms"]).await;
    world.mock.model.will([Step::Hang]);
    let ask = ["ask", "Hello", "--profile", world.save(&host.profile)];

    let (asked, status) = tokio::join!(world.run(&ask), async {
        eventually(|| world.mock.model.count() == 1).await;
        host.service.stop(Signal::TERM).await
    });

    assert_eq!(status, Some(0));
    asked.assert_failed(1, "lost before the answer was whole");
    assert!(json_log(&world).iter().any(|line| line["message"] == "the time to drain is up"));
}

#[tokio::test]
async fn a_connection_past_a_limit_is_closed_until_another_ends() {
    let world = World::start().await;
    for limit in ["max_connections", "max_per_address"] {
        let option = format!("--{}=2", limit.replace('_', "-"));
        let (_keeper, host, _enclave, _) = machine(&world, &[&option]).await;
        let first = Client::connect(host.profile.clone()).await.unwrap();
        let _second = Client::connect(host.profile.clone()).await.unwrap();

        let mut third = TcpStream::connect(&host.profile.address).await.unwrap();
        assert!(third.read_u8().await.is_err());
        host.until("/metrics", &format!("refused_clients_total{{reason=\"{limit}\"}} 1")).await;

        drop(first);
        host.until("/metrics", "cloister_open_connections{peer=\"client\"} 1").await;
        Client::connect(host.profile.clone()).await.unwrap();
    }
}

#[tokio::test]
async fn a_user_past_the_rate_is_refused_and_others_are_not() {
    let world = World::with(&format!("{MANIFEST}\n[limits]\nrequests_per_minute = 1")).await;
    let (proxy, ada) = (Proxy::start(&world).await, world.token("ada", "support").await);
    assert_eq!(proxy.chat(&chat(&["One"])).await.0, 200);

    let (status, refusal) = proxy.chat(&chat(&["Two"])).await;

    assert_eq!((status, refusal["error"]["code"].as_str()), (429, Some("rate_limit_exceeded")));
    fs::write(world.path("rows.csv"), "text\nThree\n").unwrap();
    let batch = world.run(&["batch", "rows.csv", "--prompt", "{text}", "--out", "out.csv"]).await;
    batch.assert_failed(1, "limited to 1 requests a minute");
    assert_eq!(world.run_as(&ada, &["ask", "Four"]).await.ok(), "Four");
    assert_eq!(world.mock.model.count(), 2);
}
