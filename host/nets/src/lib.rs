//! The burn layers, fused operations and optimiser behind lenc's networks.
