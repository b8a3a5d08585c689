//! The page that `lenc eval --report` writes.

use anyhow::Result;

use super::{Subject, excerpts, matrix, spectrum};
use crate::model_summary::figure;
use crate::page::{Chart, Page};

/// The most points in the chart of error over time.
const TIME_POINTS: usize = 500;

pub fn page(title: &str, subject: &Subject) -> Result<Page> {
    let (summary, evaluation) = (subject.summary, subject.evaluation());
    let mut page = Page::new(
        title,
        &format!("{}. Encoder {}.", summary.data(), subject.model.id()),
    );
    let facts = [
        ("Bits a sample", Some(figure(evaluation.bits_per_sample))),
        ("Bytes a second", summary.bytes_per_second.map(figure)),
        ("RMS error", Some(figure(evaluation.overall.rmse))),
        (
            "PRDN",
            evaluation
                .overall
                .prdn
                .map(|prdn| format!("{}%", figure(prdn))),
        ),
        (
            "Gain over classical",
            summary
                .gain_over_classical
                .map(|gain| format!("{gain:.2}×")),
        ),
        (
            "Guard use",
            Some(format!("{:.1}%", 100.0 * evaluation.stream.plain_share())),
        ),
    ];
    let facts: Vec<_> = facts
        .into_iter()
        .filter_map(|(label, value)| Some((label, value?)))
        .collect();
    page.facts(&facts)
        .paragraph(&format!("Result: {}.", summary.verdict()))
        .paragraph(&format!("Error: {}.", summary.error()))
        .paragraph(&format!("Guard: {}.", summary.guard()));
    for warning in summary.warnings() {
        page.paragraph(&format!("Warning: {warning}."));
    }
    let errors = summary.error_table();
    page.table(&errors.header, &errors.rows);

    excerpts::add(&mut page, subject)?;
    page.heading("Error over time")
        .figures(1, [error_over_time(subject).draw()?]);
    spectrum::add(&mut page, subject)?;
    add_bytes_against_error(&mut page, subject)?;
    matrix::add(&mut page, subject)?;
    add_device_cost(&mut page, subject);
    Ok(page)
}

/// The label of an axis of error, and what the error asked for is on it.
fn error_axis(subject: &Subject) -> (&'static str, f64) {
    match subject.model.rmse() {
        [only] => ("RMS error", *only),
        _ => ("RMS error, % of asked", 100.0),
    }
}

fn error_over_time(subject: &Subject) -> Chart {
    let ((time, step), (error, asked)) = (subject.time_axis(), error_axis(subject));
    let shares = &subject.evaluation().window_shares;
    let (group, window_rows) = (
        shares.len().div_ceil(TIME_POINTS),
        subject.model.params().rows(),
    );
    let line = |combine: fn(&[f64]) -> f64| {
        shares
            .chunks(group)
            .enumerate()
            .map(move |(index, shares)| {
                let known: Vec<f64> = shares
                    .iter()
                    .copied()
                    .filter(|share| !share.is_nan())
                    .collect();
                [
                    (index * group * window_rows) as f64 * step,
                    asked * combine(&known),
                ]
            })
    };
    let rms = line(|shares| {
        (shares.iter().map(|share| share * share).sum::<f64>() / shares.len() as f64).sqrt()
    });
    let worst = line(|shares| shares.iter().copied().fold(f64::NAN, f64::max));
    let chart = Chart::new(time, error).wide().framing([[0.0, 0.0]]);
    let chart = match group {
        1 => chart.line("each window", rms),
        _ => chart
            .line(&format!("over {group} windows"), rms)
            .line("the worst of them", worst),
    };
    chart.line(
        "asked for",
        [
            [0.0, asked],
            [subject.recording.rows() as f64 * step, asked],
        ],
    )
}

fn add_bytes_against_error(page: &mut Page, subject: &Subject) -> Result<()> {
    let (summary, evaluation) = (subject.summary, subject.evaluation());
    page.heading("Bytes against error");
    let Some(table) = summary.baseline_table() else {
        page.paragraph(&format!("There is {}.", summary.verdict()));
        return Ok(());
    };
    let (error, asked) = error_axis(subject);
    let own = [asked * evaluation.error_share, evaluation.bits_per_sample];
    let mut chart = Chart::new(error, "bits a sample")
        .wide()
        .log_y()
        .dots("this model", [own]);
    for baseline in &summary.baselines {
        let points = baseline.points.iter();
        let mut points: Vec<_> = points
            .map(|point| [asked * point.error_share, point.bits_per_sample])
            .collect();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        chart = chart
            .line(&baseline.name, points.clone())
            .dots(&baseline.name, points);
    }
    page.paragraph("Lower is better. Each dot is the whole recording, sent through lenc's entropy coder and packets. The classical transforms have a linear decoder.")
        .figures(1, [chart.draw()?]);
    table.add_to(page);
    Ok(())
}

fn add_device_cost(page: &mut Page, subject: &Subject) {
    let (model, cost) = (subject.model, &subject.summary.device);
    let kibibytes = |bytes: u32| format!("{:.1} KiB", f64::from(bytes) / 1024.0);
    let latency = match model.layout().rate {
        Some(rate) => format!("{} s", figure(model.latency_rows() / rate)),
        None => format!("{} rows", model.latency_rows()),
    };
    page.heading("Device cost")
        .facts(&[
            ("Flash", kibibytes(cost.flash_bytes)),
            ("RAM", kibibytes(cost.ram_bytes)),
            ("M4 cycles a sample", format!("{:.0}", cost.m4_cycles_per_sample)),
            ("M0+ cycles a sample", format!("{:.0}", cost.m0_cycles_per_sample)),
            ("Latency", latency),
        ])
        .paragraph("These are modelled for data like the training data, without the board's own program and queues.");
}
