//! The codec's promises, through its public interface.

mod damage;
mod frozen;
mod guard;
mod inputs;
mod kinds;
mod model_file;
mod order;
mod pacing;
mod rows;
mod support;
