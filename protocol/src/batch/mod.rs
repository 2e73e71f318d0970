//! Batches: what they are, how a client commands one, how the host stores it, and its receipt.

mod command;
mod job;
pub mod queue;
mod receipt;
pub mod store;

pub use command::{Action, BatchId, BatchKey, Command, MAX_LIFE, PATH, Report, Run, Status};
pub use job::{
    Answer, CHUNK_ROWS, ChunkInfo, Hasher, Input, Job, Outcome, Piece, Row, Task, check_size,
};
pub use receipt::{Account, Contents, Counts, Receipt, Tally};
