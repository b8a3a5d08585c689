//! What a user can ask of training.

use lenc_nets::Backend;
use lenc_shared::packet::Link;

use crate::Pacing;

/// How good the reconstruction must be.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// An RMS error in the data's units: one over all channels, or one for each.
    Rmse(Vec<f64>),
    /// A signal-to-noise ratio in dB: for each channel of a series, or over whole frames.
    Snr(f64),
    /// The least error that fits [`Pacing::bytes_per_second`].
    Bytes,
}

/// The options of [`crate::train`].
#[derive(Clone, Debug)]
pub struct TrainOptions {
    /// How good the reconstruction must be.
    pub target: Target,
    /// Whether each row of a table is a frame. Rows of more dimensions always are.
    pub frames: bool,
    /// The most bytes of flash for the encoder and its parameters.
    pub flash_budget: usize,
    /// The most bytes of RAM for the encoder.
    pub ram_budget: usize,
    /// Whether a series' learned matrix may cost the device more cycles, for fewer bytes.
    pub spare_cycles: bool,
    /// What carries the packets.
    pub link: Link,
    /// Hard limits on the packets.
    pub pacing: Pacing,
    /// Scales the work done. More gives fewer bytes.
    pub effort: f64,
    /// The same seed gives the same model on one machine.
    pub seed: u64,
    /// Where the networks are trained.
    pub backend: Backend,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            target: Target::Snr(20.0),
            frames: false,
            flash_budget: 128 << 10,
            ram_budget: 48 << 10,
            spare_cycles: false,
            link: Link::Bytes,
            pacing: Pacing::default(),
            effort: 1.0,
            seed: 0,
            backend: Backend::default(),
        }
    }
}

/// Is told how far training has come, from 0 to 1, and what it is doing.
pub type Progress<'a> = dyn Fn(f64, &str) + Sync + 'a;

/// One part of a longer task's progress.
#[derive(Clone, Copy)]
pub(crate) struct Phase<'a> {
    progress: &'a Progress<'a>,
    from: f64,
    to: f64,
}

impl<'a> Phase<'a> {
    pub fn whole(progress: &'a Progress<'a>) -> Self {
        Self {
            progress,
            from: 0.0,
            to: 1.0,
        }
    }

    pub fn part(self, from: f64, to: f64) -> Self {
        let at = |share: f64| self.from + share * (self.to - self.from);
        Self {
            from: at(from),
            to: at(to),
            ..self
        }
    }

    pub fn report(self, done: usize, total: usize, doing: &str) {
        let share = done as f64 / total.max(1) as f64;
        (self.progress)(self.part(share, 1.0).from, doing);
    }
}
