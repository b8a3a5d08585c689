//! How the rows of a model are best drawn.

use lenc_codec::Model;

/// More channels than this make no readable chart each.
const MOST_SERIES_CHANNELS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowShape {
    /// A few channels, each a signal in time.
    Series,
    /// A frame with one axis, such as a spectrum.
    Line,
    /// A frame of pixels, each of one value or of three. Further axes are stacked.
    Image { width: usize, height: usize },
}

impl RowShape {
    pub fn of(model: &Model) -> Self {
        let layout = model.layout();
        let sides: Vec<usize> = layout.shape.iter().copied().filter(|&n| n > 1).collect();
        let channels = layout.channels();
        match sides[..] {
            [height, width, 3] => Self::Image { width, height },
            [_, .., width] => Self::Image {
                width,
                height: channels / width,
            },
            [_] if model.params().header.frames != 0 || channels > MOST_SERIES_CHANNELS => {
                Self::Line
            }
            _ => Self::Series,
        }
    }
}

/// The least and the greatest of `values`, NaN left out. They always differ.
pub fn value_range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
    match values.into_iter().fold([f64::NAN; 2], widen) {
        [low, high] if low < high => [low, high],
        [low, _] if low.is_nan() => [0.0, 1.0],
        [low, high] => [low - 1.0, high + 1.0],
    }
}
