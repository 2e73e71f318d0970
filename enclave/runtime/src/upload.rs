//! The frames of a request, each read only once there is room for it.

use std::io;
use std::time::Duration;

use axum::body::Body;
use cloister_protocol::api::{Failure, Fault, Question, Sealed};
use cloister_protocol::frame::{self, FrameError};
use cloister_protocol::limits::{self, Limit};
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use tokio::io::AsyncRead;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use crate::Enclave;
use crate::caller::Caller;
use crate::room::{Claim, Cost, Part};

/// How long a client may take to send one frame of its request.
const UPLOAD_TIME: Duration = Duration::from_secs(300);

pub struct Upload {
    body: Box<dyn AsyncRead + Send + Unpin>,
    /// Enough for the largest frame so far.
    room: Part,
}

impl Upload {
    pub fn new(body: Body, claim: &Claim) -> Self {
        let body = Box::new(StreamReader::new(body.into_data_stream().map_err(io::Error::other)));
        Self { body, room: claim.part() }
    }

    /// A question and its conversation, whose room stays with the claim.
    pub async fn turn(mut self) -> Result<(Question, Option<Sealed>), Failure> {
        let question = self.next(limits::REQUEST).await?;
        self.room.keep();
        let sealed = self.read(limits::CONVERSATION, Cost::Sealed).await?;
        self.room.keep();
        Ok((question, sealed))
    }

    /// A command, and its sender as the keeper sees them once all of it has come.
    pub async fn command<T: DeserializeOwned>(
        &mut self,
        enclave: &Enclave,
        caller: Caller,
    ) -> Result<(T, Caller), Failure> {
        let command = self.next(limits::REQUEST).await?;
        Ok((command, caller.confirmed(enclave).await?))
    }

    pub async fn next<T: DeserializeOwned>(&mut self, limit: Limit) -> Result<T, Failure> {
        self.read(limit, Cost::Hidden).await
    }

    /// The same, for a frame that has a claim of its own once it is read.
    pub async fn next_apart<T: DeserializeOwned>(&mut self, limit: Limit) -> Result<T, Failure> {
        let next = self.next(limit).await;
        self.room.give_back();
        next
    }

    async fn read<T: DeserializeOwned>(&mut self, limit: Limit, cost: Cost) -> Result<T, Failure> {
        let read = async {
            let head = frame::Head::read(&mut self.body, limit).await.map_err(unreadable)?;
            self.room.reach(head.size(), cost)?;
            head.read_value(&mut self.body).await.map_err(unreadable)
        };
        timeout(UPLOAD_TIME, read).await.unwrap_or_else(|_| Err(unreadable(FrameError::Closed)))
    }
}

pub fn unreadable(error: FrameError) -> Failure {
    match error {
        FrameError::TooLarge(limit) => limit.into(),
        other => {
            Failure::new(Fault::InvalidRequest, format!("the request cannot be read: {other}"))
        }
    }
}
