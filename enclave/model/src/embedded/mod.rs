//! x
/// x
pub struct Embedded;
