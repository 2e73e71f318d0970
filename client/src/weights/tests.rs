//! Downloads and the cache, against a hub on loopback.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use assert_matches::assert_matches;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode, header};
use tempfile::TempDir;

use super::*;

const MODEL: &[u8] = b"GGUF, and then some weights";

/// What the hub does with one request. When it has no more of these, it serves the file.
#[derive(Clone, Copy)]
enum Fault {
    BreakAfter(usize),
    Stall,
    IgnoreRange,
    OtherFile,
    Status(StatusCode),
}

#[derive(Default)]
struct Script {
    faults: VecDeque<Fault>,
    /// The offset that each request asked for.
    requests: Vec<usize>,
}

struct Setup {
    hub: Hub,
    cache: Cache,
    script: Arc<Mutex<Script>>,
    _directory: TempDir,
}

impl Setup {
    async fn new(faults: &[Fault]) -> Self {
        let script = Script { faults: faults.iter().copied().collect(), requests: Vec::new() };
        let script = Arc::new(Mutex::new(script));
        let route = "/mirror/acme/tiny/resolve/v1/gguf/tiny.gguf";
        let router = axum::Router::new().route(route, axum::routing::get(serve));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}/mirror/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router.with_state(script.clone())).into_future());

        let directory = TempDir::new().unwrap();
        let hub = Hub::new(&endpoint, Duration::from_secs(1)).unwrap();
        Self { hub, cache: Cache(directory.path().join("models")), script, _directory: directory }
    }

    async fn download(&self) -> Result<Obtained, WeightsError> {
        let sha256 = Digest::sha256(MODEL);
        let file =
            HubFile { repository: "acme/tiny", revision: "v1", path: "gguf/tiny.gguf", sha256 };
        download(&file, &self.hub, &self.cache).await
    }

    async fn contents(&self) -> Vec<u8> {
        fs::read(self.download().await.unwrap().path).unwrap()
    }

    fn requests(&self) -> Vec<usize> {
        self.script.lock().unwrap().requests.clone()
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.cache.0.join(format!("{}.{extension}", Digest::sha256(MODEL)))
    }

    fn leave_partial(&self, bytes: &[u8]) {
        fs::create_dir_all(self.path("partial")).unwrap();
        fs::write(self.path("partial").join(Digest::sha256(MODEL).to_string()), bytes).unwrap();
    }
}

async fn serve(State(script): State<Arc<Mutex<Script>>>, headers: HeaderMap) -> Response {
    let range = headers.get(header::RANGE).map(|range| range.to_str().unwrap());
    let from = range
        .map_or(0, |it| it.trim_start_matches("bytes=").trim_end_matches('-').parse().unwrap());
    let mut script = script.lock().unwrap();
    script.requests.push(from);
    let status = if from == 0 { StatusCode::OK } else { StatusCode::PARTIAL_CONTENT };
    match script.faults.pop_front() {
        None if from >= MODEL.len() => StatusCode::RANGE_NOT_SATISFIABLE.into_response(),
        None => (status, &MODEL[from..]).into_response(),
        Some(Fault::BreakAfter(bytes)) => {
            let pause = tokio::time::sleep(Duration::from_millis(100));
            let end = stream::once(pause).map(|()| Err(io::Error::other("gone")));
            let body = stream::iter([Ok(&MODEL[from..from + bytes])]).chain(end);
            (status, Body::from_stream(body)).into_response()
        }
        Some(Fault::Stall) => {
            (status, Body::from_stream(stream::pending::<io::Result<Vec<u8>>>())).into_response()
        }
        Some(Fault::IgnoreRange) => MODEL.into_response(),
        Some(Fault::OtherFile) => "something else".into_response(),
        Some(Fault::Status(status)) => status.into_response(),
    }
}

#[tokio::test]
async fn callers_at_once_and_later_share_one_download() {
    let setup = Setup::new(&[]).await;
    let (first, second) = tokio::join!(setup.download(), setup.download());
    let expected = Obtained { path: setup.path("gguf"), sha256: Digest::sha256(MODEL) };
    assert_eq!([&first.unwrap(), &second.unwrap()], [&expected; 2]);
    assert_eq!(setup.contents().await, MODEL);
    assert_eq!(setup.requests(), [0]);
    assert!(!setup.path("partial").exists());
}

#[tokio::test]
async fn a_transfer_resumes_for_as_long_as_it_gets_further() {
    let setup = Setup::new(&[Fault::BreakAfter(5); 4]).await;
    assert_eq!(setup.contents().await, MODEL);
    assert_eq!(setup.requests(), [0, 5, 10, 15, 20]);
}

#[tokio::test]
async fn starts_over_when_the_hub_cannot_resume() {
    let setup = Setup::new(&[Fault::BreakAfter(5), Fault::IgnoreRange]).await;
    assert_eq!(setup.contents().await, MODEL);
    assert_eq!(setup.requests(), [0, 5]);
}

#[tokio::test]
async fn uses_what_an_earlier_run_left_only_if_it_is_right() {
    let cases: [(&[u8], &[usize]); 3] = [(b"GGUF", &[4]), (MODEL, &[27]), (b"junk", &[4, 0])];
    for (left, requests) in cases {
        let setup = Setup::new(&[]).await;
        setup.leave_partial(left);
        assert_eq!(setup.contents().await, MODEL);
        assert_eq!(setup.requests(), requests);
    }
}

#[tokio::test]
async fn replaces_a_damaged_entry() {
    let setup = Setup::new(&[]).await;
    fs::write(setup.download().await.unwrap().path, b"GGUF, and then some wrights").unwrap();
    assert_eq!(setup.contents().await, MODEL);
    assert_eq!(setup.requests(), [0, 0]);
}

#[tokio::test]
async fn other_contents_never_enter_the_cache() {
    let setup = Setup::new(&[Fault::OtherFile]).await;
    assert_matches!(setup.download().await, Err(WeightsError::WrongDownload { actual, .. }) => {
        assert_eq!(actual, Digest::sha256(b"something else"));
    });
    assert!(!setup.path("gguf").exists());
    assert_eq!(fs::read_dir(setup.path("partial")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_stalled_hub_times_out() {
    let setup = Setup::new(&[Fault::Stall; 3]).await;
    assert_matches!(setup.download().await, Err(WeightsError::Unreachable { cause, .. }) => {
        assert_eq!(cause, "the hub stopped sending");
    });
}

#[tokio::test]
async fn retries_a_busy_hub_but_not_a_missing_file() {
    let faults = [StatusCode::SERVICE_UNAVAILABLE, StatusCode::NOT_FOUND].map(Fault::Status);
    let setup = Setup::new(&faults).await;
    let message = setup.download().await.unwrap_err().to_string();
    assert!(message.starts_with("the hub answered 404 Not Found for acme/tiny/gguf/tiny.gguf;"));
    assert_eq!(setup.requests(), [0, 0]);
}

#[tokio::test]
async fn a_file_beside_the_manifest_must_have_its_hash() {
    let directory = TempDir::new().unwrap();
    let weights = Weights::File { file: "own.gguf".into(), sha256: Digest::sha256(MODEL) };
    let path = directory.path().join("own.gguf");
    assert_matches!(obtain(&weights, directory.path()).await, Err(WeightsError::Disk { .. }));
    fs::write(&path, b"other").unwrap();
    assert_matches!(obtain(&weights, directory.path()).await, Err(WeightsError::WrongFile { .. }));
    fs::write(&path, MODEL).unwrap();
    assert_eq!(obtain(&weights, directory.path()).await.unwrap().path, path);
}

#[tokio::test]
async fn an_unknown_name_lists_the_built_in_ones() {
    let error = obtain(&Weights::BuiltIn(Some("smol".into())), Path::new(".")).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "there is no built-in model `smol`; choose one of: smollm2-1.7b-instruct, smollm2-135m-instruct"
    );
}
