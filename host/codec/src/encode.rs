//! Runs the device's encoder on a recording.

use lenc_shared::{Counts, Encoder, Sink};

use crate::{Error, MISSING, Model};

/// Gives the bytes that a device would send for the same samples.
pub struct StreamEncoder<'a> {
    model: &'a Model,
    encoder: Encoder<'a>,
    counts: Vec<i32>,
    rows: u64,
    missing_rows: u64,
}

impl<'a> StreamEncoder<'a> {
    /// An encoder with boot id 0. It sizes `memory` and works in it.
    pub fn new(model: &'a Model, memory: &'a mut Vec<u32>) -> Self {
        Self::with_boot(model, 0, memory)
    }

    /// An encoder as after the device's start with this boot id.
    pub fn with_boot(model: &'a Model, boot: u8, memory: &'a mut Vec<u32>) -> Self {
        memory.resize(model.params().memory_words(), 0);
        let settings = lenc_shared::Settings {
            boot,
            ..model.settings()
        };
        Self {
            model,
            encoder: Encoder::new(model.params(), settings, memory)
                .expect("a model's settings were checked"),
            counts: Vec::new(),
            rows: 0,
            missing_rows: 0,
        }
    }

    /// Takes whole rows, and hands each finished packet to `sink`. A row with a NaN leaves a gap.
    pub fn push(&mut self, values: &[f64], sink: &mut Sink) -> Result<(), Error> {
        let channels = self.model.layout().channels();
        for block in values.chunks(channels * (1 + (1 << 14) / channels)) {
            self.model.counts(block, self.rows, &mut self.counts)?;
            self.rows += (block.len() / channels) as u64;
            for run in self
                .counts
                .chunk_by(|a, b| (*a == MISSING) == (*b == MISSING))
            {
                if run[0] == MISSING {
                    self.missing_rows += (run.len() / channels) as u64;
                    self.encoder.skip(run.len() / channels, sink);
                } else {
                    self.encoder.push(run, sink);
                }
            }
        }
        Ok(())
    }

    /// Sends every row so far. Pushing can go on afterwards.
    pub fn flush(&mut self, sink: &mut Sink) {
        self.encoder.flush(sink);
    }

    /// Rows taken so far.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Those of them that had a missing value.
    pub fn missing_rows(&self) -> u64 {
        self.missing_rows
    }

    /// What the encoder has done so far.
    pub fn counts(&self) -> Counts {
        self.encoder.counts()
    }
}

impl Model {
    /// The packets for a whole recording. End to end they are its stream.
    pub fn packets(&self, values: &[f64]) -> Result<Vec<Vec<u8>>, Error> {
        let (mut packets, mut memory) = (Vec::new(), Vec::new());
        let mut sink = |packet: &[u8]| {
            packets.push(packet.to_vec());
            true
        };
        let mut encoder = StreamEncoder::new(self, &mut memory);
        encoder.push(values, &mut sink)?;
        encoder.flush(&mut sink);
        Ok(packets)
    }

    /// The stream for a whole recording.
    pub fn encode(&self, values: &[f64]) -> Result<Vec<u8>, Error> {
        Ok(self.packets(values)?.concat())
    }
}
