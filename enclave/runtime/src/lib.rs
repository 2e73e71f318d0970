//! The Cloister agent, which runs inside the confidential VM.
