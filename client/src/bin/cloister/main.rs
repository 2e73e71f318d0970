//! `cloister`: the command line of users and owners.

mod approvals;
mod ask;
mod audit;
mod batch;
mod check;
mod connector;
mod console;
mod describe;
mod doctor;
mod draft;
mod exit;
mod init;
mod keeper;
mod known;
mod lists;
mod mask;
mod measure;
mod policy;
mod proxy;
mod receipt;
mod source;
mod state;
mod terminal;
mod token;
mod transcripts;
mod trust;
mod up;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use cloister::{Client, Profile};

use exit::Exit;

/// A request is mostly small blocks that one thread makes and another frees, at which the system's
/// allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Write a manifest to start from, and make the owner's keys.
    Init(init::Args),
    /// Run a keeper, a host and a simulated enclave on this machine.
    Up(up::Args),
    /// Print a token for a user.
    Token(token::Args),
    /// Verify the enclave, then ask it a question.
    Ask(ask::Args),
    /// Run each row of a table through the agent.
    Batch(Box<batch::Args>),
    /// Serve a local OpenAI endpoint that verifies the enclave, then forwards.
    Proxy(proxy::Args),
    /// Verify the enclave and say what its manifest allows, or check saved evidence.
    Verify(Box<verify::Args>),
    /// Show what an enclave runs and what has changed, and write the profile if you agree.
    Trust(Box<trust::Args>),
    /// Show a text as the model would see it. Works offline.
    Mask(mask::Args),
    /// List, allow or deny the high-risk calls that wait for you.
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Check the receipt of an answer or a batch.
    #[command(subcommand)]
    Receipt(receipt::Command),
    /// Read masked transcripts, as a reviewer.
    #[command(subcommand)]
    Transcripts(transcripts::Command),
    /// See or change what is marked as sensitive, as a supervisor.
    #[command(subcommand)]
    Lists(lists::Command),
    /// Serve local web pages for reviewing, approving and monitoring.
    Console(console::Args),
    /// Export the audit log, or check an export offline.
    Audit(Box<audit::Args>),
    /// Point out a manifest's risky rules, and run its examples against the gate. Works offline.
    Check(check::Args),
    /// Draft manifest entries for the tools of an MCP server or an OpenAPI file.
    Draft(draft::Args),
    /// Run or manage the owner's keeper. `up` starts one itself.
    Keeper(Box<keeper::Args>),
    /// Let verified enclaves reach tools on this network.
    Connector(Box<connector::Args>),
    /// Predict what an image's evidence will say of its code, and write those reference values.
    Measure(Box<measure::Args>),
    /// Say what this machine lacks, and how to get it.
    Doctor(doctor::Args),
    /// Print a script that completes these commands in a shell.
    Completions { shell: clap_complete::Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { profile, command } = Cli::parse();
    cloister_protocol::service::start_log();
    let profile = profile.filter(|path| !path.is_empty()).map(PathBuf::from);
    run(command, profile).await.map_or_else(Exit::report, |()| ExitCode::SUCCESS)
}

async fn run(command: Command, profile: Option<PathBuf>) -> Result<(), Exit> {
    let path = || {
        profile.as_deref().ok_or(Exit::wrong_call(
            "name a profile with --profile or CLOISTER_PROFILE; `cloister up` or `trust` writes one",
        ))
    };
    let profile = || Ok::<_, Exit>(Profile::load(path()?)?);
    match command {
        Command::Init(args) => init::run(args),
        Command::Up(args) => up::run(args).await,
        Command::Token(args) => token::run(args),
        Command::Ask(args) => ask::run(args, profile()?).await,
        Command::Batch(args) => batch::run(*args, profile).await,
        Command::Proxy(args) => proxy::run(args, profile()?).await,
        Command::Verify(args) => verify::run(*args, profile).await,
        Command::Trust(args) => trust::run(*args, path()?).await,
        Command::Mask(args) => mask::run(args).await,
        Command::Approvals(command) => approvals::run(command, profile()?).await,
        Command::Receipt(command) => receipt::run(command, profile()?),
        Command::Transcripts(command) => transcripts::run(command, profile()?).await,
        Command::Lists(command) => lists::run(command, profile()?).await,
        Command::Console(args) => console::run(args, profile()?).await,
        Command::Audit(args) => audit::run(*args, path()).await,
        Command::Check(args) => check::run(args).await,
        Command::Draft(args) => draft::run(args).await,
        Command::Keeper(args) => keeper::run(*args).await,
        Command::Connector(args) => connector::run(*args, path()).await,
        Command::Measure(args) => measure::run(*args).await,
        Command::Doctor(args) => doctor::run(args, path().ok()).await,
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cloister", &mut script);
            Ok(terminal::result(&String::from_utf8(script)?)?)
        }
    }
}

/// Verifies the enclave, says so if it is only simulated, and keeps a copy of its manifest.
async fn connect(profile: Profile) -> Result<Client, cloister::Error> {
    let client = Client::connect(profile).await?;
    let enclave = client.enclave();
    describe::note_simulator(enclave.verified.claims());
    known::remember(&enclave.bundle);
    Ok(client)
}

/// The same, with the user's token. A refused enclave is told of before a missing token.
async fn sign_in(profile: Profile) -> Result<(Client, cloister::Token), Exit> {
    let token = profile.token();
    Ok((connect(profile).await?, token?))
}
