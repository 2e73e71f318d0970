//! Texts that never repeat, with an email address and a phone number in each kilobyte.

use std::cell::Cell;

/// What each address ends in.
pub const DOMAIN: &str = "@example.com";
/// What follows each address, and stands nowhere else.
pub const AFTER_ADDRESS: &str = " or call ";

const WORDS: &str = "the customer wrote that a parcel was late and asked for refund of 49.90 on \
    2026-03-14 because order A-1001 never came we checked with carrier 请 帮我 查一下 订单 退款 谢谢";

/// Each of these gives the same texts in the same order. JSON needs no escapes for them.
pub struct Texts {
    words: Vec<&'static str>,
    state: Cell<u64>,
}

impl Texts {
    pub fn new() -> Self {
        Self { words: WORDS.split(' ').collect(), state: Cell::new(1) }
    }

    pub fn next(&self, bytes: usize) -> String {
        let mut text = String::with_capacity(bytes + 128);
        while text.len() < bytes {
            let end = bytes.min(text.len() + 1024);
            let (user, phone) = (self.draw(), self.draw() % 100_000_000);
            text += &format!("mail u{user}{DOMAIN}{AFTER_ADDRESS}138{phone:08}. ");
            while text.len() < end {
                text.extend([self.words[self.draw() % self.words.len()], " "]);
            }
        }
        text
    }

    fn draw(&self) -> usize {
        self.state.update(|state| state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
        (self.state.get() >> 33) as usize
    }
}
