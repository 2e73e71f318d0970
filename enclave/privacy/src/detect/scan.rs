//! Reading the text around a position, in ways that cannot go out of bounds.

use std::ops::Range;

use regex::Regex;

/// Compiles a constant pattern.
#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and the tests compile each of them"
)]
pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a constant pattern is valid")
}

/// The text that ends at `at`.
pub(super) fn before(text: &str, at: usize) -> &str {
    text.get(..at).unwrap_or_default()
}

/// The text that starts at `at`.
pub(super) fn after(text: &str, at: usize) -> &str {
    text.get(at..).unwrap_or_default()
}

/// The text in `range`.
pub(super) fn within(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

/// At most `bytes` from the start of `text`.
pub(super) fn head(text: &str, bytes: usize) -> &str {
    before(text, text.floor_char_boundary(bytes))
}

/// At most `bytes` from the end of `text`.
pub(super) fn tail(text: &str, bytes: usize) -> &str {
    after(text, text.ceil_char_boundary(text.len().saturating_sub(bytes)))
}

/// The longest start of `text` whose characters all `belong`.
pub(super) fn leading(text: &str, belong: impl Fn(char) -> bool) -> &str {
    before(text, text.len() - text.trim_start_matches(belong).len())
}

/// The longest end of `text` whose characters all `belong`.
pub(super) fn trailing(text: &str, belong: impl Fn(char) -> bool) -> &str {
    after(text, text.trim_end_matches(belong).len())
}

/// The offset of the first byte that is `wanted`. Tests whole blocks, which the compiler turns into
/// vector code.
pub(super) fn first_byte(text: &str, wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let (blocks, _) = text.as_bytes().as_chunks::<16>();
    let clear = blocks
        .iter()
        .take_while(|block| !block.iter().fold(false, |any, &byte| any | wanted(byte)));
    let skipped = clear.count() * 16;
    Some(skipped + text.as_bytes().get(skipped..)?.iter().position(|&byte| wanted(byte))?)
}

/// Whether no English word continues across `at`. The humps of `camelCase` count as breaks.
pub(super) fn is_word_break(text: &str, at: usize) -> bool {
    let (Some(left), Some(right)) =
        (before(text, at).chars().next_back(), after(text, at).chars().next())
    else {
        return true;
    };
    !(left.is_ascii_alphabetic() && right.is_ascii_alphabetic())
        || left.is_lowercase() && right.is_uppercase()
}

/// Whether `word` is in a list whose entries are separated by spaces, in any letter case.
pub(super) fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}

/// Whether `c` is a digit, or a letter of an alphabet such as Latin, Greek or Cyrillic that puts
/// spaces between words.
pub(super) fn is_spaced_alphanumeric(c: char) -> bool {
    matches!(c, '\0'..='\u{58f}' | '\u{1e00}'..='\u{1fff}') && c.is_alphanumeric()
        || matches!(c, '\u{300}'..='\u{36f}')
}

/// Whether `c` is a Chinese character.
pub(super) fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}')
}
