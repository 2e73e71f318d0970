//! One turn from five sides: as columns where the terminal is wide enough, otherwise as rows.

use std::fmt;

use comfy_table::{ContentArrangement, Table, presets};

const WIDE: u16 = 140;

pub struct View<'a> {
    pub sent: &'a str,
    pub model: Vec<String>,
    pub tool: Vec<String>,
    pub host: Vec<String>,
    pub answer: &'a str,
}

impl fmt::Display for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = ["You sent", "The model saw", "The tool got", "The host saw", "You got back"];
        let tool = if self.tool.is_empty() { "no call".into() } else { self.tool.join("\n") };
        let sides = [self.sent, &self.model.join("\n"), &tool, &self.host.join("\n"), self.answer]
            .map(|text| text.replace(|c: char| c.is_control() && c != '\n', " "));

        let mut table = Table::new();
        let width = console::Term::stdout().size_checked().map(|(_, columns)| columns);
        if let Some(width) = width {
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        match width {
            Some(WIDE..) => table.load_preset(presets::UTF8_FULL).set_header(labels).add_row(sides),
            _ => {
                let rows = labels.into_iter().zip(sides).map(|(label, side)| [label.into(), side]);
                table
                    .load_preset(if width.is_some() {
                        presets::UTF8_FULL
                    } else {
                        presets::NOTHING
                    })
                    .add_rows(rows)
            }
        };
        f.write_str(&table.trim_fmt())
    }
}
