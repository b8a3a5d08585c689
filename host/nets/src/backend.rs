//! The choice of burn backend.

use std::{fmt, str::FromStr};

use burn::tensor::Device;

/// Why a backend cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The name is not that of a backend.
    #[error("unknown backend {0:?}; the backends are flex, ndarray and wgpu")]
    UnknownBackend(String),
    /// The backend's cargo feature was off in this build.
    #[error("this build has no {0} backend; build lenc with `--features {0}`")]
    NotCompiled(Backend),
    /// wgpu found no GPU that it can use.
    #[error("the wgpu backend cannot start ({0}); the flex backend needs no GPU")]
    NoGpu(String),
}

/// Where networks run. All backends train and decode the same weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Backend {
    /// The CPU, with lenc's fused operations.
    #[default]
    Flex,
    /// The CPU, through burn-ndarray. Needs the cargo feature `ndarray`.
    NdArray,
    /// A GPU. Needs the cargo feature `wgpu`.
    Wgpu,
}

impl Backend {
    /// Every backend, whether or not it was compiled in.
    pub const ALL: [Self; 3] = [Self::Flex, Self::NdArray, Self::Wgpu];

    /// The backend's device, for inference. Call `.autodiff()` on it to train.
    pub fn device(self) -> Result<Device, Error> {
        match self {
            Self::Flex => Ok(Device::flex()),
            #[cfg(feature = "ndarray")]
            #[expect(deprecated, reason = "burn prefers flex, which is our default")]
            Self::NdArray => Ok(Device::ndarray()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => gpu(),
            #[cfg(not(all(feature = "ndarray", feature = "wgpu")))]
            missing => Err(Error::NotCompiled(missing)),
        }
    }

    /// The name on the command line, which is also that of the cargo feature.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flex => "flex",
            Self::NdArray => "ndarray",
            Self::Wgpu => "wgpu",
        }
    }
}

/// Starts the GPU now, which burn allows once; left to itself it would panic at the first tensor.
#[cfg(feature = "wgpu")]
fn gpu() -> Result<Device, Error> {
    static GPU: std::sync::OnceLock<Result<Device, Error>> = std::sync::OnceLock::new();
    let start = || {
        Device::wgpu_options()
            .init()
            .map_err(|error| Error::NoGpu(error.to_string()))
    };
    GPU.get_or_init(start).clone()
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL
            .into_iter()
            .find(|backend| backend.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::UnknownBackend(name.to_owned()))
    }
}
