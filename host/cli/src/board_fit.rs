//! Whether firmware suits a board: its memory, its inputs, its speed and its link.

use lenc_boards::{Board, BufferSizes, DEFAULT_RATE, Firmware};
use lenc_codec::{Link, Model};

use crate::model_summary::baud_for;
use crate::output::Output;

/// The share of a board's cycles that is left to the encoder, beside the sensor and the link.
const MOST_LOAD: f64 = 0.5;
/// A printed 12-bit count with its comma, and a printed float.
const PRINTED_BYTES: [f64; 2] = [5.0, 11.0];

/// Refuses firmware that does not fit `board`, and warns of what would surprise once it runs.
pub fn check_for_board(
    firmware: &Firmware,
    model: Option<&Model>,
    board: &Board,
    output: &Output,
) -> anyhow::Result<BufferSizes> {
    let sizes = BufferSizes::new(firmware, board)?;
    let (channels, inputs) = (firmware.channels(), board.adc_inputs);
    if firmware.rate.is_none() {
        output.warn(format_args!(
            "no sample rate is known, so the board samples at {DEFAULT_RATE} Hz; give --rate"
        ));
    }
    if channels > inputs {
        output.warn(format_args!(
            "a row has {channels} values and the board has {inputs} ADC inputs, so it sends no samples until your own sensor is in src/sensor.rs of `lenc export`"
        ));
    }
    if let Some(model) = model {
        warn_of_load(model, firmware.sample_rate(), board, output);
        let params = model.params();
        if !params.floats.is_empty() {
            output.warn("the model was trained on floats and the ADC gives counts; put your own sensor in src/sensor.rs of `lenc export`");
        }
        if params.link() == Link::Packet {
            output.warn("the model was trained with --link packet, so nothing frames or checks its packets on a serial port");
        }
    }
    warn_of_slow_link(firmware, model, board, output);
    if sizes.lacking_bytes > 0 {
        output.warn(format_args!(
            "the board's RAM leaves the queues {} bytes short of the worst case, so a window of very large noise may leave a gap",
            sizes.lacking_bytes
        ));
    }
    Ok(sizes)
}

fn warn_of_load(model: &Model, rate: f64, board: &Board, output: &Output) {
    let cost = model.cost();
    let cycles = board.for_core(cost.m4_cycles_per_sample, cost.m0_cycles_per_sample);
    let samples_per_second = rate * model.layout().channels() as f64;
    let load = f64::from(cycles) * samples_per_second / (f64::from(board.megahertz) * 1e6);
    if load > MOST_LOAD {
        output.warn(format_args!(
            "at {rate} Hz the encoder alone takes about {:.0}% of the board's cycles (modelled), and rows that it cannot keep up with become gaps; lower --rate, or choose a faster board",
            100.0 * load
        ));
    }
}

fn warn_of_slow_link(firmware: &Firmware, model: Option<&Model>, board: &Board, output: &Output) {
    let rate = firmware.sample_rate();
    let bytes = match model {
        Some(model) => {
            let usual = model.training().bytes_per_window * rate / model.params().rows() as f64;
            usual.min(model.pacing().bytes_per_second.unwrap_or(usual))
        }
        None => {
            PRINTED_BYTES[usize::from(firmware.takes_floats())] * firmware.channels() as f64 * rate
        }
    };
    let (needed, baud) = (baud_for(bytes), firmware.baud);
    if needed > f64::from(baud) {
        let or_usb = if board.has_usb { ", use USB" } else { "" };
        output.warn(format_args!(
            "at {rate} Hz the rows need about {needed} baud and the UART has {baud}, so some will be lost there; raise --baud{or_usb}, or lower --rate"
        ));
    }
}
