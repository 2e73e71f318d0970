//! The client: one verified connection, made again when it is lost.

mod seen;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use cloister_protocol::api::{self, Failure, History, Message, Options, Question, Role, Sealed};
use cloister_protocol::channel::{Anchor, Enclave};
use cloister_protocol::client_tools::ClientTools;
use cloister_protocol::review::name_digest;
use cloister_protocol::token::{Token, User};
use cloister_protocol::{Plaintext, SecretKey, frame, limits};
use http::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout};

use self::seen::Seen;
use crate::connection::{Connection, Frames};
use crate::{Error, Profile, Reply};

/// How long a request waits for an enclave that was there before, and how often it looks.
const RESTART_TIME: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_millis(100);
/// The most that a request waits for a connection, behind the attempts of others included.
const CONNECT_TIME: Duration = Duration::from_secs(25);

/// How many connections in a row may turn a request away unread.
const DISMISSALS: u32 = 8;

/// A client of one enclave. Any number of questions may share it.
pub struct Client {
    address: String,
    anchor: Anchor,
    latest: Mutex<(Connection, Option<Seen>)>,
    enclave: watch::Sender<Arc<Enclave>>,
}

/// A question to send.
#[derive(Debug)]
pub struct Ask {
    /// The messages; the last is the user's new one.
    pub messages: Vec<Message>,
    /// Which earlier turns the model sees.
    pub history: History,
    /// The conversation to continue.
    pub conversation: Option<Conversation>,
    /// The name by which a reviewer can find its transcript. Only a digest of it is sent.
    pub name: Option<String>,
    /// How to answer.
    pub options: Options,
    /// The tools that the caller runs itself.
    pub tools: ClientTools,
}

/// A sealed conversation, and the client's half of its key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    pub(crate) secret: SecretKey,
    pub(crate) sealed: Sealed,
    /// Whether it holds nothing but its visible messages.
    pub(crate) is_plain: bool,
}

impl Ask {
    /// One message from the user, which starts a conversation.
    pub fn new(question: impl Into<Plaintext>) -> Self {
        let messages = vec![Message { role: Role::User, text: question.into() }];
        let (conversation, name, options, tools) = Default::default();
        Self { messages, history: History::Sealed, conversation, name, options, tools }
    }
}

impl Client {
    /// Connects, and verifies the enclave against `profile`. If that follows the owner, a warning
    /// is logged whenever a connection finds other code or another manifest than the last one did.
    pub async fn connect(profile: Profile) -> Result<Self, Error> {
        let (anchor, mut seen, address) =
            (profile.anchor(), Seen::recall(&profile), profile.address);
        let connection = Connection::open(&address, &anchor).await?;
        seen.iter_mut().for_each(|seen| seen.meet(&connection.enclave));
        let enclave = watch::Sender::new(Arc::clone(&connection.enclave));
        Ok(Self { address, anchor, latest: Mutex::new((connection, seen)), enclave })
    }

    /// What was proven about the enclave on the latest connection.
    pub fn enclave(&self) -> Arc<Enclave> {
        Arc::clone(&self.enclave.borrow())
    }

    /// Who the enclave takes the holder of `token` to be.
    pub async fn user(&self, token: &Token) -> Result<User, Error> {
        let (mut frames, _) = self.send((Method::GET, api::USER), token, Body::empty).await?;
        let user = frames.next().await?;
        frames.close().await;
        Ok(user)
    }

    /// Sends a question. It is never run twice, since a turn may call tools that have effects.
    pub async fn ask(&self, token: &Token, ask: Ask) -> Result<Reply, Error> {
        let Ask { messages, history, conversation, name, options, tools } = ask;
        let (secret, sealed) = match conversation {
            Some(Conversation { secret, sealed, .. }) => (secret, Some(sealed)),
            None => (SecretKey::generate().map_err(Failure::from)?, None),
        };
        let name = name.as_deref().map(name_digest);
        let question = Question { messages, history, secret, name, options, tools };
        let mut body = frame::encode(&question, limits::REQUEST).map_err(Error::sending)?;
        body.extend(frame::encode(&sealed, limits::CONVERSATION).map_err(Error::sending)?);

        let (frames, connection) =
            self.send((Method::POST, api::TURNS), token, whole(body)).await?;
        Ok(Reply::new(frames, question.secret, connection.voucher))
    }

    /// Posts one frame to `path`, and returns the one that comes back.
    pub(crate) async fn command<T: DeserializeOwned>(
        &self,
        path: &str,
        token: &Token,
        command: &impl Serialize,
    ) -> Result<T, Error> {
        let body = frame::encode(command, limits::REQUEST).map_err(Error::sending)?;
        let (mut frames, _) = self.send((Method::POST, path), token, whole(body)).await?;
        let reply = frames.next().await?;
        frames.close().await;
        Ok(reply)
    }

    /// Sends a request, and sends it anew if the enclave has ended the connection without reading
    /// it. Returns the response, and the connection to the very enclave that gives it.
    pub(crate) async fn send(
        &self,
        route: (Method, &str),
        token: &Token,
        mut body: impl FnMut() -> Body,
    ) -> Result<(Frames, Connection), Error> {
        let mut dismissals = 0;
        loop {
            let mut connection = self.connection().await?;
            match connection.send(route.clone(), token, body()).await {
                Err(Error::Unreachable(..)) if dismissals < DISMISSALS => dismissals += 1,
                sent => return Ok((sent?, connection)),
            }
        }
    }

    /// The open connection, or a new one with fresh evidence.
    async fn connection(&self) -> Result<Connection, Error> {
        let reconnected =
            timeout(CONNECT_TIME, self.reconnect(Instant::now() + RESTART_TIME)).await;
        reconnected.map_err(|late| Error::Unreachable(self.address.clone(), late.into()))?
    }

    async fn reconnect(&self, deadline: Instant) -> Result<Connection, Error> {
        let (connection, seen) = &mut *self.latest.lock().await;
        while connection.is_spent() {
            match Connection::open(&self.address, &self.anchor).await {
                Ok(fresh) => {
                    seen.iter_mut().for_each(|seen| seen.meet(&fresh.enclave));
                    self.enclave.send_replace(Arc::clone(&fresh.enclave));
                    *connection = fresh;
                }
                Err(Error::Unreachable(..)) if Instant::now() < deadline => {
                    sleep(RETRY_AFTER).await
                }
                Err(error) => return Err(error),
            }
        }
        Ok(connection.clone())
    }
}

/// A body that is the same at each try.
fn whole(bytes: Vec<u8>) -> impl FnMut() -> Body {
    let bytes = Bytes::from(bytes);
    move || bytes.clone().into()
}
