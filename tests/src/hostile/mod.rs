//! The means of a hostile host. They reach only loopback servers that the same test has started.

pub mod impostor;
mod stage;
mod tap;
mod trick;

pub use stage::{BUNDLE, CHIP, Leg, Stage};
pub use tap::{Act, Record, Tap, Way};
pub use trick::{Aim, Trick};
