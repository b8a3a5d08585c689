//! What `train` and `inspect` tell of a model.

use std::fmt;

use lenc_codec::{EncoderId, Link, Model, Pacing, TrainingRecord};
use lenc_recording::Layout;
use serde::Serialize;

/// Under this gain over the best classical transform, learning is said to have gained nothing.
pub const NOTABLE_GAIN: f64 = 1.02;

#[derive(Serialize)]
pub struct ModelSummary {
    kind: &'static str,
    encoder_id: EncoderId,
    #[serde(flatten)]
    layout: Layout,
    rmse: Vec<f64>,
    window_rows: usize,
    window_rmse_bound: f64,
    latents: usize,
    network: Option<String>,
    link: &'static str,
    #[serde(flatten)]
    pacing: Pacing,
    training: TrainingRecord,
    bits_per_sample: f64,
    usual_bytes_per_second: Option<f64>,
    baud_needed: Option<f64>,
    latency_rows: f64,
    pub latency_seconds: Option<f64>,
    #[serde(flatten)]
    device: DeviceCost,
}

/// What the encoder costs a device, as modelled.
#[derive(Serialize)]
pub struct DeviceCost {
    pub flash_bytes: u32,
    pub ram_bytes: u32,
    pub m4_cycles_per_sample: f32,
    pub m0_cycles_per_sample: f32,
}

impl DeviceCost {
    pub fn of(model: &Model) -> Self {
        let cost = model.cost();
        Self {
            flash_bytes: cost.flash_bytes,
            ram_bytes: cost.ram_bytes,
            m4_cycles_per_sample: cost.m4_cycles_per_sample,
            m0_cycles_per_sample: cost.m0_cycles_per_sample,
        }
    }
}

/// The speed of a UART that carries this much, with a start and a stop bit to each byte.
pub fn baud_for(bytes_per_second: f64) -> f64 {
    (10.0 * bytes_per_second).ceil()
}

/// The word that `--link` takes.
pub fn link_name(link: Link) -> &'static str {
    match link {
        Link::Bytes => "bytes",
        Link::Packet => "packet",
    }
}

impl ModelSummary {
    pub fn new(model: &Model) -> Self {
        let (params, rate) = (model.params(), model.layout().rate);
        let bytes_per_window = model.training().bytes_per_window;
        let usual_bytes_per_second =
            rate.map(|rate| bytes_per_window * rate / params.rows() as f64);
        Self {
            kind: "model",
            encoder_id: model.id(),
            layout: model.layout().clone(),
            rmse: model.rmse().to_vec(),
            window_rows: params.rows(),
            window_rmse_bound: model.window_rmse_bound(),
            latents: params.latents.len(),
            network: model.network(),
            link: link_name(params.link()),
            pacing: model.pacing(),
            training: model.training().clone(),
            bits_per_sample: 8.0 * bytes_per_window / params.values() as f64,
            usual_bytes_per_second,
            baud_needed: (model.pacing().bytes_per_second.or(usual_bytes_per_second)).map(baud_for),
            latency_rows: model.latency_rows(),
            latency_seconds: rate.map(|rate| model.latency_rows() / rate),
            device: DeviceCost::of(model),
        }
    }
}

/// A number to three significant digits, or to the nearest whole one if it has more before the point.
pub fn figure(value: f64) -> String {
    let decimals = if value.is_normal() {
        2.0 - value.abs().log10().floor()
    } else {
        0.0
    };
    let text = format!("{value:.*}", decimals as usize);
    match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text,
    }
}

impl fmt::Display for ModelSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let training = &self.training;
        writeln!(f, "encoder   {}, for {}", self.encoder_id, self.layout)?;
        let origin = if training.learned_matrix {
            "learned from "
        } else {
            ""
        };
        writeln!(
            f,
            "matrix    {origin}{}; {} latents for a window of {} rows",
            training.start, self.latents, self.window_rows
        )?;
        writeln!(
            f,
            "decoder   {}",
            self.network.as_deref().unwrap_or("linear")
        )?;
        let asked: Vec<_> = self
            .rmse
            .iter()
            .take(16)
            .map(|&rmse| figure(rmse))
            .collect();
        writeln!(
            f,
            "error     RMS {} asked, {:.0}% of that on validation data; no window above {}",
            asked.join(", "),
            100.0 * training.error_share,
            figure(self.window_rmse_bound)
        )?;
        write!(
            f,
            "bytes     {} bits a sample",
            figure(self.bits_per_sample)
        )?;
        if let (Some(bytes), Some(baud)) = (self.usual_bytes_per_second, self.baud_needed) {
            write!(f, ", {} bytes a second; needs {baud} baud", figure(bytes))?;
        }
        match self.pacing.bytes_per_second {
            Some(cap) => writeln!(f, " at the cap of {cap} bytes a second")?,
            None if self.baud_needed.is_some() => {
                writeln!(f, ", and several times that on unfamiliar signals")?
            }
            None => writeln!(f, "; give --rate to learn the baud rate and the latency")?,
        }
        match training.gain_over_classical {
            gain @ NOTABLE_GAIN.. => writeln!(
                f,
                "learning  {gain:.2} times fewer bytes than the best classical transform"
            )?,
            _ => writeln!(
                f,
                "learning  gained nothing here; this is the best classical transform"
            )?,
        }
        let latency = self
            .latency_seconds
            .map_or(format!("{} rows", self.latency_rows), |s| {
                format!("{} s", figure(s))
            });
        writeln!(
            f,
            "packets   up to {} bytes on a link of kind `{}`; latency about {latency}",
            self.pacing.packet_bytes, self.link
        )?;
        writeln!(f, "device    {}", self.device)
    }
}

impl fmt::Display for DeviceCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.1} KiB of flash, {:.1} KiB of RAM; {:.0} cycles a sample on a Cortex-M4, {:.0} on an M0+ (modelled)",
            f64::from(self.flash_bytes) / 1024.0,
            f64::from(self.ram_bytes) / 1024.0,
            self.m4_cycles_per_sample,
            self.m0_cycles_per_sample
        )
    }
}
