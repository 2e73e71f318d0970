//! Searches the memory of the enclave that the test has started for what a conversation left there.
//! The enclave lets only root read it, so others run the tests with `--skip as_root`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use cloister_tests::MANIFEST;
use cloister_tests::mock::{Mock, call, result, say};
use serde_json::json;

use super::*;
use crate::has;

const PAGE: usize = 4096;

const ASKED: &str = "qzx.asked@example.org";
const PHONE: &str = "13957204816";
const RETURNED: &str = "vkj.returned@example.org";
const ANSWER: &str = "Wpf answers";

/// Puts the enclave's timers ahead by 200 seconds once the file `later` is there.
const CLOCK: &str = r#"
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    int before = errno, is_later = strstr(program_invocation_short_name, "enclave") && !access("later", F_OK);
    errno = before;
    int status = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC && is_later) time->tv_sec += 200;
    return status;
}"#;

/// Those of `texts` that are in a page to which `enclave` can write, its stacks included.
fn found<'t>(enclave: &Service, texts: &[&'t str]) -> Vec<&'t str> {
    let folder = format!("/proc/{}", enclave.processes("cloister-enclave\0")[0].as_raw_pid());
    let open = |name| {
        File::open(format!("{folder}/{name}")).expect("only root can read it; use `--skip as_root`")
    };
    let (memory, pages) = (open("mem"), open("pagemap"));
    let mut all = Vec::new();
    for line in std::io::read_to_string(open("maps")).unwrap().lines() {
        let Some((range, _)) = line.split_once(" rw") else { continue };
        let [start, end] = <[_; 2]>::from(range.split_once('-').unwrap())
            .map(|address| usize::from_str_radix(address, 16).unwrap() / PAGE);
        let mut entries = vec![0; 8 * (end - start)];
        pages.read_exact_at(&mut entries, 8 * start as u64).unwrap();
        // The top two bits of an entry say that the page is in memory or in swap.
        let in_use = |(_, entry): &(usize, &[u8; 8])| u64::from_ne_bytes(**entry) >> 62 != 0;
        for (number, _) in (start..).zip(entries.as_chunks().0).filter(in_use) {
            let mut bytes = vec![0; PAGE];
            // It may have been unmapped since.
            let _ = memory.read_exact_at(&mut bytes, (number * PAGE) as u64);
            all.extend_from_slice(&bytes);
        }
    }
    texts.iter().copied().filter(|text| has(&all, text)).collect()
}

async fn assert_gone(enclave: &Service, texts: &[&str]) {
    for _ in 0..40 {
        if found(enclave, texts).is_empty() {
            return;
        }
        sleep(Duration::from_millis(250)).await;
    }
    panic!("still in memory: {:?}", found(enclave, texts));
}

/// The signature, without which the rest of a token is of no use.
fn signature(token: &Token) -> &str {
    token.expose().rsplit_once('.').unwrap().1
}

#[tokio::test]
#[ignore = "it needs root"]
async fn values_and_the_token_go_when_the_client_leaves() {
    let world = World::start().await;
    let (profile, [_keeper, _host, enclave]) = machine(&world, &[]).await;
    let token = profile.token().unwrap();
    let restored = format!("{ANSWER} {ASKED}");
    // A long question is worked on by another thread.
    for filler in [0, 30_000] {
        let client = Client::connect(profile.clone()).await.unwrap();
        let question = format!("{}Write to {ASKED} or call {PHONE}.", "word ".repeat(filler));
        let mut held = Held::by(&world.mock.model, say(&format!("{ANSWER} [EMAIL_1]")));
        let mut turn = Box::pin(answer(&client, &token, &question));
        held.meet(&mut turn).await;
        let private = [ASKED, PHONE, signature(&token)];
        assert_eq!(found(&enclave, &private), private);

        held.release();
        assert_eq!(turn.await.unwrap(), restored);
        drop(client);
        assert_gone(&enclave, &private).await;
    }
}

#[tokio::test]
#[ignore = "it needs root"]
async fn everything_goes_after_a_lull_although_client_model_and_tool_stay() {
    // On a connection of its own, nothing overwrites the tool's result.
    let shop = Mock::start().await;
    let url = format!("https://localhost:{}\"\nca = \"shop.pem", shop.server.port);
    let mut world = World::prepare(&MANIFEST.replace("MOCK/orders\"\nca = \"ca.pem", &url)).await;
    fs::write(world.path("shop.pem"), &shop.server.ca).unwrap();
    world.launch(&["--listen", "127.0.0.1:0"]).await;
    world.preload = Some(world.library(CLOCK).await);

    let (profile, [_keeper, _host, enclave]) = machine(&world, &[]).await;
    let token = profile.token().unwrap();
    let client = Client::connect(profile).await.unwrap();
    let said = || say(&format!("{ANSWER} [EMAIL_1] and [EMAIL_2]"));
    world.mock.model.will([call("orders", json!({ "phone": "[PHONE_1]" })), said()]);
    shop.tools.will([result(json!({ "email": RETURNED }))]);
    let ask = Ask::new(format!("Tell {ASKED} who has the phone {PHONE}."));
    let conversation = client.ask(&token, ask).await.unwrap().finish().await.unwrap().conversation;

    let mut held = Held::by(&world.mock.model, said());
    let ask = Ask { conversation: Some(conversation), ..Ask::new("Who?") };
    let mut turn = Box::pin(async { client.ask(&token, ask).await?.finish().await });
    held.meet(&mut turn).await;
    let all = [ASKED, PHONE, RETURNED, ANSWER, signature(&token)];
    assert_eq!(found(&enclave, &all), all);
    held.release();
    assert_eq!(turn.await.unwrap().text.expose(), format!("{ANSWER} {ASKED} and {RETURNED}"));

    fs::write(world.path("later"), "").unwrap();
    assert_gone(&enclave, &all).await;
    assert_eq!(answer(&client, &token, "Still there?").await.unwrap(), "Still there?");
}

#[tokio::test]
#[ignore = "it needs root"]
async fn rows_and_the_token_go_when_a_batch_has_ended() {
    let world = World::start().await;
    let (profile, [_keeper, _host, enclave]) = machine(&world, &[]).await;
    let rows: String = (0..50).map(|row| format!("{row}{ASKED},{PHONE}\n")).collect();
    fs::write(world.path("in.csv"), format!("mail,unused\n{rows}")).unwrap();
    let saved = world.save(&profile);
    let command =
        ["--profile", saved, "batch", "in.csv", "--prompt", "Greet {mail}", "--out", "out.csv"];

    let mut held = Held::by(&world.mock.model, say("Hello [EMAIL_1]"));
    let mut batch = Box::pin(world.run(&command));
    held.meet(&mut batch).await;
    let token = profile.token().unwrap();
    let private = [ASKED, PHONE, signature(&token)];
    assert_eq!(found(&enclave, &private), private);

    held.release();
    batch.await.ok();
    assert!(fs::read_to_string(world.path("out.csv")).unwrap().contains(" 49qzx"));
    assert_gone(&enclave, &private).await;
}
