//! The encoder's rows, and whether they fold the signal.

use anyhow::Result;
use lenc_codec::{Folding, Verdict};

use super::Subject;
use super::tile::Tile;
use crate::page::{Chart, Figure, Page};
use crate::row_shape::RowShape;

const SHOWN_ROWS: usize = 12;

/// The two sections of the report.
pub fn add(page: &mut Page, subject: &Subject) -> Result<()> {
    let (params, training) = (subject.model.params(), subject.model.training());
    let (count, shown) = (params.latents.len(), SHOWN_ROWS.min(params.latents.len()));
    // The strong latents are sent first, so the choice thins out towards the end.
    let spread = |index: usize| {
        (count as f64)
            .powf(index as f64 / (shown.max(2) - 1) as f64)
            .round() as usize
            - 1
    };
    let latents: Vec<usize> = (0..shown)
        .map(|index| spread(index).clamp(index, count - shown + index))
        .collect();
    let rows = latents.iter().zip(subject.model.encoder_rows(&latents));
    let figures = rows.map(|(latent, row)| {
        let weights: Vec<f64> = row.into_iter().map(f64::from).collect();
        draw_window(subject, format!("latent {}", latent + 1), &weights)
    });
    let origin = if training.learned_matrix {
        "was learned from"
    } else {
        "is a classical one:"
    };
    let reading = match subject.shape {
        RowShape::Series => "each line is one channel's weights along the window",
        _ => "each shows the weights on the frame that it weighs most",
    };
    page.heading("The encoder's rows")
        .paragraph(&format!(
            "The device multiplies each window of {} values by a matrix of {count} rows. The matrix {origin} {}. Here are {shown} of its rows, one for each latent, numbered in the order sent; {reading}.",
            params.values(),
            training.start
        ))
        .figures(6, figures.collect::<Result<Vec<_>>>()?);
    page.heading("Does the matrix fold the signal?");
    add_folding(page, subject)
}

/// Values about zero, one for each of a window.
fn draw_window(subject: &Subject, caption: String, values: &[f64]) -> Result<Figure> {
    let channels = subject.model.layout().channels();
    let energy = |frame: &&[f64]| frame.iter().map(|value| value * value).sum::<f64>();
    let frame = values
        .chunks(channels)
        .max_by(|a, b| energy(a).total_cmp(&energy(b)))
        .unwrap_or(values);
    let numbered = |(at, &value): (usize, &f64)| [at as f64, value];
    let chart = match subject.shape {
        RowShape::Image { width, height } => {
            let reach = frame.iter().map(|value| value.abs()).fold(0.0, f64::max);
            return Tile::signed(caption, [width, height], frame, reach).draw();
        }
        RowShape::Series if values.len() > channels => {
            (0..channels).fold(Chart::sketch().without_legend(), |chart, channel| {
                let line = values[channel..].iter().step_by(channels);
                chart.line(&channel.to_string(), line.enumerate().map(numbered))
            })
        }
        _ => Chart::sketch().line("", frame.iter().enumerate().map(numbered)),
    };
    Ok(chart.draw()?.captioned(&caption))
}

fn add_folding(page: &mut Page, subject: &Subject) -> Result<()> {
    let Folding::Tested {
        verdict,
        windows,
        irreducible_share: [least, most],
        worst_fold,
    } = subject.model.folding(subject.recording)?
    else {
        page.paragraph("No. The matrix is square, so it cannot fold: different windows have different latents, and all of the error comes from quantising them.");
        return Ok(());
    };
    page.paragraph("The matrix has fewer rows than a window has values, so different windows can get the same latents, and then no decoder can tell them apart. The injectivity test looks for such pairs. The guard sends a window that the matrix misses by the plain path, so a fold costs bytes and leaves the bound in force.");
    let upper = if most.is_finite() {
        format!("{:.0}%", 100.0 * most)
    } else {
        "unknown".to_owned()
    };
    page.facts(&[
        ("Injectivity test", verdict.to_string()),
        ("Windows tested", windows.to_string()),
        (
            "Error that no decoder removes, as a share of that asked",
            format!("{:.0}% to {upper}", 100.0 * least),
        ),
    ]);
    page.paragraph(match verdict {
        Verdict::Passes => "The latents hold enough to reach the error asked for.",
        Verdict::Folded => "Windows with the same latents differ by more than the error asked for; retrain with data like these.",
        Verdict::CannotTell => "The windows lie too thinly in the latent space to show either. The measured error above is what counts.",
    });
    if let Some(rows) = worst_fold {
        let window_rows = subject.model.params().rows();
        let pairs = (0..window_rows).flat_map(|row| {
            subject.row(rows[0] + row)[0]
                .iter()
                .zip(subject.row(rows[1] + row)[0])
        });
        let difference: Vec<f64> = pairs.map(|(a, b)| a - b).collect();
        let caption = format!(
            "The worst fold: how the windows at rows {} and {} differ",
            rows[0], rows[1]
        );
        page.figures(4, [draw_window(subject, caption, &difference)?]);
    }
    page.paragraph("To find the fewest rows that would do, run lenc study on the recording.");
    Ok(())
}
