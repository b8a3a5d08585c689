//! Exports, builds, flashes and emulates lenc firmware.
