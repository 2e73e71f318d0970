//! What crosses a process boundary in Cloister.

mod kind;

pub use kind::{InvalidKind, Kind};
