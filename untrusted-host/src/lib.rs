//! Relays ciphertext to and from a Cloister enclave.
