//! The two ways to run a built-in model: in an enclave, and in `llama-server`.

use std::net::TcpListener;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, thread};

use cloister_protocol::manifest::Weights;
use cloister_tests::World;
use reqwest::Method;
use tokio::process::{Child, Command};

use crate::caller::Caller;

/// What Cloister puts into the system message, so that both read the same.
pub const GUIDANCE: &str = "Private values are replaced by placeholders of the form [KIND_n]. Treat \
each as the real value: copy it exactly, brackets included, into tool calls and answers, and never \
invent one.";

/// A `llama-server` that is ready, and has read nothing yet.
pub struct Server {
    pub caller: Caller,
    pub child: Child,
    pub slots: usize,
}

pub fn setting(name: &str, default: &str) -> String {
    env::var(name).unwrap_or(default.into())
}

pub async fn enclave(model: &str) -> World {
    let mut world = World::prepare(&format!("name = 'bench'\n[model]\nname = '{model}'")).await;
    world.launch(&["--listen", "127.0.0.1:0"]).await;
    world
}

impl Server {
    /// `setup` is what follows `-np`. It has as many threads as an enclave would.
    pub async fn start(model: &str, setup: &str) -> Self {
        let weights = Weights::BuiltIn(Some(model.into()));
        let weights = cloister::weights::obtain(&weights, Path::new(".")).await.unwrap().path;
        let slots: usize = setup.split(' ').next().unwrap().parse().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let threads = thread::available_parallelism().unwrap().get().min(16);
        let (port, context) = (address.port(), 1024 * slots);
        let options = format!("--offline --host 127.0.0.1 --port {port} -t {threads} -c {context}");
        let mut command = Command::new(crate::installed("llama/build/bin/llama-server"));
        command.arg("-m").arg(weights).args(format!("{options} -cram 0 -np {setup}").split(' '));
        let mut child = command.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();

        let caller = Caller::new(&format!("http://{address}/v1"), "none");
        let health = || caller.request(Method::GET, "health").send();
        while !health().await.is_ok_and(|reply| reply.status().is_success()) {
            assert!(child.try_wait().unwrap().is_none(), "llama-server did not start with {setup}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Self { caller, child, slots }
    }
}
