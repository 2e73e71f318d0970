//! A number as people write it: groups of digits with spaces, dashes, dots or brackets between them.

use std::ops::Range;

use super::scan::{after, before, head, is_listed, leading, trailing, within};

/// The most digits that any number we look for has.
const MAX_DIGITS: usize = 19;

/// Enough for a mobile number that is spelled digit by digit.
const MAX_GROUPS: usize = 11;

const UNITS: &str = "usd eur gbp cny rmb jpy dollars euros pounds yuan yen bytes ms ns seconds times people users rows";

/// The groups of digits that follow each other from one position on. A [`Number`] is the first few of them.
pub(super) struct Groups<'a> {
    text: &'a str,
    start: usize,
    digits: [u8; MAX_DIGITS],
    lengths: [usize; MAX_GROUPS],
    ends: [End; MAX_GROUPS],
    count: usize,
}

/// The state of things at the end of a group.
#[derive(Clone, Copy, Default)]
struct End {
    offset: usize,
    digits: usize,
    /// Closing brackets less opening ones.
    unopened: i8,
}

/// One reading of where a number ends.
pub(super) struct Number<'a> {
    /// Its digits, in ASCII.
    pub(super) digits: &'a [u8],
    /// How many digits each group has.
    pub(super) groups: &'a [usize],
    /// How it is written, with a leading `+` or bracket.
    pub(super) written: &'a str,
    /// All the text before it.
    pub(super) before: &'a str,
    /// All the text after it.
    pub(super) after: &'a str,
}

impl<'a> Groups<'a> {
    /// Reads from the digit at `start` on.
    pub(super) fn at(text: &'a str, start: usize) -> Self {
        let mut groups =
            Self { text, start, digits: [0; _], lengths: [0; _], ends: [0; _], count: 0 };
        let (mut at, mut filled) = (start, 0);
        for (length, end) in groups.lengths.iter_mut().zip(&mut groups.ends) {
            let group = leading(head(after(text, at), MAX_DIGITS + 1), |c| c.is_ascii_digit());
            let room = groups.digits.get_mut(filled..filled + group.len());
            let Some(room) = room.filter(|room| !room.is_empty()) else { break };
            room.copy_from_slice(group.as_bytes());
            (*length, *end) = (group.len(), at + group.len());
            filled += group.len();
            groups.count += 1;
            let Some(separator) =
                SEPARATORS.iter().find(|&&separator| after(text, *end).starts_with(separator))
            else {
                break;
            };
            at = *end + separator.len();
        }
        groups
    }

    /// The readings with at least `min_digits`, longest first.
    pub(super) fn readings(&self, min_digits: usize) -> impl Iterator<Item = Number<'_>> {
        let groups = (1..=self.count).rev().filter_map(|count| self.lengths.get(..count));
        groups
            .map(|groups| (groups, groups.iter().sum()))
            .take_while(move |&(_, digits)| digits >= min_digits)
            .filter_map(|(groups, digits)| self.reading(groups, digits))
    }

    fn reading<'b>(&'b self, groups: &'b [usize], digits: usize) -> Option<Number<'b>> {
        let end = *self.ends.get(groups.len() - 1)?;
        let brackets = within(self.text, self.start..end)
            .bytes()
            .map(|byte| i32::from(byte == b')') - i32::from(byte == b'('));
        let prefixes: &[&str] = match brackets.sum() {
            0 => &["+", ""],
            1 => &["(+", "+(", "("],
            _ => return None,
        };
        let before = prefixes.iter().find_map(|prefix| {
            let rest = before(self.text, self.start).strip_suffix(prefix)?;
            let is_sum = prefix.starts_with('+') && rest.ends_with(|c: char| c.is_ascii_digit());
            (!is_sum).then_some(rest)
        })?;
        let written = within(self.text, before.len()..end);
        Some(Number {
            digits: self.digits.get(..digits)?,
            groups,
            written,
            before,
            after: after(self.text, end),
        })
    }
}

impl Number<'_> {
    /// Where it stands, with `extra` bytes that follow it.
    pub(super) fn range(&self, extra: usize) -> Range<usize> {
        self.before.len()..self.before.len() + self.written.len() + extra
    }

    /// Whether it is the end of something longer, such as `ORD-20240115`.
    pub(super) fn is_joined_before(&self) -> bool {
        let before = self.before.strip_suffix(['-', '_']).unwrap_or(self.before);
        before.ends_with(|c: char| c.is_ascii_alphanumeric())
            || self
                .before
                .strip_suffix('.')
                .is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()))
    }

    /// Whether it is the start of something longer, such as `20240115-001` or `15 10:30`.
    pub(super) fn is_joined_after(&self) -> bool {
        matches!(self.after.as_bytes(), [b'-' | b'.' | b':', b'0'..=b'9', ..])
            || self.after.starts_with(|c: char| c.is_ascii_alphanumeric())
    }

    /// Whether it is no part of something longer.
    pub(super) fn stands_alone(&self) -> bool {
        !self.is_joined_before() && !self.is_joined_after()
    }

    /// Whether it has one decimal point and no other separator.
    pub(super) fn is_decimal(&self) -> bool {
        self.groups.len() == 2 && self.written.contains('.')
    }

    /// Whether a currency, a unit or its cents make it an amount.
    pub(super) fn is_amount(&self) -> bool {
        let (before, after) = (
            self.before.strip_suffix(' ').unwrap_or(self.before),
            self.after.strip_prefix(' ').unwrap_or(self.after),
        );
        let is_letter = |c: char| c.is_ascii_alphabetic();
        let has_cents =
            self.written.split_once('.').is_some_and(|(_, fraction)| fraction.len() <= 2);
        has_cents
            || before.ends_with(['$', '€', '£', '¥', '￥'])
            || after.starts_with(['%', '€', '元', '万', '亿', '円'])
            || is_listed(trailing(before, is_letter), "usd eur gbp cny rmb jpy")
            || is_listed(leading(after, is_letter), UNITS)
    }

    /// Whether it starts with a date, or is a span of years.
    pub(super) fn is_dated(&self) -> bool {
        let mut parts = self
            .written
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|part| part.parse::<u32>().ok());
        let [first, second, third] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        match self.groups {
            [8] | [8, 6] => is_date(first / 10_000, first / 100 % 100, first % 100),
            [4, 1 | 2, 1 | 2, ..] => is_date(first, second, third),
            [1 | 2, 1 | 2, 4, ..] => is_date(third, first, second) || is_date(third, second, first),
            [4, 4] => is_date(first, 1, 1) && is_date(second, 1, 1),
            _ => false,
        }
    }
}

/// Whether these could be a day in the life of someone alive.
pub(super) fn is_date(year: u32, month: u32, day: u32) -> bool {
    (1900..2100).contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day)
}

/// The value of the few ASCII digits in `range`, or 0 if there are not enough.
pub(super) fn value(digits: &[u8], range: Range<usize>) -> u32 {
    digits
        .get(range)
        .unwrap_or_default()
        .iter()
        .fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
}
