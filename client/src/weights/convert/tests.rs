//! The formats byte for byte, and a whole conversion of a tiny checkpoint.

use half::{bf16, f16};
use serde_json::json;

use super::gguf::{Entry, Value};
use super::*;

fn bytes(weights: impl IntoIterator<Item = f32>) -> Vec<u8> {
    weights.into_iter().flat_map(|weight| bf16::from_f32(weight).to_le_bytes()).collect()
}

fn encode(encoding: Encoding, weights: impl IntoIterator<Item = f32>) -> Vec<u8> {
    let mut out = Vec::new();
    encoding.encode(&bytes(weights), &mut out);
    out
}

#[test]
fn four_bits_pair_each_weight_with_the_one_half_a_block_on() {
    let mut weights = [0.0; 32];
    (weights[0], weights[1], weights[16], weights[31]) = (4.0, 1.2, -4.0, -0.3);
    let block = encode(Encoding::Q4_0, weights);
    assert_eq!(block[..2], f16::from_f32(-0.5).to_le_bytes());
    assert_eq!(block[2..], [&[0xF0, 0x86][..], &[0x88; 13], &[0x98]].concat());
}

#[test]
fn eight_bits_round_to_the_nearest_level() {
    let block = encode(Encoding::Q8_0, [-127.0, 127.0, 1.4, -1.6].into_iter().chain([0.0; 28]));
    assert_eq!(block[..2], f16::ONE.to_le_bytes());
    assert_eq!(block[2..7], [-127_i8, 127, 1, -2, 0].map(i8::cast_unsigned));
    assert_eq!(block.len(), Encoding::Q8_0.size(32));
}

#[test]
fn a_block_of_zeros_stays_zero() {
    assert_eq!(encode(Encoding::Q8_0, [0.0; 32]), [0; 34]);
    assert_eq!(encode(Encoding::Q4_0, [0.0; 32])[2..], [0x88; 16]);
}

#[test]
fn the_header_aligns_every_tensor() {
    let first = Entry { name: "a".into(), shape: vec![32, 2], encoding: Encoding::Q4_0 };
    let second = Entry { name: "b".into(), shape: vec![3], encoding: Encoding::F32 };
    let header = gguf::header(&[("k", Value::Texts(vec!["v".into()]))], &[&first, &second]);
    let expected = [
        "47475546 03000000 0200000000000000 0100000000000000",
        "0100000000000000 6b 09000000 08000000 0100000000000000 0100000000000000 76",
        "0100000000000000 61 02000000 2000000000000000 0200000000000000 02000000 0000000000000000",
        "0100000000000000 62 01000000 0300000000000000 00000000 4000000000000000",
        &"00".repeat(28),
    ];
    assert_eq!(hex::encode(header), expected.concat().replace(' ', ""));
}

/// One layer with eight heads of four rows, in which every weight is the number of its row.
fn checkpoint(directory: &Path) -> Checkpoint {
    let layer = ["q", "k", "v", "o"].map(|it| format!("self_attn.{it}_proj")).into_iter();
    let layer = layer.chain(["gate", "up", "down"].map(|it| format!("mlp.{it}_proj")));
    let layer = layer.chain(["input", "post_attention"].map(|it| format!("{it}_layernorm")));
    let names =
        layer.map(|it| format!("layers.0.{it}")).chain(["embed_tokens".into(), "norm".into()]);
    let data = bytes((0..32).flat_map(|row| [row as f32; 32]));
    let tensors = names.map(|name| {
        let shape = if name.ends_with("norm") { vec![32] } else { vec![32, 32] };
        let data = &data[..2 * shape.iter().product::<usize>()];
        let view = safetensors::tensor::TensorView::new(safetensors::Dtype::BF16, shape, data);
        (format!("model.{name}.weight"), view.unwrap())
    });
    let config = json!({
        "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1,
        "num_attention_heads": 8, "num_key_value_heads": 8, "max_position_embeddings": 64,
        "rms_norm_eps": 1e-5, "rope_theta": 10000, "bos_token_id": 0, "eos_token_id": 0,
    });
    let tokenizer = json!({ "added_tokens": [], "model": { "vocab": { "a": 0 }, "merges": [] } });
    let write = |name: &str, contents: Vec<u8>| {
        fs::write(directory.join(name), contents).unwrap();
        directory.join(name)
    };
    Checkpoint {
        config: write("config", config.to_string().into()),
        tokenizer: write("tokenizer", tokenizer.to_string().into()),
        tokenizer_config: write("chat", br#"{"chat_template": ""}"#.into()),
        tensors: write("tensors", safetensors::serialize(tensors, None).unwrap()),
    }
}

#[test]
fn interleaves_the_rows_of_queries_and_keys_within_each_head() {
    let directory = tempfile::tempdir().unwrap();
    let gguf = directory.path().join("gguf");
    checkpoint(directory.path()).convert(Encoding::F32, &gguf).unwrap();

    // The file ends in q, k, v, the attention's output, a norm, and three more matrices.
    let file = fs::read(gguf).unwrap();
    let rows = file[file.len() - (7 * 32 + 1) * 128..].chunks(128);
    let rows: Vec<_> =
        rows.map(|row| f32::from_le_bytes(row[..4].try_into().unwrap()) as u8).collect();
    assert_eq!(rows[..8], [0, 2, 1, 3, 4, 6, 5, 7]);
    assert_eq!(rows[32..40], [0, 2, 1, 3, 4, 6, 5, 7]);
    assert_eq!(rows[64..72], [0, 1, 2, 3, 4, 5, 6, 7]);
}
