//! Filters a tool's result as it arrives, and hides what is left.

pub use cloister_privacy::filter::Filtered;
use cloister_privacy::filter::Reducer;
use cloister_privacy::{Detector, Turn};
use cloister_protocol::manifest::{Name, Shape};
use futures_util::TryStreamExt;

use crate::agent::{compute, detect};
use crate::room::{Cost, Part};
use crate::tools::{Returned, ToolError};

/// After so many bytes other turns get the thread, even if the next chunk is already there.
const AT_A_TIME: usize = 128 << 10;

pub async fn filter(
    turn: &mut Turn<'_>,
    detector: &Detector,
    (tool, shape): (&Name, &Shape),
    Returned { mut body, credential }: Returned,
) -> Result<Filtered, ToolError> {
    let mut reducer = Reducer::new(shape, detector);
    let (mut total, mut paused_at, mut room) = (0, 0, Part::of_this_turn());
    while let Some(chunk) = body.try_next().await? {
        compute(reducer.pending() + chunk.len(), || reducer.push(&chunk))?;
        room.reach(reducer.held(), Cost::Copied)?;
        total += chunk.len();
        if total - paused_at > AT_A_TIME {
            paused_at = total;
            tokio::task::yield_now().await;
        }
    }
    let reduced = compute(total, || reducer.finish())?;
    room.reach(reduced.size(), Cost::Hidden)?;
    room.keep();
    Ok(detect(detector, reduced.size(), || {
        detector.read_result_ahead(&reduced, credential.as_ref())?;
        turn.hide_reduced(tool, &reduced, credential.as_ref())
    })?)
}
