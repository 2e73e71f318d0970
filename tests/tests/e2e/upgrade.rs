//! A rolling upgrade, during which a profile trusts two releases.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use cloister::Profile;
use cloister_attestation::Register;
use cloister_attestation::simulator::{self, Chip, Simulator};
use cloister_protocol::stored;
use cloister_tests::{MANIFEST, Proxy, Ran, Service, World, new_link, program, run};
use rustix::process::Signal;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::{chat, eventually};

const CHIP: &str = "state/simulator/tdx";
const ADD: [&str; 6] = ["trust", "--add", "--reference", "new.toml", "--bundle", "new.bundle"];

/// A keeper that allows two releases, which differ in code and manifest. Neither runs yet, and the
/// profile trusts the old one.
async fn two_releases() -> (World, Service) {
    let mut world = World::prepare(MANIFEST).await;
    world.launch(&["--listen", "127.0.0.1:0", "--platform", "tdx"]).await;
    world.up().stop(Signal::TERM).await;

    let changed = world.changed_enclave("new-enclave").await;
    let program = simulator::measure(fs::File::open(changed).unwrap()).unwrap();
    let chip = stored::decode(Chip::FORMAT, &fs::read(world.path(CHIP)).unwrap()).unwrap();
    let (measurement, policy) = Simulator { chip, program, debug: false }.reference();
    for (file, policy) in [("new.toml", &policy), ("old.toml", &world.profile().policy)] {
        let start = format!("platform = 'tdx'\nmeasurement = '{measurement}'\n[registers]\n");
        fs::write(world.path(file), start + &toml::to_string(&policy.registers).unwrap()).unwrap();
    }

    let manifest = fs::read_to_string(world.path("manifest.toml")).unwrap();
    fs::write(world.path("manifest.toml"), manifest.replace("You help", "Be brief. You help"))
        .unwrap();
    let mut allow = world.owner(&["keeper", "allow", "manifest.toml", "--state", "state"]);
    run(allow.args(&ADD[2..]).args(["--simulator", &policy.simulator.unwrap().to_string()]))
        .await
        .ok();
    let keeper = world.keeper("state", "127.0.0.1:0").await;
    (world, keeper)
}

/// A host and its enclave.
async fn start(
    world: &World,
    keeper: &Service,
    mut enclave: Command,
    bundle: &str,
) -> [Service; 2] {
    let (link, mut host) = (new_link(), program("cloister-host"));
    host.args(["--listen", "127.0.0.1:0", "--enclave", &link, "--keeper", &keeper.address]);
    let host = world.service(host.args(["--manifest", bundle])).await;
    [host, world.service(enclave.args(["--listen", &link, "--simulator", CHIP])).await]
}

async fn start_old(world: &World, keeper: &Service) -> [Service; 2] {
    start(world, keeper, program("cloister-enclave"), "state/host/manifest").await
}

async fn start_new(world: &World, keeper: &Service, bundle: &str) -> [Service; 2] {
    start(world, keeper, Command::new(world.path("new-enclave")), bundle).await
}

/// Gives the profile the address of a balancer, which hands connections to `hosts` by turns and
/// passes over one that refuses.
async fn balance(world: &World, hosts: &[&Service]) {
    let hosts = Vec::from_iter(hosts.iter().map(|host| host.address.clone()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let profile =
        Profile { address: listener.local_addr().unwrap().to_string(), ..world.profile() };
    fs::write(world.path("state/client.toml"), toml::to_string(&profile).unwrap()).unwrap();
    tokio::spawn(async move {
        let mut turns = hosts.iter().cycle();
        while let Ok((mut client, _)) = listener.accept().await {
            for host in turns.by_ref().take(hosts.len()) {
                let Ok(mut host) = TcpStream::connect(host).await else { continue };
                tokio::spawn(
                    async move { tokio::io::copy_bidirectional(&mut client, &mut host).await },
                );
                break;
            }
        }
    });
}

async fn add(world: &World, flags: &[&str]) -> Ran {
    world.run(&[&ADD[..], flags].concat()).await
}

#[tokio::test]
async fn a_conversation_goes_on_through_an_upgrade_and_all_its_receipts_hold() {
    let (world, keeper) = two_releases().await;
    let [mut old, _old_enclave] = start_old(&world, &keeper).await;
    let [new, _new_enclave] = start_new(&world, &keeper, "new.bundle").await;
    balance(&world, &[&old, &new]).await;
    world.run(&["ask", "Hello"]).await.ok();
    world.run(&["ask", "Hello"]).await.assert_failed(3, "see what changed");
    add(&world, &["--yes"]).await.ok();

    // Its connection is the balancer's third, and so to the old release.
    let (proxy, has_ended) = (Proxy::start(&world).await, AtomicBool::new(false));
    let ask = async {
        let (mut texts, mut receipts) = (vec!["I am ana@example.org".to_owned()], Vec::new());
        for _ in 0..1000 {
            let is_last = has_ended.load(Ordering::Relaxed);
            let (status, reply) =
                proxy.chat(&chat(&Vec::from_iter(texts.iter().map(|it| &**it)))).await;
            assert_eq!(status, 200, "{reply}");
            let answer = reply["choices"][0]["message"]["content"].as_str().unwrap();
            assert_eq!(answer, texts[0]);
            texts.extend([answer.to_owned(), answer.to_owned()]);
            receipts.push(reply);
            if is_last {
                return receipts;
            }
        }
        panic!("the old host never ended");
    };
    let upgrade = async {
        eventually(|| world.mock.model.count() > 3).await;
        assert_eq!(old.stop(Signal::TERM).await, Some(0));
        has_ended.store(true, Ordering::Relaxed);
    };
    let (receipts, ()) = tokio::join!(ask, upgrade);
    let requests = world.mock.model.bodies();
    assert_eq!(requests.len(), 1 + receipts.len());
    let [first, last] = [&requests[1], requests.last().unwrap()].map(ToString::to_string);
    assert!(!first.contains("Be brief.") && last.contains("Be brief."));
    assert_eq!(last.matches("I am [EMAIL_1]").count(), 2 * receipts.len() - 1);

    let verify = async |file, flags: &[&str]| {
        world.run(&[&["receipt", "verify", file], flags].concat()).await
    };
    for (file, receipt) in [("old.json", &receipts[0]), ("new.json", receipts.last().unwrap())] {
        fs::write(world.path(file), receipt.to_string()).unwrap();
        verify(file, &[]).await.ok();
    }
    fs::write(world.path("log.jsonl"), world.run(&["audit", "export"]).await.ok()).unwrap();
    let audit = ["audit", "verify", "log.jsonl", "--reference", "old.toml"];
    assert_eq!(world.run(&audit[..3]).await.ok().matches("with code").count(), 2);

    let old_manifest = world.profile().manifest.to_string();
    world.run(&["trust", "--drop-old"]).await.ok();
    world.run(&["ask", "Hello"]).await.ok();
    verify("new.json", &[]).await.ok();
    verify("old.json", &[]).await.assert_failed(3, "--reference");
    verify("old.json", &["--reference", "old.toml", "--manifest", &old_manifest]).await.ok();
    world.run(&audit[..3]).await.assert_failed(3, "--reference");
    world.run(&audit).await.ok();
}

#[tokio::test]
async fn a_release_is_added_before_it_runs_and_trusted_only_as_a_whole() {
    let (world, keeper) = two_releases().await;
    let path = world.path("state/client.toml");
    let before = fs::read_to_string(&path).unwrap();
    let declined = add(&world, &[]).await;
    declined.assert_failed(1, "you did not agree");
    for words in
        ["The code in rtmr2 has changed", "+instructions = \"Be brief.", "goes on trusting"]
    {
        assert!(declined.stdout.contains(words), "{declined:?}");
    }
    let other = "7".repeat(64);
    add(&world, &["--yes", "--manifest", &other]).await.assert_failed(3, "--manifest");
    add(&world, &["--yes", "--simulator", &other]).await.assert_failed(3, "all in one simulator");
    add(&world, &["--profile", "none.toml", "here:1"]).await.assert_failed(2, "leave out --add");
    let following = Profile { owner: other.parse().ok(), ..world.profile() };
    add(&world, &["--profile", world.save(&following)]).await.assert_failed(2, "follows the owner");
    let no_bundle = ["trust", "--add", "--bundle", "manifest.toml"];
    world.run(&no_bundle).await.assert_failed(1, "is not a bundle");
    assert_eq!(fs::read_to_string(&path).unwrap(), before);

    add(&world, &["--yes"]).await.ok();
    assert!(fs::read_to_string(&path).unwrap().starts_with(&before));
    assert!(add(&world, &[]).await.ok().contains("Nothing has changed"));

    let [mixed, _enclave] = start_new(&world, &keeper, "state/host/manifest").await;
    balance(&world, &[&mixed]).await;
    world.run(&["ask", "Hello"]).await.assert_failed(3, "different code");
}

#[tokio::test]
async fn a_running_release_is_added_and_a_plain_trust_drops_the_other() {
    let (world, keeper) = two_releases().await;
    let [new, _enclave] = start_new(&world, &keeper, "new.bundle").await;
    balance(&world, &[&new]).await;
    let old = world.profile();
    assert!(world.run(&["trust", "--add", "--yes"]).await.ok().contains("Only the enclave itself"));
    let both = world.profile();
    assert_eq!((both.manifest, &both.policy, both.also.len()), (old.manifest, &old.policy, 1));
    world.run(&["verify", "--reference", "new.toml"]).await.ok();
    world.run(&["verify", "--reference", "old.toml"]).await.assert_failed(3, "different code");

    let plain = world.run(&["trust", "--yes"]).await;
    let dropped = format!("No longer trusted:\n  manifest     {}", old.manifest);
    assert!(plain.ok().contains(&dropped) && !plain.ok().contains("Only the enclave"), "{plain:?}");
    let after = world.profile();
    assert_eq!((after.manifest, after.also.len()), (both.also[0].manifest, 0));
    assert_eq!(after.policy.registers, both.also[0].registers);
}

#[tokio::test]
async fn a_pin_that_comes_with_a_release_is_asked_of_that_release_alone() {
    let (world, keeper) = two_releases().await;
    add(&world, &["--yes", "--register", &format!("mrconfigid={}", "7".repeat(96))]).await.ok();
    let [old, _old_enclave] = start_old(&world, &keeper).await;
    let [new, _new_enclave] = start_new(&world, &keeper, "new.bundle").await;
    balance(&world, &[&old, &new]).await;
    world.run(&["verify"]).await.ok();
    world.run(&["verify"]).await.assert_failed(3, "mrconfigid");

    // A flag counts even where the release has a pin of its own.
    let mut profile = world.profile();
    profile.also[0].registers.get_mut(&Register::MrConfigId).unwrap().0.fill(0);
    let verify =
        ["verify", "--profile", world.save(&Profile { address: new.address.clone(), ..profile })];
    world.run(&verify).await.ok();
    let flag = format!("--register=mrconfigid={}", "7".repeat(96));
    world.run(&[&verify[..], &[&flag]].concat()).await.assert_failed(3, "mrconfigid");
}

#[tokio::test]
async fn a_profile_that_follows_the_owner_follows_new_code_in_the_registers() {
    let (world, keeper) = two_releases().await;
    let [old, _old_enclave] = start_old(&world, &keeper).await;
    let [new, _new_enclave] = start_new(&world, &keeper, "new.bundle").await;
    balance(&world, &[&old, &new]).await;
    world.run(&["trust", "--follow", "--yes"]).await.ok();
    let asked = world.run(&["ask", "Hello", "--json"]).await;
    assert!(asked.stderr.contains("code and manifest have changed"), "{asked:?}");
    fs::write(world.path("answer.json"), asked.ok()).unwrap();
    world.run(&["receipt", "verify", "answer.json"]).await.ok();
    world.run(&["verify", "--reference", "new.toml"]).await.assert_failed(3, "different code");
    world.run(&["verify", "--reference", "new.toml"]).await.ok();
}

#[tokio::test]
async fn a_new_release_keeps_the_demands_of_the_last_but_not_its_waivers() {
    let (world, _keeper) = two_releases().await;
    let allow = async |flags: &[&str]| {
        let mut allow = world.owner(&["keeper", "allow", "manifest.toml", "--state", "state"]);
        run(allow.args(&ADD[2..]).args(flags)).await.ok().to_owned()
    };
    let first = allow(&["--forbid", "smt", "--machine", "abc", "--allow", "service-td"]).await;
    assert!(first.contains("service-td"), "{first}");

    let next = allow(&[]).await;
    assert!(next.contains("smt") && next.contains("abc") && !next.contains("service"), "{next}");
    assert!(world.run(&["keeper", "list", "--state", "state"]).await.ok().contains("abc"));

    fs::write(world.path("empty.toml"), "").unwrap();
    assert!(!allow(&["--policy", "empty.toml"]).await.contains("machines"));
}

#[tokio::test]
async fn a_policy_files_registers_count_although_the_profile_follows_the_owner() {
    let (world, keeper) = two_releases().await;
    let [old, _old_enclave] = start_old(&world, &keeper).await;
    let [new, _new_enclave] = start_new(&world, &keeper, "new.bundle").await;
    fs::write(world.path("pins.toml"), toml::to_string(&world.profile().policy).unwrap()).unwrap();
    balance(&world, &[&old]).await;
    world.run(&["trust", "--follow", "--yes"]).await.ok();
    world.run(&["verify", "--policy", "pins.toml"]).await.ok();

    balance(&world, &[&new]).await;
    world.run(&["verify"]).await.ok();
    world.run(&["verify", "--policy", "pins.toml"]).await.assert_failed(3, "rtmr2");
}
