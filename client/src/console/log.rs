//! The audit log: in pages as the keeper gives them, or whole and verified.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use super::api::{Reply, Shared};
use super::{Console, Problem};
use crate::review::Page;
use crate::{Error, audit};

/// How many lines one request reads.
const LINES: u16 = 100;
const LINES_TO_FILTER: u16 = 1000;

#[derive(Deserialize)]
struct Filter {
    before: Option<u64>,
    /// An `event`, a `decision` or an `outcome`.
    #[serde(default)]
    sort: String,
    #[serde(default)]
    search: String,
}

pub fn routes() -> Router<Arc<Console>> {
    Router::new().route("/log", post(page)).route("/export", post(export))
}

async fn page(State(console): Shared, Json(filter): Json<Filter>) -> Reply<Page<Value>> {
    let (sort, search) = (filter.sort, filter.search.trim().to_lowercase());
    let count = if sort.is_empty() && search.is_empty() { LINES } else { LINES_TO_FILTER };
    let page = console.client.review(&console.token).log(filter.before, count).await?;
    let mut items = Vec::new();
    for line in page.items {
        let mut line: Map<_, _> = serde_json::from_str(&line).map_err(|_| Error::Unreadable)?;
        line.retain(|key, _| !matches!(key.as_str(), "evidence" | "hash"));
        let has_sort = |key| line.get(key).is_some_and(|value| *value == sort);
        if (sort.is_empty() || ["event", "decision", "outcome"].into_iter().any(has_sort))
            && line.values().any(|value| mentions(value, &search))
        {
            items.push(line.into());
        }
    }
    Ok(Json(Page { items, next: page.next }))
}

fn mentions(value: &Value, search: &str) -> bool {
    match value {
        Value::String(text) => text.to_lowercase().contains(search),
        Value::Array(items) => items.iter().any(|item| mentions(item, search)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, search)),
        _ => false,
    }
}

/// The export, once it has passed, with what it holds in a header. It waits in a file without a name.
async fn export(State(console): Shared) -> Result<Response, Problem> {
    let cannot = |error| Problem::local(format!("cannot keep the export in a file: {error}"));
    let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(cannot)?);
    let mut export = console.client.export_audit(&console.token).await?;
    while let Some(lines) = export.next().await? {
        file.write_all(lines.as_bytes()).await.map_err(cannot)?;
    }
    file.flush().await.map_err(cannot)?;
    file.rewind().await.map_err(cannot)?;

    let written = file.try_clone().await.map_err(cannot)?.into_std().await;
    let verify = move || audit::verify(written, std::slice::from_ref(&console.anchor));
    let verdict = tokio::task::spawn_blocking(verify).await.map_err(Problem::local)?;
    let (summary, _) = verdict.map_err(|flaw| {
        let way_out = "`cloister audit export` saves it as it is, and `audit verify` has options";
        Problem(StatusCode::BAD_GATEWAY, format!("the log did not verify: {flaw}; {way_out}"))
    })?;
    let lost: u64 = summary.losses.iter().map(|loss| loss.events).sum();
    let verified = json!({ "events": summary.events, "enclaves": summary.enclaves, "lost": lost });

    file.rewind().await.map_err(cannot)?;
    let headers =
        [("content-type", "application/jsonl".into()), ("x-verified", verified.to_string())];
    Ok((headers, Body::from_stream(ReaderStream::new(file))).into_response())
}
