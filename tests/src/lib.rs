//! Runs the real binaries against scripted models and tools on loopback.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    missing_docs,
    reason = "this is test code, which fails by panicking"
)]

mod changed;
mod clocks;
pub mod cluster;
pub mod footprint;
pub mod hostile;
mod link;
pub mod logged;
pub mod mock;
mod process;
mod proxy;
pub mod servers;
pub mod vendors;
mod world;

pub use link::{PlayedEnclave, new_link};
pub use process::{Ran, Service, program, run, target_folder};
pub use proxy::Proxy;
pub use world::{MANIFEST, MODEL_KEY, TOOL_KEY, World};
