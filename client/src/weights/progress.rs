//! What a person sees on standard error while a model is fetched and converted.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};

const BAR: &str = "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";

/// One download: a plain line that announces it, and on a terminal a bar as well.
pub(super) struct Progress {
    unannounced: Option<String>,
    bar: ProgressBar,
}

impl Progress {
    pub fn new(what: impl Display) -> Self {
        Self { unannounced: Some(what.to_string()), bar: ProgressBar::hidden() }
    }

    /// For a file too small to wait for.
    pub fn silent() -> Self {
        Self { unannounced: None, bar: ProgressBar::hidden() }
    }

    /// The hub has answered: `present` bytes are here, and `missing` more will come.
    pub fn begin(&mut self, present: u64, missing: Option<u64>) {
        let total = missing.map(|missing| present.saturating_add(missing));
        if let Some(what) = self.unannounced.take() {
            let size = total.map_or("size unknown".into(), |total| DecimalBytes(total).to_string());
            notice(format_args!("fetching {what} ({size})"));
            self.bar = bar("downloading", total.unwrap_or_default());
        }
        self.bar.set_position(present);
        self.bar.reset_eta();
    }

    pub fn advance(&self, bytes: usize) {
        self.bar.inc(bytes as u64);
    }
}

/// A bar over `bytes`, which is drawn only on a terminal and goes away when dropped.
pub(super) fn bar(activity: &'static str, bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(bytes).with_style(style).with_message(activity);
    bar.with_finish(ProgressFinish::AndClear)
}

/// Prints a line. A closed standard error is no reason to stop.
pub(super) fn notice(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
