//! OpenAI's Files and Batch API. Files stay on this machine, and a batch made from one is a detached
//! batch of the enclave's, which a [`driver`] sees through.

mod batches;
mod driver;
mod files;
pub mod fuzzing;
mod id;
mod input;
mod output;
mod page;
mod record;
mod shelf;
mod upload;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::Router;
use axum::extract::FromRequestParts;
use axum::routing::{get, post};
use cloister_protocol::batch::Hasher;
use cloister_protocol::token::{self, Token};
use http::request::Parts;

use super::Proxy;
use super::error::ApiError;
use files::FileRecord;
use record::BatchRecord;
use shelf::Shelf;

const SWEEP_AFTER: Duration = Duration::from_secs(60);

/// Someone whom the enclave has vouched for, with their own files and batches.
#[derive(Clone)]
struct Caller {
    proxy: Arc<Proxy>,
    token: Token,
    files: Shelf<FileRecord>,
    batches: Shelf<BatchRecord>,
}

pub(super) fn routes() -> Router<Arc<Proxy>> {
    Router::new()
        .route("/v1/files", get(files::list).post(upload::receive))
        .route("/v1/files/{id}", get(files::retrieve).delete(files::delete))
        .route("/v1/files/{id}/content", get(files::content))
        .route("/v1/batches", get(batches::list).post(batches::create))
        .route("/v1/batches/{id}", get(batches::retrieve))
        .route("/v1/batches/{id}/cancel", post(batches::cancel))
}

/// Keeps removing what has expired or was left unfinished, whoever it belongs to.
pub(super) async fn sweep(folder: PathBuf) {
    loop {
        let folder = folder.clone();
        let _ = tokio::task::spawn_blocking(move || sweep_once(&folder)).await;
        tokio::time::sleep(SWEEP_AFTER).await;
    }
}

fn sweep_once(folder: &Path) {
    for home in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let files = Shelf::<FileRecord>::new(&home).sweep(now());
        if let Err(error) = files.and(Shelf::<BatchRecord>::new(&home).sweep(now())) {
            tracing::warn!("cannot remove what has expired in {}: {error}", home.display());
        }
    }
}

impl FromRequestParts<Arc<Proxy>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, proxy: &Arc<Proxy>) -> Result<Self, ApiError> {
        let token = super::token(&parts.headers)?;
        let user = match proxy.client.user(&token).await {
            // A connection can turn out to be dead only by being used, and asking twice is harmless.
            Err(crate::Error::Lost) => proxy.client.user(&token).await?,
            user => user?,
        };
        let scope = Hasher::of(&(proxy.client.enclave().bundle.pins().owner(), user.name));
        let home = proxy.folder.join(scope.to_string());
        let (files, batches) = (Shelf::new(&home), Shelf::new(&home));
        Ok(Self { proxy: Arc::clone(proxy), token, files, batches })
    }
}

/// Does `work` where it may wait for the disk.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::from)?
}

/// Seconds since 1970, as all times are here.
fn now() -> u64 {
    token::seconds(SystemTime::now())
}
