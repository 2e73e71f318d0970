//! The real host, asked for collateral as the enclave asks, with both vendors on loopback.

use std::fs;

use axum::body::{Body, Bytes};
use axum::response::IntoResponse;
use cloister_attestation::Collateral;
use cloister_protocol::host::{Reply, Request, Unavailable};
use cloister_protocol::limits::GREETING;
use cloister_protocol::manifest::{Bundle, Pins};
use cloister_protocol::{Hex, frame};
use cloister_tests::mock::{Step, status};
use cloister_tests::vendors::{Machine, Vendors};
use cloister_tests::{PlayedEnclave, Service, program};
use futures_util::{StreamExt, stream};
use rustix::process::Signal;
use tempfile::TempDir;

/// A folder for a host's files, and the vendors that it asks.
struct Site {
    folder: TempDir,
    vendors: Vendors,
}

struct Host {
    service: Service,
    enclave: PlayedEnclave,
}

impl Site {
    async fn new(machines: &[&Machine]) -> Self {
        let site = Self { folder: tempfile::tempdir().unwrap(), vendors: Vendors::start().await };
        machines.iter().for_each(|machine| site.vendors.publish(machine));
        let pins = Pins { keeper: Hex([0; 32]), tokens: Hex([0; 32]), weights: None };
        let text = "name = 'a'\nmodel = { url = 'https://127.0.0.1:1', name = 'm' }";
        let bundle = Bundle::assemble(text.into(), Default::default(), pins).unwrap();
        fs::write(site.folder.path().join("manifest"), bundle.bytes()).unwrap();
        site
    }

    /// Starts a host on a machine that has no CA certificates.
    async fn host(&self) -> Host {
        let enclave = PlayedEnclave::start().await;
        let mut host = program("cloister-host");
        host.current_dir(&self.folder).env_clear();
        host.env("SSL_CERT_FILE", "none").env("SSL_CERT_DIR", "none");
        host.args(["--listen=127.0.0.1:0", "--keeper=unused"]);
        host.args(["--manifest=manifest", "--collateral=cache", "--enclave", &enclave.address]);
        host.args(self.vendors.options());
        let service = Service::start(&mut host, &self.folder.path().join("log")).await;
        Host { service, enclave }
    }

    #[track_caller]
    fn assert_logged(&self, text: &str) {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        assert!(log.contains(text), "expected {text:?} in:\n{log}");
    }
}

impl Host {
    async fn ask(&self, machine: &Machine) -> Result<Collateral, Unavailable> {
        let mut stream = self.enclave.spare().await;
        let request = Request::Collateral(machine.wanted.clone());
        frame::write(&mut stream, &request, GREETING).await.unwrap();
        frame::read::<Reply>(&mut stream, GREETING).await.unwrap()?;
        Ok(frame::read(&mut stream, GREETING).await.unwrap())
    }

    async fn assert_serves(&self, machine: &Machine) {
        assert_eq!(self.ask(machine).await.as_ref(), Ok(&machine.collateral));
    }
}

#[tokio::test]
async fn a_host_that_restarts_during_an_outage_still_serves_both_vendors_collateral() {
    let (amd, intel) = (Machine::amd(Default::default()), Machine::intel(Default::default()));
    let site = Site::new(&[&amd, &intel]).await;
    let mut host = site.host().await;
    host.assert_serves(&amd).await;
    assert_eq!(site.vendors.requests().len(), 3);
    host.assert_serves(&intel).await;
    assert_eq!(site.vendors.requests().len(), 4);
    site.assert_logged("using the built-in web roots");

    site.vendors.set_down(true);
    host.service.stop(Signal::KILL).await;
    let host = site.host().await;
    host.assert_serves(&amd).await;
    host.assert_serves(&intel).await;
    assert_eq!(site.vendors.requests(), [""; 0]);
}

#[tokio::test]
async fn a_damaged_file_is_fetched_anew() {
    let machine = Machine::intel(Default::default());
    let site = Site::new(&[&machine]).await;
    site.host().await.assert_serves(&machine).await;
    let file = site.folder.path().join("cache").read_dir().unwrap().next().unwrap().unwrap().path();
    let good = fs::read(&file).unwrap();
    let mut altered = good.clone();
    altered[memchr::memmem::find(&good, b"UpToDate").unwrap()] = b'u';

    for (bytes, cause) in [
        (good[..good.len() / 2].to_vec(), "it is damaged"),
        ([&[200], &good[1..]].concat(), "format version 200"),
        (altered, "signature"),
    ] {
        fs::write(&file, bytes).unwrap();
        site.vendors.requests();
        site.host().await.assert_serves(&machine).await;
        assert_eq!(site.vendors.requests().len(), 4);
        site.assert_logged(cause);
    }
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_does_not_stop_the_serving() {
    let machine = Machine::intel(Default::default());
    let site = Site::new(&[&machine]).await;
    fs::write(site.folder.path().join("cache"), "a file is in the way").unwrap();
    let host = site.host().await;
    host.assert_serves(&machine).await;
    site.assert_logged("cannot keep collateral in cache");
    site.vendors.set_down(true);
    host.assert_serves(&machine).await;
}

#[tokio::test]
async fn the_log_names_why_there_is_no_collateral() {
    let machine = Machine::intel(Default::default());
    let site = Site::new(&[&machine]).await;
    let endless = stream::repeat(Bytes::from(vec![b' '; 1 << 16])).map(Ok::<_, std::io::Error>);
    for (word, step, cause) in [
        ("tcb", status(404, &[], ""), "tcb?fmspc=c10157000000: the service answered 404"),
        ("identity", status(200, &[], "<html>"), "identity: the reply is not a signed JSON"),
        ("pckcrl", Step::Raw(Body::from_stream(endless).into_response()), "limited to 1 MiB"),
        ("RootCA", status(200, &[], "<html>"), "the reply is not a revocation list"),
    ] {
        site.vendors.will(word, step);
        assert_eq!(site.host().await.ask(&machine).await, Err(Unavailable::NoCollateral));
        site.assert_logged(cause);
    }
}
