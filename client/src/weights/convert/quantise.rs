//! Stores BF16 weights in ggml's formats. Every operation is one that IEEE 754 defines exactly, so
//! the bytes are the same on every machine and at every level of optimisation.

use half::f16;

/// How many weights share one scale.
const BLOCK: usize = 32;

/// A format, with ggml's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::weights) enum Encoding {
    F32 = 0,
    /// Blocks of an F16 scale and 4-bit multiples of it, from -8 to 7.
    Q4_0 = 2,
    /// Blocks of an F16 scale and 8-bit multiples of it, from -127 to 127.
    Q8_0 = 8,
}

impl Encoding {
    /// The bytes that `weights` weights take.
    pub(super) fn size(self, weights: usize) -> usize {
        match self {
            Self::F32 => weights * 4,
            Self::Q4_0 => weights / BLOCK * (2 + BLOCK / 2),
            Self::Q8_0 => weights / BLOCK * (2 + BLOCK),
        }
    }

    /// Appends one `row` of little-endian BF16, which holds whole blocks, to `out`.
    pub(super) fn encode(self, row: &[u8], out: &mut Vec<u8>) {
        let (weights, _) = row.as_chunks::<2>();
        let blocks = weights.as_chunks::<BLOCK>().0.iter().map(|block| block.map(widen));
        match self {
            Self::F32 => out.extend(weights.iter().flat_map(|&it| widen(it).to_le_bytes())),
            Self::Q4_0 => blocks.for_each(|block| four_bits(&block, out)),
            Self::Q8_0 => blocks.for_each(|block| eight_bits(&block, out)),
        }
    }
}

/// BF16 is the upper half of an F32.
fn widen([low, high]: [u8; 2]) -> f32 {
    f32::from_bits((high as u32) << 24 | (low as u32) << 16)
}

fn four_bits(block: &[f32; BLOCK], out: &mut Vec<u8>) {
    // The largest weight takes the level -8, whatever its sign, since +8 does not exist.
    let inverse = push_scale(extreme(block) / -8.0, out);
    let level = |weight: f32| ((weight * inverse + 8.5) as u8).min(15);
    let (low, high) = block.split_at(BLOCK / 2);
    out.extend(low.iter().zip(high).map(|(&low, &high)| level(low) | level(high) << 4));
}

fn eight_bits(block: &[f32; BLOCK], out: &mut Vec<u8>) {
    let inverse = push_scale(extreme(block).abs() / 127.0, out);
    // llama.cpp's kernels negate levels, so -128 must not occur.
    let level = |weight: f32| ((weight * inverse + 128.5) as u8).max(1).wrapping_sub(128);
    out.extend_from_slice(&block.map(level));
}

/// The weight that is furthest from zero.
fn extreme(block: &[f32; BLOCK]) -> f32 {
    block
        .iter()
        .fold(0.0, |most: f32, &weight| if weight.abs() > most.abs() { weight } else { most })
}

/// Appends `scale`, and returns the inverse of what was stored.
fn push_scale(scale: f32, out: &mut Vec<u8>) -> f32 {
    let stored = f16::from_f32_const(scale);
    out.extend_from_slice(&stored.to_le_bytes());
    let stored = stored.to_f32_const();
    if stored == 0.0 { 0.0 } else { stored.recip() }
}
