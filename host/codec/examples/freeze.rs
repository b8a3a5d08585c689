//! Writes the model, samples and stream of each kind that `tests/frozen/v1` lacks.
//!
//! `cargo run --release --example freeze`. Files that a release has shipped stay as they are, and a
//! new format gets a new folder.

#[path = "../tests/codec/kinds.rs"]
mod kinds;

use std::error::Error;
use std::fs;

use kinds::{Kind, rmse};
use lenc_codec::Pacing;
use lenc_recording::Precision;

const WINDOWS: usize = 20;

fn main() -> Result<(), Box<dyn Error>> {
    for kind in Kind::ALL {
        if kind.frozen_path("lenc").exists() {
            println!("{kind:?} is frozen already");
            continue;
        }
        let mut models = (0..3).map(|seed| kind.train(seed));
        let mut model = (models.find(|model| kind.describes(model))).ok_or_else(|| {
            format!("training made no {kind:?} model; adjust its sensor or options")
        })?;
        if matches!(kind, Kind::ClassicalSeries | Kind::PacketLink) {
            // Most of a file is its network, and the other kinds cover those.
            model = model.without_network();
        }
        if kind == Kind::PacketLink {
            let pacing = Pacing {
                packet_bytes: 20,
                ..Pacing::default()
            };
            model.set_pacing(pacing, None)?;
        }
        // A spike for the plain path, a missing row, and an end inside a window.
        let (rows, size) = (model.params().rows(), model.params().values());
        let mut samples = kind.recording(WINDOWS * rows + rows / 2, 1);
        samples.values[size * 9 / 2] += 5000.0;
        let channels = samples.layout.channels();
        samples.values[(9 * rows + rows / 3) * channels..][..channels].fill(f64::NAN);

        let stream = model.encode(&samples.values)?;
        let error = rmse(&samples.values, &model.decode(&stream)?.0);
        model.save(&kind.frozen_path("lenc"))?;
        samples.write(&kind.frozen_path("npy"), Precision::Single)?;
        fs::write(kind.frozen_path("stream"), stream)?;
        fs::write(kind.frozen_path("rmse"), format!("{error:.4}\n"))?;
        let training = model.training();
        println!(
            "{kind:?}: {}, {:.2} times fewer bytes than classical, error {error:.2}",
            training.start, training.gain_over_classical
        );
    }
    Ok(())
}
