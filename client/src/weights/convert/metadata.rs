//! A checkpoint's configuration and tokenizer, under the keys that llama.cpp reads.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;

use serde::Deserialize;

use super::gguf::Value;

/// llama.cpp's types of token. Text from outside is never read as a control token.
const NORMAL: i32 = 1;
const CONTROL: i32 = 3;

/// `config.json`.
#[derive(Deserialize)]
pub(super) struct Config {
    hidden_size: u32,
    num_attention_heads: NonZeroU32,
    pub num_hidden_layers: u32,
    num_key_value_heads: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
    bos_token_id: u32,
    eos_token_id: u32,
}

/// `tokenizer.json`.
#[derive(Deserialize)]
pub(super) struct Tokenizer {
    added_tokens: Vec<AddedToken>,
    model: BytePairs,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
}

#[derive(Deserialize)]
struct BytePairs {
    vocab: BTreeMap<String, u32>,
    merges: Vec<String>,
}

/// `tokenizer_config.json`.
#[derive(Deserialize)]
pub(super) struct Chat {
    chat_template: String,
}

impl Config {
    /// How many rows of an attention matrix belong to one head.
    pub fn head_size(&self) -> u32 {
        self.hidden_size / self.num_attention_heads
    }
}

pub(super) fn describe(
    config: &Config,
    tokenizer: Tokenizer,
    chat: Chat,
) -> Vec<(&'static str, Value)> {
    let added: HashSet<_> = tokenizer.added_tokens.iter().map(|token| token.id).collect();
    let tokens: BTreeMap<_, _> =
        tokenizer.model.vocab.into_iter().map(|(text, id)| (id, text)).collect();
    let types = tokens.keys().map(|id| if added.contains(id) { CONTROL } else { NORMAL });
    vec![
        ("general.architecture", Value::Text("llama".into())),
        ("general.quantization_version", Value::U32(2)),
        ("llama.block_count", Value::U32(config.num_hidden_layers)),
        ("llama.context_length", Value::U32(config.max_position_embeddings)),
        ("llama.embedding_length", Value::U32(config.hidden_size)),
        ("llama.feed_forward_length", Value::U32(config.intermediate_size)),
        ("llama.attention.head_count", Value::U32(config.num_attention_heads.get())),
        ("llama.attention.head_count_kv", Value::U32(config.num_key_value_heads)),
        ("llama.attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
        ("llama.rope.dimension_count", Value::U32(config.head_size())),
        ("llama.rope.freq_base", Value::F32(config.rope_theta)),
        ("tokenizer.ggml.model", Value::Text("gpt2".into())),
        ("tokenizer.ggml.pre", Value::Text("smollm".into())),
        ("tokenizer.ggml.token_type", Value::I32s(types.collect())),
        ("tokenizer.ggml.tokens", Value::Texts(tokens.into_values().collect())),
        ("tokenizer.ggml.merges", Value::Texts(tokenizer.model.merges)),
        ("tokenizer.ggml.bos_token_id", Value::U32(config.bos_token_id)),
        ("tokenizer.ggml.eos_token_id", Value::U32(config.eos_token_id)),
        ("tokenizer.ggml.add_bos_token", Value::Bool(false)),
        ("tokenizer.chat_template", Value::Text(chat.chat_template)),
    ]
}
