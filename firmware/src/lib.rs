//! The no_std streaming loop and C interface of lenc.
#![no_std]
