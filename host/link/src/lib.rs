//! Serial ports and captures for lenc streams.
