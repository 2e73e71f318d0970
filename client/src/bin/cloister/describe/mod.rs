//! An enclave in plain words: its machine, its code and what its manifest allows.

mod access;
mod detector;
mod machine;
mod manifest;
mod offer;
mod result;
mod review;
mod route;

use cloister::Enclave;
use cloister_attestation::Policy;
use cloister_protocol::PublicKey;

use crate::terminal::one_line;
pub use machine::{caveats, facts, labelled_facts, note_simulator, platform, row};
pub use manifest::{Sentence, allows};

/// What it means that a profile follows the holder of `key`.
pub fn following(key: PublicKey) -> String {
    format!(
        "The profile follows the owner's key {key}. Whoever holds that key can change the code and \
         the manifest, and so what happens to your data, without asking you. You are told of a \
         change, but nothing waits for your answer."
    )
}

/// All that a person should know of a verified enclave.
pub fn enclave(Enclave { verified, bundle, .. }: &Enclave, policy: &Policy) -> String {
    let claims = verified.claims();
    let (name, platform) = (one_line(&bundle.manifest().name), platform(claims));
    let mut lines =
        vec![format!("Verified \"{name}\" on {platform}, with evidence made for this connection.")];
    lines.push(row("manifest", bundle.digest()));
    lines.extend(facts(claims));
    lines.extend(caveats(claims, policy).iter().map(|caveat| format!("Note that {caveat}.")));
    lines.push(String::new());
    lines.extend(allows(bundle).iter().map(Sentence::in_place));
    lines.join("\n")
}
