//! Picks skills by a user's own words, with one search and no model.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use cloister_protocol::manifest::{Manifest, ManifestError};
use indexmap::IndexMap;

use super::terms::{spell, subject, words};
use crate::boundary::{HIDDEN, visible};

/// Of a long message, so many bytes are read at either end. That is where people put the request.
const READ: usize = 4096;

/// A message of so few words that picks nothing is a reply, such as "yes" or "the blue one".
const REPLY_WORDS: usize = 3;

/// A longer message says for itself what it is about.
const FOLLOW_UP_WORDS: usize = 30;

/// Words that point back at what was said before.
const BACK: &str = "again|also|another|as well|else|go ahead|he|her|him|his|how about|instead|it|\
    its|more|ones|other|others|previous|rest|retry|same|she|that|their|them|these|they|those|too|\
    what about|this one|first one|second one|last one|next one|which one|\
    他|她|它|那|这 些|这 样|另|其 余|还 有|再|也|呢|同 样|刚 才|上 面|继 续|重 试";

/// Words that do so at the start of a message.
const OPENERS: &str = "actually|and|but|no|now|ok|okay|or|sorry|sure|then|yes|好|对|是|不|嗯";

pub(super) struct Intent {
    terms: AhoCorasick,
    /// For each term, the cues that have it.
    cues_of: Vec<Vec<usize>>,
    cues: Vec<Cue>,
}

/// One of a skill's words or examples.
struct Cue {
    skill: usize,
    /// How many of its terms a message must have.
    needed: usize,
}

impl Intent {
    pub fn new(manifest: &Manifest) -> Result<Self, ManifestError> {
        let (mut cues, mut cues_of) = (Vec::new(), IndexMap::<String, Vec<usize>>::new());
        for (index, (name, skill)) in manifest.skills.iter().enumerate() {
            let phrases = skill.words.iter().map(|text| {
                let words = words(text);
                ("words", text, Vec::from_iter((!words.is_empty()).then(|| spell(&words))))
            });
            let examples = skill.examples.iter().map(|it| ("examples", it, subject(&words(it))));
            for (key, text, terms) in phrases.chain(examples) {
                if terms.is_empty() {
                    let message = format!("{text:?} has no word that would tell a question apart");
                    return Err(ManifestError::at(format!("skills.{name}.{key}"), message));
                }
                let needed = terms.len().div_ceil(2);
                for term in terms {
                    cues_of.entry(term).or_default().push(cues.len());
                }
                cues.push(Cue { skill: index, needed });
            }
        }
        let terms =
            AhoCorasick::new(cues_of.keys()).map_err(|error| ManifestError::at("skills", error))?;
        Ok(Self { terms, cues_of: cues_of.into_values().collect(), cues })
    }

    /// The places in the manifest of the skills that a user's masked `messages` pick, the newest of
    /// which comes first. A follow-up also has the skills of the message before it.
    pub fn pick<'t>(&self, messages: impl Iterator<Item = &'t str>) -> BTreeSet<usize> {
        let mut skills = BTreeSet::new();
        for message in messages {
            let words = words(&ends(message));
            let own = self.picked_by(&words);
            let is_reply = own.is_empty() && words.len() <= REPLY_WORDS;
            skills.extend(own);
            if !is_reply && !points_back(&words) {
                break;
            }
        }
        skills
    }

    fn picked_by(&self, words: &[String]) -> Vec<usize> {
        let spelled = spell(words);
        let found: BTreeSet<_> =
            self.terms.find_overlapping_iter(&spelled).map(|it| it.pattern().as_usize()).collect();
        let mut hits: Vec<_> =
            found.into_iter().filter_map(|term| self.cues_of.get(term)).flatten().collect();
        hits.sort();
        let met = hits.chunk_by(PartialEq::eq).filter_map(|hits| {
            self.cues.get(**hits.first()?).filter(|cue| hits.len() >= cue.needed)
        });
        met.map(|cue| cue.skill).collect()
    }
}

/// What is read of `masked`. The `EMAIL` of a placeholder is no word of the user's.
fn ends(masked: &str) -> String {
    let mut text = visible(masked);
    if text.len() > 2 * READ {
        let middle = text.floor_char_boundary(READ)..text.floor_char_boundary(text.len() - READ);
        text.replace_range(middle, HIDDEN.encode_utf8(&mut [0; 4]));
    }
    text
}

fn points_back(words: &[String]) -> bool {
    let is_at = |at: usize, phrase: &str| {
        let mut rest = words.iter().skip(at);
        phrase.split(' ').all(|word| rest.next().is_some_and(|it| it == word))
    };
    words.len() <= FOLLOW_UP_WORDS
        && (OPENERS.split('|').any(|opener| is_at(0, opener))
            || BACK.split('|').any(|phrase| (0..words.len()).any(|at| is_at(at, phrase))))
}
