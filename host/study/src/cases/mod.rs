//! The cases of "Partially Linear Autoencoders for Manifold Learning and Dimensionality
//! Reduction", stand-ins for those whose data are not available, and users' recordings.

mod beam;
mod idx;
mod mnist;
mod office;
mod paperclip;
mod recording;
mod synthetic;

use std::path::Path;

pub use beam::{beam, beam_displacements};
pub use mnist::mnist;
pub use office::office;
pub use paperclip::{Paperclip, paperclip};
pub use recording::{from_recording, recording_plan};
pub use synthetic::Manifold;

use crate::{Dataset, Error, Plan, Schedule};

/// Training points of a simulated case, and as many held-out ones.
const POINTS: usize = 4000;
const POWERS_OF_TWO: &[usize] = &[1, 2, 4, 8, 16, 32, 64];

const SMALL: Schedule = Schedule {
    steps: 10_000,
    batch: 128,
    rate: 0.01,
    tilt_pace: 1.0,
    decay: 0.0,
};
const MECHANICS: Schedule = Schedule {
    steps: 3000,
    batch: 64,
    rate: 0.004,
    tilt_pace: 1.0,
    decay: 0.0,
};
const HISTORIES: Schedule = Schedule {
    decay: 0.3,
    ..MECHANICS
};
const DIGITS: Schedule = Schedule {
    steps: 4500,
    batch: 64,
    rate: 0.003,
    tilt_pace: 40.0,
    decay: 0.0,
};
const VIEWS: Schedule = Schedule {
    steps: 1500,
    batch: 8,
    rate: 0.003,
    tilt_pace: 8.0,
    decay: 0.0,
};

/// Where a case's points come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A formula.
    Formula(Manifold),
    /// [`beam()`], a stand-in.
    Beam,
    /// [`paperclip()`], a stand-in.
    Paperclip,
    /// [`office()`], a stand-in.
    Office,
    /// [`mnist()`], from the user's files.
    Mnist,
}

/// A named case.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// Its name on the command line.
    pub name: &'static str,
    /// What its points are.
    pub description: &'static str,
    /// Where they come from.
    pub source: Source,
    latents: &'static [usize],
    schedule: Schedule,
}

/// Every named case.
#[rustfmt::skip]
pub const CASES: [Case; 9] = [
    Case::new("helix", "An open curve that projects onto its axis.", Source::Formula(Manifold::Helix), &[1, 2], SMALL),
    Case::new("knot", "A trefoil, which crosses itself in every plane.", Source::Formula(Manifold::Knot), &[1, 2], SMALL),
    Case::new("s-curve", "A sheet bent into an S.", Source::Formula(Manifold::SCurve), &[2], SMALL),
    Case::new("swiss-roll", "A narrow sheet, rolled up.", Source::Formula(Manifold::SwissRoll), &[2], SMALL),
    Case::new("circle", "A circle, for PCA against nonlinear PCA (AE).", Source::Formula(Manifold::Circle), &[1], SMALL),
    Case::new("beam", "A simulated stand-in: a cantilever under a large tip load.", Source::Beam, &[1, 2, 3], MECHANICS),
    Case::new("paperclip", "A simulated stand-in: an elastoplastic wire under random loads.", Source::Paperclip, POWERS_OF_TWO, HISTORIES),
    Case::new("office", "A simulated stand-in: rendered views from a turning camera.", Source::Office, &[1, 2, 3], VIEWS),
    Case::new("mnist", "Handwritten digits, by LeCun, Cortes and Burges.", Source::Mnist, POWERS_OF_TWO, DIGITS),
];

impl Case {
    const fn new(
        name: &'static str,
        description: &'static str,
        source: Source,
        latents: &'static [usize],
        schedule: Schedule,
    ) -> Self {
        Self {
            name,
            description,
            source,
            latents,
            schedule,
        }
    }

    /// The case with this name.
    pub fn named(name: &str) -> Option<Self> {
        CASES.into_iter().find(|case| case.name == name)
    }

    /// Every architecture at the case's own latent dimensions.
    pub fn plan(&self) -> Plan {
        Plan {
            graded: true,
            ..Plan::new(self.latents, self.schedule)
        }
    }

    /// Simulates the points from `seed`, or reads them from `data`.
    pub fn dataset(&self, data: Option<&Path>, seed: u64) -> Result<Dataset, Error> {
        let refuse = |problem: &str| Err(Error::Unsuitable(format!("{} {problem}", self.name)));
        match (self.source, data) {
            (Source::Mnist, Some(path)) => mnist(path),
            (Source::Mnist, None) => {
                refuse("needs --data, a folder or file with the digits as IDX or .npz")
            }
            (_, Some(_)) => {
                refuse("is simulated and takes no --data; study a file with `lenc study FILE`")
            }
            (Source::Formula(manifold), None) => Ok(manifold.sample(POINTS, seed)),
            (Source::Beam, None) => Ok(beam(POINTS, seed)),
            (Source::Paperclip, None) => Ok(paperclip(1000, seed)),
            (Source::Office, None) => Ok(office(128)),
        }
    }
}
