//! The no_std lenc encoder, and all else that both ends of a link agree on.
#![no_std]
