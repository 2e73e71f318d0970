//! Who said what in a conversation, and what each tool was sent. The gate judges literals by it.

use cloister_protocol::Plaintext;
use cloister_protocol::manifest::Origin;
use serde::{Deserialize, Serialize};

use crate::placeholder;
use crate::vault::{Echoes, essence, values_in};

/// Stands between texts, and where a placeholder was, so that no literal spans either.
const BREAK: char = '\0';

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    sources: Vec<Source>,
    calls: Vec<Sent>,
}

/// The visible part of what one origin supplied. It is the masked text, so that whether a literal
/// passes says nothing about a hidden value.
#[derive(Serialize, Deserialize)]
struct Source {
    origin: Origin,
    text: String,
    /// How many calls had been made by then.
    after_calls: usize,
}

/// One call that passed the gate.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub tool: String,
    /// What the model wrote itself.
    pub literals: Vec<String>,
    /// The essence of each value that was released.
    pub values: Vec<Plaintext>,
}

impl Ledger {
    pub fn record_text(&mut self, origin: &Origin, masked: &str) {
        let after_calls = self.calls.len();
        let recent = self.sources.iter_mut().rev();
        let mut recent = recent.take_while(|source| source.after_calls == after_calls);
        let visible = placeholder::split(masked).flat_map(|(before, _)| [before, "\0"]);
        match recent.find(|source| source.origin == *origin) {
            Some(source) => source.text.extend(visible),
            None => self.sources.push(Source {
                origin: origin.clone(),
                text: visible.collect(),
                after_calls,
            }),
        }
    }

    pub fn record_call(&mut self, call: Sent) {
        self.calls.push(call);
    }

    /// Whether `literal` stands as a whole in text that one of `origins` supplied.
    pub fn vouches_for(&self, literal: &str, origins: &[Origin]) -> bool {
        !literal.contains(BREAK)
            && self.sources.iter().any(|source| {
                origins.iter().any(|origin| origin.admits(&source.origin))
                    && stands_whole(&source.text, literal)
                    && !self.may_be_echo(source, literal)
            })
    }

    /// What the result of the last call may be repeating.
    pub fn echoes(&self) -> Echoes<'_> {
        let Some(last) = self.calls.last() else { return Echoes::default() };
        let written = self.calls.iter().flat_map(|call| &call.literals);
        let sent = self.calls.iter().filter(|call| call.tool == last.tool).flat_map(|call| {
            let literals = call.literals.iter().flat_map(|literal| values_in(literal));
            literals.chain(call.values.iter().cloned())
        });
        Echoes {
            written: written.map(String::as_str).collect(),
            arguments: last.literals.iter().map(|literal| essence(literal)).collect(),
            sent: sent.collect(),
        }
    }

    /// Whether the model had itself sent `literal` to the tool that `source` came from.
    fn may_be_echo(&self, source: &Source, literal: &str) -> bool {
        let Origin::Tool { tool, .. } = &source.origin else { return false };
        let earlier = self.calls.iter().take(source.after_calls).filter(|call| call.tool == *tool);
        earlier.flat_map(|call| &call.literals).any(|written| {
            essence(written) == essence(literal)
                || stands_whole(&written.to_lowercase(), &literal.to_lowercase())
        })
    }
}

/// Whether `literal` is in `text` and not as part of a longer word, number, address or code.
fn stands_whole(text: &str, literal: &str) -> bool {
    !literal.trim().is_empty()
        && text.match_indices(literal).any(|(start, _)| {
            let (before, rest) = text.split_at(start);
            !continues(before.chars().rev(), literal.chars().next())
                && !continues(rest.split_at(literal.len()).1.chars(), literal.chars().next_back())
        })
}

/// Whether the characters that lead away from a literal's `edge` belong with it.
fn continues(outward: impl Iterator<Item = char>, edge: Option<char>) -> bool {
    // Chinese and Japanese have no spaces between words, so any such character may end one.
    let spelled = |c: char| c.is_alphanumeric() && !('\u{2E80}'..='\u{9FFF}').contains(&c);
    let mut outward = outward.take(4).peekable();
    let is_number = edge.is_some_and(|c| c.is_ascii_digit());
    if is_number && outward.next_if(|c| matches!(c, ',' | ':')).is_some() {
        return outward.next().is_some_and(|c| c.is_ascii_digit());
    }
    edge.is_some_and(|c| c.is_ascii() || spelled(c))
        && outward.find(|&c| !"-_.@/+%\\".contains(c)).is_some_and(spelled)
}

#[cfg(test)]
mod tests {
    use super::stands_whole;

    #[test]
    fn a_literal_must_not_be_part_of_something_longer() {
        for (text, literal, whole) in [
            ("cancel A-1001.", "A-1001", true),
            ("id:A-1001, please", "A-1001", true),
            ("取消订单A-1001吧", "A-1001", true),
            ("查一下张伟的订单", "张伟", true),
            ("pay 500, then stop", "500", true),
            ("A-10012 and A-1001", "A-1001", true),
            ("cancel A-1001", "A-100", false),
            ("cancel A-1001", "1001", false),
            ("pay 1,500", "500", false),
            ("pay 12.50", "12", false),
            ("see shop.example.com", "example.com", false),
            ("Zoë", "Zo", false),
            ("a b", " ", false),
            ("a b", "", false),
        ] {
            assert_eq!(stands_whole(text, literal), whole, "{literal:?} in {text:?}");
        }
    }
}
