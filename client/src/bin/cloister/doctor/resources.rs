//! Checks of the processor, the memory and the limits of a process.

use std::path::Path;

use super::{Finding, Machine};

/// What llama.cpp is built for on x86-64.
const FEATURES: [&str; 4] = ["avx2", "fma", "f16c", "bmi2"];
/// For the default model.
const MEMORY: u64 = 4_000_000_000;
/// A host has two for each client, and the programs raise their own limit up to the hard one.
const OPEN_FILES: u64 = 16_384;

pub fn processor(machine: &Machine) -> Finding {
    let Some(flags) = machine.words("/proc/cpuinfo", "flags") else {
        return Finding::note(
            "processor",
            "it shows no x86-64 features",
            "the image runs only on x86-64",
        );
    };
    match Vec::from_iter(FEATURES.into_iter().filter(|it| !flags.iter().any(|flag| flag == it))) {
        missing if missing.is_empty() => Finding::ok("processor", FEATURES.join(", ")),
        missing => Finding::note(
            "processor",
            format_args!("it has no {}, which the embedded model needs", missing.join(", ")),
            "in a VM, pass the host's processor through; or name a remote model in the manifest",
        ),
    }
}

pub fn memory(machine: &Machine) -> Finding {
    let number = |words: Vec<String>| words.first()?.parse::<u64>().ok();
    let free = machine.words("/proc/meminfo", "MemAvailable:").and_then(number);
    let group = machine.words("/proc/self/cgroup", "0::/").unwrap_or_default().join(" ");
    let limits = Path::new(&group).ancestors().filter_map(|group| {
        machine.read(Path::new("/sys/fs/cgroup").join(group).join("memory.max"))?.parse().ok()
    });
    let remedy = "the default embedded model needs 4 GB; add memory, or name a smaller or a remote \
                  model in the manifest";
    let Some(free) = free else {
        return Finding::note("memory", "/proc/meminfo does not say", remedy);
    };
    let free = limits.fold(free.saturating_mul(1024), u64::min);
    let found = format!("{:.1} GB can be used", (free / 100_000_000) as f64 / 10.0);
    if free >= MEMORY {
        Finding::ok("memory", found)
    } else {
        Finding::note("memory", found, remedy)
    }
}

pub fn swap(machine: &Machine) -> Finding {
    // The first line is a heading.
    match machine.read("/proc/swaps").map(|table| table.lines().skip(1).count()) {
        Some(0) => Finding::ok("swap", "there is none"),
        Some(_) => Finding::lacks(
            "swap",
            "it is on, so the enclave's memory can reach a disk that the host reads",
            "run `swapoff --all`, and take it out of /etc/fstab",
        ),
        // A kernel without swap has no such file.
        None if machine.has("/proc/meminfo") => Finding::ok("swap", "the kernel has none"),
        None => Finding::lacks("swap", "it cannot be checked", "mount /proc"),
    }
}

pub fn open_files(machine: &Machine) -> Finding {
    let hard =
        machine.words("/proc/self/limits", "Max open files").and_then(|it| it.get(1).cloned());
    let hard = hard.unwrap_or("unknown".into());
    let found = format!("the hard limit is {hard}");
    match hard == "unlimited" || hard.parse().is_ok_and(|hard: u64| hard >= OPEN_FILES) {
        true => Finding::ok("open files", found),
        false => Finding::note(
            "open files",
            found,
            format_args!(
                "thousands of clients need {OPEN_FILES}; set LimitNOFILE in the systemd unit, or \
                 nofile in /etc/security/limits.conf"
            ),
        ),
    }
}
