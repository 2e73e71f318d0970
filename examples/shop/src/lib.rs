//! An example shop with HTTPS tools, and the demo that runs on it.
