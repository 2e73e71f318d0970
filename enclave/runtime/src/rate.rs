//! Holds each user to the manifest's `requests_per_minute`.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

use cloister_protocol::api::{Failure, Fault};
use cloister_protocol::manifest::Limits;
use cloister_protocol::token::User;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

/// After so many requests, the users who have their whole allowance again are forgotten.
const SWEEP_AFTER: u32 = 1 << 14;

pub struct Rate {
    limit: Option<(NonZeroU32, DefaultKeyedRateLimiter<String>)>,
    requests: AtomicU32,
}

impl Rate {
    pub fn new(limits: Limits) -> Self {
        let limiter = |most| (most, RateLimiter::keyed(Quota::per_minute(most)));
        Self { limit: limits.requests_per_minute.map(limiter), requests: AtomicU32::new(0) }
    }

    /// Counts one request, or says when the next may come.
    pub fn admit(&self, user: &User) -> Result<(), Failure> {
        let Some((most, limiter)) = &self.limit else { return Ok(()) };
        if self.requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(SWEEP_AFTER) {
            limiter.retain_recent();
        }
        limiter.check_key(&user.name).map_err(|early| {
            let seconds = early.wait_time_from(limiter.clock().now()).as_secs() + 1;
            let message =
                format!("a user is limited to {most} requests a minute; try again in {seconds} s");
            Failure::new(Fault::RateLimited, message)
        })
    }
}
