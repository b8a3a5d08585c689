//! Trains lenc models, and encodes and decodes their streams.
