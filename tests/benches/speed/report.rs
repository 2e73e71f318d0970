//! Markdown tables, and the targets that a run has met or missed.

use std::process::ExitCode;

/// One row for each target so far, and whether it was met.
#[derive(Default)]
pub struct Targets(Vec<(String, bool)>);

/// Starts a table. `columns` has ` | ` between the headings.
pub fn table(columns: &str) {
    println!("\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

impl Targets {
    /// `figures` are Cloister's, and what was measured beside it.
    pub fn add(&mut self, measure: &str, figures: [String; 2], target: &str, met: bool) {
        self.0.push((format!("{measure} | {} | {target}", figures.join(" | ")), met));
    }

    /// The same, for a figure with nothing beside it.
    pub fn add_alone(&mut self, measure: &str, figure: String, target: &str, met: bool) {
        self.add(measure, [figure, String::new()], target, met);
    }

    /// Prints them all, and fails if any was missed.
    pub fn print(&self) -> ExitCode {
        if !self.0.is_empty() {
            println!("\n## Targets");
            table("Measure | Cloister | Beside | Target | Result");
        }
        for (row, met) in &self.0 {
            println!("| {row} | {} |", if *met { "met" } else { "**missed**" });
        }
        if self.0.iter().all(|(_, met)| *met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
