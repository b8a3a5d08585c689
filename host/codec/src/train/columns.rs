//! A trace's latents one by one, and how each goes with those that the predictor has before it.

use lenc_nets::{Activation, Device, Layer, LayerSpec, tensor, values};

use crate::sums::add_scaled;
use crate::synthesis::transpose_each;

/// Windows multiplied at once, which bounds the memory.
const BLOCK_WINDOWS: usize = 512;

/// For each latent, its values in all windows.
pub(super) struct Columns {
    values: Vec<f32>,
    windows: usize,
}

impl Columns {
    /// From windows of `width` values. Each column gets a leading zero, for the window before the first.
    pub fn new(
        rows: impl ExactSizeIterator<Item = impl IntoIterator<Item = f32>>,
        width: usize,
    ) -> Self {
        let windows = rows.len();
        let mut values = vec![0.0; (windows + 1) * width];
        for (window, row) in rows.enumerate() {
            let column = values[window + 1..].iter_mut().step_by(windows + 1);
            column.zip(row).for_each(|(slot, value)| *slot = value);
        }
        Self { values, windows }
    }

    /// From windows of `width` values that lie end to end.
    pub fn of<T: Copy + Into<f32>>(windows: &[T], width: usize) -> Self {
        Self::new(
            windows
                .chunks_exact(width)
                .map(|row| row.iter().map(|&value| value.into())),
            width,
        )
    }

    pub fn own(&self, latent: usize) -> &[f32] {
        &self.values[latent * (self.windows + 1) + 1..][..self.windows]
    }

    /// The latest values of `source` when it is `latent`'s turn.
    pub fn latest(&self, source: usize, latent: usize) -> &[f32] {
        &self.values[source * (self.windows + 1) + usize::from(source < latent)..][..self.windows]
    }
}

/// The covariances of some latents within a window, and with those of the window before.
pub(super) struct Covariances {
    /// The latents, in the order sent.
    pub latents: Vec<usize>,
    within: Vec<f32>,
    /// Rows are the earlier window's. Empty for key windows.
    across: Vec<f32>,
}

impl Covariances {
    /// Over the windows that are `used`, for at most `most` latents of a variance above `least`.
    pub fn new(
        columns: &Columns,
        width: usize,
        used: &[usize],
        key: bool,
        least: f32,
        most: usize,
    ) -> Self {
        let mean =
            |column: &[f32]| used.iter().map(|&w| column[w]).sum::<f32>() / used.len() as f32;
        let means: Vec<f32> = (0..width).map(|latent| mean(columns.own(latent))).collect();
        let variance = |latent: usize| {
            let deviations = used.iter().map(|&w| columns.own(latent)[w] - means[latent]);
            deviations
                .map(|deviation| deviation * deviation)
                .sum::<f32>()
                / used.len() as f32
        };
        let mut ranked: Vec<_> = (0..width)
            .map(|latent| (latent, variance(latent)))
            .collect();
        ranked.retain(|&(_, variance)| variance > least);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut latents: Vec<usize> = ranked
            .iter()
            .take(most)
            .map(|&(latent, _)| latent)
            .collect();
        latents.sort_unstable();
        let count = latents.len();
        let mut within = vec![0.0; count * count];
        let mut across = vec![0.0; if key { 0 } else { count * count }];
        let device = Device::flex();
        for some in used.chunks(BLOCK_WINDOWS).filter(|_| count > 0) {
            // At the first latent's turn, all latest values are the previous window's.
            let block = |before: bool| -> Vec<f32> {
                let rows = latents.iter().flat_map(|&latent| {
                    let column = if before {
                        columns.latest(latent, 0)
                    } else {
                        columns.own(latent)
                    };
                    let mean = means[latent];
                    some.iter().map(move |&w| column[w] - mean)
                });
                rows.collect()
            };
            let spec = LayerSpec::dense(some.len(), count, Activation::None);
            let now = Layer::from_values(
                spec,
                &transpose_each(block(false), count, some.len()),
                &vec![0.0; count],
                &device,
            );
            for (sums, before) in [(&mut within, false), (&mut across, true)] {
                if !sums.is_empty() {
                    let products =
                        values(now.forward(tensor(block(before), [count, some.len()], &device)));
                    add_scaled(sums, (used.len() as f32).recip(), &products);
                }
            }
        }
        Self {
            latents,
            within,
            across,
        }
    }

    /// The members that can say something about member `target`.
    pub fn sources(&self, target: usize) -> std::ops::Range<usize> {
        0..if self.across.is_empty() {
            target
        } else {
            self.latents.len()
        }
    }

    pub fn variance(&self, member: usize) -> f32 {
        self.within[member * (self.latents.len() + 1)]
    }

    /// Between member `target` and the latest value of `source`.
    pub fn with_target(&self, source: usize, target: usize) -> f32 {
        let matrix = if source < target {
            &self.within
        } else {
            &self.across
        };
        matrix[source * self.latents.len() + target]
    }

    /// Between the latest values of two sources when it is `target`'s turn.
    pub fn between(&self, a: usize, b: usize, target: usize) -> f32 {
        let count = self.latents.len();
        match (a < target, b < target) {
            (false, true) => self.across[a * count + b],
            (true, false) => self.across[b * count + a],
            _ => self.within[a * count + b],
        }
    }
}
