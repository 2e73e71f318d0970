//! What a host can do to one record without reading it, and how it picks that record by size.

use super::{Act, Record, Tap, Way};

#[derive(Clone, Copy)]
pub enum Trick {
    /// Flips a bit of the byte at this place in the ciphertext.
    Flip(usize),
    Drop,
    /// Drops it, and makes up the length with a copy of the next one that fits the aim.
    DropAndFill,
    /// Sends it twice.
    Repeat,
    /// Sends the last one that fitted the aim in its place.
    Replay,
    /// Lets it change places with the next one that fits the aim.
    Swap,
    /// Ends the connection in the middle of it.
    Cut,
    /// See [`Act::Detain`].
    Detain,
}

#[derive(Clone, Copy)]
pub struct Aim {
    pub way: Way,
    /// Whether a record fits, given those before it.
    pub fits: fn(&Record, &[Record]) -> bool,
    /// How many that fit are let through first.
    pub skip: usize,
}

impl Trick {
    /// Has `tap` play this once.
    pub fn play(self, tap: &Tap, mut aim: Aim) {
        let (mut held, mut is_over) = (Vec::<Vec<u8>>::new(), false);
        tap.meddle(move |record, before| {
            if is_over || record.way != aim.way {
                return Act::Pass;
            }
            let act = match (aim.takes(record, before), held.split_first()) {
                (false, None) => return Act::Pass,
                (true, None) if aim.skip > 0 => {
                    aim.skip -= 1;
                    return Act::Pass;
                }
                (true, None) => self.begin(record, before, aim),
                (false, Some(_)) => Act::Hold,
                (true, Some((first, between))) => {
                    let last = if matches!(self, Self::Swap) { first } else { &record.bytes };
                    Act::Send([&record.bytes[..], &between.concat(), last].concat())
                }
            };
            is_over = !matches!(act, Act::Hold);
            held.push(record.bytes.clone());
            act
        });
    }

    /// What becomes of the record that is aimed at.
    pub fn begin(self, record: &Record, before: &[Record], aim: Aim) -> Act {
        let mut bytes = record.bytes.clone();
        match self {
            Self::Flip(at) => {
                // With this bit, letters, digits and spaces stay text that JSON takes as it is.
                bytes[5 + at] ^= 4;
                Act::Send(bytes)
            }
            Self::Drop => Act::Send(Vec::new()),
            Self::Repeat => Act::Send(bytes.repeat(2)),
            Self::Replay => {
                let last = (0..before.len()).rfind(|&at| aim.takes(&before[at], &before[..at]));
                Act::Send(last.map_or(bytes, |at| before[at].bytes.clone()))
            }
            Self::DropAndFill | Self::Swap => Act::Hold,
            Self::Cut => Act::Cut(bytes[..bytes.len() / 2].into()),
            Self::Detain => Act::Detain,
        }
    }
}

impl Aim {
    pub fn takes(&self, record: &Record, before: &[Record]) -> bool {
        record.way == self.way && record.is_encrypted() && (self.fits)(record, before)
    }
}
