//! Cloister's embedded and remote models.
