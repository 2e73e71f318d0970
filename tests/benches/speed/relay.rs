//! The host's relay beside haproxy in TCP mode. Each stands in front of the same sink, which plays
//! the enclave's end of the link, and each connection sends its bytes in and gets as many back.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::time::Duration;
use std::{fs, thread};

use cloister_protocol::link::Purpose;
use cloister_tests::{MANIFEST, World, program};
use tokio::process::{Child, Command};
use tokio::task::spawn_blocking;

use crate::measure::{Processes, median, timed};
use crate::report::{Targets, table};

/// In each direction, over all connections of a round.
const BYTES: usize = 512 << 20;
const ROUNDS: usize = 5;
const CHUNK: usize = 256 << 10;

/// The best of these counts: a name, global settings, and the proxy's options.
const SETUPS: [(&str, &str, &str); 3] = [
    ("haproxy", "", ""),
    ("haproxy, buffers of 256 KiB", "tune.bufsize 262144", ""),
    ("haproxy, splice", "tune.pipesize 262144", "option splice-request\noption splice-response"),
];

struct Relay {
    name: &'static str,
    address: String,
    /// What a client must send first, since the relay does not.
    preface: &'static [u8],
    process: Processes,
}

pub async fn run(targets: &mut Targets) {
    // It only makes the manifest's bundle, without which a host does not start.
    let mut world = World::prepare(MANIFEST).await;
    world.launch(&["--listen", "127.0.0.1:0"]).await;
    let keeper = world.keeper("state", "127.0.0.1:0").await;

    let (path, tcp) = (world.path("sink"), TcpListener::bind("127.0.0.1:0").unwrap());
    let (unix, port) = (UnixListener::bind(&path).unwrap(), tcp.local_addr().unwrap());
    thread::spawn(move || unix.incoming().flatten().for_each(sink));
    thread::spawn(move || tcp.incoming().flatten().for_each(sink));
    let path = path.to_str().unwrap();

    table("Link | Connections | Relay | GB a second | GB a CPU second of the relay");
    for (kind, link, server) in [
        ("Unix socket", path.to_owned(), path.to_owned()),
        ("TCP", format!("tcp:{port}"), port.to_string()),
    ] {
        let mut host = program("cloister-host");
        host.args(["--listen", "127.0.0.1:0", "--enclave", &link, "--keeper", &keeper.address]);
        let host = world.service(host.args(["--manifest", "state/host/manifest"])).await;
        let (address, process) = (host.address.clone(), Processes(host.processes("")));
        let mut relays = vec![Relay { name: "cloister-host", address, preface: &[], process }];
        let mut children = Vec::new();
        for (name, global, options) in SETUPS {
            let (address, child) = haproxy(&world, &server, global, options);
            let (preface, process) = (&[Purpose::Client as u8], Processes::child(&child));
            relays.push(Relay { name, address, preface, process });
            children.push(child);
        }
        for connections in [1, 16] {
            let rates = compare(&relays, kind, connections).await;
            let best = rates[1..].iter().copied().fold(0.0, f64::max);
            targets.add(
                &format!("The host's relay, {kind}, {connections} at once"),
                [format!("{:.2} GB/s", rates[0]), format!("haproxy, {best:.2} GB/s")],
                "at least equal",
                rates[0] >= best,
            );
        }
    }
}

/// Gives the relays turns, prints a row for each, and returns their median GB a second.
async fn compare(relays: &[Relay], kind: &str, connections: usize) -> Vec<f64> {
    let gigabytes = 2.0 * BYTES as f64 / 1e9;
    let mut taken = Vec::from_iter(relays.iter().map(|it| (it.process.cpu(), Vec::new())));
    for _ in 0..ROUNDS {
        for (relay, (_, rates)) in relays.iter().zip(&mut taken) {
            rates.push(gigabytes / round(relay, connections).await.as_secs_f64());
        }
    }
    let row = |(Relay { name, process, .. }, (before, rates)): (&Relay, (Duration, Vec<f64>))| {
        let by_cpu = ROUNDS as f64 * gigabytes / (process.cpu() - before).as_secs_f64();
        let rate = median(rates);
        println!("| {kind} | {connections} | {name} | {rate:.2} | {by_cpu:.2} |");
        rate
    };
    relays.iter().zip(taken).map(row).collect()
}

async fn round(relay: &Relay, connections: usize) -> Duration {
    let client = |_| {
        let (address, preface) = (relay.address.clone(), relay.preface);
        spawn_blocking(move || {
            let (mut stream, bytes) = (TcpStream::connect(address)?, BYTES / connections);
            stream.set_read_timeout(Some(Duration::from_secs(60)))?;
            stream.write_all(&[preface, &(bytes as u64).to_be_bytes()].concat())?;
            chunks(bytes, |chunk| stream.write_all(chunk))?;
            chunks(bytes, |chunk| stream.read_exact(chunk))
        })
    };
    timed(async {
        for client in Vec::from_iter((0..connections).map(client)) {
            client.await.unwrap().unwrap();
        }
    })
    .await
}

/// A client says how many bytes it will send. A connection with another purpose is only kept open.
fn sink(mut stream: impl Read + Write + Send + 'static) {
    thread::spawn(move || {
        let (mut purpose, mut bytes) = ([0], [0; 8]);
        stream.read_exact(&mut purpose)?;
        stream.read_exact(&mut bytes)?;
        assert_eq!(purpose, [Purpose::Client as u8]);
        let bytes = u64::from_be_bytes(bytes) as usize;
        chunks(bytes, |chunk| stream.read_exact(chunk))?;
        chunks(bytes, |chunk| stream.write_all(chunk))
    });
}

fn chunks(bytes: usize, mut each: impl FnMut(&mut [u8]) -> io::Result<()>) -> io::Result<()> {
    let mut chunk = vec![1; CHUNK];
    (0..bytes / CHUNK).try_for_each(|_| each(&mut chunk))
}

/// It takes its socket as standard input, so clients can connect at once.
fn haproxy(world: &World, server: &str, global: &str, options: &str) -> (String, Child) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let settings = format!(
        "global\nmaxconn 100\n{global}\nlisten relay\nmode tcp\nbind fd@0\n{options}\n\
         timeout connect 10s\ntimeout client 1m\ntimeout server 1m\nserver sink {server}\n"
    );
    let file = world.path(&format!("haproxy-{address}"));
    fs::write(&file, settings).unwrap();
    let mut command = Command::new("haproxy");
    command.args(["-db", "-f"]).arg(file).stdin(OwnedFd::from(listener));
    (address, command.kill_on_drop(true).spawn().unwrap())
}
