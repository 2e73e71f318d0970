//! Draws the next token as the caller asked, from those that a grammar allows.

use cloister_protocol::api::Sampling;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;

use super::grammar::Cursor;
use super::vocabulary::Vocabulary;

/// The seed for which llama.cpp picks a random one.
const RANDOM_SEED: u32 = u32::MAX;

pub(super) struct Sampler(LlamaSampler);

impl Sampler {
    /// A sampler for a reply of up to `limit` tokens. It is greedy unless `sampling` says otherwise.
    pub fn new(sampling: Sampling, vocabulary: i32, limit: usize) -> Self {
        let Sampling { temperature, top_p, presence_penalty, frequency_penalty, seed, .. } =
            sampling;
        let [frequency, presence] =
            [frequency_penalty, presence_penalty].map(|it| it.unwrap_or(0.0) as f32);
        let window = i32::try_from(limit).unwrap_or(i32::MAX);
        let mut chain = vec![LlamaSampler::penalties(vocabulary, window, 1.0, frequency, presence)];
        // `top_p` would mean nothing to a greedy sampler, so alone it brings OpenAI's temperature.
        match temperature.or(top_p.and(Some(1.0))).filter(|&it| it > 1e-6) {
            None => chain.push(LlamaSampler::greedy()),
            Some(temperature) => chain.extend([
                LlamaSampler::temp(temperature as f32),
                LlamaSampler::top_p(top_p.unwrap_or(1.0) as f32, 1),
                LlamaSampler::dist(
                    seed.map_or(RANDOM_SEED, |seed| seed.rem_euclid(RANDOM_SEED.into()) as u32),
                ),
            ]),
        }
        Self(LlamaSampler::chain_simple(chain))
    }

    /// Draws from `candidates` until a token fits at `cursor`. The first nearly always does, which
    /// saves checking the whole vocabulary.
    pub fn draw(
        &mut self,
        mut candidates: LlamaTokenDataArray,
        vocabulary: &Vocabulary<'_>,
        cursor: &mut Cursor<'_>,
    ) -> Option<LlamaToken> {
        let mut openings = None;
        while !candidates.data.is_empty() {
            let token = candidates.clone().with_sampler(&mut self.0).selected_token()?;
            if vocabulary.fits(token, cursor) {
                return Some(token);
            }
            cursor.abandon_quotes();
            let openings = openings.get_or_insert_with(|| cursor.next_bytes());
            let may_fit = |other| {
                vocabulary.piece(other).first().is_some_and(|it| openings.binary_search(it).is_ok())
            };
            candidates
                .data
                .retain(|it| it.id() != token && (may_fit(it.id()) || vocabulary.ends(it.id())));
        }
        None
    }

    /// Notes that `token` was written, for the penalties.
    pub fn accept(&mut self, token: LlamaToken) {
        self.0.accept(token);
    }
}
