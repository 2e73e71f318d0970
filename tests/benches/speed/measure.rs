//! Times, rates, and what the kernel knows of a process.

use std::cell::Cell;
use std::fs;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rustix::process::Pid;

/// The median and the 99th percentile of some times.
#[derive(Clone, Copy)]
pub struct Spread {
    pub median: Duration,
    pub tail: Duration,
}

/// Processes that are measured as one.
pub struct Processes(pub Vec<Pid>);

impl Spread {
    /// What these times are longer by than those of `base`.
    pub fn over(self, base: Self) -> Self {
        let (median, tail) =
            (self.median.saturating_sub(base.median), self.tail.saturating_sub(base.tail));
        Self { median, tail }
    }
}

/// The spread of each of the times that `round` gives. A tenth more rounds come first, uncounted.
pub async fn spreads<const N: usize>(
    rounds: usize,
    mut round: impl AsyncFnMut() -> [Duration; N],
) -> [Spread; N] {
    let mut all = Vec::new();
    for _ in 0..rounds + rounds / 10 {
        all.push(round().await);
    }
    std::array::from_fn(|column| {
        let mut times = Vec::from_iter(all[rounds / 10..].iter().map(|round| round[column]));
        times.sort();
        Spread { median: times[rounds / 2], tail: times[(rounds * 99).div_ceil(100) - 1] }
    })
}

pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

pub async fn timed<T>(work: impl Future<Output = T>) -> Duration {
    let started = Instant::now();
    let _kept = work.await;
    started.elapsed()
}

/// Keeps `at_once` numbered jobs under way for as long as `goes_on` says of the next number.
/// Returns how many were done, and how many a second.
pub async fn load(
    at_once: usize,
    goes_on: impl Fn(usize) -> bool,
    job: impl AsyncFn(usize),
) -> (usize, f64) {
    let next = Cell::new(0);
    let worker = async |_| {
        while goes_on(next.get()) {
            job(next.replace(next.get() + 1)).await;
        }
    };
    let time = timed(join_all((0..at_once).map(worker))).await;
    (next.get(), next.get() as f64 / time.as_secs_f64())
}

impl Processes {
    pub fn child(child: &tokio::process::Child) -> Self {
        Self(Vec::from_iter(child.id().and_then(|id| Pid::from_raw(id.cast_signed()))))
    }

    /// The processor's time that they have had, to a hundredth of a second.
    pub fn cpu(&self) -> Duration {
        let ticks = |pid: &Pid| {
            let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).unwrap();
            let user_and_system = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
            user_and_system.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>()
        };
        Duration::from_millis(10 * self.0.iter().map(ticks).sum::<u64>())
    }

    /// The MiB that they hold, with a shared page divided among those who share it. Only root may
    /// see that of an enclave, whose pages otherwise all count as its own.
    pub fn memory(&self) -> f64 {
        let held = |pid| mib(pid, "smaps_rollup", "Pss:").or_else(|| mib(pid, "status", "VmRSS:"));
        self.0.iter().map(|&pid| held(pid).unwrap()).sum()
    }

    /// The sum of the most MiB that each has held, unless one has ended.
    pub fn peak(&self) -> Option<f64> {
        self.0.iter().map(|&pid| mib(pid, "status", "VmHWM:")).sum()
    }
}

fn mib(pid: Pid, file: &str, label: &str) -> Option<f64> {
    let text = fs::read_to_string(format!("/proc/{}/{file}", pid.as_raw_pid())).ok()?;
    let kib = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(kib.trim().trim_end_matches(" kB").parse::<f64>().ok()? / 1024.0)
}
