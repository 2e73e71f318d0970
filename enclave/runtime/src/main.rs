//! `cloister-enclave`: the agent and its vault. It has no disk and dials nothing; all that it reads
//! or reaches goes through the host, which it does not believe.
//!
//! A [`question`] or a [`batch`] comes in through the [`door`] to the [`server`], and is answered in
//! [`agent`].

mod agent;
mod approvals;
mod batch;
mod caller;
mod collateral;
mod detector;
mod door;
mod host;
mod https;
mod keeper;
mod model;
mod question;
mod rate;
mod residue;
mod result;
mod resume;
mod review;
mod room;
mod schedule;
mod seal;
mod server;
mod source;
mod tools;
mod twins;
mod upload;

use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use cloister_attestation::{Attester, NoEvidence};
use cloister_model::Model;
use cloister_privacy::Detector;
use cloister_privacy::policy::Policy;
use cloister_protocol::channel::{Identity, Notary};
use cloister_protocol::host::Request;
use cloister_protocol::manifest::{Bundle, ManifestError};
use cloister_protocol::{CryptoFailed, SecretKey, SigningKey, limits, link, service};
use mimalloc::MiMalloc;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tokio::time::timeout;
use zeroizing_alloc::ZeroAlloc;

use caller::Tokens;
use collateral::FromHost;
use door::Door;
use host::{Host, HostError};
use https::Https;
use keeper::Keeper;
use rate::Rate;
use room::Room;
use schedule::Schedule;
use source::Source;
use tools::Tools;
use twins::Twins;

/// Values pass through the buffers of TLS, HTTP and JSON, which no type of ours can wipe. So every
/// block is wiped when it is freed.
#[global_allocator]
static ALLOCATOR: ZeroAlloc<MiMalloc> = ZeroAlloc(MiMalloc);

/// How long running requests may take after SIGTERM.
const DRAIN_TIME: Duration = Duration::from_secs(30);

/// The Cloister agent. No option can weaken it: each one shows in its evidence, or says where the
/// untrusted host finds it or how much memory it has.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Where the host connects: tcp:ADDR:PORT, vsock:any:PORT, @NAME or a path.
    #[arg(long, value_name = "LINK")]
    listen: link::Address,
    #[command(flatten)]
    source: Source,
    /// The memory that requests may take together [default: what is available at the start].
    #[arg(long, value_name = "MIB")]
    memory: Option<u32>,
    /// Exit when standard input closes.
    #[arg(long)]
    exit_with_parent: bool,
}

/// All that lives as long as the process. Only batches and approvals hold private values.
struct Enclave {
    identity: Arc<Identity>,
    keeper: Arc<Keeper>,
    detector: Detector,
    policy: Policy,
    model: Box<dyn Model>,
    tools: Tools,
    tokens: Tokens,
    rate: Rate,
    room: Room,
    approvals: approvals::Approvals,
    host: Host,
    schedule: Schedule,
    runs: batch::Runs,
    twins: Twins,
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("cannot {0}: {1}")]
    Io(&'static str, io::Error),
    #[cfg(feature = "simulator")]
    #[error("the simulated chip cannot be read: {0}")]
    Chip(#[from] cloister_protocol::stored::FormatError),
    #[error(transparent)]
    NoEvidence(#[from] NoEvidence),
    #[error("cannot get {0} from the host: {1}")]
    Host(&'static str, HostError),
    #[error("the manifest cannot be used: {0}")]
    Manifest(#[from] ManifestError),
    #[error("the weights that the host gave are not the ones that the manifest pins")]
    OtherWeights,
    #[error("the second pass's {0} that the host gave is not the one that the manifest pins")]
    OtherSecondPass(String),
    #[error(transparent)]
    SecondPass(#[from] cloister_classifier::LoadError),
    #[error(transparent)]
    Model(#[from] cloister_model::LoadError),
    #[error("cannot set up HTTPS: {0}")]
    Https(#[from] https::SetupError),
    #[error(transparent)]
    Crypto(#[from] CryptoFailed),
}

fn main() -> ExitCode {
    residue::runtime().map_or_else(service::fail, |runtime| runtime.block_on(start()))
}

async fn start() -> ExitCode {
    cloister_guest::boot().await;
    let args = Args::parse();
    service::start_log();
    // The operator reads the log, and a panic's message may quote the text that caused it.
    std::panic::set_hook(Box::new(|panic| tracing::error!("panic at {:?}", panic.location())));
    if args.exit_with_parent {
        service::exit_with_parent();
    }
    run(args).await.unwrap_or_else(service::fail)
}

async fn run(args: Args) -> Result<ExitCode, StartError> {
    set_dumpable_behavior(DumpableBehavior::NotDumpable)
        .map_err(|error| StartError::Io("switch off core dumps", error.into()))?;
    service::raise_file_limit();
    let attester = args.source.open()?;
    let (listener, address) =
        args.listen.listen().await.map_err(|error| StartError::Io("listen", error))?;
    let (door, host, visits) = Door::open(listener);

    let twins = Twins::new(args.source.is_simulated(), Arc::clone(&door));
    let enclave = Enclave::start(attester, host, twins, args.memory).await?;
    let stop = service::stop_signal().map_err(|error| StartError::Io("take signals", error))?;
    door.started(Arc::clone(&enclave.keeper));
    service::announce_ready(address);
    let keeper = Arc::clone(&enclave.keeper);
    tokio::spawn(server::serve(enclave, visits));

    stop.await;
    tracing::info!("draining");
    if timeout(DRAIN_TIME, door.drain()).await.is_err() {
        tracing::warn!("the time to drain is up");
    }
    // The last events of the audit log leave with this.
    let _ = keeper.fresh_lease().await;
    Ok(ExitCode::SUCCESS)
}

impl Enclave {
    async fn start(
        attester: Arc<dyn Attester>,
        host: Host,
        twins: Twins,
        memory: Option<u32>,
    ) -> Result<Self, StartError> {
        host.arrival().await;
        // Whichever bundle the host gives, the evidence will name it.
        let bundle = host.read(Request::Manifest, limits::MANIFEST).await;
        let bundle = bundle.map_err(|error| StartError::Host("the manifest", error))?;
        let identity = Arc::new(Identity::new(
            Notary::start(attester, FromHost::new(host.clone())),
            Bundle::open(bundle)?,
            SigningKey::from_seed(&SecretKey::generate()?)?,
        ));
        let keeper = Keeper::start(host.clone(), Arc::clone(&identity)).await;
        let https = Https::new(&host, &identity, &keeper)?;
        let manifest = identity.bundle.manifest();
        Ok(Self {
            policy: Policy::new(manifest)?,
            detector: detector::load(&manifest.detector, &host).await?,
            model: model::load(&identity.bundle, &host, &https).await?,
            tools: Tools::new(manifest, &https)?,
            tokens: Tokens::new(&identity.bundle, &https)?,
            rate: Rate::new(manifest.limits),
            // After the models, whose memory is not to be had.
            room: Room::new(memory).map_err(|error| StartError::Io("measure memory", error))?,
            schedule: Schedule::new(manifest.model.concurrency()),
            runs: batch::Runs::default(),
            approvals: approvals::Approvals::default(),
            twins,
            identity,
            keeper,
            host,
        })
    }
}
