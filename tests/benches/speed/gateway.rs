//! The proxy beside LiteLLM with Presidio, on the same model and texts: the time added to a request,
//! requests a second, and memory. `tests/peers/gateway.py` sets the peer up.

use std::path::Path;
use std::time::{Duration, Instant};

use cloister_tests::{Proxy, Service};
use tokio::process::Command;

use crate::caller::{Caller, question};
use crate::measure::{Processes, Spread, load, spreads};
use crate::model::Model;
use crate::report::{Targets, table};
use crate::texts::{DOMAIN, Texts};

const PEER: &str = "LiteLLM with Presidio";
const BYTES: usize = 4096;
const AT_ONCE: usize = 32;
const LOAD_TIME: Duration = Duration::from_secs(20);
/// How many times less time, and more requests, than the peer's.
const LEAD: f64 = 200.0;
const IDLE_MIB: f64 = 100.0;

struct Figures {
    added: Spread,
    rate: f64,
    idle: f64,
}

pub async fn run(targets: &mut Targets) {
    let model = Model::start(&[]).await;
    let mut world = model.deploy().await;
    table(
        "Gateway | Direct, median | Added, median | Added, 99th percentile | Requests a second | \
         CPU for each | Idle | After the load",
    );
    let proxy = Proxy::start(&world).await;
    let processes = Processes([world.up().processes(""), proxy.service.processes("")].concat());
    let ours = measure("Cloister", &model, &Caller::of(&proxy), &processes, 5000).await;
    drop(proxy);

    let mut python = Command::new(crate::installed("venv/bin/python"));
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("peers/gateway.py"));
    let peer: Service = world.service(python.args([&model.url(), "ca.pem"])).await;
    let (caller, processes) = (Caller::new(&peer.address, "sk-key"), Processes(peer.processes("")));
    let theirs = measure(PEER, &model, &caller, &processes, 300).await;

    for (name, most, [ours, theirs]) in [
        ("median", 1, [&ours, &theirs].map(|it| it.added.median)),
        ("99th percentile", 3, [&ours, &theirs].map(|it| it.added.tail)),
    ] {
        let (measure, lead) = (format!("Added to 4 KB, {name}"), theirs.div_duration_f64(ours));
        let met = ours < Duration::from_millis(most);
        targets.add_alone(&measure, format!("{ours:.2?}"), &format!("under {most} ms"), met);
        let figures = [format!("{lead:.0} times less"), format!("{PEER}, {theirs:.0?}")];
        targets.add(&measure, figures, &format!("{LEAD} times less"), lead >= LEAD);
    }
    let lead = ours.rate / theirs.rate;
    let figures =
        [format!("{:.0}, {lead:.0} times", ours.rate), format!("{PEER}, {:.1}", theirs.rate)];
    targets.add("Requests a second", figures, &format!("{LEAD} times"), lead >= LEAD);
    let figures = [format!("{:.0} MiB", ours.idle), format!("{PEER}, {:.0} MiB", theirs.idle)];
    let target = format!("under {IDLE_MIB} MiB");
    targets.add("Idle memory, all processes", figures, &target, ours.idle < IDLE_MIB);
}

async fn measure(
    name: &str,
    model: &Model,
    caller: &Caller,
    processes: &Processes,
    rounds: usize,
) -> Figures {
    let (direct, texts) = (Caller::direct(model), Texts::new());
    let next = || question(&texts.next(BYTES), false);
    // Whatever is loaded on first use counts as idle memory.
    for _ in 0..10 {
        let answer = model.masked(caller.chat(question(&texts.next(64), false))).await;
        assert!(answer.text().await.unwrap().contains(DOMAIN), "{name} has restored no address");
    }
    tokio::time::sleep(Duration::from_secs(2)).await;
    let idle = processes.memory();

    let [direct, through] = spreads(rounds, async || {
        let body = next();
        [direct.ask(body.clone()).await, model.masked(caller.ask(body)).await]
    })
    .await;
    let added = through.over(direct);

    let (cpu, started) = (processes.cpu(), Instant::now());
    let goes_on = |_| started.elapsed() < LOAD_TIME;
    let (done, rate) =
        model.masked(load(AT_ONCE, goes_on, async |_| _ = caller.ask(next()).await)).await;
    let cpu = (processes.cpu() - cpu).div_f64(done as f64);
    println!(
        "| {name} | {:.2?} | {:.2?} | {:.2?} | {rate:.1} | {cpu:.2?} | {idle:.0} MiB | {:.0} MiB |",
        direct.median,
        added.median,
        added.tail,
        processes.memory()
    );
    Figures { added, rate, idle }
}
