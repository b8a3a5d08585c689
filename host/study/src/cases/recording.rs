//! A user's recording, as frames or as windows that do not overlap.

use lenc_recording::Recording;

use super::{MECHANICS, POWERS_OF_TWO, VIEWS};
use crate::{Dataset, Error, ImageShape, Layout, Plan, Samples, Schedule};

/// Three convolutions halve an image three times.
const SMALLEST_IMAGE_SIDE: usize = 8;

/// Cuts `train` into points of `window` rows, and leaves out those with a missing value.
///
/// Without `test`, the last fifth is held out in one piece, because neighbours in time are alike.
pub fn from_recording(
    train: &Recording,
    test: Option<&Recording>,
    window: usize,
) -> Result<Dataset, Error> {
    let channels = train.layout.channels();
    if let Some(test) = test.filter(|test| test.layout.channels() != channels) {
        let theirs = test.layout.channels();
        return Err(Error::Unsuitable(format!(
            "the held-out rows have {theirs} values, but the training rows have {channels}"
        )));
    }
    if !(1..=train.rows()).contains(&window) {
        let rows = train.rows();
        return Err(Error::Unsuitable(format!(
            "a window of {window} rows does not fit {rows} rows; shorten --window"
        )));
    }
    let dimension = window * channels;
    let mut points = complete_points(&train.values, dimension);
    let held_out = match test {
        Some(test) => complete_points(&test.values, dimension),
        None => points.split_off(points.len() - points.len() / 5),
    };
    let image = |height: usize, width: usize, channels| {
        (window == 1 && height.min(width) >= SMALLEST_IMAGE_SIDE).then_some(Layout::Image(
            ImageShape {
                channels,
                height,
                width,
            },
        ))
    };
    let special = match train.layout.shape[..] {
        [height, width] | [height, width, 1] => image(height, width, 1),
        [height, width, 3] => image(height, width, 3),
        [coordinates @ (2 | 3)] if window == 1 => Some(Layout::Point { coordinates }),
        _ => None,
    };
    let plain = match window {
        1 => Layout::Window {
            rows: channels,
            channels: 1,
        },
        rows => Layout::Window { rows, channels },
    };
    let places = |channel: usize| {
        (
            train.layout.name(channel),
            (channel..dimension).step_by(channels).collect(),
        )
    };
    Ok(Dataset {
        layout: special.unwrap_or(plain),
        train: shaded_by_time(&points),
        test: shaded_by_time(&held_out),
        names: (0..channels).map(places).collect(),
    })
}

/// Every architecture at the powers of two up to 16 that reduce the points.
pub fn recording_plan(dataset: &Dataset) -> Plan {
    let most = dataset
        .dimension()
        .saturating_sub(1)
        .min(dataset.train.count())
        .clamp(1, 16);
    let latents: Vec<usize> = POWERS_OF_TWO
        .iter()
        .copied()
        .filter(|&latent| latent <= most)
        .collect();
    let schedule = match dataset.layout {
        Layout::Image(_) => Schedule {
            steps: 1000,
            batch: 32,
            ..VIEWS
        },
        _ => MECHANICS,
    };
    // More passes than this over a short recording only learn it by heart.
    let steps = schedule
        .steps
        .min(100 * dataset.train.count().div_ceil(schedule.batch));
    Plan::new(&latents, Schedule { steps, ..schedule })
}

fn complete_points(values: &[f64], dimension: usize) -> Vec<&[f64]> {
    values
        .chunks_exact(dimension)
        .filter(|point| !point.iter().any(|value| value.is_nan()))
        .collect()
}

fn shaded_by_time(points: &[&[f64]]) -> Samples {
    let shaded = points.iter().enumerate();
    shaded
        .map(|(index, point)| {
            (
                point.iter().map(|&value| value as f32),
                index as f32 / points.len() as f32,
            )
        })
        .collect()
}
