//! End-to-end tests and benchmarks of the real binaries.
