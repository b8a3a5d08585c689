//! The power spectra of the original, the reconstruction and the error, by Welch's method.

use std::f64::consts::PI;

use anyhow::Result;
use lenc_geometry::spread_indices;
use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

use super::Subject;
use crate::page::{Chart, Page};
use crate::row_shape::RowShape;

const LONGEST_SEGMENT: usize = 512;
const SHORTEST_SEGMENT: usize = 8;
const MOST_SEGMENTS: usize = 2000;
/// Power that is this far below the peak is rounding, and would flatten the chart.
const DEPTH: f64 = 1e-14;

/// Equal stretches of the values, any of which may be taken.
struct Segments<'a> {
    count: usize,
    length: usize,
    stride: usize,
    start_of: &'a dyn Fn(usize) -> usize,
}

/// The section of the report.
pub fn add(page: &mut Page, subject: &Subject) -> Result<()> {
    let (layout, rows) = (subject.model.layout(), subject.recording.rows());
    let channels = layout.channels();
    let length = LONGEST_SEGMENT.min(rows / 4 * 2);
    // Neighbours overlap by half.
    let (hop, rate) = (length / 2, layout.rate.unwrap_or(1.0));
    let count = (rows - length) / hop.max(1) + 1;
    let axis = layout.rate.map_or("cycles a row", |_| "frequency (Hz)");
    let along_time = |count, start_of: &dyn Fn(usize) -> usize| {
        chart(
            subject,
            &Segments {
                count,
                length,
                stride: channels,
                start_of,
            },
            axis,
            rate,
        )
    };

    let mut charts = Vec::new();
    if subject.shape == RowShape::Series {
        for channel in 0..channels {
            charts.push((
                layout.label(channel),
                along_time(count, &|index| index * hop * channels + channel),
            ));
        }
    } else {
        let start_of = |index| index / channels * hop * channels + index % channels;
        charts.push((
            "From frame to frame, over all places".to_owned(),
            along_time(count * channels, &start_of),
        ));
        let (length, stride) = match subject.shape {
            RowShape::Image { width, height } => (width, channels / (width * height)),
            _ => (channels, 1),
        };
        let count = rows * channels / (length * stride);
        let lines = Segments {
            count,
            length,
            stride,
            start_of: &|index| index * length * stride,
        };
        charts.push((
            "Across a frame".to_owned(),
            chart(subject, &lines, "cycles a place", 1.0),
        ));
    }
    let figures = charts.into_iter().filter_map(|(caption, chart)| {
        Some(chart?.draw().map(|figure| figure.captioned(&caption)))
    });
    let figures = figures.collect::<Result<Vec<_>>>()?;
    page.heading("Spectra");
    match figures.is_empty() {
        true => page.paragraph("The recording is too short for a spectrum."),
        false => page
            .paragraph("Where the error's line meets the original's, the signal is not sent.")
            .figures(2, figures),
    };
    Ok(())
}

fn chart(subject: &Subject, segments: &Segments, axis: &str, rate: f64) -> Option<Chart> {
    let powers = densities(
        [&subject.recording.values, &subject.evaluation().decoded],
        segments,
    )?;
    let floor = DEPTH * powers.iter().flatten().copied().fold(0.0, f64::max);
    let lines = ["original", "reconstruction", "error"]
        .into_iter()
        .zip(powers);
    Some(lines.fold(
        Chart::new(axis, "power density (dB)"),
        |chart, (name, power)| {
            let point = |(bin, power): (usize, f64)| {
                [
                    rate * bin as f64 / segments.length as f64,
                    10.0 * (power.max(floor) / rate).log10(),
                ]
            };
            chart.line(name, power.into_iter().enumerate().skip(1).map(point))
        },
    ))
}

/// The one-sided densities of two signals and of their difference, for a rate of 1. Segments with
/// a missing value are left out.
fn densities(signals: [&[f64]; 2], segments: &Segments) -> Option<[Vec<f64>; 3]> {
    let length = Some(segments.length).filter(|&length| length >= SHORTEST_SEGMENT)?;
    let transform = FftPlanner::<f32>::new().plan_fft_forward(length);
    let taper: Vec<f64> = (0..length)
        .map(|at| (PI * at as f64 / length as f64).sin().powi(2))
        .collect();
    let (mut powers, mut used) = ([(); 3].map(|()| vec![0.0; length / 2 + 1]), 0.0);
    for index in spread_indices(segments.count, MOST_SEGMENTS) {
        let values = signals.map(|values| {
            values[(segments.start_of)(index)..]
                .iter()
                .step_by(segments.stride)
                .take(length)
        });
        let means = values
            .clone()
            .map(|values| values.sum::<f64>() / length as f64);
        if means.iter().any(|mean| mean.is_nan()) {
            continue;
        }
        let [original, decoded] = [0, 1].map(|side| {
            let tapered = values[side]
                .clone()
                .zip(&taper)
                .map(|(value, weight)| (value - means[side]) * weight);
            let mut bins: Vec<_> = tapered.map(|value| Complex::from(value as f32)).collect();
            transform.process(&mut bins);
            bins
        });
        for (bin, (a, b)) in original
            .iter()
            .zip(decoded)
            .enumerate()
            .take(length / 2 + 1)
        {
            for (power, amplitude) in powers.iter_mut().zip([*a, b, a - b]) {
                power[bin] += f64::from(amplitude.norm()).powi(2);
            }
        }
        used += 1.0;
    }
    let scale = 2.0 / (used * taper.iter().map(|weight| weight * weight).sum::<f64>());
    powers
        .iter_mut()
        .flatten()
        .for_each(|power| *power *= scale);
    (used > 0.0).then_some(powers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_has_its_power_at_its_frequency() {
        let tone = |height: f64| -> Vec<f64> {
            (0..256)
                .map(|at| 500.0 + height * (PI * f64::from(at) / 4.0).sin())
                .collect()
        };
        let segments = Segments {
            count: 4,
            length: 64,
            stride: 1,
            start_of: &|index| 64 * index,
        };
        let powers = densities([&tone(3.0), &tone(2.0)], &segments).unwrap();
        for (power, height) in powers.iter().zip([3.0, 2.0, 1.0]) {
            let near_the_tone = power[7..=9].iter().sum::<f64>() / 64.0;
            assert!((near_the_tone - height * height / 2.0).abs() < 1e-3);
        }
    }
}
