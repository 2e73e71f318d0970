//! Shares the model between people's questions and the rows of all batches.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;

/// While a person waits, a row takes this many slots. So batches make room, and never starve.
const CROWDING: u32 = 4;

/// A row gives up on a busy server after so many tries in which no row got through, or in all.
const FRUITLESS_TRIES: u32 = 7;
const TRIES: u32 = 30;
const FIRST_PAUSE: Duration = Duration::from_millis(250);

pub struct Schedule {
    slots: Arc<Semaphore>,
    size: u32,
    questions: AtomicUsize,
    /// How many rows have been answered.
    answered: AtomicU64,
}

/// A question that is being answered.
pub struct Waiting<'s>(&'s Schedule);

/// How long one request of a row goes on trying a server that says it is busy.
pub struct Patience<'s> {
    schedule: &'s Schedule,
    tries: u32,
    fruitless: u32,
    seen: u64,
}

impl Schedule {
    pub fn new(rows: NonZeroU16) -> Self {
        let (slots, size) = (Arc::new(Semaphore::new(rows.get().into())), rows.get().into());
        Self { slots, size, questions: AtomicUsize::new(0), answered: AtomicU64::new(0) }
    }

    /// A question needs no slot.
    pub fn question(&self) -> Waiting<'_> {
        self.questions.fetch_add(1, Relaxed);
        Waiting(self)
    }

    /// The right to run a row. Batches get it in the order in which they ask.
    pub async fn slot(&self) -> Option<OwnedSemaphorePermit> {
        let slots = if self.questions.load(Relaxed) > 0 { CROWDING.min(self.size) } else { 1 };
        Arc::clone(&self.slots).acquire_many_owned(slots).await.ok()
    }

    /// How many rows a twin may be given at once: a few more than it runs, so that it never waits
    /// for the next.
    pub fn seats(&self) -> usize {
        (self.size + self.size / 4) as usize
    }

    /// Notes that a row got its answer, so the servers are not busy for everyone.
    pub fn row_got_through(&self) {
        self.answered.fetch_add(1, Relaxed);
    }

    pub fn patience(&self) -> Patience<'_> {
        Patience { schedule: self, tries: 0, fruitless: 0, seen: self.answered.load(Relaxed) }
    }
}

impl Patience<'_> {
    /// Waits for as long as the server has `asked`, or longer each time. Returns whether to try again.
    pub async fn wait(&mut self, asked: Option<Duration>) -> bool {
        let seen = std::mem::replace(&mut self.seen, self.schedule.answered.load(Relaxed));
        self.fruitless = if seen == self.seen { self.fruitless + 1 } else { 1 };
        self.tries += 1;
        if self.fruitless >= FRUITLESS_TRIES || self.tries >= TRIES {
            return false;
        }
        sleep(asked.unwrap_or(FIRST_PAUSE * (1 << (self.fruitless - 1))).max(FIRST_PAUSE)).await;
        true
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.questions.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn rows_make_room_while_a_person_waits() {
        let schedule = Schedule::new(NonZeroU16::new(8).unwrap());
        let at_once =
            || std::iter::from_fn(|| schedule.slot().now_or_never()).collect::<Vec<_>>().len();
        let question = schedule.question();
        assert_eq!(at_once(), 2);
        drop(question);
        assert_eq!(at_once(), 8);
    }

    #[tokio::test(start_paused = true)]
    async fn a_row_waits_longer_for_a_server_that_serves_others() {
        let schedule = Schedule::new(NonZeroU16::MIN);
        for (others_get_through, expected) in [(false, FRUITLESS_TRIES), (true, TRIES)] {
            let (mut patience, mut tries) = (schedule.patience(), 1);
            while patience.wait(None).await {
                tries += 1;
                if others_get_through {
                    schedule.row_got_through();
                }
            }
            assert_eq!(tries, expected);
        }
    }
}
