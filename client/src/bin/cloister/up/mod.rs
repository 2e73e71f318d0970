//! `cloister up`: a whole deployment on this machine, in the simulator.

mod supervised;

use std::collections::BTreeSet;
use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cloister::{Profile, Token, User};
use cloister_attestation::Platform;
use cloister_attestation::simulator::{self, Simulator};
use cloister_keeper::Secrets;
use cloister_protocol::manifest::Manifest;
use cloister_protocol::{random_id, service, token};

use crate::exit::{Context, Exit};
use crate::policy::named;
use crate::source::Source;
use crate::state::{self, State};
use supervised::{Program, Supervised};

const LOCAL_TOKEN_LIFE: Duration = Duration::from_secs(365 * 86_400);

#[derive(clap::Args)]
pub struct Args {
    /// The manifest.
    manifest: PathBuf,
    #[command(flatten)]
    state: State,
    /// Where clients connect.
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7443")]
    listen: String,
    /// The kind of confidential VM to simulate.
    #[arg(long, default_value = "snp", value_parser = named::<Platform>(), ignore_case = true)]
    platform: Platform,
    /// Have the host copy every byte that it relays to DIR/host/record.
    #[arg(long)]
    record: bool,
}

pub async fn run(args: Args) -> Result<(), Exit> {
    let stop = service::stop_signal()?;
    let mut services = Vec::new();
    let outcome = tokio::select! {
        biased;
        () = stop => Ok(()),
        failure = serve(&args, &mut services) => failure,
    };
    for service in services.iter_mut().rev() {
        service.stop().await;
    }
    outcome
}

async fn serve(args: &Args, services: &mut Vec<Supervised>) -> Result<(), Exit> {
    let Args { state, .. } = args;
    let source = Source::read(&args.manifest)?.with_servers()?;
    let (host, enclave) =
        (beside_this_program("cloister-host")?, beside_this_program("cloister-enclave")?);
    let _lock = state.lock()?;
    let records = state.records_or_new()?;
    let keys = records.keys()?;
    let (bundle, models) = source.bundle(&keys).await?;
    let program =
        File::open(&enclave).and_then(simulator::measure).context("cannot measure the enclave")?;
    let chip = state.chip_or_new(args.platform)?;
    let (measurement, policy) = Simulator { chip, program, debug: false }.reference();
    let secrets = Secrets::named(bundle.manifest());
    records.retire_others(&records.allow(&bundle, measurement, &policy, &secrets)?)?;
    drop(records);
    state::write(&state.host_manifest(), bundle.bytes())?;

    let link = format!("@cloister-{}", random_id()?);
    let keeper = Program::new("keeper", std::env::current_exe()?, "127.0.0.1:0")
        .with_environment()
        .arg("keeper")
        .option("--state", Some(&state.folder));
    let keeper = keeper.start(services).await?;
    let host = Program::new("host", host, &args.listen)
        .option("--enclave", Some(&link))
        .option("--keeper", Some(keeper))
        .option("--manifest", Some(state.host_manifest()))
        .option("--weights", models.weights)
        .option("--store", Some(state.host_store()))
        .option("--record", args.record.then(|| state.host_record()));
    let host = models.second_pass.iter().fold(host, |host, (name, file)| {
        host.arg("--second-pass").arg([name.as_ref(), file.as_os_str()].join("=".as_ref()))
    });
    let address = reachable(host.start(services).await?.parse()?).to_string();
    let enclave = Program::new("enclave", enclave, &link)
        .option("--simulator", Some(state.chip_file(args.platform)));
    enclave.start(services).await?;

    let token = Token::issue(
        local_user(bundle.manifest()),
        SystemTime::now() + LOCAL_TOKEN_LIFE,
        &keys.tokens()?,
    )?;
    let profile = Profile {
        address,
        measurement,
        manifest: bundle.digest(),
        owner: None,
        token: Some(token.clone()),
        policy,
        also: Vec::new(),
    };
    crate::connect(profile.clone()).await?.user(&token).await?;
    let path = state.write_profile(&profile)?;
    service::announce_ready(format_args!(
        "{} with the profile {}",
        profile.address,
        path.display()
    ));

    let running = services.iter_mut().map(|service| Box::pin(service.keep_running()));
    Err(futures_util::future::select_all(running).await.0)
}

fn beside_this_program(name: &str) -> Result<PathBuf, Exit> {
    let path = std::env::current_exe()?.with_file_name(name);
    let folder = path.parent().unwrap_or(Path::new("")).display().to_string();
    let missing = format!(
        "{name} is not in {folder}; install it beside `cloister`, or run `cargo build --workspace`"
    );
    if path.is_file() { Ok(path) } else { Err(Exit::failed(missing)) }
}

/// The address at which a listener can be reached from this machine.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address
}

fn local_user(manifest: &Manifest) -> User {
    let named = manifest
        .tools
        .values()
        .flat_map(|tool| tool.roles.iter().flatten().chain(&tool.approver).cloned());
    let roles: BTreeSet<_> = named.chain(token::BUILT_IN_ROLES.map(String::from)).collect();
    User { name: "local".into(), roles: roles.into_iter().collect(), attrs: Default::default() }
}
