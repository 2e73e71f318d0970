//! The guest image, booted under QEMU's emulation. `CLOISTER_IMAGE` names the folder that
//! `scripts/build-image --simulator` has filled.

mod dhcp;
mod vm;

use std::fs;
use std::path::PathBuf;

use cloister::Profile;
use cloister_attestation::simulator;
use cloister_tests::{MANIFEST, MODEL_KEY, TOOL_KEY, World, program, run};
use serde_json::json;
use tokio::net::TcpListener;

use crate::QUESTION;
use crate::agent::look_up_zhang_wei;
use vm::{Boot, Vm};

fn image(file: &str) -> PathBuf {
    let folder = std::env::var_os("CLOISTER_IMAGE").expect("CLOISTER_IMAGE names no folder");
    fs::canonicalize(PathBuf::from(folder).join(file)).unwrap()
}

fn command_line() -> String {
    fs::read_to_string(image("cmdline")).unwrap()
}

/// The name, mode and content of each entry of the initramfs, which is a `newc` archive.
fn initramfs() -> Vec<(String, usize, Vec<u8>)> {
    let archive = fs::read(image("initramfs")).unwrap();
    let (mut entries, mut at) = (Vec::new(), 0);
    loop {
        let text = |from, len| str::from_utf8(&archive[at + from..][..len]).unwrap();
        let field = |number: usize| usize::from_str_radix(text(6 + 8 * number, 8), 16).unwrap();
        let (mode, len, name_len) = (field(1), field(6), field(11));
        let (name, start) = (text(110, name_len - 1), (at + 110 + name_len).next_multiple_of(4));
        if name == "TRAILER!!!" {
            assert!(archive[start..].iter().all(|&byte| byte == 0), "a second archive follows");
            return entries;
        }
        entries.push((name.into(), mode, archive[start..][..len].to_vec()));
        at = (start + len).next_multiple_of(4);
    }
}

#[test]
#[ignore = "needs the image"]
fn the_enclave_is_the_only_program() {
    let mut others = initramfs();
    others.retain(|(name, mode, _)| (name.as_str(), *mode) != ("init", 0o100_500));
    assert_eq!(others.len() + 1, initramfs().len());
    for (name, mode, content) in others {
        // The type of an ELF file that cannot run by itself.
        let is_module = name.ends_with(".ko") && content[16] == 1;
        assert!(mode == 0o100_400 && (is_module || name == "cmdline"), "{name}");
    }
}

#[tokio::test]
#[ignore = "needs the image"]
async fn the_image_answers_with_a_tool_call_and_shows_nothing_private() {
    let world = World::start().await;
    let (_, _, init) = initramfs().into_iter().find(|(name, ..)| name == "init").unwrap();
    let measurement = simulator::measure(&init[..]).unwrap();
    let root = world.profile().policy.simulator.unwrap();
    let mut allow = world.owner(&["keeper", "allow", "manifest.toml", "--state=state"]);
    allow.args(["--bundle=bundle", "--measurement", &measurement.to_string()]);
    run(allow.args(["--simulator", &root.to_string()])).await.ok();
    let keeper = world.keeper("state", "127.0.0.1:0").await;

    let link = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let network = format!("user,restrict=on,hostfwd=tcp:{link}-:7445");
    let mut vm = Vm::start(&world, Boot::Disk, &network);
    vm.until("guest: address 10.0.2.15/24").await;
    let mut host = program("cloister-host");
    host.args(["--listen=127.0.0.1:0", "--manifest=bundle", "--keeper", &keeper.address]);
    let host = world.service(host.arg(format!("--enclave=tcp:{link}"))).await;
    vm.until("ready tcp:0.0.0.0:7445").await;

    look_up_zhang_wei(&world, "[PERSON_1] ([PHONE_1]) ordered A-1001.");
    let profile = Profile { address: host.address.clone(), measurement, ..world.profile() };
    let asked = world.run(&["ask", QUESTION, "--profile", world.save(&profile)]).await;

    assert_eq!(asked.ok(), "Zhang Wei (13800138000) ordered A-1001.");
    let [call] = &world.mock.tools.requests()[..] else { panic!("one call") };
    assert_eq!(call.body, json!({ "phone": "13800138000" }));

    vm.command("system_powerdown").await;
    let console = vm.ended().await;
    assert!(console.contains("draining") && console.contains("(exit status: 0)"), "{console}");
    let token = profile.token.unwrap();
    let said = ["13800138000", "Zhang", "example.com", "A-1001", "customer", "PERSON_1"];
    for private in said.into_iter().chain([MODEL_KEY, TOOL_KEY, token.expose()]) {
        assert!(!console.contains(private), "{private} in {console}");
    }
}

#[tokio::test]
#[ignore = "needs the image"]
async fn under_another_command_line_the_guest_powers_off() {
    let world = World::prepare(MANIFEST).await;
    let changed = command_line().replace(" -- ", " CLOISTER_LOG=json -- ");

    let console = Vm::start(&world, Boot::Direct(changed), "user,restrict=on").ended().await;

    assert!(console.contains("the kernel's command line is not the image's own"), "{console}");
    assert!(!console.contains("guest: address") && !console.contains("panic"), "{console}");
}

#[tokio::test]
#[ignore = "needs the image"]
async fn the_guest_refuses_a_bad_lease_and_renews_a_lone_address_through_its_gateway() {
    let world = World::prepare(MANIFEST).await;
    let (mut server, network) = dhcp::Server::start(&world);
    let mut vm = Vm::start(&world, Boot::Direct(command_line()), &network);

    server.lease([127, 0, 0, 1], 1460).await;
    vm.until("the server offers 127.0.0.1, which no machine can have").await;
    server.lease([10, 128, 0, 2], 1460).await;
    vm.until("guest: address 10.128.0.2/32, MTU 1460").await;

    let renewal = server.lease([10, 128, 0, 2], 68).await;
    assert_eq!(renewal, dhcp::Sent::ThroughGateway);
    vm.until("guest: address 10.128.0.2/32, MTU 1280").await;
}
