//! A trace's latents one by one, and how each goes with those that the predictor has before it.

use lenc_nets::{Activation, Device, Layer, LayerSpec, tensor, values};

use crate::synthesis::transpose_each;

/// For each latent, its values in all windows.
pub(super) struct Columns {
    values: Vec<f32>,
    windows: usize,
}

impl Columns {
    /// From windows of `width` values. Each column gets a leading zero, for the window before the first.
    pub fn new(windows: impl IntoIterator<Item = f32>, width: usize) -> Self {
        let values: Vec<f32> = std::iter::repeat_n(0.0, width).chain(windows).collect();
        let windows = values.len() / width - 1;
        Self {
            values: transpose_each(values, windows + 1, width),
            windows,
        }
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
        let centred = |column: &[f32]| {
            let mean = used.iter().map(|&w| column[w]).sum::<f32>() / used.len() as f32;
            let scale = (used.len() as f32).sqrt().recip();
            used.iter()
                .map(|&w| (column[w] - mean) * scale)
                .collect::<Vec<_>>()
        };
        let mut ranked: Vec<_> = (0..width)
            .map(|latent| (latent, centred(columns.own(latent))))
            .map(|(latent, c)| (latent, crate::sums::dot(&c, &c)))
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
        if count == 0 {
            return Self {
                latents,
                within: Vec::new(),
                across: Vec::new(),
            };
        }

        let now: Vec<f32> = latents
            .iter()
            .flat_map(|&latent| centred(columns.own(latent)))
            .collect();
        let device = Device::flex();
        let spec = LayerSpec::dense(used.len(), count, Activation::None);
        let with_now = Layer::from_values(
            spec,
            &transpose_each(now.clone(), count, used.len()),
            &vec![0.0; count],
            &device,
        );
        let times_now =
            |rows: Vec<f32>| values(with_now.forward(tensor(rows, [count, used.len()], &device)));
        let before = || {
            latents
                .iter()
                .flat_map(|&latent| centred(columns.latest(latent, 0)))
                .collect()
        };
        Self {
            across: if key { Vec::new() } else { times_now(before()) },
            within: times_now(now),
            latents,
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
