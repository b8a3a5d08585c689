//! The original against its reconstruction, in a typical window and in the worst.

use std::ops::Range;

use anyhow::{Context, Result};

use super::Subject;
use super::tile::Tile;
use crate::model_summary::figure;
use crate::page::{Chart, Page, Sheet};
use crate::row_shape::{RowShape, value_range};

/// A short window is shown with its surroundings, to this many rows in all.
const PAGE_ROWS: usize = 240;
const SHEET_ROWS: usize = 900;
const SHEET_CHANNELS: usize = 3;

/// The section of the report.
pub fn add(page: &mut Page, subject: &Subject) -> Result<()> {
    let windows = subject.typical_and_worst()?;
    let titles = [("Typical", windows[0]), ("Worst", windows[1])].map(|(title, window)| {
        let share = subject.evaluation().window_shares[window];
        let rows = subject.rows_of(window, 0);
        let place = match rows.len() {
            1 => format!("row {}", rows.start),
            _ => format!("rows {} to {}", rows.start, rows.end - 1),
        };
        format!(
            "{title} window: {place}, at {:.0}% of the error asked for",
            100.0 * share
        )
    });
    page.heading("Original and reconstruction");
    if let RowShape::Image { width, height } = subject.shape {
        for (title, window) in titles.iter().zip(windows) {
            let tiles = subject.tiles(subject.worst_row_of(window), [width, height]);
            page.paragraph(&format!("{title}."))
                .figures(3, draw_all(&tiles)?);
        }
        return Ok(());
    }
    let [typical, worst] = windows.map(|window| subject.charts(window, PAGE_ROWS));
    let mut figures = Vec::new();
    for pair in typical.into_iter().zip(worst) {
        for (chart, title) in <[Chart; 2]>::from(pair).iter().zip(&titles) {
            figures.push(chart.draw()?.captioned(title));
        }
    }
    page.figures(2, figures);
    Ok(())
}

pub fn draw_all(tiles: &[Tile]) -> Result<Vec<crate::page::Figure>> {
    tiles.iter().map(Tile::draw).collect()
}

/// The picture that stands alone.
pub fn sheet(subject: &Subject) -> Result<Sheet> {
    let ([typical, _], evaluation) = (subject.typical_and_worst()?, subject.evaluation());
    let mut title = format!("{} bits a sample", figure(evaluation.bits_per_sample));
    if let Some(bytes) = subject.summary.bytes_per_second {
        title += &format!(", {} bytes a second", figure(bytes));
    }
    title += &format!(
        " on the wire, at an RMS error of {}",
        figure(evaluation.overall.rmse)
    );
    let mut sheet = Sheet::new(
        &title,
        &format!(
            "Around the window of median error; {}.",
            subject.summary.verdict()
        ),
    );
    if let RowShape::Image { width, height } = subject.shape {
        let tiles = subject.tiles(subject.worst_row_of(typical), [width, height]);
        sheet.pictures(
            tiles
                .iter()
                .map(|tile| (tile.caption.as_str(), tile.picture())),
        )?;
    } else {
        let charts = subject
            .charts(typical, SHEET_ROWS)
            .into_iter()
            .take(SHEET_CHANNELS);
        sheet.charts(&charts.map(Chart::wide).collect::<Vec<_>>())?;
    }
    Ok(sheet)
}

impl Subject<'_> {
    fn typical_and_worst(&self) -> Result<[usize; 2]> {
        let windows = self.evaluation().typical_and_worst_windows();
        windows.context("no window came back, so there is nothing to draw")
    }

    /// The rows of `window`, and enough around them to make `at_least`.
    fn rows_of(&self, window: usize, at_least: usize) -> Range<usize> {
        let (size, all) = (self.model.params().rows(), self.recording.rows());
        let around = at_least.saturating_sub(size);
        let start = (window * size).saturating_sub(around / 2);
        start..all.min(start + size + around)
    }

    /// A row of the original and of the reconstruction.
    pub(super) fn row(&self, row: usize) -> [&[f64]; 2] {
        let channels = self.model.layout().channels();
        [&self.recording.values, &self.evaluation().decoded]
            .map(|values| &values[row * channels..][..channels])
    }

    fn worst_row_of(&self, window: usize) -> usize {
        let energy = |&row: &usize| {
            let [original, decoded] = self.row(row);
            let energy: f64 = original
                .iter()
                .zip(decoded)
                .map(|(a, b)| (a - b).powi(2))
                .sum();
            if energy.is_nan() { -1.0 } else { energy }
        };
        let rows = self.rows_of(window, 0);
        rows.max_by(|a, b| energy(a).total_cmp(&energy(b)))
            .unwrap_or(0)
    }

    fn charts(&self, window: usize, at_least: usize) -> Vec<Chart> {
        let both = |chart: Chart, points: &dyn Fn(usize) -> Vec<[f64; 2]>| {
            chart
                .line("original", points(0))
                .line("reconstruction", points(1))
        };
        if self.shape != RowShape::Series {
            let row = self.worst_row_of(window);
            let chart = Chart::new(&format!("place in row {row}"), "value");
            let points = |side: usize| {
                (0..)
                    .zip(self.row(row)[side])
                    .map(|(x, &y)| [f64::from(x), y])
                    .collect()
            };
            return vec![both(chart, &points)];
        }
        let (rows, layout) = (self.rows_of(window, at_least), self.model.layout());
        let (axis, step) = self.time_axis();
        // Counted from the excerpt's start, as hours into a recording the ticks would all read alike.
        let axis = format!("{axis} from row {}", rows.start);
        let chart = |channel: usize| {
            let points = |side: usize| {
                let point = |row: usize| {
                    [
                        (row - rows.start) as f64 * step,
                        self.row(row)[side][channel],
                    ]
                };
                rows.clone().map(point).collect()
            };
            both(Chart::new(&axis, &layout.label(channel)), &points)
        };
        (0..layout.channels()).map(chart).collect()
    }

    fn tiles(&self, row: usize, size: [usize; 2]) -> [Tile; 3] {
        let [original, decoded] = self.row(row);
        let range @ [low, high] = value_range(original.iter().copied());
        let errors: Vec<f64> = decoded.iter().zip(original).map(|(a, b)| a - b).collect();
        let reach = errors.iter().map(|error| error.abs()).fold(0.0, f64::max);
        [
            Tile::frame(
                format!("original, row {row}: {} to {}", figure(low), figure(high)),
                size,
                original,
                range,
            ),
            Tile::frame("reconstruction".to_owned(), size, decoded, range),
            Tile::signed(
                format!("error: -{0} (blue) to {0} (orange)", figure(reach)),
                size,
                &errors,
                reach,
            ),
        ]
    }
}
