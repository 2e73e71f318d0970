//! International bank account numbers (ISO 13616).

use std::ops::Range;

use super::scan::{after, before, head, is_listed, leading, tail};

/// The IBAN whose check digits start at `check_digits`.
///
/// It ends where its country's length says, so the word after it stays out. A wrong checksum passes
/// only if the word "IBAN" comes shortly before.
pub(super) fn around(text: &str, check_digits: usize) -> Option<Range<usize>> {
    let start = check_digits.checked_sub(2)?;
    let &[first, second, b'0'..=b'9', b'0'..=b'9'] = text.as_bytes().get(start..start + 4)? else {
        return None;
    };
    let length = length_in(&[first.to_ascii_uppercase(), second.to_ascii_uppercase()])?;

    let mut end = start;
    for _ in 0..length {
        end += leading(head(after(text, end), 2), |c| matches!(c, ' ' | '-')).len();
        end += after(text, end).starts_with(|c: char| c.is_ascii_alphanumeric()).then_some(1)?;
    }
    let (before, iban) = (before(text, start), text.get(start..end)?);
    let announced = || {
        tail(before, 24)
            .split(|c: char| !c.is_ascii_alphabetic())
            .any(|word| is_listed(word, "iban"))
    };
    let in_word = |c: char| c.is_ascii_alphanumeric();
    let stands_alone = !before.ends_with(in_word) && !after(text, end).starts_with(in_word);
    (stands_alone && passes_mod_97(iban) || announced()).then_some(start..end)
}

fn passes_mod_97(iban: &str) -> bool {
    let rotated = after(iban, 4).chars().chain(before(iban, 4).chars());
    let values = rotated.filter_map(|c| c.to_digit(36));
    values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
}

/// How long the IBANs of a country in the registry are.
fn length_in(country: &[u8; 2]) -> Option<usize> {
    Some(match country {
        b"NO" => 15,
        b"BE" => 16,
        b"DK" | b"FI" | b"FK" | b"FO" | b"GL" | b"NL" | b"SD" => 18,
        b"MK" | b"SI" => 19,
        b"AT" | b"BA" | b"EE" | b"KZ" | b"LT" | b"LU" | b"MN" | b"XK" => 20,
        b"CH" | b"HR" | b"LI" | b"LV" => 21,
        b"BG" | b"BH" | b"CR" | b"DE" | b"GB" | b"GE" | b"IE" | b"ME" | b"RS" | b"VA" => 22,
        b"AE" | b"GI" | b"IL" | b"IQ" | b"OM" | b"SO" | b"TL" => 23,
        b"AD" | b"CZ" | b"ES" | b"MD" | b"PK" | b"RO" | b"SA" | b"SE" | b"SK" | b"TN" | b"VG" => 24,
        b"LY" | b"PT" | b"ST" => 25,
        b"IS" | b"TR" => 26,
        b"BI" | b"DJ" | b"FR" | b"GR" | b"IT" | b"MC" | b"MR" | b"SM" => 27,
        b"AL" | b"AZ" | b"BY" | b"CY" | b"DO" | b"GT" | b"HN" | b"HU" | b"LB" | b"NI" | b"PL"
        | b"SV" => 28,
        b"BR" | b"EG" | b"PS" | b"QA" | b"UA" => 29,
        b"JO" | b"KW" | b"MU" | b"YE" => 30,
        b"MT" | b"SC" => 31,
        b"LC" => 32,
        b"RU" => 33,
        _ => return None,
    })
}
