//! Checks of the programs that Cloister starts, and of those that build its image.

use std::env;
use std::path::PathBuf;

use super::{Finding, Machine};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// An image is built with exactly this one.
const RUST: &str = concat!(env!("CARGO_PKG_RUST_VERSION"), ".0");

/// What scripts/build-image does not fetch itself, each with its package in Debian.
const TOOLS: [(&str, &str); 9] = [
    ("bash", "bash"),
    ("ar", "binutils"),
    ("tar", "tar"),
    ("xz", "xz-utils"),
    ("flock", "util-linux"),
    ("find", "findutils"),
    ("cc", "gcc"),
    ("make", "make"),
    ("cmake", "cmake"),
];

pub async fn sibling(machine: &Machine, name: &'static str) -> Finding {
    let path = env::current_exe().unwrap_or_default().with_file_name(name);
    let (shown, remedy) = (
        path.display(),
        "put the one from the same build there: cargo build --release --workspace",
    );
    match machine.version(&path).await {
        Some(version) if version == VERSION => {
            Finding::ok(name, format_args!("{shown}, {version}"))
        }
        Some(version) => Finding::lacks(
            name,
            format_args!("{shown} is {version}, and this is {VERSION}"),
            remedy,
        ),
        None if machine.has(&path) => {
            Finding::lacks(name, format_args!("{shown} does not run"), remedy)
        }
        None => Finding::lacks(name, format_args!("there is no {shown}"), remedy),
    }
}

pub async fn for_image(machine: &Machine) -> Vec<Finding> {
    let system = match machine.has("/lib64/ld-linux-x86-64.so.2") {
        true => Finding::ok("system", "Linux on x86-64 with glibc"),
        false => Finding::lacks(
            "system",
            "it cannot run Debian's x86-64 tools",
            "build on Linux for x86-64 with glibc, such as Debian 12",
        ),
    };
    vec![system, rust(machine).await, tools(machine)]
}

async fn rust(machine: &Machine) -> Finding {
    let (Some(rustc), Some(_)) = (machine.find("rustc"), machine.find("cargo")) else {
        let remedy = format_args!("install Rust {RUST} from https://rustup.rs");
        return Finding::lacks("Rust", "rustc and cargo are not both on the PATH", remedy);
    };
    let version = machine.version(&rustc).await.unwrap_or("unknown".into());
    match version == RUST {
        true => Finding::ok("Rust", version),
        false => Finding::note(
            "Rust",
            format_args!("the default is {version}, and the image is built with {RUST}"),
            format_args!("unless you have that too, run `rustup toolchain install {RUST}`"),
        ),
    }
}

fn tools(machine: &Machine) -> Finding {
    let mut missing = Vec::from_iter(TOOLS.into_iter().filter(|it| machine.find(it.0).is_none()));
    let downloads = machine.has("/usr/lib/apt/apt-helper") || machine.find("curl").is_some();
    missing.extend((!downloads).then_some(("curl", "curl")));
    missing.extend((!has_libclang(machine)).then_some(("libclang", "libclang-dev")));
    let (names, packages): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
    match names.is_empty() {
        true => Finding::ok("build tools", "all that the script does not fetch itself"),
        false => Finding::lacks(
            "build tools",
            format_args!("there is no {}", names.join(", ")),
            format_args!("on Debian: apt-get install {}", packages.join(" ")),
        ),
    }
}

fn has_libclang(machine: &Machine) -> bool {
    let named = env::var_os("LIBCLANG_PATH").map(PathBuf::from);
    let usual = ["/usr/lib", "/usr/lib64"].map(PathBuf::from);
    let of_llvm = usual.iter().flat_map(|it| machine.list(it)).map(|it| it.join("lib"));
    named.is_some_and(|it| machine.has(it))
        || of_llvm.chain(usual.clone()).any(|folder| machine.has(folder.join("libclang.so")))
}
