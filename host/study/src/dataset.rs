//! The points that a study trains and tests on.

/// Points, one row of values each.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    /// The rows, end to end.
    pub values: Vec<f32>,
    /// A number from 0 to 1 for each row, such as its place along a curve. Only plots use it.
    pub shades: Vec<f32>,
}

impl Samples {
    /// The number of rows.
    pub fn count(&self) -> usize {
        self.shades.len()
    }
}

impl<Row: IntoIterator<Item = f32>> FromIterator<(Row, f32)> for Samples {
    fn from_iter<I: IntoIterator<Item = (Row, f32)>>(rows: I) -> Self {
        let mut samples = Self::default();
        for (row, shade) in rows {
            samples.values.extend(row);
            samples.shades.push(shade);
        }
        samples
    }
}

/// The sizes of an image that is stored pixel by pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// 1 for grey, 3 for colour.
    pub channels: usize,
    /// Rows of pixels.
    pub height: usize,
    /// Pixels to a row.
    pub width: usize,
}

/// What the values of a row stand for. It decides the kind of network, and how a row is drawn.
#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// A point in the plane or in space.
    Point {
        /// 2 or 3.
        coordinates: usize,
    },
    /// The displacements of the nodes of a wire.
    Wire {
        /// Values to a node: 2 or 3.
        coordinates: usize,
        /// The nodes' places without load.
        rest: Vec<f32>,
    },
    /// An image.
    Image(ImageShape),
    /// A run of samples with their channels interleaved; a frame without a shape has one channel.
    Window {
        /// Samples of each channel.
        rows: usize,
        /// Values to a sample.
        channels: usize,
    },
}

/// Training points, and held-out points that nothing is trained or chosen on.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// What a row stands for.
    pub layout: Layout,
    /// The training points.
    pub train: Samples,
    /// The held-out points.
    pub test: Samples,
    /// Names by which inputs can be pinned, each with the places in a row that it stands for.
    pub names: Vec<(String, Vec<usize>)>,
}

impl Dataset {
    /// The number of values in a row.
    pub fn dimension(&self) -> usize {
        match &self.layout {
            Layout::Point { coordinates } => *coordinates,
            Layout::Wire { rest, .. } => rest.len(),
            Layout::Image(shape) => shape.channels * shape.height * shape.width,
            Layout::Window { rows, channels } => rows * channels,
        }
    }
}

/// Names the consecutive places from `first` on as `prefix` followed by x, y and z.
pub(crate) fn coordinate_names(
    prefix: &str,
    first: usize,
    count: usize,
) -> Vec<(String, Vec<usize>)> {
    let axes = ["x", "y", "z"].into_iter().take(count);
    axes.zip(first..)
        .map(|(axis, place)| (format!("{prefix}{axis}"), vec![place]))
        .collect()
}
