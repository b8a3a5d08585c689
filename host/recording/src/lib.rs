//! Reads and writes sensor recordings as instruments save them.
