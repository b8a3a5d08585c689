//! One model of any architecture.
//!
//! As in the codec, each half is a linear map, plus a network that starts at zero if the half is
//! nonlinear. Inside, latents have unit variance and outputs are in units of the start's error, so
//! that one learning rate suits a start that misses half of the variance or a millionth of it.

use lenc_geometry::{AffineMap, squared_distance, variance};
use lenc_nets::{Activation, Device, Layer, LayerSpec, Parameter, Tensor, tensor, values};
use nalgebra::DMatrix;
use rand::rngs::StdRng;

use crate::network::{Network, move_layer};
use crate::start::Start;
use crate::{Architecture, Dataset};

/// Errors and latents below this share of the data's spread are rounding noise.
const NOISE_FLOOR: f32 = 1e-5;
/// The share of training values that must sit at an extreme for it to count as a sensor's rail.
const RAIL_SHARE: f32 = 0.005;
/// The decoder of a graded line sees its latent's `asinh` in this unit.
const GRADES_PER_UNIT: f32 = 4.0;
/// An encoder's network moves the latents this much slower than a decoder's moves its output.
const NETWORK_SCALE: f32 = 0.3;

/// An encoder and its decoder.
pub struct Autoencoder {
    device: Device,
    pins: Vec<usize>,
    /// The starting projection, scaled to latents of unit variance unless it is graded.
    start: AffineMap,
    graded: bool,
    /// The mean training row.
    centre: Vec<f32>,
    /// The root mean square of the centred data.
    spread: f32,
    /// The root mean square error of the start.
    unit: f32,
    /// Bounds of the output, which only a nonlinear decoder applies.
    rails: Option<[f32; 2]>,
    /// How far each latent follows the trained part of the encoder; zero for a pin.
    gains: Vec<f32>,
    tilt: Layer,
    encoder_network: Option<Network>,
    synthesis: Layer,
    decoder_network: Option<Network>,
}

impl Autoencoder {
    /// A model that projects with `start`, whose first rows are the `pins`, and decodes by least squares.
    pub(crate) fn new(
        architecture: Architecture,
        start: Start,
        pins: &[usize],
        dataset: &Dataset,
        rng: &mut StdRng,
        device: &Device,
    ) -> Self {
        let graded = matches!(start, Start::Graded(_));
        let (Start::Free(mut start) | Start::Graded(mut start)) = start;
        let (rows, dimension, latent) = (&dataset.train.values, start.inputs(), start.outputs());
        let spread = variance(rows, dimension).sqrt();
        let mut latents = DMatrix::from_vec(latent, dataset.train.count(), start.apply(rows));
        if graded {
            ungrade(latents.as_mut_slice());
        } else {
            for (mut weights, mut latent) in
                start.weights.row_iter_mut().zip(latents.row_iter_mut())
            {
                let deviation =
                    (latent.norm() / (latent.len() as f32).sqrt()).max(NOISE_FLOOR * spread);
                weights /= deviation;
                latent /= deviation;
            }
        }
        let decoder = AffineMap::least_squares(latents.as_slice(), latent, rows, dimension);
        let unit = decoder
            .mse(latents.as_slice(), rows)
            .sqrt()
            .max(NOISE_FLOOR * spread);
        let synthesis = decoder.weights / unit;
        // Only a graded line's latents are not centred.
        let bias = match graded {
            true => -(&synthesis * nalgebra::DVector::from_row_slice(&decoder.input_centre)),
            false => nalgebra::DVector::zeros(dimension),
        };

        // A strong latent must move less, or the optimiser's jitter in it would outweigh the error.
        let reach = (dimension as f32).sqrt();
        let gain = |(index, column): (usize, _)| {
            let strength: f32 = nalgebra::DVectorView::norm(&column) / reach;
            if graded || index < pins.len() {
                0.0
            } else {
                strength.max(1.0).recip()
            }
        };
        let linear = |inputs, outputs| LayerSpec::dense(inputs, outputs, Activation::None);
        let layout = &dataset.layout;
        Self {
            device: device.clone(),
            pins: pins.to_vec(),
            start,
            graded,
            centre: decoder.output_centre,
            spread,
            unit,
            rails: architecture
                .has_decoder_network()
                .then(|| rails(rows))
                .flatten(),
            gains: synthesis.column_iter().enumerate().map(gain).collect(),
            tilt: Layer::random(linear(dimension, latent), 0.0, rng, device),
            encoder_network: architecture
                .has_encoder_network()
                .then(|| Network::encoder(layout, dimension, latent, rng, device)),
            synthesis: Layer::from_values(
                linear(latent, dimension),
                synthesis.as_slice(),
                bias.as_slice(),
                device,
            ),
            decoder_network: architecture
                .has_decoder_network()
                .then(|| Network::decoder(layout, latent, dimension, rng, device)),
        }
    }

    /// The latent vector of each row. It begins with the pinned inputs, as they are.
    pub fn encode(&self, rows: &[f32]) -> Vec<f32> {
        if self.graded {
            return self.start.apply(rows);
        }
        let blocks = rows.chunks(self.block_rows() * self.dimension());
        let mut latents: Vec<f32> = blocks
            .flat_map(|rows| values(self.inner_latents(rows, self.started(rows))))
            .collect();
        for (latents, row) in latents
            .chunks_exact_mut(self.latent())
            .zip(rows.chunks_exact(self.dimension()))
        {
            latents
                .iter_mut()
                .zip(&self.pins)
                .for_each(|(latent, &pin)| *latent = row[pin]);
        }
        latents
    }

    /// The row that each latent vector stands for, with the pinned inputs exact.
    pub fn decode(&self, latents: &[f32]) -> Vec<f32> {
        let (centre, [low, high]) = (&self.centre, self.rails.unwrap_or([f32::MIN, f32::MAX]));
        let mut rows = Vec::with_capacity(latents.len() / self.latent() * self.dimension());
        for block in latents.chunks(self.block_rows() * self.latent()) {
            let mut inner = block.to_vec();
            if self.graded {
                ungrade(&mut inner);
            }
            for latents in inner.chunks_exact_mut(self.latent()) {
                for (index, &pin) in self.pins.iter().enumerate() {
                    latents[index] =
                        (latents[index] - centre[pin]) * self.start.weights[(index, pin)];
                }
            }
            let outputs = values(self.inner_outputs(self.matrix(inner, self.latent())));
            for (output, latents) in outputs
                .chunks_exact(self.dimension())
                .zip(block.chunks_exact(self.latent()))
            {
                let first = rows.len();
                rows.extend(
                    output
                        .iter()
                        .zip(centre)
                        .map(|(value, centre)| (value * self.unit + centre).clamp(low, high)),
                );
                self.pins
                    .iter()
                    .zip(latents)
                    .for_each(|(&pin, &latent)| rows[first + pin] = latent);
            }
        }
        rows
    }

    /// The mean squared error per value of encoding and decoding `rows`.
    pub fn mse(&self, rows: &[f32]) -> f32 {
        let blocks = rows.chunks(self.block_rows() * self.dimension());
        let sum: f64 = blocks
            .map(|rows| f64::from(squared_distance(rows, &self.decode(&self.encode(rows)))))
            .sum();
        (sum / rows.len() as f64) as f32
    }

    /// Whether the encoder is a line whose weights span many orders of magnitude. Its latent does
    /// too, and would not survive a uniform quantiser.
    pub fn is_graded(&self) -> bool {
        self.graded
    }

    /// The encoder's matrix as it is now, if the encoder is linear.
    pub(crate) fn projection(&self) -> Option<AffineMap> {
        let mut tilt = DMatrix::from_vec(self.latent(), self.dimension(), self.tilt.values().0);
        for (mut row, gain) in tilt.row_iter_mut().zip(&self.gains) {
            row *= gain * self.tilt_scale() / self.spread;
        }
        self.encoder_network.is_none().then(|| AffineMap {
            weights: &self.start.weights + tilt,
            ..self.start.clone()
        })
    }

    /// Copies the model to `device`. On one with autodiff, a pass that is never differentiated
    /// stays in memory, so a trained model must leave it.
    pub(crate) fn move_to(&mut self, device: &Device) {
        self.device = device.clone();
        move_layer(&mut self.tilt, device);
        move_layer(&mut self.synthesis, device);
        for network in self
            .encoder_network
            .iter_mut()
            .chain(&mut self.decoder_network)
        {
            network.move_to(device);
        }
    }

    pub(crate) fn decodes_linearly(&self) -> bool {
        self.decoder_network.is_none()
    }

    /// The latents of `rows` before any training, as the decoder sees them.
    pub(crate) fn started(&self, rows: &[f32]) -> Vec<f32> {
        let mut latents = self.start.apply(rows);
        if self.graded {
            ungrade(&mut latents);
        }
        latents
    }

    /// The latents of `rows`, given what [`Self::started`] makes of them.
    pub(crate) fn inner_latents(&self, rows: &[f32], started: Vec<f32>) -> Tensor<2> {
        let input = self.matrix(self.centred(rows, self.spread), self.dimension());
        let mut change = self.tilt.forward(input.clone()) * self.tilt_scale();
        if let Some(network) = &self.encoder_network {
            change = change + network.forward(input) * NETWORK_SCALE;
        }
        self.matrix(started, self.latent())
            + change * self.matrix(self.gains.clone(), self.latent())
    }

    pub(crate) fn inner_outputs(&self, latents: Tensor<2>) -> Tensor<2> {
        let linear = self.synthesis.forward(latents.clone());
        match &self.decoder_network {
            Some(network) => linear + network.forward(latents),
            None => linear,
        }
    }

    /// What `outputs` should be for `rows`. Whatever overshoots a rail is cut off later, so it is
    /// added to the target: the overshoot costs nothing, and a wrong one is still pulled back.
    pub(crate) fn target(&self, rows: &[f32], outputs: &Tensor<2>) -> Tensor<2> {
        let mut target = self.centred(rows, self.unit);
        if let Some([low, high]) = self.rails {
            let (outputs, per_unit) = (values(outputs.clone()), self.unit.recip());
            for (target, outputs) in target
                .chunks_exact_mut(self.dimension())
                .zip(outputs.chunks_exact(self.dimension()))
            {
                for ((target, output), centre) in target.iter_mut().zip(outputs).zip(&self.centre) {
                    *target += output
                        - output
                            .max((low - centre) * per_unit)
                            .min((high - centre) * per_unit);
                }
            }
        }
        self.matrix(target, self.dimension())
    }

    /// The parameters of the encoder's linear map and network, and then of the decoder's.
    pub(crate) fn parameters_mut(&mut self) -> [Vec<&mut Parameter>; 4] {
        [
            self.tilt.parameters_mut().collect(),
            self.encoder_network
                .iter_mut()
                .flat_map(Network::parameters_mut)
                .collect(),
            self.synthesis.parameters_mut().collect(),
            self.decoder_network
                .iter_mut()
                .flat_map(Network::parameters_mut)
                .collect(),
        ]
    }

    /// Adam moves every weight by about as much, so a wide layer's sum would move too fast.
    fn tilt_scale(&self) -> f32 {
        (self.dimension() as f32).powf(-0.75)
    }

    fn centred(&self, rows: &[f32], unit: f32) -> Vec<f32> {
        let (mut centred, per_unit) = (Vec::with_capacity(rows.len()), unit.recip());
        for row in rows.chunks_exact(self.dimension()) {
            centred.extend(
                row.iter()
                    .zip(&self.centre)
                    .map(|(value, centre)| (value - centre) * per_unit),
            );
        }
        centred
    }

    fn matrix(&self, values: Vec<f32>, columns: usize) -> Tensor<2> {
        let shape = [values.len() / columns, columns];
        tensor(values, shape, &self.device)
    }

    /// Rows to a pass outside training, few enough to stay in the cache.
    fn block_rows(&self) -> usize {
        (100_000 / self.dimension()).clamp(8, 256)
    }

    pub(crate) fn dimension(&self) -> usize {
        self.start.inputs()
    }

    pub(crate) fn latent(&self) -> usize {
        self.start.outputs()
    }
}

/// Brings the latents of a graded line to a scale that a network can read.
fn ungrade(latents: &mut [f32]) {
    for latent in latents {
        *latent = latent.asinh() / GRADES_PER_UNIT;
    }
}

/// The lowest and highest value, each only if the data pile up there, as black pixels do.
fn rails(values: &[f32]) -> Option<[f32; 2]> {
    let rail = |extreme: fn(f32, f32) -> f32| {
        let bound = values.iter().copied().reduce(extreme)?;
        let there = values.iter().filter(|&&value| value == bound).count();
        (there as f32 > 1.0 + RAIL_SHARE * values.len() as f32).then_some(bound)
    };
    let (low, high) = (rail(f32::min), rail(f32::max));
    low.or(high)
        .map(|_| [low.unwrap_or(f32::MIN), high.unwrap_or(f32::MAX)])
}
