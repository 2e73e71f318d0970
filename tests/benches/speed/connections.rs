//! What an attested connection costs: beside a plain TLS handshake, and in a crowd that waits for
//! slow hardware.

use std::sync::Arc;
use std::time::Duration;

use cloister::{Client, Profile};
use cloister_tests::MANIFEST;
use futures_util::future::join_all;
use rustls::client::Resumption;
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::measure::{spreads, timed};
use crate::model::Model;
use crate::report::{Targets, table};

const PLATFORMS: [(&str, &str); 2] = [("snp", "SEV-SNP"), ("tdx", "TDX")];
const TARGET: Duration = Duration::from_millis(3);
const REPORT_TIME: Duration = Duration::from_secs(1);
const CROWD: usize = 200;

/// Each client is new, so it has checked no certificate before.
pub async fn alone(targets: &mut Targets) {
    let model = Model::start(&[]).await;
    let plain = plain_tls(&model);
    let handshake = async || {
        let stream = TcpStream::connect(("127.0.0.1", model.server.port)).await.unwrap();
        stream.set_nodelay(true).unwrap();
        plain.connect("localhost".try_into().unwrap(), stream).await.unwrap()
    };
    table("Platform | Plain rustls | Attested | Attested, with a first answer");
    for (platform, name) in PLATFORMS {
        let world = model.deploy_with(MANIFEST, &["--platform", platform]).await;
        let profile = world.profile();
        let [plain, attested, answered] = spreads(500, async || {
            let connect = async { Client::connect(profile.clone()).await.unwrap() };
            [timed(handshake()).await, timed(connect).await, timed(served(profile.clone())).await]
        })
        .await;
        let more = attested.over(plain).median;
        let [plain, attested, answered] = [plain, attested, answered].map(|it| it.median);
        println!("| {name} | {plain:.2?} | {attested:.2?} | {answered:.2?} |");
        targets.add(
            &format!("A new attested connection, simulated {name}"),
            [format!("{more:.2?} more"), format!("a plain rustls handshake, {plain:.2?}")],
            &format!("under {TARGET:?} more"),
            more < TARGET,
        );
    }
}

pub async fn crowds(targets: &mut Targets) {
    let model = Model::start(&[]).await;
    table(&format!("Platform | {CROWD} at once | {} at once", 10 * CROWD));
    for (platform, name) in PLATFORMS {
        let world = model.deploy_with(MANIFEST, &["--platform", platform]).await;
        let (chip, time) = (format!("state/simulator/{platform}"), format!("{REPORT_TIME:?}"));
        let enclave = ["--simulator", &chip, "--simulate-report-time", &time];
        let (profile, _services) = world.by_hand(&[], &enclave).await;
        let crowd = |count| timed(join_all((0..count).map(|_| served(profile.clone()))));
        let (crowd, larger) = (crowd(CROWD).await, crowd(10 * CROWD).await);
        println!("| {name} | {crowd:.2?} | {larger:.2?} |");
        let measure = format!("{CROWD} new clients at once, {name} with reports of {time}");
        let met = crowd <= 3 * REPORT_TIME;
        targets.add_alone(&measure, format!("{crowd:.2?}"), "three reports' time", met);
    }
}

/// A new client verifies the enclave, and has an answer from it.
async fn served(profile: Profile) {
    let token = profile.token.clone().unwrap();
    Client::connect(profile).await.unwrap().user(&token).await.unwrap();
}

/// rustls as it comes, with the same key exchange as Cloister's, and no resumption either.
fn plain_tls(model: &Model) -> TlsConnector {
    let mut roots = RootCertStore::empty();
    roots.add(pem::parse(&model.server.ca).unwrap().into_contents().into()).unwrap();
    let mut config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.resumption = Resumption::disabled();
    Arc::new(config).into()
}
