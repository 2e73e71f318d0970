//! What twins ask of each other. Both ends are the same code, so it has no version. None of these
//! is passed on again.

use std::sync::Arc;

use cloister_protocol::api::Failure;
use cloister_protocol::approval::{self, Waiting};
use cloister_protocol::batch::{BatchKey, Outcome, Status};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::caller::Caller;
use crate::upload::Upload;
use crate::{Enclave, batch};

/// Where a [`Request`] is posted. Frames of `Result<Reply, Failure>` come back.
pub const PATH: &str = "/v1/twins";

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// About the calls that wait there.
    Approvals(approval::Command),
    /// About a batch that one of the two leads.
    Batch(BatchKey, batch::Errand),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Calls(Vec<Waiting>),
    Status(Status),
    /// It takes rows.
    Helping,
    /// How the row at this place ended, unless it was not run.
    Ended((usize, usize), Option<Outcome>),
    /// It wants no more rows.
    Leaving,
}

/// The way back to the twin that asks.
pub type Replies = mpsc::Sender<Result<Reply, Failure>>;

/// Carries out the request that `upload` starts with.
pub async fn serve(
    enclave: &Arc<Enclave>,
    caller: Caller,
    mut upload: Upload,
    replies: &Replies,
) -> Result<(), Failure> {
    let (request, caller) = upload.command(enclave, caller).await?;
    match request {
        Request::Approvals(command) => {
            let calls = enclave.approvals.command(&caller.user, command);
            let _ = replies.send(Ok(Reply::Calls(calls))).await;
            Ok(())
        }
        Request::Batch(key, errand) => errand.serve(enclave, caller, key, upload, replies).await,
    }
}
