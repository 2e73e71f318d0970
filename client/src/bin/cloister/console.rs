//! `cloister console`, with the two pages that show what other commands print.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use cloister::Profile;
use cloister::console::{Console, Problem, Site};
use cloister_attestation::Root;
use cloister_protocol::service;
use serde_json::{Value, json};

use crate::batch::{self, Records};
use crate::exit::Exit;
use crate::proxy::Address;
use crate::{describe, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve, on loopback. Port 0 is any free one.
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
}

pub async fn run(args: Args, profile: Profile) -> Result<(), Exit> {
    let address = Address::resolve(&args.listen).await?;
    if !address.is_loopback() {
        return Err(Exit::wrong_call(
            "the console speaks plain HTTP, so it listens on loopback only; from elsewhere, forward the same port with ssh",
        ));
    }
    let (client, token) = crate::sign_in(profile.clone()).await?;
    let user = client.user(&token).await?.name;
    let records = Arc::new(Records::open(client.enclave().bundle.pins().owner(), &user)?);
    let (console, profile) = (Console::new(client, token, profile.anchor()), Arc::new(profile));
    let local = Router::new()
        .route("/attestation", post(move |console| attestation(console, profile)))
        .route("/batches", post(move |console| batches(console, records)));

    let site = Site::new(address.listen().await?)?;
    service::announce_ready(site.url());
    terminal::notice("note: open that address in a browser; whoever has it can act as you");
    Ok(site.serve(console, local).await?)
}

async fn attestation(
    State(console): State<Arc<Console>>,
    profile: Arc<Profile>,
) -> Result<Json<Value>, Problem> {
    // The evidence that is shown is that of a connection which is open now.
    console.client.user(&console.token).await?;
    let (enclave, policy) = (console.client.enclave(), &profile.policy);
    let claims = enclave.verified.claims();
    let mut facts = vec![("manifest".to_owned(), enclave.bundle.digest().to_string())];
    facts.extend(describe::labelled_facts(claims));
    Ok(Json(json!({
        "address": profile.address,
        "platform": describe::platform(claims),
        "simulator": claims.root == Root::Simulator,
        "facts": facts,
        "caveats": describe::caveats(claims, policy),
        "following": profile.owner.map(describe::following),
        "allows": describe::allows(&enclave.bundle),
    })))
}

async fn batches(
    State(console): State<Arc<Console>>,
    records: Arc<Records>,
) -> Result<Json<Value>, Problem> {
    let records = records.all().map_err(|error| {
        error.note();
        Problem::local("cannot read the records of batches; the console's terminal says why")
    })?;
    Ok(Json(batch::glance(&console.client, &console.token, records).await?))
}
