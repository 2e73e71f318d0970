//! Free text in valid UTF-8, in which all that starts like a placeholder is one that exists.

use std::ops::RangeInclusive;

use super::automaton::{Grammar, Id};
use crate::embedded::placeholders::Names;

/// Where a text stands, which decides how control characters and quotes are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setting {
    Answer,
    JsonString,
}

const TAIL: RangeInclusive<u8> = 0x80..=0xBF;

/// The well-formed sequences of more than one byte, from the Unicode standard.
const MULTIBYTE: [&[RangeInclusive<u8>]; 8] = [
    &[0xC2..=0xDF, TAIL],
    &[0xE0..=0xE0, 0xA0..=0xBF, TAIL],
    &[0xE1..=0xEC, TAIL, TAIL],
    &[0xED..=0xED, 0x80..=0x9F, TAIL],
    &[0xEE..=0xEF, TAIL, TAIL],
    &[0xF0..=0xF0, 0x90..=0xBF, TAIL, TAIL],
    &[0xF1..=0xF3, TAIL, TAIL, TAIL],
    &[0xF4..=0xF4, 0x80..=0x8F, TAIL, TAIL],
];

const CAPITAL: RangeInclusive<u8> = b'A'..=b'Z';
const DIGIT: RangeInclusive<u8> = b'0'..=b'9';

impl Grammar {
    /// Any text whose placeholders are among `names`.
    pub(super) fn text(&mut self, names: &Names, setting: Setting, next: Id) -> Id {
        let item = |grammar: &mut Self, again| {
            let bracketed =
                [grammar.placeholder(names, again), grammar.other_bracket(setting, again)];
            let bracketed = grammar.choice(bracketed);
            let nested = grammar.repeat(|grammar, again| grammar.literal("[", again), bracketed);
            let plain = grammar.character(setting, |byte| byte == b'[', again);
            grammar.choice([plain, nested])
        };
        self.repeat(item, next)
    }

    /// One of `names`, in its brackets.
    pub(super) fn placeholder(&mut self, names: &Names, next: Id) -> Id {
        let options: Vec<_> =
            names.iter().map(|it| self.literal(&format!("[{it}]"), next)).collect();
        self.choice(options)
    }

    /// Brackets as in `[1]`, `[a link]` or `[TODO]`: no `_` follows the capitals after them.
    fn other_bracket(&mut self, setting: Setting, next: Id) -> Id {
        let continues_name = |byte: u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'[');
        let after_word = self.character(setting, continues_name, next);
        let word =
            self.repeat(|grammar, again| grammar.class(&[CAPITAL, DIGIT], again), after_word);
        let word = self.class(&[CAPITAL], word);
        let no_word = self.character(setting, |byte| byte == b'[' || CAPITAL.contains(&byte), next);
        let inside = self.choice([word, no_word]);
        self.literal("[", inside)
    }

    /// One character, but no ASCII one that `is_excluded`.
    pub(super) fn character(
        &mut self,
        setting: Setting,
        is_excluded: impl Fn(u8) -> bool,
        next: Id,
    ) -> Id {
        let is_plain = |byte: u8| match setting {
            Setting::Answer => !byte.is_ascii_control() || b"\t\n\r".contains(&byte),
            Setting::JsonString => !byte.is_ascii_control() && !b"\"\\".contains(&byte),
        };
        let ascii: Vec<_> =
            (0..0x80).filter(|&byte| is_plain(byte) && !is_excluded(byte)).collect();
        let runs = ascii.chunk_by(|byte, following| byte + 1 == *following);
        let runs: Vec<_> = runs.filter_map(|run| Some(*run.first()?..=*run.last()?)).collect();

        let mut options = vec![self.class(&runs, next)];
        for sequence in MULTIBYTE {
            options.push(sequence.chunks(1).rfold(next, |next, byte| self.class(byte, next)));
        }
        if setting == Setting::JsonString {
            // There is no `\u`, in which a bracket could hide.
            options.extend([r#"\""#, r"\\", r"\n", r"\t"].map(|escape| self.literal(escape, next)));
        }
        self.choice(options)
    }
}
