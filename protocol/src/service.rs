//! How the programs start, accept connections, report errors and stop.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, ToSocketAddrs};
use tokio::signal::unix::{SignalKind, signal};

/// Past this many waiting connections the kernel drops one, and its client tries again only after a
/// second. The default of 128 is less than a crowd.
pub(crate) const BACKLOG: i32 = 4096;

/// The variable that, set to `json`, makes the log a JSON object a line.
pub const LOG_FORMAT: &str = "CLOISTER_LOG";

/// Sends this process's log to standard error.
pub fn start_log() {
    let log = tracing_subscriber::fmt().with_writer(io::stderr);
    match std::env::var_os(LOG_FORMAT).is_some_and(|format| format.eq_ignore_ascii_case("json")) {
        true => log.json().flatten_event(true).init(),
        false => log.init(),
    }
}

/// Takes as many open files as this process may. The usual 1,024 is less than a crowd.
pub fn raise_file_limit() {
    // Only root may pass the hard limit, which is 4,096 in a kernel that has just started.
    let hard = getrlimit(Resource::Nofile).maximum;
    let set = |most| setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let _ = set(hard.max(Some(1 << 16))).or_else(|_| set(hard));
}

/// What completes at SIGTERM or SIGINT, neither of which ends this process from now on.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Tells whoever started this process that it now serves at `address`.
pub fn announce_ready(address: impl Display) {
    // Nobody may be listening, which is no reason to stop serving.
    let _ = writeln!(io::stdout(), "ready {address}");
}

/// Ends this process when its standard input closes, as it does however the parent dies.
pub fn exit_with_parent() {
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0)
    });
}

/// Shows the error that ended a service, and gives the exit status for it.
pub fn fail(error: impl Display) -> ExitCode {
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

/// The innermost cause of an HTTP client's error. The outer ones say little, and may quote an
/// address with a password in it.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// Starts to listen for TCP connections.
pub async fn listen(address: impl ToSocketAddrs) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address).await?;
    rustix::net::listen(&listener, BACKLOG)?;
    Ok(listener)
}

/// The next connection from `accept`. A failure, such as running out of descriptors, is waited out.
pub async fn next_connection<S, A, F>(accept: impl Fn() -> F) -> S
where
    F: Future<Output = io::Result<(S, A)>>,
{
    loop {
        match accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => tracing::warn!("cannot accept a connection: {error}"),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
