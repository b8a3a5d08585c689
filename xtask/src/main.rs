//! Tests and benchmarks for the lenc repository.
fn main() {}
