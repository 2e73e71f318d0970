//! Puts the real values back into an answer, as it streams.

mod links;

use cloister_protocol::Plaintext;

use crate::vault::Vault;
use links::Links;

#[derive(Default)]
pub(crate) struct Restorer {
    /// Text from an opening bracket on, while it may still become a placeholder.
    held: String,
    /// Follows the restored text, which is what a renderer will read.
    links: Links,
}

impl Restorer {
    /// Takes the next part of the model's text, and returns all that is now certain.
    pub fn push(&mut self, vault: &Vault, text: &str) -> Plaintext {
        let mut restored = Plaintext::default();
        for c in text.chars() {
            if c == '[' {
                self.release(&mut restored);
            }
            self.held.push(c);
            if !self.held.starts_with('[') || self.links.in_address() {
                self.release(&mut restored);
            } else if let Some((_, value, _)) = vault.look_up(&self.held).filter(|(.., entry)| entry.reveal) {
                value.expose().clone_into(&mut self.held);
                self.release(&mut restored);
            } else if !vault.could_become_placeholder(&self.held) {
                self.release(&mut restored);
            }
        }
        restored
    }

    /// What was held back, now that nothing follows.
    pub fn flush(&mut self) -> Plaintext {
        let mut rest = Plaintext::default();
        self.release(&mut rest);
        rest
    }

    fn release(&mut self, restored: &mut Plaintext) {
        self.held.chars().for_each(|c| self.links.push(c));
        restored.push_str(&self.held);
        self.held.clear();
    }
}
