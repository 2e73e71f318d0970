//! The tensors of a Llama checkpoint: where each lies, and what llama.cpp expects in its place.

use std::fs::File;
use std::io::{self, Read};

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::Encoding;
use super::gguf::Entry;
use super::metadata::Config;

const BF16_BYTES: usize = 2;

/// The tensors of each layer, by their names in the checkpoint and in GGUF.
const LAYER: [(&str, &str, Part); 9] = [
    ("input_layernorm", "attn_norm", Part::Norm),
    ("self_attn.q_proj", "attn_q", Part::Rotary),
    ("self_attn.k_proj", "attn_k", Part::Rotary),
    ("self_attn.v_proj", "attn_v", Part::Matrix),
    ("self_attn.o_proj", "attn_output", Part::Matrix),
    ("post_attention_layernorm", "ffn_norm", Part::Norm),
    ("mlp.gate_proj", "ffn_gate", Part::Matrix),
    ("mlp.up_proj", "ffn_up", Part::Matrix),
    ("mlp.down_proj", "ffn_down", Part::Matrix),
];

#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// It is the output layer too, where coarse weights cost the most.
    Embedding,
    Norm,
    Matrix,
    /// A matrix whose output is rotated by position.
    Rotary,
}

/// One tensor on its way from the checkpoint to GGUF.
pub(super) struct Tensor {
    pub entry: Entry,
    offset: u64,
    length: usize,
    row_bytes: usize,
    /// The rows of one head, where they are reordered; otherwise one.
    group_rows: usize,
}

/// The tensors of the safetensors file `source`, in the order in which they are written.
pub(super) fn list(
    mut source: &File,
    config: &Config,
    matrices: Encoding,
) -> io::Result<Vec<Tensor>> {
    let mut length = [0; 8];
    source.read_exact(&mut length)?;
    let index_length = u64::from_le_bytes(length);
    let index: Metadata = serde_json::from_reader(io::BufReader::new(source.take(index_length)))?;

    let layers = (0..config.num_hidden_layers).flat_map(|layer| {
        LAYER.map(|(from, to, part)| {
            (format!("layers.{layer}.{from}"), format!("blk.{layer}.{to}"), part)
        })
    });
    let ends =
        [("embed_tokens", "token_embd", Part::Embedding), ("norm", "output_norm", Part::Norm)];
    let names =
        ends.map(|(from, to, part)| (from.into(), to.into(), part)).into_iter().chain(layers);

    let tensor = |(from, to, part): (String, String, Part)| {
        let found =
            index.info(&format!("model.{from}.weight")).filter(|it| it.dtype == Dtype::BF16);
        let info =
            found.ok_or_else(|| io::Error::other(format!("the checkpoint has no BF16 {from}")))?;
        let encoding = match part {
            Part::Embedding => Encoding::Q8_0,
            Part::Norm => Encoding::F32,
            Part::Matrix | Part::Rotary => matrices,
        };
        let shape = info.shape.iter().rev().copied().collect();
        let (start, end) = info.data_offsets;
        Ok(Tensor {
            entry: Entry { name: format!("{to}.weight"), shape, encoding },
            offset: length.len() as u64 + index_length + start as u64,
            length: end - start,
            row_bytes: info.shape.last().unwrap_or(&1) * BF16_BYTES,
            group_rows: if part == Part::Rotary { config.head_size() as usize } else { 1 },
        })
    };
    names.map(tensor).collect()
}

impl Tensor {
    /// Offsets and lengths in the checkpoint, of about `size` bytes, that can be encoded apart.
    pub fn slabs(&self, size: usize) -> impl Iterator<Item = (u64, usize)> {
        let size = size.next_multiple_of(self.group_rows * self.row_bytes);
        let starts = (0..self.length).step_by(size);
        starts.map(move |start| (self.offset + start as u64, size.min(self.length - start)))
    }

    /// The GGUF data for one slab.
    pub fn encode(&self, slab: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.entry.encoding.size(slab.len() / BF16_BYTES));
        let rows: Vec<_> = slab.chunks(self.row_bytes).collect();
        for group in rows.chunks(self.group_rows) {
            // The checkpoint rotates row i of a head with the row half a head further on, and
            // llama.cpp rotates neighbours.
            let (first, second) = group.split_at(group.len().div_ceil(2));
            for (at, row) in first.iter().enumerate() {
                self.entry.encoding.encode(row, &mut out);
                if let Some(partner) = second.get(at) {
                    self.entry.encoding.encode(partner, &mut out);
                }
            }
        }
        out
    }
}
