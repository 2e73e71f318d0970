//! A deployment whose every connection goes through a tap. `cloister-host` copies bytes, so it and
//! the taps together are one host that can do to them whatever it likes.

use std::net::SocketAddr;

use cloister::Profile;
use tokio::process::Command;

use super::Tap;
use crate::logged::{TOOLS, adopt, on_demand};
use crate::{MANIFEST, Service, World, new_link, program};

pub const BUNDLE: &str = "state/host/manifest";
pub const CHIP: &str = "state/simulator/snp";

/// Who is at the other end from the enclave.
#[derive(Clone, Copy, PartialEq)]
pub enum Leg {
    Client,
    Keeper,
    Tool,
    Model,
}

pub struct Stage {
    pub world: World,
    taps: [Tap; 4],
    /// The port of the host under `cloister up`.
    first_host: u16,
    /// A second keeper on the same records, which is the one behind the tap.
    keeper: Option<Service>,
    machine: Vec<Service>,
}

impl Stage {
    /// The usual manifest, with a model that calls tools on demand.
    pub async fn start() -> Self {
        Self::prepare(&format!("{MANIFEST}{TOOLS}")).await.launch().await
    }

    /// The files, the mock and the taps, with nothing running yet.
    pub async fn prepare(manifest: &str) -> Self {
        let taps = [Tap::open().await, Tap::open().await, Tap::open().await, Tap::open().await];
        let url = |leg: Leg| format!("https://localhost:{}", taps[leg as usize].port);
        let manifest = manifest.replace("MOCK/v1", &(url(Leg::Model) + "/v1"));
        let world = World::prepare(&manifest.replace("MOCK", &url(Leg::Tool))).await;
        world.mock.model.always(on_demand);
        for leg in [Leg::Tool, Leg::Model] {
            taps[leg as usize].lead_to(Some(world.mock.server.port));
        }
        Self { world, taps, first_host: 0, keeper: None, machine: Vec::new() }
    }

    pub async fn launch(mut self) -> Self {
        self.world.launch(&["--listen", "127.0.0.1:0"]).await;
        let profile = self.world.profile();
        self.first_host = port(&profile.address);
        adopt(&self.world, &Profile { address: self.tap(Leg::Client).address(), ..profile });
        self.go_back();
        self
    }

    pub fn tap(&self, leg: Leg) -> &Tap {
        &self.taps[leg as usize]
    }

    /// Sends clients to the enclave under `cloister up`, whose way to its keeper has no tap.
    pub fn go_back(&self) {
        self.tap(Leg::Client).lead_to(Some(self.first_host));
    }

    /// Sends clients to a new host with these options, and to a genuine enclave behind it. Returns
    /// the link between the two.
    pub async fn second_machine(&mut self, options: &[&str]) -> String {
        let link = self.host(BUNDLE, options).await;
        self.enclave(program("cloister-enclave").args(["--listen", &link, "--simulator", CHIP]))
            .await;
        link
    }

    /// Sends clients to a new host, and returns the link on which it looks for its enclave.
    pub async fn host(&mut self, bundle: &str, options: &[&str]) -> String {
        if self.keeper.is_none() {
            let keeper = self.world.keeper("state", "127.0.0.1:0").await;
            self.tap(Leg::Keeper).lead_to(Some(port(&keeper.address)));
            self.keeper = Some(keeper);
        }
        self.machine.clear();
        let (link, mut host) = (new_link(), program("cloister-host"));
        host.args(["--listen", "127.0.0.1:0", "--enclave", &link, "--manifest", bundle]);
        host.args(["--keeper", &self.tap(Leg::Keeper).address()]).args(options);
        let host = self.world.service(&mut host).await;
        self.tap(Leg::Client).lead_to(Some(port(&host.address)));
        self.machine.push(host);
        link
    }

    /// Starts the enclave of that host, with the world's library preloaded.
    pub async fn enclave(&mut self, command: &mut Command) {
        let preload = self.world.preload.iter().map(|library| ("LD_PRELOAD", library));
        let enclave = self.world.service(command.envs(preload)).await;
        self.machine.push(enclave);
    }
}

fn port(address: &str) -> u16 {
    address.parse::<SocketAddr>().unwrap().port()
}
