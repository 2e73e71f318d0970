//! `cloister`: the command line of users and owners.

mod ask;
mod exit;
mod keeper;
mod mask;
mod proxy;
mod state;
mod terminal;
mod token;
mod up;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use cloister::{Client, Profile};
use cloister_attestation::Root;

use exit::Exit;

/// Runs an AI agent on data that the cloud, the operator and the model must not read.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 1 failed, 2 wrong call, 3 attestation refused."
)]
struct Cli {
    /// The client profile: where the enclave is, and what it must prove.
    #[arg(long, global = true, env = "CLOISTER_PROFILE", value_name = "FILE")]
    profile: Option<OsString>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a keeper, a host and a simulated enclave on this machine.
    Up(up::Args),
    /// Print a token for a user.
    Token(token::Args),
    /// Verify the enclave, then ask it a question.
    Ask(ask::Args),
    /// Serve a local OpenAI endpoint that verifies the enclave, then forwards.
    Proxy(proxy::Args),
    /// Verify the enclave, and say what its manifest allows.
    Verify(verify::Args),
    /// Show a text as the model would see it. Works offline.
    Mask(mask::Args),
    /// Run the keeper of a state folder. `up` starts one itself.
    Keeper(keeper::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { profile, command } = Cli::parse();
    cloister_protocol::service::start_log();
    let profile = profile.filter(|path| !path.is_empty()).map(PathBuf::from);
    run(command, profile).await.map_or_else(Exit::report, |()| ExitCode::SUCCESS)
}

async fn run(command: Command, profile: Option<PathBuf>) -> Result<(), Exit> {
    let profile = || match &profile {
        Some(path) => Ok(Profile::load(path)?),
        None => Err(Exit::wrong_call(
            "name a profile with --profile or CLOISTER_PROFILE; `cloister up` writes one",
        )),
    };
    match command {
        Command::Up(args) => up::run(args).await,
        Command::Token(args) => token::run(args),
        Command::Ask(args) => ask::run(args, profile()?).await,
        Command::Proxy(args) => proxy::run(args, profile()?).await,
        Command::Verify(args) => verify::run(args, profile()?).await,
        Command::Mask(args) => mask::run(args),
        Command::Keeper(args) => keeper::run(args).await,
    }
}

/// Verifies the enclave, and says so if it is only simulated.
async fn connect(profile: Profile) -> Result<Client, cloister::Error> {
    let client = Client::connect(profile).await?;
    if client.enclave().await.verified.root() == Root::Simulator {
        terminal::notice(
            "note: this enclave runs in a simulator, which protects nothing from its operator",
        );
    }
    Ok(client)
}
