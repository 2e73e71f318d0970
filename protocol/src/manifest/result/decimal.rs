//! Numbers without floating point, so that ranges, sums and noise are exact.

use std::fmt;

use serde::Deserialize;

const PLACES: usize = 9;

/// A number in billionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "f64")]
pub struct Decimal(pub i128);

impl Decimal {
    /// 1.
    pub const ONE: Self = Self(10_i128.pow(PLACES as u32));

    /// 10²⁰. The sum of all the numbers in a result stays far from overflow.
    const LIMIT: i128 = 10_i128.pow(20) * Self::ONE.0;

    /// The number in `text`, such as `-1.5` or `2e3`, rounded down to billionths and held within
    /// ±10²⁰. Two numbers that a sensitivity bounds are still within it afterwards.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (digits, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        // How many digits, from the next one on, stand for a billionth or more.
        let mut wanted = (whole.len() + PLACES) as i64 + i64::from(exponent);
        let (mut size, mut is_cut) = (0, false);
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = digit.to_digit(10)?;
            match wanted {
                1.. => size = Self::LIMIT.min(size * 10 + i128::from(digit)),
                _ => is_cut |= digit > 0,
            }
            wanted -= 1;
        }
        let size = size.saturating_mul(10_i128.pow(wanted.clamp(0, 30) as u32));
        Some(Self(match text.starts_with('-') {
            true => -Self::LIMIT.min(size.saturating_add(is_cut.into())),
            false => Self::LIMIT.min(size),
        }))
    }

    /// Whether it is what was written, and not the limit that it was held to.
    pub fn is_within_limits(&self) -> bool {
        self.0.abs() < Self::LIMIT
    }

    /// The greatest multiple of `step` that is no greater.
    pub fn floor(self, step: Self) -> Self {
        Self(self.0 - self.0.checked_rem_euclid(step.0).unwrap_or(0))
    }

    /// The nearest multiple of `step`. Halves go up.
    pub fn round(self, step: Self) -> Self {
        Self(self.0 + step.0 / 2).floor(step)
    }
}

impl TryFrom<f64> for Decimal {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        let text = number.to_string();
        let fits =
            |read: &Self| number.abs() <= 1e15 && (number == 0.0 || read.to_string() == text);
        let read = Self::parse(&text).filter(fits);
        read.ok_or("a number here is within ±1e15, and has at most nine decimal places")
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, one) = (self.0.unsigned_abs(), Self::ONE.0.unsigned_abs());
        write!(f, "{}{}", if self.0 < 0 { "-" } else { "" }, size / one)?;
        match size % one {
            0 => Ok(()),
            fraction => f.write_str(format!(".{fraction:0PLACES$}").trim_end_matches('0')),
        }
    }
}
