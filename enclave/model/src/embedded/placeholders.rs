//! Finds the placeholders that a model has been shown, and puts back brackets that it drops.

use std::collections::BTreeSet;

use cloister_privacy::{Parameter, Prompt};

/// Placeholders without their brackets, such as `PHONE_1`.
pub(super) type Names = BTreeSet<String>;

/// The placeholders in the messages of `prompt`.
pub(super) fn shown_in(prompt: &Prompt<'_>) -> Names {
    let parts = prompt.messages().iter().flat_map(|message| message.text().parts());
    parts
        .filter_map(|(_, placeholder)| Some(placeholder?.trim_matches(['[', ']']).into()))
        .collect()
}

/// The placeholders that `parameter` may hold.
pub(super) fn accepted_by(parameter: &Parameter<'_>) -> Names {
    parameter.placeholders.iter().map(|it| format!("{}_{}", it.kind, it.number)).collect()
}

/// Puts brackets around each word of a stream that is the name of a placeholder.
pub(super) struct Mender {
    names: Names,
    /// The current word, while it may still become a name.
    held: String,
    /// Whether the current word is known to need no brackets.
    is_settled: bool,
}

impl Mender {
    pub fn new(names: Names) -> Self {
        Self { names, held: String::new(), is_settled: false }
    }

    /// The next part of the mended text.
    pub fn push(&mut self, text: &str) -> String {
        let mut mended = String::new();
        for letter in text.chars() {
            if !letter.is_ascii_alphanumeric() && letter != '_' {
                mended += &self.flush();
                mended.push(letter);
                self.is_settled = letter == '[';
                continue;
            }
            self.held.push(letter);
            let next = self.names.range(self.held.clone()..).next();
            self.is_settled |= next.is_none_or(|name| !name.starts_with(&self.held));
            if self.is_settled {
                mended.extend(self.held.drain(..));
            }
        }
        mended
    }

    /// What was held back.
    pub fn flush(&mut self) -> String {
        let word = std::mem::take(&mut self.held);
        if self.names.contains(&word) { format!("[{word}]") } else { word }
    }
}
