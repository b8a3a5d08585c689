//! Learned compression for sensor data on microcontrollers.
fn main() {}
