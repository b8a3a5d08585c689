//! A study's figures, as JSON and as the tables that the terminal and the report share.

use std::fmt;

use lenc_geometry::Verdict;
use lenc_study::cases::Source;
use lenc_study::{Architecture, LoopShape, ProjectionTest, Study};
use serde::{Serialize, Serializer};

use super::Subject;
use crate::page::readable;
use crate::table::Table;

#[derive(Serialize)]
pub struct Summary {
    case: String,
    description: String,
    stand_in: bool,
    dimension: usize,
    train_points: usize,
    test_points: usize,
    /// Input numbers, from 1.
    pins: Vec<usize>,
    umap: bool,
    unit_latent: usize,
    rows: Vec<Errors>,
    variance: f32,
    target_mse: f32,
    injectivity: Vec<Finding>,
    smallest_sufficient_latent: Option<usize>,
}

#[derive(Serialize)]
struct Errors {
    latent: usize,
    architecture: Architecture,
    train_mse: f32,
    test_mse: f32,
    train_scaled: f32,
    test_scaled: f32,
    /// If the encoder is a graded line, the two scaled errors from an ordinary projection.
    #[serde(skip_serializing_if = "Option::is_none")]
    ungraded_scaled: Option<[f32; 2]>,
    /// The largest error of a pinned input in the held-out points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pin_error: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latent_loop: Option<LoopShape>,
}

#[derive(Serialize)]
struct Finding {
    latent: usize,
    projection: &'static str,
    step: f32,
    irreducible_mse: Option<f32>,
    at_least: f32,
    at_most: f32,
    #[serde(serialize_with = "as_text")]
    verdict: Verdict,
}

fn as_text<S: Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(verdict)
}

/// Every projection that was tested at a dimension, with its name.
pub fn tested_projections(study: &Study, latent: usize) -> Vec<(&'static str, &ProjectionTest)> {
    let trial = &study.suitability.trials[&latent];
    let mut tests = vec![("pca", &trial.principal)];
    if trial.searched.injectivity != trial.principal.injectivity {
        tests.push(("searched", &trial.searched));
    }
    let rows = study.rows.iter().filter(|row| row.latent == latent);
    tests.extend(rows.filter_map(|row| Some(("trained", row.trained_projection.as_ref()?))));
    tests
}

impl Summary {
    pub(super) fn new(subject: &Subject, study: &Study) -> Self {
        let Subject {
            dataset,
            plan,
            source,
            ..
        } = subject;
        let rows = study.rows.iter().map(|row| {
            let [train_scaled, test_scaled] = study.scaled(row);
            let pin_error = (!plan.pins.is_empty()).then(|| {
                let (held_out, dimension) = (&dataset.test.values, dataset.dimension());
                let decoded = row.model.decode(&row.model.encode(held_out));
                let places = plan
                    .pins
                    .iter()
                    .flat_map(|&pin| (pin..held_out.len()).step_by(dimension));
                places
                    .map(|place| (decoded[place] - held_out[place]).abs())
                    .fold(0.0, f32::max)
            });
            let latent_loop = (*source == Some(Source::Office) && row.latent > 1)
                .then(|| LoopShape::measure(&row.model.encode(&dataset.train.values), row.latent));
            let (latent, architecture, train_mse, test_mse) =
                (row.latent, row.architecture, row.train_mse, row.test_mse);
            Errors {
                latent,
                architecture,
                train_mse,
                test_mse,
                train_scaled,
                test_scaled,
                ungraded_scaled: row.ungraded_mse.map(|errors| study.scale(errors)),
                pin_error,
                latent_loop,
            }
        });
        let findings = study.suitability.trials.keys().flat_map(|&latent| {
            tested_projections(study, latent)
                .into_iter()
                .map(move |(projection, test)| Finding {
                    latent,
                    projection,
                    step: test.injectivity.step,
                    irreducible_mse: test.injectivity.irreducible_mse,
                    at_least: test.injectivity.at_least,
                    at_most: test.injectivity.at_most,
                    verdict: test.verdict,
                })
        });
        Self {
            case: subject.name.clone(),
            description: subject.description.clone(),
            stand_in: matches!(
                source,
                Some(Source::Beam | Source::Paperclip | Source::Office)
            ),
            dimension: dataset.dimension(),
            train_points: dataset.train.count(),
            test_points: dataset.test.count(),
            pins: plan.pins.iter().map(|pin| pin + 1).collect(),
            umap: plan.umap,
            unit_latent: plan.unit_latent,
            rows: rows.collect(),
            variance: study.suitability.variance,
            target_mse: study.suitability.target_mse,
            injectivity: findings.collect(),
            smallest_sufficient_latent: study.suitability.smallest_sufficient(),
        }
    }

    /// The errors, and for views that form a loop the latent curves.
    pub fn model_tables(&self) -> Vec<Table> {
        let loss = if self.umap {
            ", with the UMAP loss"
        } else {
            ""
        };
        let caption = format!(
            "Held-out error (training error){loss}; exact PCA at d={} is 1000:",
            self.unit_latent
        );
        let errors = self.by_model(caption, |row| {
            Some(format!(
                "{} ({})",
                scaled(row.test_scaled),
                scaled(row.train_scaled)
            ))
        });
        let caption =
            "The views in the latent space, and the least gap between two stretches, in steps:"
                .to_owned();
        let loops = self.by_model(caption, |row| {
            let shape = row.latent_loop?;
            let verdict = match (shape.is_closed(), shape.keeps_clear()) {
                (true, true) => "simple loop",
                (true, false) => "touches",
                (false, _) => "open",
            };
            Some(format!("{verdict} ({:.1})", shape.clearance))
        });
        [errors, loops]
            .into_iter()
            .filter(|table| !table.rows.is_empty())
            .collect()
    }

    pub fn injectivity_table(&self) -> Table {
        let row = |finding: &Finding| {
            let error = match finding.irreducible_mse {
                Some(mse) => self.percent(mse),
                None => format!(
                    "{} to {}",
                    self.percent(finding.at_least),
                    self.percent(finding.at_most)
                ),
            };
            vec![
                finding.latent.to_string(),
                finding.projection.into(),
                readable(finding.step),
                error,
                finding.verdict.to_string(),
            ]
        };
        Table {
            caption: format!(
                "The error that no decoder can remove from a linear encoder, against {} of the variance:",
                self.percent(self.target_mse)
            ),
            header: [
                "d",
                "projection",
                "quantiser step",
                "irreducible error",
                "verdict",
            ]
            .map(String::from)
            .into(),
            rows: self.injectivity.iter().map(row).collect(),
        }
    }

    /// What the injectivity test means for the user.
    pub fn advice(&self) -> String {
        let target = self.percent(self.target_mse);
        let smallest = self.smallest_sufficient_latent;
        let advice = match smallest {
            Some(latent) => format!(
                "A linear encoder can reach {target} of the variance with {latent} of {} dimensions.",
                self.dimension
            ),
            None => {
                let most = self.injectivity.last().map_or(0, |finding| finding.latent);
                format!(
                    "No linear encoder up to d={most} was shown to reach {target} of the variance."
                )
            }
        };
        let mut below = self
            .injectivity
            .iter()
            .filter(|finding| smallest.is_none_or(|latent| finding.latent < latent));
        match below.find(|finding| finding.verdict == Verdict::CannotTell) {
            Some(Finding { latent, .. }) => format!(
                "{advice} From d={latent} the points lie too thinly to rule one out, so go by Lenc-AE's held-out error."
            ),
            None => advice,
        }
    }

    /// What a reader of the errors should know.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let ungraded = self.rows.iter().find_map(|row| row.ungraded_scaled);
        let graded = ungraded.map(|[train, test]| {
            format!(
                "At d=1 Lenc-AE's weights span many orders of magnitude, so its latent cannot be quantised evenly. \
                 With an ordinary projection, as in the codec, its error is {test:.1} ({train:.1})."
            )
        });
        self.pin_note().into_iter().chain(graded)
    }

    fn pin_note(&self) -> Option<String> {
        let worst = self
            .rows
            .iter()
            .filter_map(|row| row.pin_error)
            .reduce(f32::max)?;
        Some(format!(
            "Pinned inputs {:?} count towards d. Their largest held-out error: {}.",
            self.pins,
            readable(worst)
        ))
    }

    fn by_model(&self, caption: String, cell: impl Fn(&Errors) -> Option<String>) -> Table {
        let lines: Vec<&[Errors]> = self.rows.chunk_by(|a, b| a.latent == b.latent).collect();
        let names = lines
            .iter()
            .take(1)
            .flat_map(|line| line.iter().map(|row| row.architecture.to_string()));
        let cells = |line: &&[Errors]| {
            [Some(line[0].latent.to_string())]
                .into_iter()
                .chain(line.iter().map(&cell))
                .collect()
        };
        Table {
            caption,
            header: ["d".to_owned()].into_iter().chain(names).collect(),
            rows: lines.iter().filter_map(cells).collect(),
        }
    }

    fn percent(&self, mse: f32) -> String {
        format!(
            "{}%",
            readable((1e5 * f64::from(mse / self.variance)).round() / 1e3)
        )
    }
}

/// An error on the scale of 1000, which is undefined where PCA makes none.
fn scaled(error: f32) -> String {
    if error.is_finite() {
        readable(error)
    } else {
        "-".to_owned()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}: {}",
            self.case.replace(char::is_control, " "),
            self.description
        )?;
        writeln!(
            f,
            "{} training and {} held-out points of {} values",
            self.train_points, self.test_points, self.dimension
        )?;
        for note in self.notes() {
            writeln!(f, "{note}")?;
        }
        for table in self
            .model_tables()
            .iter()
            .chain([&self.injectivity_table()])
        {
            write!(f, "\n{table}")?;
        }
        write!(f, "\n{}", self.advice())
    }
}
