//! Written by `lenc export` for {{name}}, which replaces it on the next export.
#![allow(dead_code)]

use lenc_firmware::{Config, Rate, Settings};

/// One value of one channel, in the units of the recording that the model was trained on.
pub type Sample = {{sample}};

/// Values in a row.
pub const CHANNELS: usize = {{channels}};

/// Their names, where the recording had any.
#[rustfmt::skip]
pub const CHANNEL_NAMES: &[&str] = &{{names}};

/// The UART's speed.
pub const BAUD: u32 = {{baud}};

/// Words of working memory for the encoder.
pub const MEMORY_WORDS: usize = {{memory_words}};

/// A row, the words of the sample queue, and the bytes of the transmit queue.
pub type Buffers = lenc_firmware::Buffers<CHANNELS, {{sample_words}}, {{transmit_bytes}}>;

{{model_type}}

pub static CONFIG: Config<Model> = Config {
    model: {{model}},
    settings: Settings {
        boot: 0,
        packet_bytes: {{packet_bytes}},
        slot_windows: {{slot_windows}},
        slot_bytes: {{slot_bytes}},
    },
    channels: CHANNELS,
    rate: Rate::hertz({{rate}}),
};

#[rustfmt::skip]
static WORDS: [u32; {{word_count}}] = [
{{words}}];
