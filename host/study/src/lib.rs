//! Compares autoencoders with linear and nonlinear halves.
