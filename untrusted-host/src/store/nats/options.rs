//! How to reach NATS. A URL may hold a password, so no message quotes one as it was given.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectOptions, ServerAddr};
use cloister_protocol::host::Destination;
use percent_encoding::percent_decode_str;
use url::Url;

/// A server that has missed a few of these is left for another.
const PING_AFTER: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[group(id = "cluster")]
pub struct Options {
    /// Keep batches on NATS JetStream, and share them with the other hosts there. A URL is
    /// nats://HOST:PORT or tls://HOST:PORT, with USER:PASSWORD@ or TOKEN@ if need be.
    #[arg(long, value_name = "URL[,URL…]", env = "CLOISTER_NATS", hide_env_values = true)]
    nats: Option<String>,
    /// Log in with this .creds file.
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_credentials: Option<PathBuf>,
    /// Demand TLS, with a certificate under these roots.
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_ca: Option<PathBuf>,
    /// How many servers keep each record, if the stream is not there yet [default: 3 on a
    /// cluster, else 1].
    #[arg(long, value_name = "N", requires = "nats")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=5))]
    pub(super) nats_replicas: Option<u8>,
    /// Where the other hosts reach this one's --listen [default: that address].
    #[arg(long, value_name = "ADDR", requires = "nats")]
    advertise: Option<Destination>,
}

#[derive(Debug, thiserror::Error)]
pub enum NatsError {
    #[error(
        "URL {0} of --nats is not like nats://HOST:PORT or tls://HOST:PORT; percent-encode any \
         of , / ? # in a password"
    )]
    Url(usize),
    #[error("the URLs of --nats have different users or passwords; give one for all")]
    Logins,
    #[error("cannot use {0}: {1}")]
    File(PathBuf, io::Error),
    #[error("the other hosts cannot dial {0}; say with --advertise where they reach this one")]
    Nameless(SocketAddr),
    #[error("cannot connect to NATS: {0}")]
    Connect(#[from] ConnectError),
    #[error("cannot use NATS: {0}; it needs JetStream, and --nats-replicas servers that are up")]
    Stream(String),
}

/// A user and their password, or else a token.
type Login = (String, Option<String>);

impl Options {
    /// A connection that mends itself, and this host's address; unless there is no `--nats`.
    pub(super) async fn connect(
        &self,
        listening: SocketAddr,
    ) -> Result<Option<(Client, Destination)>, NatsError> {
        let Some(urls) = &self.nats else { return Ok(None) };
        let (servers, login) = parse(urls)?;
        let listened = listening.to_string().parse().ok();
        let own = self.advertise.clone().or(listened.filter(|_| !listening.ip().is_unspecified()));
        let own = own.ok_or(NatsError::Nameless(listening))?;

        let mut options = match login {
            Some((user, Some(password))) => ConnectOptions::with_user_and_password(user, password),
            Some((token, None)) => ConnectOptions::with_token(token),
            None => ConnectOptions::new(),
        };
        if let Some(path) = &self.nats_credentials {
            let read = options.credentials_file(path).await;
            options = read.map_err(|error| NatsError::File(path.clone(), error))?;
        }
        if let Some(path) = &self.nats_ca {
            std::fs::File::open(path).map_err(|error| NatsError::File(path.clone(), error))?;
            options = options.add_root_certificates(path.clone());
        }
        // This holds also for the servers that are learnt from these.
        let needs_tls = self.nats_ca.is_some() || servers.iter().any(ServerAddr::tls_required);
        let options =
            options.require_tls(needs_tls).name("cloister-host").ping_interval(PING_AFTER);
        Ok(Some((options.connect(servers).await?, own)))
    }
}

/// The servers, with the login taken out of their URLs.
fn parse(urls: &str) -> Result<(Vec<ServerAddr>, Option<Login>), NatsError> {
    let (mut servers, mut logins) = (Vec::new(), Vec::new());
    for (number, text) in (1..).zip(urls.split(',')) {
        let (server, login) = split(text.trim()).ok_or(NatsError::Url(number))?;
        servers.push(server);
        logins.extend(login);
    }
    logins.dedup();
    if logins.len() > 1 { Err(NatsError::Logins) } else { Ok((servers, logins.pop())) }
}

fn split(text: &str) -> Option<(ServerAddr, Option<Login>)> {
    let mut url = Url::parse(text).ok()?;
    let is_bare = ["", "/"].contains(&url.path()) && url.query().or(url.fragment()).is_none();
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = (decoded(url.username()), url.password().map(decoded));
    url.set_password(None).and(url.set_username("")).ok()?;
    let is_usable = is_bare && ["nats", "tls"].contains(&url.scheme());
    let server = ServerAddr::from_url(url).ok().filter(|_| is_usable)?;
    Some((server, Some(login).filter(|(user, _)| !user.is_empty())))
}
