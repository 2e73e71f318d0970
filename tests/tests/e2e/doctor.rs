//! `cloister doctor`, on machines that are folders.

use std::fs;

use cloister::Profile;
use cloister_protocol::Hex;
use cloister_tests::{Ran, World, program, run, target_folder};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

const VERSION: &str = concat!("name ", env!("CARGO_PKG_VERSION"));
const LIMITS: &str = "proc/self/limits";
const SNP: &str = "sys/module/kvm_amd/parameters/sev_snp";
const QEMU: &str = "bin/qemu-system-x86_64";
const TOOLS: [&str; 11] =
    ["bash", "ar", "tar", "xz", "flock", "find", "cc", "make", "cmake", "curl", "cargo"];

/// A machine that lacks nothing. `BESIDE` is the folder of `cloister`, and a program prints its text.
const WHOLE: [(&str, &str); 17] = [
    ("BESIDE/cloister-host", VERSION),
    ("BESIDE/cloister-enclave", VERSION),
    (QEMU, "QEMU emulator version 10.0.2 (Debian 1:10.0.2)"),
    ("bin/rustc", concat!("rustc ", env!("CARGO_PKG_RUST_VERSION"), ".0")),
    ("proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu fma f16c avx2 bmi2\n"),
    ("proc/meminfo", "MemTotal: 16000000 kB\nMemAvailable:    8000000 kB\n"),
    ("proc/swaps", "Filename Type Size Used Priority\n"),
    ("proc/self/cgroup", "0::/slice/unit\n"),
    (LIMITS, "Max open files            1024                 524288               files\n"),
    (SNP, "Y\n"),
    ("dev/kvm", ""),
    ("dev/sev", ""),
    ("dev/vhost-vsock", ""),
    ("dev/sev-guest", ""),
    ("sys/kernel/config/tsm/report", ""),
    ("lib64/ld-linux-x86-64.so.2", ""),
    ("usr/lib/llvm-14/lib/libclang.so", ""),
];
const GONE: &str = "gone";

async fn examine(jobs: &str, changes: &[(&str, &str)]) -> Ran {
    let (root, beside) = (TempDir::new().unwrap(), target_folder().canonicalize().unwrap());
    let tools = TOOLS.map(|name| format!("bin/{name}"));
    let files = WHOLE.into_iter().chain(tools.iter().map(|name| (name.as_str(), "")));
    let files = files.filter(|(name, _)| changes.iter().all(|change| change.0 != *name));
    // A shell writes them, since a program cannot start while any child of this process has it open.
    let mut write = Command::new("sh");
    let script = r#"while [ "$1" ]; do mkdir -p "${1%/*}"; printf %s "$2" >"$1"; chmod +x "$1"; shift 2; done"#;
    write.args(["-ec", script, "sh"]).current_dir(&root);
    for (name, text) in files.chain(changes.iter().copied()).filter(|(_, text)| *text != GONE) {
        let is_program = name.starts_with("bin/") || name.starts_with("BESIDE");
        write.arg(name.replace("BESIDE", &format!(".{}", beside.display())));
        write.arg(if is_program { format!("#!/bin/sh\necho '{text}'") } else { text.into() });
    }
    run(&mut write).await.ok();
    let mut doctor = program("cloister");
    doctor.args(["doctor", "--json", "--for", jobs, "--root"]).arg(root.path());
    run(doctor.env("PATH", "/sbin:/bin").env_remove("LIBCLANG_PATH")).await
}

/// The findings that are not `ok`. Each must have a remedy, and a lack must fail the command.
fn faults(ran: &Ran) -> String {
    let findings: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(ran.status, i32::from(findings.iter().any(|it| it["status"] == "lacks")), "{ran:?}");
    let faults = findings.iter().filter(|it| it["status"] != "ok").map(|it| {
        assert!(it["remedy"].is_string());
        format!("{} {}", it["status"].as_str().unwrap(), it["check"].as_str().unwrap())
    });
    Vec::from_iter(faults).join(", ")
}

#[tokio::test]
async fn each_check_finds_its_own_lack_and_no_other() {
    assert_eq!(faults(&examine("simulator,relay,host,guest,image", &[]).await), "");
    let tdx = [(SNP, GONE), ("dev/sev", GONE), ("sys/module/kvm_intel/parameters/tdx", "Y")];
    let azure = [("dev/sev-guest", GONE), ("dev/tpmrm0", ""), ("sys/bus/vmbus", "")];
    for (job, changes, expected) in [
        ("simulator", &[("BESIDE/cloister-enclave", GONE)][..], "lacks cloister-enclave"),
        ("relay", &[("BESIDE/cloister-host", "name 0.0.1")], "lacks cloister-host"),
        ("relay", &[("dev/kvm", GONE), ("BESIDE/cloister-enclave", GONE)], ""),
        ("relay", &[(LIMITS, "Max open files 1024 4096 files")], "note open files"),
        ("relay", &[(LIMITS, "Max open files 1024 unlimited files")], ""),
        ("simulator", &[("proc/cpuinfo", "flags : fma f16c avx bmi2")], "note processor"),
        ("simulator", &[("proc/cpuinfo", "Features : asimd")], "note processor"),
        ("simulator", &[("proc/meminfo", "MemAvailable: 3000000 kB")], "note memory"),
        ("simulator", &[("sys/fs/cgroup/slice/memory.max", "2000000000")], "note memory"),
        ("simulator", &[("sys/fs/cgroup/slice/unit/memory.max", "max")], ""),
        ("host", &[("dev/kvm", GONE)], "lacks KVM"),
        ("host", &[(SNP, "N")], "lacks confidential VMs"),
        ("host", &[("dev/sev", GONE)], "lacks secure processor"),
        ("host", &[("dev/vhost-vsock", GONE)], "lacks vsock"),
        ("host", &[(QEMU, GONE)], "lacks QEMU"),
        ("host", &[(QEMU, "QEMU emulator version 9.0.4")], "lacks QEMU"),
        ("host", &tdx, "lacks QEMU"),
        ("host", &[tdx[0], tdx[1], tdx[2], (QEMU, "QEMU emulator version 10.1.0")], ""),
        ("guest", &azure[..1], "lacks evidence"),
        ("guest", &azure, "note evidence"),
        ("guest", &[azure[0], ("dev/tdx_guest", "")], ""),
        ("guest", &[("sys/kernel/config/tsm/report", GONE)], "lacks evidence"),
        ("guest", &[("proc/swaps", "Filename\n/swap file 1 0 -2")], "lacks swap"),
        ("guest", &[("proc/swaps", GONE)], ""),
        ("guest", &[("proc/swaps", GONE), ("proc/meminfo", GONE)], "note memory, lacks swap"),
        ("image", &[("lib64/ld-linux-x86-64.so.2", GONE)], "lacks system"),
        ("image", &[("bin/cargo", GONE)], "lacks Rust"),
        ("image", &[("bin/rustc", "rustc 1.80.0")], "note Rust"),
        ("image", &[("bin/xz", GONE)], "lacks build tools"),
        ("image", &[("bin/curl", GONE)], "lacks build tools"),
        ("image", &[("bin/curl", GONE), ("usr/lib/apt/apt-helper", "")], ""),
        ("image", &[("usr/lib/llvm-14/lib/libclang.so", GONE)], "lacks build tools"),
    ] {
        assert_eq!(faults(&examine(job, changes).await), expected, "{changes:?}");
    }
}

#[tokio::test]
async fn it_says_whether_the_profiles_enclave_answers_and_passes() {
    let world = World::start().await;
    let real = world.run(&["doctor"]).await;
    for words in ["ok     cloister-enclave", "note   enclave", "a simulator protects nothing"] {
        assert!(real.ok().contains(words), "{real:?}");
    }
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let client =
        async |file| world.run(&["doctor", "--for=client", "--json", "--profile", file]).await;
    for (profile, expected, cause) in [
        (Profile { token: None, ..world.profile() }, "lacks token, note enclave", "CLOISTER_TOKEN"),
        (Profile { manifest: Hex([7; 32]), ..world.profile() }, "lacks enclave", "cloister trust"),
        (
            Profile { address: closed.to_string(), ..world.profile() },
            "lacks enclave",
            "cannot reach",
        ),
    ] {
        let ran = client(world.save(&profile)).await;
        assert!(faults(&ran) == expected && ran.stdout.contains(cause), "{ran:?}");
    }
    fs::write(world.path("other.toml"), "name = 'notes'").unwrap();
    assert_eq!(faults(&client("other.toml").await), "lacks profile");
    assert_eq!(faults(&client("").await), "note profile");
}
