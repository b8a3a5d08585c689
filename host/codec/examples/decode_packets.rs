//! Decodes packets from any transport, and prints the rows.
//!
//! Here each packet is a line of hexadecimal on standard input, as from an MQTT client or a
//! LoRaWAN server. For a socket or BLE notifications, replace the loop's first two lines. The
//! pieces need not be packets, and packets may be lost, repeated or out of order.
//!
//! ```sh
//! xxd -p night.stream | cargo run --release --example decode_packets -- ecg.lenc
//! ```

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;

use lenc_codec::{Model, StreamDecoder};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("usage: decode_packets MODEL")?;
    let model = Model::load(&PathBuf::from(path))?;
    let mut print = |values: &[f64]| {
        let mut rows = values.chunks(model.layout().channels());
        rows.try_for_each(|row| writeln!(io::stdout(), "{row:?}"))
    };

    let mut decoder = StreamDecoder::new(&model);
    for line in io::stdin().lines() {
        let packet = from_hexadecimal(line?.trim()).ok_or("a line is not hexadecimal")?;
        decoder.push(&packet, &mut print)?;
    }
    let report = decoder.finish(&mut print)?;
    report.check(&model)?;
    eprintln!(
        "{} rows, of which {} were lost",
        report.rows, report.gap_rows
    );
    Ok(())
}

fn from_hexadecimal(text: &str) -> Option<Vec<u8>> {
    let byte = |at: usize| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect()
}
