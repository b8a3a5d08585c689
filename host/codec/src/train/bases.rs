//! The classical transforms, as matrices whose rows are grouped in bands.

use std::f64::consts::PI;

use lenc_geometry::Pca;
use nalgebra::DMatrix;

/// One factor of an encoder's matrix, before it is rounded.
#[derive(Clone)]
pub(crate) struct Basis {
    pub rows: DMatrix<f64>,
    /// Rows of one band have like statistics, and lie in the order of time.
    pub bands: Vec<usize>,
}

impl Basis {
    /// Each row is a band of its own.
    pub fn unbanded(rows: DMatrix<f64>) -> Self {
        Self {
            bands: (0..rows.nrows()).collect(),
            rows,
        }
    }

    fn from_bands(bands: Vec<DMatrix<f64>>) -> Self {
        let rows: Vec<_> = bands.iter().flat_map(DMatrix::row_iter).collect();
        Self {
            rows: DMatrix::from_rows(&rows),
            bands: (bands.iter().enumerate())
                .flat_map(|(band, rows)| vec![band; rows.nrows()])
                .collect(),
        }
    }

    pub fn dct(length: usize) -> Self {
        Self::unbanded(DMatrix::from_fn(length, length, |k, t| {
            cosine(length, k, t)
        }))
    }

    /// The principal axes of `vectors` of this length.
    pub fn pca(vectors: &[f32], length: usize) -> Self {
        let axes = Pca::fit(vectors, length, length).axes;
        Self::unbanded(DMatrix::from_fn(length, length, |row, column| {
            axes[row * length + column].into()
        }))
    }

    /// A DCT on blocks that overlap their neighbours by half: Malvar's lapped transform, with
    /// even ends at the window's edges. `length` is a multiple of `block`, which is even.
    pub fn lapped(length: usize, block: usize) -> Self {
        // Rotating the samples mirrored about each inner border makes the blocks overlap.
        let mut folded = DMatrix::<f64>::identity(length, length);
        for border in (block..length).step_by(block) {
            for distance in 0..block / 2 {
                let (sine, cosine) =
                    (PI / 4.0 * (1.0 + (2 * distance + 1) as f64 / block as f64)).sin_cos();
                let (before, after) = (border - 1 - distance, border + distance);
                folded[(after, after)] = sine;
                folded[(after, before)] = cosine;
                folded[(before, before)] = sine;
                folded[(before, after)] = -cosine;
            }
        }
        let blocks = length / block;
        let bands = (0..block).map(|k| {
            DMatrix::from_fn(blocks, length, |index, column| {
                let wave = |t: usize| match index + 1 == blocks {
                    true => cosine(block, k, t),
                    false => {
                        (PI / block as f64 * (k as f64 + 0.5) * (t as f64 + 0.5)).cos()
                            * (2.0 / block as f64).sqrt()
                    }
                };
                let reached = (0..block).map(|t| (t, folded[(index * block + t, column)]));
                reached
                    .filter(|&(_, weight)| weight != 0.0)
                    .map(|(t, weight)| wave(t) * weight)
                    .sum()
            })
        });
        Self::from_bands(bands.collect())
    }

    /// The CDF 9/7 wavelet, mirrored at the window's edges.
    pub fn wavelet(length: usize) -> Self {
        Self::from_bands(split_while(
            DMatrix::identity(length, length),
            true,
            &|_, low| low,
        ))
    }

    /// The same filters, with any band split further where that makes `lines` of this length
    /// cheaper to code with this `step`.
    pub fn wavelet_packets(length: usize, lines: &[f32], step: f32) -> Self {
        let lines = DMatrix::from_column_slice(length, lines.len() / length, lines);
        let cost = |band: &DMatrix<f64>| {
            let mut unit = band.map(|weight| weight as f32);
            unit.row_iter_mut()
                .for_each(|mut row| row /= row.norm() * step);
            (unit * &lines)
                .iter()
                .map(|&value| f64::from((1.0 + (2.5 * value).powi(2)).ln()))
                .sum::<f64>()
        };
        let pays = |band: &DMatrix<f64>, low: bool| {
            let halves = split(band);
            let deeper =
                |half: &DMatrix<f64>| split(half).iter().map(cost).sum::<f64>().min(cost(half));
            low || (band.nrows() >= 16
                && halves.iter().map(deeper).sum::<f64>() < 0.97 * cost(band))
        };
        Self::from_bands(split_while(DMatrix::identity(length, length), true, &pays))
    }
}

fn cosine(length: usize, k: usize, t: usize) -> f64 {
    let norm = (if k == 0 { 1.0 } else { 2.0 } / length as f64).sqrt();
    norm * (PI / length as f64 * k as f64 * (t as f64 + 0.5)).cos()
}

/// Splits `band` and its parts for as long as `pays`, which is told whether a part is the lowest.
fn split_while(
    band: DMatrix<f64>,
    low: bool,
    pays: &impl Fn(&DMatrix<f64>, bool) -> bool,
) -> Vec<DMatrix<f64>> {
    if band.nrows() < 8 || !pays(&band, low) {
        return vec![band];
    }
    let [lower, upper] = split(&band);
    [
        split_while(lower, low, pays),
        split_while(upper, false, pays),
    ]
    .concat()
}

/// One level of the 9/7 wavelet by lifting: the low half and the high half.
fn split(band: &DMatrix<f64>) -> [DMatrix<f64>; 2] {
    const LIFTS: [f64; 4] = [-1.586_134_342, -0.052_980_118, 0.882_911_075, 0.443_506_852];
    let (mut rows, count) = (band.clone(), band.nrows());
    for mut column in rows.column_iter_mut() {
        for (lift, weight) in LIFTS.into_iter().enumerate() {
            for at in (1 - lift % 2..count).step_by(2) {
                let after = if at + 1 < count { at + 1 } else { at - 1 };
                column[at] += weight * (column[at.abs_diff(1)] + column[after]);
            }
        }
    }
    [0, 1].map(|parity| rows.select_rows(&(parity..count).step_by(2).collect::<Vec<_>>()))
}
