//! `cloister-host`: the enclave's only way in and out. It is trusted with nothing, and handles only
//! ciphertext and the public manifest, weights and collateral.

mod collateral;
mod egress;
mod enclave;
mod ingress;
mod metrics;
mod monitor;
mod relay;
mod store;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use cloister_protocol::manifest::{Bundle, ManifestError};
use cloister_protocol::{link, service};
use tokio::net::TcpListener;

use collateral::{Cache, Internet};
use egress::Egress;
use enclave::Enclave;
use ingress::Ingress;
use relay::Relay;
use store::Store;

/// Relays ciphertext to and from a Cloister enclave.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Where clients connect.
    #[arg(long, value_name = "ADDR")]
    listen: String,
    /// Where the enclave listens: tcp:HOST:PORT, vsock:CID:PORT, @NAME or a path.
    #[arg(long, value_name = "LINK")]
    enclave: link::Address,
    /// Serve /healthz, /readyz and /metrics here, over plain HTTP.
    #[arg(long, value_name = "ADDR")]
    monitor: Option<String>,
    /// The keeper's address.
    #[arg(long, value_name = "ADDR")]
    keeper: String,
    /// The manifest's bundle.
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,
    /// The embedded model's GGUF file.
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// A file of the detector's second pass, such as vocab.txt=DIR/vocab.txt. Once for each.
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    second_pass: Vec<(String, PathBuf)>,
    #[command(flatten)]
    store: store::Options,
    /// Copy every relayed byte into this folder, to see what an operator sees.
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Exit when standard input closes.
    #[arg(long)]
    exit_with_parent: bool,
    #[command(flatten)]
    ingress: ingress::Options,
    #[command(flatten)]
    collateral: collateral::Options,
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("cannot use {0}: {1}")]
    File(PathBuf, io::Error),
    #[error("the manifest cannot be used: {0}")]
    Manifest(#[from] ManifestError),
    #[error("cannot listen on {0}: {1}")]
    Listen(String, io::Error),
    #[error("cannot take signals: {0}")]
    Signals(io::Error),
    #[error(transparent)]
    Nats(#[from] store::NatsError),
}

#[tokio::main]
async fn main() -> ExitCode {
    let args = Args::parse();
    service::start_log();
    if args.exit_with_parent {
        service::exit_with_parent();
    }
    run(args).await.unwrap_or_else(service::fail)
}

async fn run(args: Args) -> Result<ExitCode, StartError> {
    service::raise_file_limit();
    let bundle = std::fs::read(&args.manifest).map_err(|e| StartError::File(args.manifest, e))?;
    if let Some(folder) = &args.record {
        std::fs::create_dir_all(folder).map_err(|e| StartError::File(folder.clone(), e))?;
    }
    let relay = Arc::new(Relay::new(args.record));
    let (clients, address) = listen(&args.listen).await?;
    let store = Store::open(args.store, address).await?;
    let egress = Arc::new(Egress {
        bundle: Bundle::open(bundle)?,
        weights: args.weights,
        second_pass: args.second_pass.into_iter().collect(),
        keeper: args.keeper,
        collateral: Cache::new(args.collateral, Internet::default()),
        store,
        relay: Arc::clone(&relay),
    });
    let enclave = Arc::new(Enclave::new(args.enclave));

    let stop = service::stop_signal().map_err(StartError::Signals)?;
    if let Some(address) = &args.monitor {
        let (listener, address) = listen(address).await?;
        tracing::info!(%address, "monitoring");
        tokio::spawn(monitor::serve(listener, Arc::clone(&enclave)));
    }
    tokio::spawn(Arc::clone(&enclave).attend(Arc::clone(&egress)));
    service::announce_ready(address);
    Ingress::new(args.ingress, enclave, relay).serve(clients, stop, &egress.store).await;
    Ok(ExitCode::SUCCESS)
}

async fn listen(address: &str) -> Result<(TcpListener, SocketAddr), StartError> {
    let listening = service::listen(address).await.and_then(|it| Ok((it.local_addr()?, it)));
    let (chosen, listener) = listening.map_err(|e| StartError::Listen(address.into(), e))?;
    Ok((listener, chosen))
}

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=').map(|(name, file)| (name.into(), file.into())).ok_or("expected NAME=FILE")
}
