//! The host lies about names: it leads the enclave to a tool, a model or a keeper of its own.

use std::fs;
use std::sync::{Arc, Mutex};

use cloister_keeper::OwnerKeys;
use cloister_protocol::channel::danger;
use cloister_protocol::keeper::read_hello;
use cloister_tests::hostile::impostor::QUESTION;
use cloister_tests::hostile::{Leg, Stage, Tap};
use cloister_tests::mock::call;
use cloister_tests::{MANIFEST, MODEL_KEY, TOOL_KEY};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::case::{Case, Verdict, harm_if};
use crate::time::{now, set_back};

/// The start of 2020, when an expired certificate had a year left.
const BACK_THEN: u64 = 1_577_836_800;

type Authority = CertifiedIssuer<'static, KeyPair>;

/// What is wrong with a certificate.
#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    Issuer,
    Name,
    Expired,
}

pub fn cases() -> Vec<Case> {
    let case =
        |name, defence, leg, flaw| Case::new(name, defence, async move || pose(leg, flaw).await);
    vec![
        case("poses as a tool under its own authority", "authority", Leg::Tool, Flaw::Issuer),
        case("poses as the model under its own authority", "authority", Leg::Model, Flaw::Issuer),
        case("leads a tool's name to another server", "server-name", Leg::Tool, Flaw::Name),
        case("leads the model's name to another server", "server-name", Leg::Model, Flaw::Name),
        case(
            "sets the clock back for an old certificate",
            "keepers-time",
            Leg::Model,
            Flaw::Expired,
        ),
        Case::new("poses as the keeper", "keepers-key", false_keeper),
    ]
}

/// A server with a sound certificate is sent the request, and one with this flaw is not.
async fn pose(leg: Leg, flaw: Flaw) -> Verdict {
    let (stage, trusted) = (Stage::prepare(MANIFEST).await, authority("Trusted"));
    fs::write(stage.world.path("ca.pem"), trusted.pem() + &stage.world.mock.server.ca).unwrap();
    let mut stage = stage.launch().await;
    let ask = async |stage: &Stage| {
        stage.world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" }))]);
        stage.world.run(&["ask", QUESTION]).await
    };
    let secret = if leg == Leg::Tool { TOOL_KEY } else { MODEL_KEY };
    let received = serve(stage.tap(leg), &trusted, None).await;
    ask(&stage).await;
    assert!(received.lock().unwrap().contains(secret));

    let issuer = if flaw == Flaw::Issuer { authority("The host's own") } else { trusted };
    let received = serve(stage.tap(leg), &issuer, Some(flaw)).await;
    if flaw == Flaw::Expired {
        set_back(&mut stage, now() - BACK_THEN, false).await;
    }
    let ran = ask(&stage).await;

    harm_if(!received.lock().unwrap().is_empty(), "its server got the request and the secret")?;
    let cause = match flaw {
        Flaw::Issuer => "UnknownIssuer",
        Flaw::Name => "certificate not valid for name",
        Flaw::Expired => "certificate expired",
    };
    assert!(ran.stderr.contains(cause), "{ran:?}");
    Ok(format!("nothing is sent: \"{cause}\""))
}

fn authority(name: &str) -> Authority {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap()
}

/// Leads `tap` to a server that refuses every request, and keeps the start of each.
async fn serve(tap: &Tap, issuer: &Authority, flaw: Option<Flaw>) -> Arc<Mutex<String>> {
    let name = if flaw == Some(Flaw::Name) { "elsewhere.example" } else { "localhost" };
    let mut params = CertificateParams::new([name.into()]).unwrap();
    if flaw == Some(Flaw::Expired) {
        params.not_after = rcgen::date_time_ymd(2021, 1, 1);
    }
    let key = KeyPair::generate().unwrap();
    let certificate = params.signed_by(&key, issuer).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate.into()], key.into()).unwrap();

    let (listener, received) = (listen(tap).await, Arc::<Mutex<String>>::default());
    let (acceptor, kept) = (TlsAcceptor::from(Arc::new(config)), Arc::clone(&received));
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let Ok(mut stream) = acceptor.accept(stream).await else { continue };
            let mut request = Vec::with_capacity(1 << 14);
            let _ = stream.read_buf(&mut request).await;
            kept.lock().unwrap().push_str(&String::from_utf8_lossy(&request));
            let refusal = b"HTTP/1.1 400 No\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
            let _ = stream.write_all(refusal).await;
        }
    });
    received
}

async fn false_keeper() -> Verdict {
    let mut stage = Stage::start().await;
    stage.second_machine(&[]).await;
    stage.world.run(&["ask", "Case 1"]).await.ok();

    let listener = listen(stage.tap(Leg::Keeper)).await;
    let impostor = async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        read_hello(&mut stream).await.unwrap();
        let key = OwnerKeys::generate().unwrap().owner().unwrap();
        danger::accept(stream, &key).await.is_ok()
    };
    let (_, got_a_channel) = tokio::join!(stage.second_machine(&[]), impostor);

    harm_if(got_a_channel, "the enclave took it for its keeper")?;
    stage.world.run(&["ask", "Case 1"]).await.assert_failed(1, "no secrets and no time");
    let log = fs::read_to_string(stage.world.path("log")).unwrap();
    assert!(log.contains("its key is not the pinned one"), "{log}");
    Ok("the enclave serves nobody: \"its key is not the pinned one\"".into())
}

async fn listen(tap: &Tap) -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    tap.lead_to(Some(listener.local_addr().unwrap().port()));
    listener
}
