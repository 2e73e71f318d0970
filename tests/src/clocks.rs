//! Gives a process another time than the machine's.

use std::fs;
use std::path::PathBuf;

use tokio::process::Command;

use crate::{World, run};

const SOURCE: &str = "
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static struct timespec start;
int clock_gettime(clockid_t clock, struct timespec *time) {
    int status = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec -= BACK;
    if (clock == CLOCK_MONOTONIC && STOPPED) *time = start.tv_sec ? start : (start = *time);
    return status;
}
int gettimeofday(struct { time_t seconds; long micros; } *time, void *zone) {
    int status = syscall(SYS_gettimeofday, time, zone);
    time->seconds -= BACK;
    return status;
}";

impl World {
    /// A library to preload, which sets the clock `back` by so many seconds and may stop the timer.
    pub async fn clocks(&self, back: i64, stops_the_timer: bool) -> PathBuf {
        let stopped = u8::from(stops_the_timer);
        self.library(&format!("#define BACK ({back})\n#define STOPPED {stopped}{SOURCE}")).await
    }

    /// A library to preload, from this C `source`.
    pub async fn library(&self, source: &str) -> PathBuf {
        fs::write(self.path("clocks.c"), source).unwrap();
        let mut compile = Command::new("cc");
        compile
            .args(["-w", "-shared", "-fPIC", "-o", "clocks.so", "clocks.c"])
            .current_dir(self.path(""));
        run(&mut compile).await.ok();
        self.path("clocks.so")
    }
}
