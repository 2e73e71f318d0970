//! Takes out of an open turn what earlier locked turns held, and its sensitive sentences.

use std::ops::Range;

use cloister_protocol::review::{REDACTED, Text};
use serde_json::Value;

use super::values::Values;
use super::words::{self, Words};

/// What ends a text of which not all is kept.
const CUT: &str = "…[CUT]";

/// How many bytes are kept of one text, and of a whole turn.
const KEPT_OF_A_TEXT: usize = 64 << 10;
const KEPT_OF_A_TURN: usize = 1 << 20;

/// Goes through the turns of a conversation in order.
pub struct Redactor {
    pub(super) values: Values,
    words: Words,
}

impl Redactor {
    /// At the start of a conversation, with these `words` beside the shipped ones.
    pub fn new(words: Vec<String>) -> Self {
        Self { values: Values::default(), words: Words::new(words) }
    }

    /// Passes a turn that is being locked. Without all of its `text`, no later number is readable.
    pub fn lock(&mut self, text: Option<Text>) {
        let mut text = text.unwrap_or_else(|| Text { question: CUT.into(), ..Text::default() });
        if text.parts().any(|part| part.ends_with(CUT)) {
            self.values.extend(&Values::unknown(), false);
        }
        self.values.extend(&values_of(&text), true);
    }

    /// Passes an open turn.
    pub fn redact(&mut self, text: &mut Text) {
        let withheld = self.redact_alone(text);
        self.values.extend(&withheld, false);
    }

    /// Returns the values of the sentences that it has withheld.
    pub(super) fn redact_alone(&self, text: &mut Text) -> Values {
        let (sentences, mut withheld) =
            (words::sentences(&text.answer, &self.words), Values::default());
        for sentence in &sentences {
            withheld.add_tokens(text.answer.get(sentence.clone()).unwrap_or_default());
        }
        text.answer = replace(&text.answer, sentences);
        if !self.values.is_empty() {
            let search = self.values.search();
            text.parts().for_each(|part| redact_values(part, &search));
        }
        withheld
    }
}

fn redact_values(text: &mut String, search: impl Fn(&str) -> Vec<Range<usize>>) {
    // In JSON, an escape or a comma would run into the value beside it.
    let Some(mut json) = fields(text) else {
        return *text = replace(text, search(text));
    };
    let mut has_changed = false;
    each_text(&mut json, &mut |field, _| {
        let found = search(field);
        has_changed |= !found.is_empty();
        (!found.is_empty()).then(|| replace(field, found))
    });
    if has_changed {
        *text = json.to_string();
    }
}

/// Shortens `text` to what is kept of a turn.
pub(super) fn cut(text: &mut Text) {
    let mut left = KEPT_OF_A_TURN;
    for part in text.parts() {
        let kept = part.floor_char_boundary(left.min(KEPT_OF_A_TEXT));
        if kept < part.len() {
            // Half a number would be found by nothing.
            let kept = part
                .get(..kept)
                .unwrap_or_default()
                .trim_end_matches(|it: char| it.is_ascii_alphanumeric() || ".,-".contains(it));
            *part = [kept, CUT].concat();
        }
        left -= kept;
    }
}

/// The numbers, codes and placeholders of a turn, and the short fields of its results.
pub(super) fn values_of(Text { context, question, answer, calls }: &Text) -> Values {
    let mut values = Values::default();
    let calls = calls.iter().flat_map(|call| [(&call.arguments, false), (&call.result, true)]);
    for (text, is_result) in
        [(context, false), (question, false), (answer, false)].into_iter().chain(calls)
    {
        let Some(mut json) = fields(text) else {
            values.add_tokens(text);
            text.lines().filter(|_| is_result).for_each(|line| values.add_phrase(line));
            continue;
        };
        each_text(&mut json, &mut |field, is_string| {
            values.add_tokens(field);
            if is_result && is_string {
                values.add_phrase(field);
            }
            None
        });
    }
    values
}

fn fields(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|json: &Value| json.is_object() || json.is_array())
}

/// Visits each key, number and string, and says which are strings. What `visit` returns replaces it.
fn each_text(json: &mut Value, visit: &mut impl FnMut(&str, bool) -> Option<String>) {
    let replaced = match json {
        Value::String(text) => visit(text, true),
        Value::Number(number) => visit(&number.to_string(), false),
        Value::Array(items) => return items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(members) => {
            let visited = std::mem::take(members).into_iter().map(|(key, mut value)| {
                each_text(&mut value, visit);
                (visit(&key, false).unwrap_or(key), value)
            });
            return *members = visited.collect();
        }
        Value::Null | Value::Bool(_) => None,
    };
    if let Some(text) = replaced {
        *json = text.into();
    }
}

/// `text` with one mark for each run of `ranges` that overlap.
fn replace(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    // A word that is found in an earlier mark must not break it up.
    ranges.extend(text.match_indices(REDACTED).map(|(at, mark)| at..at + mark.len()));
    ranges.sort_by_key(|range| range.start);
    let (mut kept, mut from) = (String::new(), 0);
    for range in ranges {
        if let Some(before) = text.get(from..range.start) {
            kept.extend([before, REDACTED]);
        }
        from = from.max(range.end);
    }
    kept + text.get(from..).unwrap_or_default()
}
