//! The page that `lenc study --report` writes.

use anyhow::Result;
use lenc_geometry::Verdict;
use lenc_study::{Architecture, Row, Study};

use super::Subject;
use super::plots::Plots;
use super::summary::{Summary, tested_projections};
use crate::page::{Chart, Figure, Page};

/// Latent spaces of more dimensions cannot be drawn.
const MOST_DRAWN_LATENTS: usize = 3;

pub(super) fn page(subject: &Subject, study: &Study, summary: &Summary) -> Result<Page> {
    let dataset = &subject.dataset;
    let plots = Plots::new(dataset);
    let lines: Vec<&[Row]> = study.rows.chunk_by(|a, b| a.latent == b.latent).collect();
    // A study of one architecture should not fill the page with each figure.
    let columns = lines.first().map_or(0, |line| line.len() + 1).max(4);

    let mut page = Page::new(&format!("Study of {}", subject.name), &subject.description);
    let smallest = study.suitability.smallest_sufficient();
    page.facts(&[
        ("Values to a point", dataset.dimension().to_string()),
        ("Training points", dataset.train.count().to_string()),
        ("Held-out points", dataset.test.count().to_string()),
        (
            "Smallest sufficient dimension",
            smallest.map_or("none found".to_owned(), |latent| latent.to_string()),
        ),
    ]);
    page.paragraph(&summary.advice());

    page.heading("Errors").paragraph(
        "AE is nonlinear on both sides. Lenc-AE has a linear encoder, as lenc's codec does. Ldec-AE has a linear \
         decoder. LAE is linear on both sides, and PCA is its exact optimum. The latent dimension is d.",
    );
    for table in summary.model_tables() {
        table.add_to(&mut page);
    }
    for note in summary.notes() {
        page.paragraph(&note);
    }
    if lines.len() > 1 {
        page.figures(
            2,
            [
                error_chart(study, 1, "Held out")?,
                error_chart(study, 0, "Training")?,
            ],
        );
    }

    page.heading("Reconstructions")
        .paragraph("Held-out points, encoded and decoded.");
    for line in &lines {
        let mut figures = vec![plots.originals()?.captioned("Original")];
        for row in *line {
            figures.push(
                plots
                    .reconstructions(&row.model)?
                    .captioned(&model_name(row)),
            );
        }
        page.figures(columns, figures);
    }

    let drawable = |latent: usize| latent <= MOST_DRAWN_LATENTS;
    if lines.iter().any(|line| drawable(line[0].latent)) {
        page.heading("Latent spaces").paragraph(
            "Training points, coloured by their parameter, label or time. A single latent runs up the plot, against \
             that same number; three are seen at a slant. One that spans many orders of magnitude is drawn by its asinh.",
        );
    }
    for line in lines.iter().filter(|line| drawable(line[0].latent)) {
        let figures = line
            .iter()
            .map(|row| Ok(plots.latent_space(row)?.captioned(&model_name(row))));
        page.figures(columns - 1, figures.collect::<Result<Vec<_>>>()?);
    }

    page.heading("Injectivity").paragraph(
        "Points that share a cell of the quantiser get the same reconstruction, so their differences are an error \
         that stays. The projections are PCA's, the least folded one of a search, and the one that Lenc-AE ended with.",
    );
    summary.injectivity_table().add_to(&mut page);
    add_folds(&mut page, study, &plots)?;
    Ok(page)
}

fn add_folds(page: &mut Page, study: &Study, plots: &Plots) -> Result<()> {
    let mut figures = Vec::new();
    for &latent in study
        .suitability
        .trials
        .keys()
        .filter(|&&latent| latent <= MOST_DRAWN_LATENTS)
    {
        let tests = tested_projections(study, latent).into_iter();
        for (name, test) in tests.filter(|(_, test)| {
            test.verdict != Verdict::Passes && !test.injectivity.folds.is_empty()
        }) {
            let [in_latents, in_data] = plots.folds(test)?;
            figures.push(
                in_latents.captioned(&format!("d={latent}, {name}: together in the latent space")),
            );
            figures.push(in_data.captioned("and apart in the data"));
        }
    }
    if !figures.is_empty() {
        page.heading("Where projections fold");
        page.paragraph("For each projection that does not pass, red marks the worst pairs of training points that it confuses.");
        page.figures(4, figures);
    }
    Ok(())
}

fn model_name(row: &Row) -> String {
    format!("{}, d={}", row.architecture, row.latent)
}

fn error_chart(study: &Study, split: usize, caption: &str) -> Result<Figure> {
    let mut chart = Chart::new("latent dimension", "scaled error")
        .log_x()
        .log_y();
    for architecture in Architecture::ALL {
        let rows = study
            .rows
            .iter()
            .filter(|row| row.architecture == architecture);
        let points: Vec<_> = rows
            .map(|row| [row.latent as f64, study.scaled(row)[split].into()])
            .collect();
        if !points.is_empty() {
            let name = architecture.to_string();
            chart = chart.line(&name, points.clone()).dots(&name, points);
        }
    }
    Ok(chart.draw()?.captioned(caption))
}
