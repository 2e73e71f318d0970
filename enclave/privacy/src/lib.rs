//! Detector, vault, gate and result filters.

pub mod detect;
