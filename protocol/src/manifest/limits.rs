//! The manifest's `[limits]` table: what one user may ask of one enclave.

use std::num::NonZeroU32;

use serde::Deserialize;

/// What one user may ask of one enclave.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Questions and new batches. A whole minute's may come at once.
    pub requests_per_minute: Option<NonZeroU32>,
}
