//! Several hosts and enclaves, with one keeper and one NATS.

use std::fs;
use std::path::Path;
use std::time::Duration;

use cloister::Profile;
use rustix::process::Signal;
use tokio::process::Command;

use crate::servers::{Balancer, Nats, own_loopback};
use crate::{Ran, Service, World, new_link, program, run, target_folder};

pub const BUNDLE: &str = "state/host/manifest";

pub struct Cluster {
    pub replicas: Vec<Replica>,
    pub nats: Nats,
    keeper: Service,
    pub world: World,
}

pub struct Replica {
    pub host: Service,
    pub enclave: Service,
}

impl Cluster {
    /// So many replicas, on so many NATS servers.
    pub async fn start(manifest: &str, replicas: usize, servers: usize) -> Self {
        let world = World::prepare(manifest).await;
        let nats = Nats::start(&world, own_loopback(), servers, "").await;
        let mut cluster = Self::on(world, nats).await;
        cluster.grow(replicas).await;
        cluster
    }

    /// The keeper of a `world` that is only prepared, and no replica yet.
    pub async fn on(mut world: World, nats: Nats) -> Self {
        world.launch(&["--listen", "127.0.0.1:0"]).await;
        world.up().stop(Signal::TERM).await;
        Self {
            replicas: Vec::new(),
            nats,
            keeper: world.keeper("state", "127.0.0.1:0").await,
            world,
        }
    }

    pub async fn grow(&mut self, more: usize) {
        for _ in 0..more {
            self.add(BUNDLE, &[], (&target_folder().join("cloister-enclave"), &[])).await;
        }
    }

    /// A host for `bundle` on this NATS, which has yet to be told its enclave.
    pub fn host(&self, bundle: &str) -> Command {
        let mut command = program("cloister-host");
        command.args(["--listen", "127.0.0.1:0", "--keeper", &self.keeper.address, "--manifest"]);
        command.arg(self.world.path(bundle)).env("CLOISTER_NATS", &self.nats.urls);
        command
    }

    /// One more replica, once all know each other. The profile for it is named by its number.
    pub async fn add(&mut self, bundle: &str, host: &[&str], enclave: (&Path, &[&str])) {
        let (link, found) = (new_link(), self.logged("found a replica"));
        let host =
            self.world.service(self.host(bundle).args(["--enclave", &link]).args(host)).await;
        let mut command = Command::new(enclave.0);
        command.args(["--listen", &link, "--simulator", "state/simulator/snp"]).args(enclave.1);
        let enclave = self.world.service(&mut command).await;
        self.save(
            self.replicas.len(),
            Profile { address: host.address.clone(), ..self.world.profile() },
        );
        self.await_log("found a replica", found + 2 * self.replicas.len()).await;
        self.replicas.push(Replica { host, enclave });
    }

    /// A load balancer in front of all replicas, with the profile `any`.
    pub async fn balance(&self) -> Balancer {
        let hosts = self.replicas.iter().map(|replica| replica.host.address.as_str());
        let balancer = Balancer::start(&self.world, hosts).await;
        self.save("any", Profile { address: balancer.address.clone(), ..self.world.profile() });
        balancer
    }

    pub fn save(&self, name: impl ToString, profile: Profile) {
        fs::write(self.world.path(&name.to_string()), toml::to_string(&profile).unwrap()).unwrap();
    }

    pub fn profile(&self, name: impl ToString) -> Profile {
        Profile::load(&self.world.path(&name.to_string())).unwrap()
    }

    /// `cloister` with the profile of this name.
    pub fn cloister(&self, profile: impl ToString, args: &[&str]) -> Command {
        let mut command = self.world.cloister(args);
        command.env("CLOISTER_PROFILE", profile.to_string());
        command
    }

    pub async fn run(&self, profile: impl ToString, args: &[&str]) -> Ran {
        run(&mut self.cloister(profile, args)).await
    }

    /// How often the services have logged `text`.
    pub fn logged(&self, text: &str) -> usize {
        fs::read_to_string(self.world.path("log")).unwrap().matches(text).count()
    }

    pub async fn await_log(&self, text: &str, times: usize) {
        for _ in 0..6000 {
            if self.logged(text) >= times {
                return;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("no {text:?} in {}", fs::read_to_string(self.world.path("log")).unwrap());
    }
}
