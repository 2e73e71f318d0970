//! How much memory a process holds, in MiB. There is no figure for one that has ended.

use std::fs;

use rustix::process::Pid;

pub fn now(process: Pid) -> Option<f64> {
    figure(process, "VmRSS:")
}

pub fn peak(process: Pid) -> Option<f64> {
    figure(process, "VmHWM:")
}

fn figure(process: Pid, label: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.as_raw_pid())).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix(label))?;
    Some(kib.trim().trim_end_matches(" kB").parse::<f64>().ok()? / 1024.0)
}
