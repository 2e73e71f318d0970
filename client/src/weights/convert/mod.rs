//! Converts a SmolLM2 checkpoint to a quantised GGUF file, the same bytes on every machine.

mod gguf;
mod metadata;
mod quantise;
mod tensors;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;

use serde::de::DeserializeOwned;

use super::progress;
use metadata::Config;
pub(super) use quantise::Encoding;
use tensors::Tensor;

/// About how much of the checkpoint one thread holds at a time.
const SLAB_BYTES: usize = 2 << 20;

/// The files of a model as it is published.
pub(super) struct Checkpoint {
    pub config: PathBuf,
    pub tokenizer: PathBuf,
    pub tokenizer_config: PathBuf,
    pub tensors: PathBuf,
}

impl Checkpoint {
    /// Writes the model to `gguf`, with the matrices of its layers stored as `matrices`.
    pub fn convert(&self, matrices: Encoding, gguf: &Path) -> io::Result<()> {
        let config: Config = read_json(&self.config)?;
        let (tokenizer, chat) = (read_json(&self.tokenizer)?, read_json(&self.tokenizer_config)?);
        let source = File::open(&self.tensors)?;
        let tensors = tensors::list(&source, &config, matrices)?;

        let mut out = BufWriter::new(File::create(gguf)?);
        let entries: Vec<_> = tensors.iter().map(|tensor| &tensor.entry).collect();
        out.write_all(&gguf::header(&metadata::describe(&config, tokenizer, chat), &entries))?;

        let bar = progress::bar("converting", source.metadata()?.len());
        let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        for tensor in &tensors {
            let slabs: Vec<_> = tensor.slabs(SLAB_BYTES).collect();
            for round in slabs.chunks(threads) {
                encode_together(&source, tensor, round)?
                    .iter()
                    .try_for_each(|it| out.write_all(it))?;
                bar.inc(round.iter().map(|&(_, length)| length as u64).sum());
            }
            out.write_all(&gguf::padding(tensor.entry.size()))?;
        }
        out.flush()
    }
}

/// Encodes each of `slabs` on a thread of its own.
fn encode_together(
    source: &File,
    tensor: &Tensor,
    slabs: &[(u64, usize)],
) -> io::Result<Vec<Vec<u8>>> {
    let encode = |&(offset, length): &(u64, usize)| {
        let mut slab = vec![0; length];
        source.read_exact_at(&mut slab, offset)?;
        Ok(tensor.encode(&slab))
    };
    thread::scope(|scope| {
        let threads: Vec<_> = slabs.iter().map(|slab| scope.spawn(move || encode(slab))).collect();
        let failed = |_| io::Error::other("a thread of the converter failed");
        threads.into_iter().map(|thread| thread.join().map_err(failed)?).collect()
    })
}

fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
