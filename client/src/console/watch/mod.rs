//! Follows the end of the audit log, for alerts and for what users spend of their budgets.

mod alerts;
mod spending;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use cloister_protocol::manifest::Epsilon;
use cloister_protocol::{Digest, token};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::Console;
use super::api::{Reply, Shared};
use crate::Error;
use crate::review::Review;

/// How many of the latest lines are kept.
const KEPT: usize = 20_000;
/// How many lines are asked for at a time. The first page is short, since few are likely to be new.
const FIRST_PAGE: u16 = 20;
const LATER_PAGE: u16 = 2000;

/// The latest lines of the log, the latest first.
#[derive(Default)]
pub struct Recent(Vec<Line>);

/// What matters here of a line. Only a call has a `decision`.
#[derive(Deserialize)]
struct Line {
    line: u64,
    hash: Digest,
    #[serde(deserialize_with = "seconds")]
    time: u64,
    #[serde(default)]
    user: String,
    tool: Option<String>,
    decision: Option<Decision>,
    epsilon: Option<Epsilon>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Allowed,
    Refused,
    Repeated,
}

pub fn routes() -> Router<Arc<Console>> {
    Router::new().route("/alerts", post(alerts)).route("/spending", post(spending))
}

async fn alerts(State(console): Shared) -> Reply<Vec<alerts::Alert>> {
    let mut recent = console.recent.lock().await;
    recent.refresh(console.client.review(&console.token)).await?;
    let (enclave, now) = (console.client.enclave(), token::seconds(SystemTime::now()));
    Ok(Json(alerts::raised(&recent, enclave.bundle.manifest(), now)))
}

async fn spending(State(console): Shared) -> Reply<Value> {
    let mut recent = console.recent.lock().await;
    recent.refresh(console.client.review(&console.token)).await?;
    let enclave = console.client.enclave();
    Ok(Json(json!({
        "lines": recent.0.len(),
        "whole": recent.is_whole(),
        "from": recent.0.last().map(|line| line.time),
        "to": recent.0.first().map(|line| line.time),
        "accounts": spending::accounts(&recent.0, enclave.bundle.manifest()),
        "rules": alerts::rules(),
    })))
}

impl Recent {
    /// Reads back to the latest line that it has. A hash covers all lines before it, so after a
    /// restored backup that line is not found, and nothing of the other log stays.
    async fn refresh(&mut self, review: Review<'_>) -> Result<(), Error> {
        let known = self.0.first().map(|line| line.hash);
        let (mut lines, mut page) = (Vec::new(), review.log(None, FIRST_PAGE).await?);
        'pages: loop {
            for line in &page.items {
                let line: Line = serde_json::from_str(line).map_err(|_| Error::Unreadable)?;
                if Some(line.hash) == known {
                    lines.append(&mut self.0);
                    break 'pages;
                }
                lines.push(line);
            }
            if page.next.is_none() || lines.len() >= KEPT {
                break;
            }
            page = review.log(page.next, LATER_PAGE).await?;
        }
        lines.truncate(KEPT);
        self.0 = lines;
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.0.last().is_none_or(|oldest| oldest.line == 1)
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let time = humantime::parse_rfc3339(&String::deserialize(deserializer)?);
    time.map(token::seconds).map_err(serde::de::Error::custom)
}
