//! NATS and HAProxy. Neither says which port it has chosen before it needs its peers', so each gets
//! a loopback address of its own.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use async_nats::jetstream::{self, stream::Stream};
use cloister_protocol::random_id;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::sleep;

use crate::World;

/// Below the ports that the kernel gives out.
const CLIENT_PORT: usize = 24_220;
const ROUTE_PORT: usize = 26_220;

/// JetStream on one server or a cluster. The servers are killed when this is dropped.
pub struct Nats {
    /// For `--nats`.
    pub urls: String,
    /// All of the servers' files.
    pub folder: PathBuf,
    nodes: Vec<Child>,
}

/// HAProxy in TCP mode, which gives each new connection to the next server.
pub struct Balancer {
    pub address: String,
    _process: Child,
}

pub fn own_loopback() -> Ipv4Addr {
    let [a, b, c, ..] = random_id().unwrap().0;
    Ipv4Addr::new(127, a.clamp(1, 254), b, c.clamp(1, 254))
}

impl Nats {
    /// `settings` go into each server's configuration.
    pub async fn start(world: &World, ip: Ipv4Addr, size: usize, settings: &str) -> Self {
        let list =
            |port| Vec::from_iter((0..size).map(|node| format!("nats://{ip}:{}", port + node)));
        let (folder, mut nodes) = (world.path("nats"), Vec::new());
        fs::create_dir_all(&folder).unwrap();
        for node in 0..size {
            let (address, routes) = (format!("{ip}:{}", CLIENT_PORT + node), list(ROUTE_PORT));
            let mut text = format!("server_name: \"{node}\"\nlisten: \"{address}\"\n{settings}\n");
            text += &format!("jetstream {{ store_dir: {:?} }}\n", folder.join(node.to_string()));
            if size > 1 {
                let listen = format!("{ip}:{}", ROUTE_PORT + node);
                text +=
                    &format!("cluster {{ name: test, listen: {listen:?}, routes: {routes:?} }}\n");
            }
            let file = folder.join(format!("{node}.conf"));
            nodes.push(launch(&["nats-server", "-c"], &file, &text, &address).await);
        }
        Self { urls: list(CLIENT_PORT).join(","), folder, nodes }
    }

    pub async fn jetstream(&self) -> jetstream::Context {
        jetstream::new(async_nats::connect(Vec::from_iter(self.urls.split(','))).await.unwrap())
    }

    /// The hosts' stream, once it has a leader.
    pub async fn stream(&self) -> Stream {
        let jetstream = self.jetstream().await;
        for _ in 0..100 {
            if let Ok(stream) = jetstream.get_stream("CLOISTER").await
                && stream.cached_info().cluster.as_ref().is_none_or(|it| it.leader.is_some())
            {
                return stream;
            }
            sleep(Duration::from_millis(200)).await;
        }
        panic!("there is no stream");
    }

    /// Kills the server that leads the stream.
    pub async fn kill_leader(&mut self) {
        let leader = self.stream().await.cached_info().cluster.clone().unwrap().leader.unwrap();
        self.nodes[leader.parse::<usize>().unwrap()].kill().await.unwrap();
    }
}

impl Balancer {
    pub async fn start(world: &World, servers: impl Iterator<Item = &str>) -> Self {
        let address = format!("{}:27443", own_loopback());
        let mut text = format!(
            "global\n maxconn 200\n nbthread 1\nlisten cloister\n mode tcp\n bind {address}\n \
             balance roundrobin\n timeout connect 1m\n timeout client 10m\n timeout server 10m\n"
        );
        text.extend(servers.enumerate().map(|(name, at)| format!(" server s{name} {at}\n")));
        let file = world.path("haproxy.conf");
        Self { _process: launch(&["haproxy", "-db", "-f"], &file, &text, &address).await, address }
    }
}

/// Runs `command` on a `file` with this `text`, and waits until it listens at `address`.
async fn launch(command: &[&str], file: &Path, text: &str, address: &str) -> Child {
    fs::write(file, text).unwrap();
    let (log, path) = (file.with_extension("log"), std::env::var("PATH").unwrap() + ":/usr/sbin");
    let mut process = Command::new(command[0]);
    process.args(&command[1..]).arg(file).env("PATH", path).kill_on_drop(true);
    let process = process.stdout(Stdio::null()).stderr(File::create(&log).unwrap()).spawn();
    let mut process = process.unwrap_or_else(|_| panic!("no {}; run scripts/setup", command[0]));
    for _ in 0..6000 {
        if TcpStream::connect(address).await.is_ok() {
            return process;
        }
        if process.try_wait().unwrap().is_some() {
            break;
        }
        sleep(Duration::from_millis(20)).await;
    }
    panic!("{}", fs::read_to_string(log).unwrap());
}
