//! Gets rid of the copies of a value that outlast its request. The allocator wipes what is freed,
//! which leaves the stacks of threads and the buffers of connections.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::{Instant, sleep_until};
use zeroize::zeroize_stack;

/// About twice as deep as a turn goes. Unoptimised code has far larger frames.
const STACK: usize = if cfg!(debug_assertions) { 1 << 20 } else { 256 << 10 };

/// How long a thread that has done heavy work waits for more.
const SPARE_THREAD: Duration = Duration::from_secs(1);

/// How long a connection is kept without a new request.
pub const LULL: Duration = Duration::from_secs(60);

/// When a connection last brought a request. Its buffers belong to the libraries for TLS and HTTP/2,
/// and only to close it frees them.
pub struct LastUse(Mutex<Instant>);

/// A runtime whose threads wipe their stacks before they sleep or end.
pub fn runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .enable_all()
        .on_thread_park(zeroize_stack::<STACK>)
        .on_thread_stop(zeroize_stack::<STACK>)
        .thread_keep_alive(SPARE_THREAD)
        .build()
}

impl LastUse {
    pub fn now() -> Self {
        Self(Mutex::new(Instant::now()))
    }

    pub fn renew(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    /// Returns when it is time to close the connection.
    pub async fn lull(&self) {
        let end = || *self.0.lock().unwrap_or_else(PoisonError::into_inner) + LULL;
        while Instant::now() < end() {
            sleep_until(end()).await;
        }
    }
}
