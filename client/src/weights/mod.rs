//! Gets the weights of an embedded model.
