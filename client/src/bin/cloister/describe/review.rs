//! What the owner may read of conversations, in plain words.

use cloister_protocol::manifest::{Manifest, Transcripts};
use cloister_protocol::review::{List, Mark};

pub fn sentences(manifest: &Manifest) -> Vec<String> {
    if manifest.transcripts == Transcripts::None {
        return vec!["No transcripts are kept, so nobody can read any.".into()];
    }
    let keep = humantime::format_duration(manifest.review.keep);
    let mut sentences = vec![format!(
        "The owner keeps masked transcripts for {keep}: all that the model read and wrote. Only \
         the owner's word holds them to that time."
    )];
    for Mark { list, name } in manifest.marks() {
        let locked = match list {
            List::Tool | List::Skill => {
                format!("a turn that uses it, and the {} after it", manifest.review.lock_after)
            }
            List::Knowledge | List::User => "its conversations, from the turn that meets it".into(),
            List::Word => continue,
        };
        let list = <&str>::from(list);
        let sentence =
            format!("The {list} {name} is marked, so the owner gets no text of {locked}.");
        sentences.push(sentence);
    }
    sentences
}
