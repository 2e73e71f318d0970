//! The owner's service, which gives a verified enclave its secrets and the time.
