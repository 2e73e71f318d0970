//! One deployment under `cloister up`, with its mock, in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use cloister::Profile;
use cloister_attestation::Platform;
use cloister_attestation::simulator::Chip;
use cloister_protocol::stored;
use tempfile::TempDir;
use tokio::process::Command;

use crate::mock::Mock;
use crate::{Ran, Service, new_link, program, run};

pub const MODEL_KEY: &str = "model-key-7c1e5b90";
pub const TOOL_KEY: &str = "tool-key-41d8aa27";

/// `MOCK` stands for the mock's address.
pub const MANIFEST: &str = r#"name = "support"
instructions = "You help the support team."

[model]
url = "MOCK/v1"
name = "scripted"
ca = "ca.pem"
secret = "MODEL_KEY"

[tools.orders]
description = "List a customer's orders."
url = "MOCK/orders"
ca = "ca.pem"
secret = "TOOL_KEY"
roles = ["support"]
args.phone = { accepts = ["PHONE"] }
result.name = { hide = "PERSON" }
result.email = { hide = "EMAIL" }
result.note = "scan"
result.id = "verbatim"

[tools.mail]
description = "Send an email."
url = "MOCK/mail"
ca = "ca.pem"
roles = ["mailer"]
args.to = { accepts = ["EMAIL"], from = ["user", "orders.email"] }
args.body = { accepts = ["PERSON"], from = ["orders"], text = true }
result.status = "verbatim"
"#;

/// A chip takes a second to make, so deployments share one.
static CHIP: LazyLock<Vec<u8>> = LazyLock::new(|| {
    stored::encode(Chip::FORMAT, &Chip::generate(Platform::Snp).unwrap()).unwrap()
});

pub struct World {
    pub mock: Mock,
    /// A library to preload into the hosts and enclaves that [`Self::machine`] starts.
    pub preload: Option<PathBuf>,
    /// The same for every `cloister`.
    pub preload_commands: Option<PathBuf>,
    up: Option<Service>,
    folder: TempDir,
}

impl World {
    pub async fn start() -> Self {
        Self::with(MANIFEST).await
    }

    pub async fn with(manifest: &str) -> Self {
        let mut world = Self::prepare(manifest).await;
        world.launch(&["--listen", "127.0.0.1:0", "--record"]).await;
        world
    }

    /// The files and the mock, with nothing running yet.
    pub async fn prepare(manifest: &str) -> Self {
        let world = Self {
            mock: Mock::start().await,
            preload: None,
            preload_commands: None,
            up: None,
            folder: TempDir::new().unwrap(),
        };
        fs::create_dir_all(world.path("state/simulator")).unwrap();
        fs::write(world.path("state/simulator/snp"), &*CHIP).unwrap();
        fs::write(world.path("ca.pem"), &world.mock.server.ca).unwrap();
        fs::write(world.path("manifest.toml"), manifest.replace("MOCK", &world.mock_url()))
            .unwrap();
        world
    }

    pub async fn launch(&mut self, options: &[&str]) {
        self.up = Some(self.service(self.up_command().args(options)).await);
    }

    pub fn up(&mut self) -> &mut Service {
        self.up.as_mut().unwrap()
    }

    pub fn up_command(&self) -> Command {
        self.owner(&["up", "manifest.toml", "--state", "state"])
    }

    /// `cloister` with the owner's secrets in its environment.
    pub fn owner(&self, args: &[&str]) -> Command {
        let mut command = self.cloister(args);
        command.env("MODEL_KEY", MODEL_KEY).env("TOOL_KEY", TOOL_KEY);
        command
    }

    /// `cloister` with this deployment's profile, and a store of conversations of its own.
    pub fn cloister(&self, args: &[&str]) -> Command {
        let mut command = program("cloister");
        command
            .args(args)
            .env("CLOISTER_PROFILE", "state/client.toml")
            .env("XDG_STATE_HOME", self.path("home"));
        command.envs(self.preload_commands.iter().map(|library| ("LD_PRELOAD", library)));
        command.current_dir(self.folder.path());
        command
    }

    pub async fn run(&self, args: &[&str]) -> Ran {
        run(&mut self.cloister(args)).await
    }

    pub async fn run_as(&self, token: &str, args: &[&str]) -> Ran {
        run(self.cloister(args).env("CLOISTER_TOKEN", token)).await
    }

    pub async fn service(&self, command: &mut Command) -> Service {
        Service::start(command.current_dir(self.folder.path()), &self.path("log")).await
    }

    /// A second keeper, host and enclave on the same state, the last two with these options. The
    /// profile is for them, as long as the services are kept.
    pub async fn by_hand(&self, host: &[&str], enclave: &[&str]) -> (Profile, [Service; 3]) {
        let keeper = self.keeper("state", "127.0.0.1:0").await;
        let bundle = "state/host/manifest";
        let (profile, [host, enclave]) = self.machine(&keeper.address, bundle, host, enclave).await;
        (profile, [keeper, host, enclave])
    }

    /// A keeper by itself.
    pub async fn keeper(&self, state: &str, address: &str) -> Service {
        self.service(&mut self.owner(&["keeper", "--state", state, "--listen", address])).await
    }

    /// A host and an enclave with these options, for the keeper at this address. The profile is
    /// this deployment's, with their address.
    pub async fn machine(
        &self,
        keeper: &str,
        bundle: &str,
        host: &[&str],
        enclave: &[&str],
    ) -> (Profile, [Service; 2]) {
        let link = new_link();
        let preload = || self.preload.iter().map(|library| ("LD_PRELOAD", library));
        let mut command = program("cloister-host");
        command.args(["--listen", "127.0.0.1:0", "--enclave", &link]);
        command.args(["--keeper", keeper, "--manifest", bundle]);
        let host = self.service(command.args(host).envs(preload())).await;
        let mut command = program("cloister-enclave");
        command.args(["--listen", &link]);
        let enclave = self.service(command.args(enclave).envs(preload())).await;
        (Profile { address: host.address.clone(), ..self.profile() }, [host, enclave])
    }

    pub async fn token(&self, user: &str, role: &str) -> String {
        self.run(&["token", "--state", "state", "--user", user, "--role", role]).await.ok().into()
    }

    pub fn profile(&self) -> Profile {
        Profile::load(&self.path("state/client.toml")).unwrap()
    }

    /// Writes `profile` to a file, and returns that file's name.
    pub fn save(&self, profile: &Profile) -> &'static str {
        fs::write(self.path("other.toml"), toml::to_string(profile).unwrap()).unwrap();
        "other.toml"
    }

    pub fn mock_url(&self) -> String {
        format!("https://localhost:{}", self.mock.server.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// What the host recorded in the files whose names end in `suffix`, oldest connection first.
    pub fn recorded(&self, suffix: &str) -> Vec<Vec<u8>> {
        let files =
            fs::read_dir(self.path("state/host/record")).unwrap().map(|file| file.unwrap().path());
        let mut files: Vec<_> =
            files.filter(|path| path.to_str().unwrap().ends_with(suffix)).collect();
        files.sort();
        files.into_iter().map(|path| fs::read(path).unwrap()).collect()
    }
}
