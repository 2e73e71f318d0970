//! Client.

pub mod weights;
