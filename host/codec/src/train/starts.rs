//! The classical matrices that are worth trying on a recording.

use rand::rngs::StdRng;

use super::bases::Basis;
use super::corpus::Signal;
use crate::synthesis::transpose_each;

/// Up to this many values a PCA is quick.
const LARGEST_PCA: usize = 1024;
/// More channels than this are treated as a frame.
pub(super) const MOST_SERIES_CHANNELS: usize = 32;

/// The kinds of matrix that `lenc eval` compares a model with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// The samples as they are, predicted from earlier ones.
    Identity,
    /// The CDF 9/7 wavelet, or packets of it.
    Wavelet,
    /// A DCT, plain or lapped.
    Dct,
    /// Principal components.
    Pca,
}

/// A square matrix over a window, in factors.
#[derive(Clone)]
pub(crate) struct Start {
    pub name: String,
    pub family: Family,
    pub rows: usize,
    pub planar: bool,
    pub factors: Vec<Basis>,
}

/// Starts for windows of at most `longest` rows and `most_values` values. `step` is a guess at
/// the quantiser's.
pub(super) fn starts(
    signal: &Signal,
    shape: &[usize],
    frames: bool,
    longest: usize,
    step: f32,
    rng: &mut StdRng,
) -> Vec<Start> {
    match frames || signal.channels > MOST_SERIES_CHANNELS {
        true => frame_starts(signal, shape, longest, rng),
        false => series_starts(signal, longest, step, rng),
    }
}

fn series_starts(signal: &Signal, longest: usize, step: f32, rng: &mut StdRng) -> Vec<Start> {
    let channels = signal.channels;
    let rows = match longest.min(512) {
        rows @ 32.. => rows / 8 * 8,
        rows => rows,
    };
    let each_channel = |name: String, family, basis: Basis| Start {
        name,
        family,
        rows: basis.rows.ncols(),
        planar: true,
        factors: vec![basis],
    };
    let mut starts = vec![each_channel(
        "DCT".into(),
        Family::Dct,
        Basis::dct(rows.min(256)),
    )];
    if rows >= 8 {
        let sample = signal.sample(rows, 1, (1 << 18) / (rows * channels) + 1, rng);
        let lines = transpose_each(sample.floats(), rows, channels);
        let (wavelet, packets) = (
            Basis::wavelet(rows),
            Basis::wavelet_packets(rows, &lines, step),
        );
        if packets.bands != wavelet.bands {
            starts.push(each_channel(
                "wavelet packets".into(),
                Family::Wavelet,
                packets,
            ));
        }
        starts.push(each_channel("wavelet".into(), Family::Wavelet, wavelet));
    }
    for block in [16, 64] {
        if rows >= 2 * block {
            let name = format!("lapped DCT of {block}");
            starts.push(each_channel(
                name,
                Family::Dct,
                Basis::lapped(rows / block * block, block),
            ));
        }
    }
    let rows = rows.min((256 / channels).max(1));
    starts.push(Start {
        name: "PCA".into(),
        family: Family::Pca,
        rows,
        planar: false,
        factors: vec![pca(signal, rows, rng)],
    });
    starts
}

/// `start`, after a rotation of the channels onto their principal axes.
pub(super) fn with_mixed_channels(
    start: &Start,
    signal: &Signal,
    rng: &mut StdRng,
) -> Option<Start> {
    let channels = signal.channels;
    (start.planar && start.rows > 1 && (2..=MOST_SERIES_CHANNELS).contains(&channels)).then(|| {
        // The axes of the changes, since offsets and drift would hide how channels move together.
        let sample = signal.sample(start.rows.min(4), 1, 20_000, rng).floats();
        let pairs = sample.chunks_exact(start.rows.min(4) * channels);
        let changes = pairs
            .flat_map(|rows| (0..channels).map(move |c| rows[rows.len() - channels + c] - rows[c]));
        let rotation = Basis::pca(&changes.collect::<Vec<_>>(), channels);
        Start {
            name: format!("{} of mixed channels", start.name),
            planar: false,
            factors: [&[rotation], &start.factors[..]].concat(),
            ..start.clone()
        }
    })
}

fn frame_starts(signal: &Signal, shape: &[usize], longest: usize, rng: &mut StdRng) -> Vec<Start> {
    let channels = signal.channels;
    let sides: Vec<usize> = shape.iter().copied().filter(|&side| side > 1).collect();
    // The last two axes are the picture's; any before them stay as they are.
    let separable = |basis: fn(usize) -> Basis| {
        sides
            .iter()
            .rev()
            .take(2)
            .map(|&side| basis(side))
            .collect::<Vec<_>>()
    };
    let mut spaces = vec![("identity", Family::Identity, Vec::new())];
    if sides.iter().all(|&side| side <= LARGEST_PCA) && !sides.is_empty() {
        spaces.push(("DCT", Family::Dct, separable(Basis::dct)));
        spaces.push(("wavelet", Family::Wavelet, separable(Basis::wavelet)));
    }
    if channels <= LARGEST_PCA {
        spaces.push(("PCA", Family::Pca, vec![pca(signal, 1, rng)]));
    }
    let several = longest.min(16);
    let mut starts = Vec::new();
    for (name, family, factors) in spaces {
        if several >= 4 && (sides.len() <= 2 || family == Family::Pca) && family != Family::Wavelet
        {
            starts.push(Start {
                name: format!("{name} and a DCT across {several} frames"),
                family,
                rows: several,
                planar: factors.is_empty(),
                factors: [&factors[..], &[Basis::dct(several)]].concat(),
            });
        }
        starts.push(Start {
            name: name.into(),
            family,
            rows: 1,
            planar: false,
            factors,
        });
    }
    starts
}

fn pca(signal: &Signal, rows: usize, rng: &mut StdRng) -> Basis {
    let values = rows * signal.channels;
    Basis::pca(
        &signal
            .sample(rows, 1, (16 * values).max(4096), rng)
            .floats(),
        values,
    )
}
