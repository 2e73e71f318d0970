//! Bounds the memory that requests take together. The VM has no swap, so one too many would end
//! them all.
//!
//! Before bytes are read or worked on, the most that they can come to take is set aside. A user may
//! have three quarters of what the others have left, so there is always some for the next.
//!
//! What does not fit is refused at once. To wait would hold up the other callers on the connection,
//! and turns that each hold a part could wait for each other. Only a row of a batch waits, and only
//! before it holds anything.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::frame;
use tokio::time::{Instant, sleep};

/// What a request takes whatever its size: its task, and connections to the model and a tool.
const REQUEST: usize = 192 << 10;

/// How long a row waits for room, and how often it looks.
const PATIENCE: Duration = Duration::from_secs(300);
const LOOK_AFTER: Duration = Duration::from_millis(20);

tokio::task_local! {
    static TURN: Claim;
}

#[derive(Clone)]
pub struct Room {
    size: usize,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    total: usize,
    /// Only the users who hold something.
    by_user: HashMap<String, usize>,
}

/// All that is set aside for one request, until the last clone is dropped.
#[derive(Clone)]
pub struct Claim(Arc<Request>);

struct Request {
    room: Room,
    user: String,
    bytes: Mutex<usize>,
}

/// The share of a claim that one thing needs. It is given back when dropped.
pub struct Part {
    claim: Option<Claim>,
    bytes: usize,
}

/// How many times its size something can come to take. `docs/robustness.md` has the measurements.
#[derive(Clone, Copy)]
pub enum Cost {
    /// Bytes that only go from buffer to buffer.
    Copied = 8,
    /// A sealed conversation, which is opened, searched and sealed again.
    Sealed = 24,
    /// Text that may be nothing but distinct values.
    Hidden = 64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoRoom {
    #[error("the enclave's memory is taken by other requests; try again when some have ended")]
    Now,
    #[error(
        "it could take more than the {} MiB of memory that this enclave has for one user; send \
         less, or ask the operator for a larger machine",
        .0 >> 20
    )]
    Ever(usize),
}

/// Bytes, and what is to last as long as they do.
struct Kept<B, T> {
    bytes: B,
    _with: T,
}

impl Room {
    /// Room of so many MiB, or else of all the memory that is available now.
    pub fn new(mib: Option<u32>) -> io::Result<Self> {
        let size = mib.map_or_else(available, |mib| Ok((mib as usize) << 20))?;
        tracing::info!("requests may take {} MiB of memory", size >> 20);
        Ok(Self { size, held: Arc::default() })
    }

    pub fn claim(&self, user: &str) -> Result<Claim, NoRoom> {
        let request = Request { room: self.clone(), user: user.into(), bytes: Mutex::new(0) };
        request.take(REQUEST)?;
        Ok(Claim(Arc::new(request)))
    }

    /// A claim for a row of `len` bytes, once others have made room. None starts while half of the
    /// user's share is taken, so that the rows under way have room for their results.
    pub async fn claim_in_turn(&self, user: &str, len: usize) -> Result<Claim, NoRoom> {
        let attempt = || {
            if self.is_half_taken(user) {
                return Err(NoRoom::Now);
            }
            let claim = self.claim(user)?;
            let mut row = claim.part();
            row.reach(len, Cost::Hidden)?;
            row.keep();
            Ok(claim)
        };
        let deadline = Instant::now() + PATIENCE;
        loop {
            match attempt() {
                Err(NoRoom::Now) if Instant::now() < deadline => sleep(LOOK_AFTER).await,
                claim => return claim,
            }
        }
    }

    fn is_half_taken(&self, user: &str) -> bool {
        let held = lock(&self.held);
        let users = held.by_user.get(user).copied().unwrap_or(0);
        users > self.share(held.total - users) / 2
    }

    /// What one user may have while the `others` have so much.
    fn share(&self, others: usize) -> usize {
        (self.size - others) / 4 * 3
    }
}

impl Claim {
    pub fn part(&self) -> Part {
        Part { claim: Some(self.clone()), bytes: 0 }
    }

    /// Has the results that `turn` takes in count towards this claim.
    pub fn cover<F: Future>(&self, turn: F) -> impl Future<Output = F::Output> + use<F> {
        TURN.scope(self.clone(), turn)
    }
}

impl Part {
    /// A part of the claim that [covers](Claim::cover) the caller. Without one it has no bound.
    pub fn of_this_turn() -> Self {
        Self { claim: TURN.try_with(Claim::clone).ok(), bytes: 0 }
    }

    /// Makes it large enough for `len` bytes. Only their padded size counts, since the host can
    /// choose how much room there is and see what is refused.
    pub fn reach(&mut self, len: usize, cost: Cost) -> Result<(), NoRoom> {
        let more = (frame::padded(len) * cost as usize).saturating_sub(self.bytes);
        if let (Some(claim), 1..) = (&self.claim, more) {
            claim.0.take(more)?;
            self.bytes += more;
        }
        Ok(())
    }

    /// Leaves what it has to the claim, and starts again from nothing.
    pub fn keep(&mut self) {
        self.bytes = 0;
    }

    pub fn give_back(&mut self) {
        if let (Some(claim), 1..) = (&self.claim, self.bytes) {
            claim.0.give_back(std::mem::take(&mut self.bytes));
        }
    }

    /// `bytes`, which hold this part and its claim for as long as they are in memory.
    pub fn until_freed(self, bytes: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        Bytes::from_owner(Kept { bytes, _with: self })
    }
}

impl Request {
    fn take(&self, more: usize) -> Result<(), NoRoom> {
        let (mut own, mut held) = (lock(&self.bytes), lock(&self.room.held));
        let share = |others| self.room.share(others);
        let users = held.by_user.get(&self.user).copied().unwrap_or(0);
        if *own + more > share(0) {
            return Err(NoRoom::Ever(share(0)));
        } else if users + more > share(held.total - users) {
            return Err(NoRoom::Now);
        }
        held.by_user.insert(self.user.clone(), users + more);
        held.total += more;
        *own += more;
        Ok(())
    }

    fn give_back(&self, less: usize) {
        let (mut own, mut held) = (lock(&self.bytes), lock(&self.room.held));
        *own -= less;
        held.total -= less;
        match held.by_user.get_mut(&self.user) {
            Some(users) if *users > less => *users -= less,
            _ => drop(held.by_user.remove(&self.user)),
        }
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let all = *lock(&self.bytes);
        self.give_back(all);
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.give_back();
    }
}

impl<B: AsRef<[u8]>, T> AsRef<[u8]> for Kept<B, T> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}

impl From<NoRoom> for Failure {
    fn from(lack: NoRoom) -> Self {
        let fault = if lack == NoRoom::Now { Fault::Unavailable } else { Fault::TooLarge };
        Self::new(fault, format_args!("the request was stopped: {lack}"))
    }
}

fn available() -> io::Result<usize> {
    let figures = fs::read_to_string("/proc/meminfo")?;
    let kib = figures.lines().find_map(|line| line.strip_prefix("MemAvailable:"));
    let kib = kib.and_then(|kib| kib.trim().strip_suffix(" kB")?.parse::<usize>().ok());
    kib.map(|kib| kib << 10).ok_or(io::Error::other("/proc/meminfo has no `MemAvailable`"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
