//! What `eval` and `demo` tell of a model on a recording.

use std::fmt;

use lenc_codec::{Baseline, EncoderId, Error, Errors, Evaluation, Layout, Model, Recording};
use serde::Serialize;

use crate::model_summary::{DeviceCost, NOTABLE_GAIN, figure};
use crate::row_shape::RowShape;
use crate::stream_summary::stream_warnings;
use crate::table::Table;

/// Above this share of the error asked for, the miss is pointed out.
const NOTABLE_MISS: f64 = 1.25;

#[derive(Serialize)]
pub struct Summary {
    encoder_id: EncoderId,
    #[serde(flatten)]
    layout: Layout,
    #[serde(flatten)]
    pub evaluation: Evaluation,
    pub bytes_per_second: Option<f64>,
    rmse_asked: Vec<f64>,
    window_rmse_bound: f64,
    /// Empty for frames, whose values are pooled.
    per_channel: Vec<Channel>,
    pub device: DeviceCost,
    pub baselines: Vec<Baseline>,
    /// Why there are none.
    baselines_left_out: Option<String>,
    /// The bytes of the best of them, as a multiple of the model's.
    pub gain_over_classical: Option<f64>,
}

#[derive(Serialize)]
struct Channel {
    name: String,
    #[serde(flatten)]
    errors: Errors,
}

impl Summary {
    /// Also measures the classical transforms: at the model's error, and at `further` multiples of it.
    pub fn new(
        model: &Model,
        recording: &Recording,
        evaluation: Evaluation,
        further: &[f64],
    ) -> Self {
        let layout = model.layout().clone();
        let baselines = lenc_codec::baselines(model, recording, evaluation.error_share, further);
        let baselines_left_out = match &baselines {
            Ok(found) if found.is_empty() => Some("none of them suits these rows".to_owned()),
            Ok(_) => None,
            Err(Error::TooLittleData { rows, needed }) => Some(format!(
                "too little data: {rows} complete rows, and fitting them needs {needed}"
            )),
            Err(other) => Some(other.to_string()),
        };
        let baselines = baselines.unwrap_or_default();
        let channels = evaluation.per_channel.iter().enumerate();
        let channels = channels.filter(|_| RowShape::of(model) == RowShape::Series);
        Self {
            encoder_id: model.id(),
            bytes_per_second: (layout.rate)
                .map(|rate| evaluation.bytes as f64 * rate / evaluation.rows as f64),
            rmse_asked: model.rmse().to_vec(),
            window_rmse_bound: model.window_rmse_bound(),
            per_channel: channels
                .map(|(channel, &errors)| Channel {
                    name: layout.name(channel),
                    errors,
                })
                .collect(),
            device: DeviceCost::of(model),
            gain_over_classical: (baselines.first())
                .map(|best| best.bits_per_sample / evaluation.bits_per_sample),
            baselines,
            baselines_left_out,
            layout,
            evaluation,
        }
    }

    /// What may need action.
    pub fn warnings(&self) -> Vec<String> {
        let Evaluation {
            stream,
            lost_rows,
            error_share,
            ..
        } = &self.evaluation;
        let mut warnings = stream_warnings(stream);
        if *lost_rows > 0 {
            warnings.push(format!(
                "{lost_rows} rows found no room under the byte cap, and are not in the errors"
            ));
        }
        if *error_share > NOTABLE_MISS && stream.coarsened_windows == 0 {
            warnings.push(format!(
                "the error is {error_share:.1} times the one asked for, so this recording is unlike the training data; retrain with data like these"
            ));
        }
        warnings
    }

    pub fn data(&self) -> String {
        let Evaluation {
            rows, missing_rows, ..
        } = self.evaluation;
        let mut text = format!("{rows} rows of {}", self.layout);
        if missing_rows > 0 {
            text += &format!("; {missing_rows} of them have a missing value and are not sent");
        }
        text
    }

    pub fn error(&self) -> String {
        format!(
            "{:.0}% of the RMS error asked for; the worst window has {}, and the model's bound is {}",
            100.0 * self.evaluation.error_share,
            figure(self.evaluation.overall.worst_window_rmse),
            figure(self.window_rmse_bound)
        )
    }

    pub fn guard(&self) -> String {
        let stream = &self.evaluation.stream;
        format!(
            "{} of {} windows were unfamiliar and took the plain path",
            stream.plain_windows, stream.windows
        )
    }

    /// Whether learning paid, in plain words.
    pub fn verdict(&self) -> String {
        let (Some(gain), Some(best)) = (self.gain_over_classical, self.baselines.first()) else {
            let reason = self.baselines_left_out.as_deref().unwrap_or_default();
            return format!("no comparison with classical transforms: {reason}");
        };
        let rival = format!("the best classical transform ({})", best.name);
        if gain >= NOTABLE_GAIN {
            format!("{gain:.2} times fewer bytes than {rival} at equal error")
        } else if gain * NOTABLE_GAIN >= 1.0 {
            format!("learning gained nothing here: the model is level with {rival}")
        } else {
            format!(
                "learning gained nothing here: {rival}, fitted to this recording, needs {:.0}% fewer bytes",
                100.0 * (1.0 - gain)
            )
        }
    }

    pub fn error_table(&self) -> Table {
        let asked = |channel: Option<usize>| match (&self.rmse_asked[..], channel) {
            ([only], None) => figure(*only),
            ([_, _, ..], Some(channel)) => figure(self.rmse_asked[channel]),
            _ => String::new(),
        };
        let row = |label: String, asked: String, errors: &Errors| {
            vec![
                label,
                asked,
                figure(errors.rmse),
                errors
                    .prdn
                    .map_or("none".to_owned(), |prdn| format!("{}%", figure(prdn))),
                figure(errors.max_error),
                figure(errors.worst_window_rmse),
                errors.worst_window_row.to_string(),
            ]
        };
        let several = self
            .per_channel
            .iter()
            .enumerate()
            .filter(|_| self.per_channel.len() > 1);
        let mut rows: Vec<_> = several
            .map(|(index, channel)| {
                row(
                    self.layout.label(index),
                    asked(Some(index)),
                    &channel.errors,
                )
            })
            .collect();
        rows.push(row("all".to_owned(), asked(None), &self.evaluation.overall));
        let header = [
            "channel",
            "asked",
            "RMSE",
            "PRDN",
            "largest",
            "worst window",
            "at row",
        ];
        Table {
            caption: "Errors, in the data's units:".to_owned(),
            header: header.map(String::from).into(),
            rows,
        }
    }

    pub fn baseline_table(&self) -> Option<Table> {
        let own = self.evaluation.bits_per_sample;
        let row = |name: &str, bits: f64| {
            let bytes = self.evaluation.bytes as f64 * bits / own;
            vec![
                name.to_owned(),
                format!("{bytes:.0}"),
                figure(bits),
                format!("{:.2}", bits / own),
            ]
        };
        let classical = self
            .baselines
            .iter()
            .map(|baseline| row(&baseline.name, baseline.bits_per_sample));
        (!self.baselines.is_empty()).then(|| Table {
            caption: "At equal error, in the same packets (the classical transforms are fitted to this recording, which favours them):".to_owned(),
            header: ["transform", "bytes", "bits a sample", "ratio"].map(String::from).into(),
            rows: [row("this model", own)].into_iter().chain(classical).collect(),
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let evaluation = &self.evaluation;
        writeln!(f, "data      {}", self.data())?;
        write!(
            f,
            "bytes     {} in {} packets: {} bits a sample",
            evaluation.bytes,
            evaluation.stream.packets,
            figure(evaluation.bits_per_sample)
        )?;
        if let Some(bytes) = self.bytes_per_second {
            write!(f, ", {} bytes a second", figure(bytes))?;
        }
        writeln!(f, "\nerror     {}", self.error())?;
        writeln!(f, "guard     {}", self.guard())?;
        writeln!(f, "device    {}", self.device)?;
        writeln!(f, "result    {}", self.verdict())?;
        let mut tables = [self.error_table()]
            .into_iter()
            .chain(self.baseline_table());
        tables.try_for_each(|table| write!(f, "\n{table}"))
    }
}
