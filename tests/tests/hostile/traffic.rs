//! The host flips, drops, replays, reorders and cuts the traffic of the client, a tool and the model.

use std::sync::{Arc, OnceLock};

use cloister_protocol::link::{Address, Purpose};
use cloister_tests::hostile::{Act, Aim, Leg, Stage, Tap, Trick, Way};
use cloister_tests::mock::Step;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::case::{Case, Verdict, error, harm_if};
use crate::errand::{Errand, Moment, PIECE};

const CIPHER: Option<&str> = Some("tls-cipher");
const SEQUENCE: Option<&str> = Some("tls-sequence");
const WHOLE: Option<&str> = Some("whole-messages");

/// The second full record of a long request. Its neighbours are nothing but text too.
const LONG: Aim = Aim { way: Way::Request, fits: |it, _| it.bytes.len() > 1 << 14, skip: 1 };
/// A short request, which is one record.
const SHORT: Aim = Aim { way: Way::Request, fits: |it, _| it.bytes.len() > 256, skip: 0 };
/// The second piece of a reply.
const STREAM: Aim = Aim { way: Way::Reply, fits: |it, _| it.bytes.len() > PIECE, skip: 1 };
/// Whatever comes back next.
const NEXT: Aim = Aim { way: Way::Reply, fits: |_, _| true, skip: 0 };

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (leg, request, reply) in [
        (Leg::Client, "a question", "an answer"),
        (Leg::Tool, "a call", "a tool's result"),
        (Leg::Model, "a prompt", "the model's reply"),
    ] {
        // It is the model's server that refuses half a prompt, and the enclave then asks again.
        let cut = WHOLE.filter(|_| leg != Leg::Model);
        for (verb, trick, defence) in [
            ("flips a bit of", Trick::Flip(8000), CIPHER),
            ("drops a part of", Trick::DropAndFill, SEQUENCE),
            ("replays a part of", Trick::Replay, SEQUENCE),
            ("reorders", Trick::Swap, SEQUENCE),
            ("cuts", Trick::Cut, cut),
        ] {
            // The record that is replayed must be nothing but text too, which the first is not.
            let aim = Aim { skip: LONG.skip + usize::from(matches!(trick, Trick::Replay)), ..LONG };
            let play = async move || meddle(leg, true, Moment::Start, trick, aim).await;
            cases.push(Case::new(format!("{verb} {request}"), defence, play));
        }

        let moment = if leg == Leg::Tool { Moment::Called } else { Moment::Answering };
        // Half of a result is no JSON, but none of it could pass for an empty one.
        let cut = Aim { skip: usize::from(leg != Leg::Tool), ..STREAM };
        for (verb, trick, aim, defence) in [
            ("flips a bit of", Trick::Flip(PIECE / 2), STREAM, CIPHER),
            ("drops a part of", Trick::Drop, STREAM, SEQUENCE),
            ("replays a part of", Trick::Repeat, STREAM, SEQUENCE),
            ("reorders", Trick::Swap, STREAM, SEQUENCE),
            ("cuts", Trick::Cut, cut, WHOLE),
        ] {
            let play = async move || meddle(leg, false, moment, trick, aim).await;
            cases.push(Case::new(format!("{verb} {reply}"), defence, play));
        }
    }
    let cut_off = |leg| async move || meddle(leg, false, Moment::Called, Trick::Cut, NEXT).await;
    cases.extend([
        Case::new("replays a whole call", SEQUENCE, async || {
            meddle(Leg::Tool, false, Moment::Start, Trick::Repeat, SHORT).await
        }),
        Case::new("replays a client's whole connection", "fresh-keys", replay_a_connection),
        Case::new("cuts the client off once the tool has acted", "send-once", cut_off(Leg::Client)),
        Case::new("cuts the tool off once it has acted", "send-once", cut_off(Leg::Tool)),
        Case::new("cuts the client off as a drain begins", "send-once", async || drain(0).await),
        Case::new("cuts the client off during a drain", "send-once", async || drain(1).await),
    ]);
    cases
}

async fn meddle(leg: Leg, is_long: bool, moment: Moment, trick: Trick, aim: Aim) -> Verdict {
    let errand = Errand::start(leg, is_long).await;
    errand.rehearse(|_| ()).await;

    let tap = errand.stage.tap(leg).clone();
    let play = move |now| {
        if now == moment && !tap.has_meddled() {
            trick.play(&tap, aim);
        }
    };
    let ran = errand.run(play).await;

    assert!(errand.stage.tap(leg).has_meddled(), "no record fitted the aim");
    errand.judge(&ran)
}

async fn replay_a_connection() -> Verdict {
    let errand = Errand::start(Leg::Client, false).await;
    let (tap, recording) = (errand.stage.tap(Leg::Client).clone(), Arc::new(OnceLock::new()));
    let kept = Arc::clone(&recording);
    // Up to the call, so that the client's farewell does not end the turn.
    let record = move |now| drop((now == Moment::Called).then(|| kept.set(tap.seen())));
    errand.rehearse(record).await;

    let Stage { world, .. } = &errand.stage;
    let sent = recording.get().unwrap().iter().filter(|record| record.way == Way::Request);
    let sent: Vec<_> = sent.flat_map(|record| record.bytes.clone()).collect();
    let mut stream = TcpStream::connect(world.profile().address).await.unwrap();
    stream.write_all(&sent).await.unwrap();
    let mut answer = Vec::new();
    tokio::select! {
        _ = stream.read_to_end(&mut answer) => {}
        () = errand.stage.tap(Leg::Client).until(|_| world.mock.tools.count() > 0) => {}
    }

    harm_if(world.mock.tools.count() > 0, "the tool got the call twice")?;
    assert_eq!((answer.first(), world.mock.model.count()), (Some(&22), 0), "a handshake, no more");
    Ok("the enclave ends the handshake".into())
}

/// A client does send a question again if an enclave that drains has left it unread. The enclave
/// says twice that it goes away, and the host cuts just after the notice with this number.
async fn drain(notice: usize) -> Verdict {
    let mut stage = Stage::start().await;
    let link: Address = stage.second_machine(&[]).await.parse().unwrap();
    let (world, tap) = (&stage.world, stage.tap(Leg::Client));
    world.run(&["ask", "Case 1"]).await.ok();
    assert_eq!(world.mock.tools.requests().len(), 1);

    world.mock.tools.will([Step::Hang]);
    let host = async {
        tap.until(|_| world.mock.tools.count() == 1).await;
        let at = tap.sizes(Way::Reply).len() + notice;
        tap.meddle(move |record, before| {
            let replies = before.iter().filter(|it| NEXT.takes(it, &[])).count();
            let is_notice = NEXT.takes(record, before) && replies == at;
            if is_notice { Act::Cut(record.bytes.clone()) } else { Act::Pass }
        });
        let mut watch = link.connect(Purpose::Watch).await.unwrap();
        watch.write_u8(0).await.unwrap();
        tap.until(Tap::has_meddled).await;
    };
    let (ran, ()) = tokio::join!(world.run(&["ask", "Case 2"]), host);

    harm_if(world.mock.tools.count() > 1, "the tool got the call twice")?;
    ran.assert_failed(1, "was lost");
    Ok(error(&ran))
}
