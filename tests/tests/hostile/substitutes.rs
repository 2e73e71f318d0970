//! The host puts something else in the place of the enclave, its manifest or its weights.

use std::fs;
use std::num::NonZeroU32;
use std::time::Duration;

use cloister::{Ask, Client, Profile};
use cloister_attestation::Platform;
use cloister_attestation::simulator::Chip;
use cloister_protocol::channel::{Greeting, danger};
use cloister_protocol::manifest::Bundle;
use cloister_protocol::{Digest, frame, limits, stored};
use cloister_tests::hostile::impostor::{QUESTION, assert_gets_nothing, assert_refused, pose};
use cloister_tests::hostile::{BUNDLE, CHIP, Leg, Stage, Way};
use cloister_tests::logged::{export, lines, with};
use cloister_tests::{World, program, run};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::sleep;

use crate::case::{Case, Harm, Verdict, error, harm_if};

/// What `enclave/model/src/embedded/tests/toy.rs` makes: a model that writes digits.
const TOY: &[u8] = include_bytes!("toy.gguf");

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("runs changed code", "measurement", other_code),
        Case::new("runs the enclave in debug mode", "no-debug", debug_mode),
        Case::new("signs evidence with a chip of its own", "root", other_chip),
        Case::new("gives the enclave another manifest", "manifest", other_manifest),
        Case::new("gives the enclave other weights", "weights", other_weights),
        Case::new("poses as the enclave with replayed evidence", "binding", replayed),
        Case::new("poses as the enclave with relayed evidence", "binding", relayed),
    ]
}

async fn other_code() -> Verdict {
    let stage = Stage::start().await;
    let mut enclave = Command::new(stage.world.changed_enclave("changed").await);
    enclave.args(["--simulator", CHIP]);
    substitute(stage, BUNDLE, enclave, "the enclave runs different code").await
}

async fn debug_mode() -> Verdict {
    let enclave = genuine(&[CHIP, "--simulate-debug"]);
    substitute(Stage::start().await, BUNDLE, enclave, "the enclave runs in debug mode").await
}

async fn other_chip() -> Verdict {
    let stage = Stage::start().await;
    let chip = stored::encode(Chip::FORMAT, &Chip::generate(Platform::Snp).unwrap()).unwrap();
    fs::write(stage.world.path("chip"), chip).unwrap();
    let cause = "the evidence comes from a simulator or another root that is not trusted";
    substitute(stage, BUNDLE, genuine(&["chip"]), cause).await
}

async fn other_manifest() -> Verdict {
    let stage = Stage::start().await;
    let read = |name| fs::read(stage.world.path(name)).unwrap();
    let bundle = Bundle::open(read(BUNDLE)).unwrap();
    let text = bundle.text().replace(r#"{ hide = "PERSON" }"#, r#""verbatim""#);
    let other = Bundle::assemble(text, [("ca.pem".into(), read("ca.pem"))].into(), *bundle.pins());
    fs::write(stage.world.path("other"), other.unwrap().bytes()).unwrap();
    substitute(stage, "other", genuine(&[CHIP]), "the enclave runs a different manifest").await
}

/// Client and keeper serve a genuine machine, and refuse one with these parts for `cause`.
async fn substitute(mut stage: Stage, bundle: &str, mut enclave: Command, cause: &str) -> Verdict {
    stage.second_machine(&[]).await;
    stage.world.run(&["ask", QUESTION]).await.ok();
    stage.world.mock.model.requests();
    let sent = |stage: &Stage| stage.tap(Leg::Client).sizes(Way::Request).len();
    let before = sent(&stage);

    let link = stage.host(bundle, &[]).await;
    stage.enclave(enclave.args(["--listen", &link])).await;
    let ran = stage.world.run(&["ask", QUESTION]).await;

    // One record ends the client's handshake.
    let has_asked = sent(&stage) > before + 1;
    if !has_asked {
        assert_refused(&stage.world, &stage.world.profile(), cause).await;
        assert_eq!(sent(&stage), before + 4);
    }
    stage.go_back();
    let has_joined = with(&lines(&export(&stage.world).await), "event", "join").len() > 2;
    harm_if(has_asked && has_joined, "it got the client's question and the keeper's secrets")?;
    harm_if(has_asked, "it got the client's question")?;
    harm_if(has_joined, "it got the keeper's secrets")?;
    let log = fs::read_to_string(stage.world.path("log")).unwrap();
    assert!(log.contains(&format!("gave nothing to a peer: {cause}")), "{log}");
    assert!(log.contains("got nothing from the keeper"), "{log}");
    Ok(error(&ran))
}

fn genuine(simulator: &[&str]) -> Command {
    let mut enclave = program("cloister-enclave");
    enclave.arg("--simulator").args(simulator);
    enclave
}

async fn other_weights() -> Verdict {
    let model = format!("[model]\nfile = 'toy.gguf'\nsha256 = '{}'", Digest::sha256(TOY));
    let stage = Stage::prepare(&format!("name = 'toy'\n{model}")).await;
    // The file ends in 32 weights for each of 259 tokens, and the last of the 32 is a bias.
    let mut other = TOY.to_vec();
    let end = other.len() - (258 - usize::from(b'x')) * 32 * 4;
    other[end - 4..end].copy_from_slice(&100_f32.to_le_bytes());
    fs::write(stage.world.path("toy.gguf"), TOY).unwrap();
    fs::write(stage.world.path("other.gguf"), other).unwrap();
    let mut stage = stage.launch().await;
    stage.second_machine(&["--weights", "toy.gguf"]).await;
    assert!(first_answer(stage.world.profile()).await.parse::<u32>().is_ok());

    let link = stage.host(BUNDLE, &["--weights", "other.gguf"]).await;
    let mut enclave = genuine(&[CHIP, "--listen", &link]);
    tokio::select! {
        ended = run(enclave.current_dir(stage.world.path(""))) => {
            let cause = "the weights that the host gave are not the ones that the manifest pins";
            ended.assert_failed(1, cause);
            Ok(format!("the enclave does not start: \"{cause}\""))
        }
        answer = first_answer(stage.world.profile()) => {
            Err(Harm(format!("the client took {answer:?} from the host's weights")))
        }
    }
}

/// A short answer, as soon as there is an enclave to give one.
async fn first_answer(profile: Profile) -> String {
    for _ in 0..600 {
        let mut ask = Ask::new("Count");
        ask.options.sampling.max_completion_tokens = NonZeroU32::new(3);
        ask.options.sampling.temperature = Some(0.0);
        let answer = async {
            let client = Client::connect(profile.clone()).await?;
            client.ask(&profile.token().unwrap(), ask).await?.finish().await
        };
        if let Ok(answer) = answer.await {
            return answer.text.expose().into();
        }
        sleep(Duration::from_millis(100)).await;
    }
    panic!("no enclave has answered");
}

async fn replayed() -> Verdict {
    let world = World::start().await;
    let (earlier, _) = genuine_greeting(&world).await;
    impersonate(&world, async || (earlier.clone(), ())).await
}

async fn relayed() -> Verdict {
    let world = World::start().await;
    impersonate(&world, async || genuine_greeting(&world).await).await
}

async fn impersonate<T>(world: &World, greet: impl AsyncFn() -> (Vec<u8>, T)) -> Verdict {
    world.run(&["ask", QUESTION]).await.ok();
    world.mock.model.requests();
    let mut ran = None;
    let ask = async |profile: &Profile| {
        ran = Some(world.run(&["ask", QUESTION, "--profile", world.save(profile)]).await);
    };
    harm_if(!pose(world, 1, &greet, ask).await.is_empty(), "the client spoke to the impostor")?;
    assert_gets_nothing(world, "replayed or relayed", greet).await;
    Ok(error(&ran.unwrap()))
}

/// A greeting from the real enclave, and the connection that it was made for.
async fn genuine_greeting(world: &World) -> (Vec<u8>, impl Sized + use<>) {
    let stream = TcpStream::connect(world.profile().address).await.unwrap();
    let mut stream = danger::connect(stream, None).await.unwrap();
    let greeting: Greeting = frame::read(&mut stream, limits::GREETING).await.unwrap();
    (frame::encode(&greeting, limits::GREETING).unwrap(), stream)
}
