//! Downloads files with known hashes from Hugging Face, resuming where a transfer broke off.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use cloister_protocol::Digest;
use cloister_protocol::service::root_cause;
use http::{StatusCode, header};
use reqwest::{Client, Url};
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;

use super::{Progress, WeightsError, at, hash};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

/// How long the hub may send nothing.
const STALL: Duration = Duration::from_secs(60);

/// How many attempts in a row may fail without getting further.
const ATTEMPTS: u32 = 3;

/// A server with Hugging Face's layout of addresses.
pub(super) struct Hub {
    client: Client,
    endpoint: Url,
    pause: Duration,
}

/// A file on the hub.
pub(super) struct HubFile<'a> {
    pub repository: &'a str,
    pub revision: &'a str,
    pub path: &'a str,
    pub sha256: Digest,
}

impl Hub {
    pub fn from_env() -> Result<Self, WeightsError> {
        let endpoint = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        Self::new(endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT), STALL)
    }

    pub fn new(endpoint: &str, stall: Duration) -> Result<Self, WeightsError> {
        let endpoint =
            Url::parse(endpoint).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or(WeightsError::InvalidEndpoint)?;
        let client = Client::builder()
            .user_agent(concat!("cloister/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(stall)
            .read_timeout(stall)
            .build()
            .map_err(|error| WeightsError::NoClient(root_cause(&error)))?;
        Ok(Self { client, endpoint, pause: stall / 60 })
    }

    /// Puts `file` into `directory`, keeping any part of it that is there, and checks its hash.
    pub async fn fetch(
        &self,
        file: &HubFile<'_>,
        directory: &Path,
        mut progress: Progress,
    ) -> Result<PathBuf, WeightsError> {
        let path = directory.join(file.sha256.to_string());
        loop {
            let is_resumed = length(&path).await > 0;
            self.complete(file, &path, &mut progress).await?;
            let (expected, actual) = (file.sha256, hash(&path).await?);
            if actual == expected {
                return Ok(path);
            }
            fs::remove_file(&path).await.map_err(at(&path))?;
            // The fault may be in the part that an earlier run left, so the hub gets a clean try.
            if !is_resumed {
                return Err(WeightsError::WrongDownload {
                    file: file.to_string(),
                    expected,
                    actual,
                });
            }
        }
    }

    /// Asks for the rest of the file until it is whole, or attempts stop getting further.
    async fn complete(
        &self,
        file: &HubFile<'_>,
        path: &Path,
        progress: &mut Progress,
    ) -> Result<(), WeightsError> {
        let (mut furthest, mut failures) = (0, 0);
        loop {
            let outcome = self.transfer(file, path, progress).await;
            let reached = length(path).await;
            failures = if reached > furthest { 0 } else { failures + 1 };
            furthest = furthest.max(reached);
            match outcome {
                Err(WeightsError::Unreachable { .. }) if failures < ATTEMPTS => {
                    tokio::time::sleep(self.pause * failures).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn transfer(
        &self,
        file: &HubFile<'_>,
        path: &Path,
        progress: &mut Progress,
    ) -> Result<(), WeightsError> {
        let unreachable = |cause| WeightsError::Unreachable { file: file.to_string(), cause };
        let broken = |error: reqwest::Error| match error.is_timeout() {
            true => unreachable("the hub stopped sending".into()),
            false => unreachable(root_cause(&error)),
        };

        let present = length(path).await;
        let mut request = self.client.get(self.address(file));
        if present > 0 {
            request = request.header(header::RANGE, format!("bytes={present}-"));
        }
        let mut response = request.send().await.map_err(broken)?;
        let kept = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT => present,
            StatusCode::RANGE_NOT_SATISFIABLE if present > 0 => return Ok(()),
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                return Err(unreachable(format!("the hub answered {status}")));
            }
            status => return Err(WeightsError::Refused { file: file.to_string(), status }),
        };
        progress.begin(kept, response.content_length());

        let mut out =
            File::options().create(true).append(true).open(path).await.map_err(at(path))?;
        out.set_len(kept).await.map_err(at(path))?;
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            out.write_all(&chunk).await.map_err(at(path))?;
            // Otherwise a write could land after the next attempt has measured the file.
            out.flush().await.map_err(at(path))?;
            progress.advance(chunk.len());
        }
        Ok(())
    }

    fn address(&self, file: &HubFile<'_>) -> Url {
        let mut address = self.endpoint.clone();
        if let Ok(mut segments) = address.path_segments_mut() {
            segments.pop_if_empty().extend(file.repository.split('/'));
            segments.extend(["resolve", file.revision]).extend(file.path.split('/'));
        }
        address
    }
}

impl fmt::Display for HubFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.repository, self.path)
    }
}

async fn length(path: &Path) -> u64 {
    fs::metadata(path).await.map_or(0, |metadata| metadata.len())
}
