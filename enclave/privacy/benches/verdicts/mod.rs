//! Counts the targets that a benchmark misses.

use std::error::Error;

#[derive(Default)]
pub struct Verdicts {
    missed: usize,
}

impl Verdicts {
    /// What to print for one target.
    pub fn judge(&mut self, is_met: bool) -> &'static str {
        self.missed += usize::from(!is_met);
        if is_met { "met" } else { "**missed**" }
    }

    pub fn finish(self) -> Result<(), Box<dyn Error>> {
        if self.missed == 0 { Ok(()) } else { Err("a target is missed".into()) }
    }
}
