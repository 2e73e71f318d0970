//! Verifies a Cloister enclave and asks it questions: library, proxy and command line.
