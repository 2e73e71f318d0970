//! What reviewers, supervisors and auditors ask of the keeper, once their role has been checked.

mod suggest;

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::review::{Command, Lists, Query, Reply, Request};

use crate::Enclave;
use crate::caller::Caller;

pub async fn serve(enclave: &Enclave, caller: &Caller, command: Command) -> Result<Reply, Failure> {
    caller.needs(command.roles())?;
    let (user, keeper) = (&caller.user, &enclave.keeper);
    match command {
        Command::Read(query) => keeper.reply_to(Request::Read(query)).await,
        Command::Change(change) => {
            keeper.change(&user.name, change.checked(&lists(enclave).await?)?).await
        }
        Command::Suggest => {
            let suggested = suggest::marks(enclave, caller, &lists(enclave).await?).await?;
            keeper.reply_to(Request::Suggest(user.name.clone(), suggested)).await
        }
    }
}

async fn lists(enclave: &Enclave) -> Result<Lists, Failure> {
    match enclave.keeper.reply_to(Request::Read(Query::Lists)).await? {
        Reply::Lists(lists) => Ok(lists),
        _ => Err(Failure::new(Fault::Unavailable, "the keeper did not give its lists")),
    }
}
