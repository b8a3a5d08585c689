//! Draws points as what they stand for: places, wires, images or windows of a signal.

use anyhow::Result;
use lenc_geometry::{gather, spread_indices};
use lenc_study::{Autoencoder, Dataset, ImageShape, Layout, ProjectionTest, Row};

use crate::page::{Chart, Figure, Picture, Point};

const CLOUD_POINTS: usize = 800;
const DRAWN_FOLDS: usize = 12;
/// Small images are tiled to about this many pixels a side.
const MOSAIC_SIDE: usize = 112;

/// Draws one data set, with the same held-out points in every figure.
pub(super) struct Plots<'a> {
    dataset: &'a Dataset,
    originals: Vec<f32>,
    shades: Vec<f32>,
    /// The training points that latent spaces show.
    cloud: Vec<usize>,
}

impl<'a> Plots<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        let count = match dataset.layout {
            Layout::Point { .. } => CLOUD_POINTS,
            Layout::Wire { coordinates: 2, .. } => 40,
            Layout::Wire { .. } => 4,
            Layout::Image(shape) => (MOSAIC_SIDE / shape.width.max(shape.height))
                .clamp(1, 4)
                .pow(2),
            Layout::Window { .. } => 4,
        };
        let shown = spread_indices(dataset.test.count(), count);
        let shades = match dataset.layout {
            Layout::Point { .. } | Layout::Wire { coordinates: 2, .. } => {
                gather(&dataset.test.shades, 1, &shown)
            }
            _ => (0..shown.len())
                .map(|index| index as f32 / shown.len() as f32)
                .collect(),
        };
        let originals = gather(&dataset.test.values, dataset.dimension(), &shown);
        Self {
            dataset,
            originals,
            shades,
            cloud: spread_indices(dataset.train.count(), CLOUD_POINTS),
        }
    }

    pub fn originals(&self) -> Result<Figure> {
        self.draw(&self.originals, &self.shades, &self.originals)
    }

    pub fn reconstructions(&self, model: &Autoencoder) -> Result<Figure> {
        self.draw(
            &model.decode(&model.encode(&self.originals)),
            &self.shades,
            &self.originals,
        )
    }

    pub fn latent_space(&self, row: &Row) -> Result<Figure> {
        let latents = |rows: &[f32]| match row.model.encode(rows) {
            graded if row.model.is_graded() => graded.into_iter().map(f32::asinh).collect(),
            latents => latents,
        };
        self.cloud(latents, row.latent, &[])
    }

    /// The worst confused pairs in the latent space, and in the data.
    pub fn folds(&self, test: &ProjectionTest) -> Result<[Figure; 2]> {
        // The very worst pairs all lie at one spot, so take some from the whole of the worst fifth.
        let folds = &test.injectivity.folds;
        let stride = (folds.len() / 5 / DRAWN_FOLDS).max(1);
        let pairs: Vec<usize> = folds
            .iter()
            .step_by(stride)
            .take(DRAWN_FOLDS)
            .flat_map(|fold| fold.rows)
            .collect();
        let in_latents = self.cloud(
            |rows| test.projection.apply(rows),
            test.projection.outputs(),
            &pairs,
        )?;
        let in_data = if let Layout::Point { coordinates } = self.dataset.layout {
            self.cloud(<[f32]>::to_vec, coordinates, &pairs)?
        } else {
            let rows = self.training_rows(&pairs[..pairs.len().min(4)]);
            self.draw(&rows, &[0.0, 0.25, 0.7, 0.95], &rows)?
        };
        Ok([in_latents, in_data])
    }

    /// Training points under `map`, with red marks on each two of `pairs`.
    fn cloud(
        &self,
        map: impl Fn(&[f32]) -> Vec<f32>,
        dimension: usize,
        pairs: &[usize],
    ) -> Result<Figure> {
        let shades = &self.dataset.train.shades;
        let place = |indices: &[usize]| -> Vec<Point> {
            let mapped = map(&self.training_rows(indices));
            let point = |(values, &index): (&[f32], &usize)| match *values {
                [latent] => [shades[index].into(), latent.into()],
                _ => flattened(values),
            };
            mapped
                .chunks_exact(dimension)
                .zip(indices)
                .map(point)
                .collect()
        };
        let chart = if dimension == 1 {
            Chart::sketch()
        } else {
            Chart::shape()
        };
        let chart = chart.cloud(
            place(&self.cloud)
                .into_iter()
                .zip(gather(shades, 1, &self.cloud)),
        );
        place(pairs)
            .as_chunks()
            .0
            .iter()
            .fold(chart, |chart, &ends| chart.alert(ends))
            .draw()
    }

    fn training_rows(&self, indices: &[usize]) -> Vec<f32> {
        gather(
            &self.dataset.train.values,
            self.dataset.dimension(),
            indices,
        )
    }

    /// Draws `rows` on the scale that suits `frame`.
    fn draw(&self, rows: &[f32], shades: &[f32], frame: &[f32]) -> Result<Figure> {
        let chart = match self.dataset.layout {
            Layout::Image(shape) => return mosaic(rows, shape, extremes(frame)),
            Layout::Window { .. } => Chart::sketch(),
            _ => Chart::shape(),
        };
        let chart = chart.framing(self.outlines(frame, frame).into_iter().flatten().flatten());
        let shaded = self.outlines(rows, frame).into_iter().zip(shades);
        let add = |chart: Chart, (line, shade): (Vec<Point>, f32)| match line[..] {
            [point] => chart.cloud([(point, shade)]),
            _ => chart.shaded_line(shade, line),
        };
        shaded
            .flat_map(|(lines, &shade)| lines.into_iter().map(move |line| (line, shade)))
            .fold(chart, add)
            .draw()
    }

    /// The lines that show each row. Windows are stacked, far enough apart for those of `frame`.
    fn outlines(&self, rows: &[f32], frame: &[f32]) -> Vec<Vec<Vec<Point>>> {
        let [low, high] = extremes(frame);
        let outline = |(index, row): (usize, &[f32])| match &self.dataset.layout {
            Layout::Wire { coordinates, rest } => {
                let places: Vec<f32> = row
                    .iter()
                    .zip(rest)
                    .map(|(moved, rest)| rest + moved)
                    .collect();
                vec![places.chunks_exact(*coordinates).map(flattened).collect()]
            }
            &Layout::Window { channels, .. } => {
                let point = |(time, value): (usize, &f32)| {
                    [time as f64, (value - index as f32 * (high - low)).into()]
                };
                (0..channels)
                    .map(|channel| {
                        row[channel..]
                            .iter()
                            .step_by(channels)
                            .enumerate()
                            .map(point)
                            .collect()
                    })
                    .collect()
            }
            _ => vec![vec![flattened(row)]],
        };
        rows.chunks_exact(self.dataset.dimension())
            .enumerate()
            .map(outline)
            .collect()
    }
}

/// A point of the plane as it is, or one of space seen from above and aside.
fn flattened(values: &[f32]) -> Point {
    let (x, y) = (f64::from(values[0]), f64::from(values[1]));
    let Some(&z) = values.get(2) else {
        return [x, y];
    };
    let ((sin_turn, cos_turn), (sin_tilt, cos_tilt)) = (0.4f64.sin_cos(), 0.5f64.sin_cos());
    [
        x * cos_turn - y * sin_turn,
        (x * sin_turn + y * cos_turn) * sin_tilt + f64::from(z) * cos_tilt,
    ]
}

fn extremes(values: &[f32]) -> [f32; 2] {
    values
        .iter()
        .fold([f32::MAX, f32::MIN], |[low, high], &value| {
            [low.min(value), high.max(value)]
        })
}

/// Images side by side, in a grid that is about square.
fn mosaic(images: &[f32], shape: ImageShape, range: [f32; 2]) -> Result<Figure> {
    let line = shape.width * shape.channels;
    let images: Vec<&[f32]> = images.chunks_exact(shape.height * line).collect();
    let across = (images.len() as f32).sqrt().ceil() as usize;
    let mut values = Vec::new();
    for band in images.chunks(across) {
        for y in 0..shape.height {
            values.extend(band.iter().flat_map(|image| &image[y * line..][..line]));
            values.resize(values.len() + (across - band.len()) * line, range[0]);
        }
    }
    let (width, height) = (
        across * shape.width,
        images.len().div_ceil(across) * shape.height,
    );
    Picture {
        width,
        height,
        values: &values,
        range,
    }
    .draw("frames of the data")
}
