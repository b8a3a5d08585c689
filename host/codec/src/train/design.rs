//! Chooses the window, the rows' spans and the starting rows of a learned matrix.

use std::ops::Range;

use lenc_geometry::Pca;
use lenc_shared::kernel::{STRIP_COLUMNS, STRIP_ROWS};
use rand::rngs::StdRng;

use super::classical::step_for_error;
use super::corpus::Signal;
use crate::sums::dot;

/// Past this many values in a window, the PCA start takes too long.
const MOST_VALUES: usize = 2048;
/// A series' window has about this many values, in this many blocks.
const SERIES_VALUES: usize = 256;
const SERIES_BLOCKS: f32 = 4.0;
/// The decoder will remove some of the error, which leaves room for a wider step than PCA's.
const STEP_OVER_PCA: f32 = 1.3;
/// The RMS error that the starting rows may miss, as a multiple of the one asked for. With more,
/// familiar windows would trip the guard.
const MOST_MISSED: f32 = 1.35;
/// The most rows in a block of a frugal matrix.
const FRUGAL_ROWS: usize = 7;

/// The limits on a learned encoder.
pub(super) struct Room {
    pub longest_window: usize,
    pub flash_bytes: usize,
    pub spare_cycles: bool,
}

/// Rows that start as the principal axes of `core`, and may grow over `span`.
pub(super) struct Group {
    pub core: Range<usize>,
    pub span: Range<usize>,
    pub pca: Pca,
    pub rows: usize,
}

pub(super) struct Design {
    pub window_rows: usize,
    pub groups: Vec<Group>,
    /// Units in the predictor's hidden state.
    pub hidden: usize,
    /// The least share of a latent's variance that a tap must remove.
    pub tap_share: f32,
    /// The quantiser's step, in units.
    pub step: f32,
    /// The windows that it was made from.
    pub windows: Vec<f32>,
}

impl Design {
    /// `None` if the signal needs more rows than a learned matrix can have.
    pub fn new(
        signal: &Signal,
        series: bool,
        unit_error: f32,
        room: &Room,
        rng: &mut StdRng,
    ) -> Option<Self> {
        let (window_rows, blocks) = if series {
            series_window(signal.channels, room.longest_window)
        } else {
            (1, 1)
        };
        let size = window_rows * signal.channels;
        if !(4..=MOST_VALUES).contains(&size) {
            return None;
        }
        let windows = signal
            .sample(window_rows, 1, (16 * size).max(4096), rng)
            .floats();
        let edge = |block: usize| block * window_rows / blocks * signal.channels;
        let groups = (0..blocks)
            .map(|block| edge(block)..edge(block + 1))
            .map(|core| Group {
                pca: pca_of(&windows, size, &core),
                span: core.clone(),
                rows: 0,
                core,
            });
        let groups: Vec<Group> = groups.collect();
        let step = STEP_OVER_PCA
            * step_for_error(
                &coordinates(&windows, size, &groups),
                f64::from(unit_error).powi(2),
            ) as f32;
        let mut design = Self {
            window_rows,
            groups,
            hidden: 0,
            tap_share: 0.08,
            step,
            windows,
        };

        let needed: Vec<usize> = design
            .groups
            .iter()
            .map(|group| group.rows_needed(step, unit_error))
            .collect();
        // Few rows on disjoint spans cost a device less than the FFT of a DCT codec, for about
        // an eighth more bytes. A finer step makes up for one row too few.
        let frugal =
            series && !room.spare_cycles && needed.iter().all(|&rows| rows <= FRUGAL_ROWS + 1);
        if frugal {
            design.tap_share = 0.25;
        } else if series {
            design.overlap(size);
        }
        // The hidden state costs little beside a wide matrix, but its flash is better spent on rows.
        let wanted: usize = design
            .groups
            .iter()
            .map(|group| group.rows_above(0.3 * step))
            .sum();
        design.hidden = match series {
            true if frugal => 8,
            true => 16,
            false if wanted > design.most_rows(48, room) => 32,
            false => 48,
        };
        let most = if frugal { FRUGAL_ROWS } else { usize::MAX }
            .min(design.most_rows(design.hidden, room) / blocks);
        for (group, needed) in design.groups.iter_mut().zip(needed) {
            // More rows than needed; the price of bits silences the others.
            let ample = group
                .rows_above(0.2 * step)
                .max(needed)
                .next_multiple_of(STRIP_ROWS);
            group.rows = ample.min(most).min(group.core.len());
            if group.rows + usize::from(frugal) < needed {
                return None;
            }
        }
        Some(design)
    }

    pub fn values(&self) -> usize {
        self.groups.last().map_or(0, |group| group.core.end)
    }

    /// Lets each group reach halfway into its neighbours.
    fn overlap(&mut self, size: usize) {
        for Group { core, span, .. } in &mut self.groups {
            let start = core.start.saturating_sub(core.len() / 2) / STRIP_COLUMNS * STRIP_COLUMNS;
            *span = start
                ..(core.end + core.len() / 2)
                    .next_multiple_of(STRIP_COLUMNS)
                    .min(size);
        }
    }

    /// The most rows for which weights, whitening, rules and hidden state fit the flash.
    fn most_rows(&self, hidden: usize, room: &Room) -> usize {
        let span = self
            .groups
            .iter()
            .map(|group| group.span.len())
            .max()
            .unwrap_or(0);
        let flash = |rows: usize| rows * (span + 2 * rows + 48 + 4 * hidden) + hidden * hidden;
        (1..=self.values() / 2)
            .take_while(|&rows| flash(rows) <= room.flash_bytes)
            .count()
    }
}

impl Group {
    fn rows_above(&self, deviation: f32) -> usize {
        self.pca
            .variances
            .iter()
            .filter(|&&variance| variance > deviation * deviation)
            .count()
    }

    /// The fewest rows that hold all strong axes, and leave the guard room.
    fn rows_needed(&self, step: f32, unit_error: f32) -> usize {
        let allowed = (MOST_MISSED * unit_error).powi(2) * self.core.len() as f32;
        let missed = |rows: usize| self.pca.variances[rows..].iter().sum::<f32>();
        let enough = (1..self.core.len()).find(|&rows| missed(rows) <= allowed);
        enough
            .unwrap_or(self.core.len())
            .max(self.rows_above(0.7 * step))
    }

    /// The principal axes of its core, strongest first.
    pub fn axes(&self) -> impl Iterator<Item = &[f32]> {
        self.pca.axes.chunks_exact(self.core.len())
    }
}

/// The PCA of some `columns` of `windows` of this size.
pub(super) fn pca_of(windows: &[f32], size: usize, columns: &Range<usize>) -> Pca {
    let values: Vec<f32> = windows
        .chunks_exact(size)
        .flat_map(|window| &window[columns.clone()])
        .copied()
        .collect();
    Pca::fit(&values, columns.len(), columns.len())
}

/// Some of the windows' coordinates along the groups' axes.
fn coordinates(windows: &[f32], size: usize, groups: &[Group]) -> Vec<f32> {
    let mut coordinates = Vec::new();
    for window in windows
        .chunks_exact(size)
        .step_by(windows.len().div_ceil(200_000))
    {
        for group in groups {
            let values = window[group.core.clone()].iter().zip(&group.pca.mean);
            let centred: Vec<f32> = values.map(|(value, mean)| value - mean).collect();
            coordinates.extend(group.axes().map(|axis| dot(axis, &centred)));
        }
    }
    coordinates
}

/// The rows and the blocks of a series' window, such that whole windows fill `longest`.
fn series_window(channels: usize, longest: usize) -> (usize, usize) {
    let usual = (SERIES_VALUES / channels).max(32) / 8 * 8;
    let rows = match longest {
        _ if longest >= 8 * usual => usual,
        32.. => longest / longest.div_ceil(usual) / 8 * 8,
        _ => longest,
    };
    (
        rows,
        (rows as f32 / usual as f32 * SERIES_BLOCKS)
            .round()
            .max(1.0) as usize,
    )
}
