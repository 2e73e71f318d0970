//! Makes and verifies evidence of a confidential VM.
