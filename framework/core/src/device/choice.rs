//! Devices by name.

use crate::Error;
use serde::Serialize;
use std::{fmt, str::FromStr};

/// A back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviceKind {
    /// The processor's cores and vector units, through LLVM.
    Cpu,
    /// An NVIDIA card.
    Cuda,
    /// An AMD card, through ROCm.
    Hip,
    /// Anything with a Vulkan, Metal or DirectX driver, software ones included.
    Wgpu,
}

impl DeviceKind {
    /// In the order of preference.
    pub(super) const ALL: [Self; 4] = [Self::Cuda, Self::Hip, Self::Wgpu, Self::Cpu];
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Wgpu => "wgpu",
        })
    }
}

/// Which device to open; parsed from `auto`, `cpu`, `cuda[:N]`, `hip[:N]`, `wgpu[:N]`, `N` or
/// `checked[:gpu]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// A real GPU if there is one, else the CPU; never a software driver.
    #[default]
    Auto,
    /// This back end's device of this number, from 0.
    Numbered(DeviceKind, usize),
    /// The real GPU of this number; 0 is the same as `Auto`.
    Gpu(usize),
    /// [`Device::checked`](super::Device::checked)
    Checked {
        /// Whether it has the limits of a GPU.
        as_gpu: bool,
    },
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.to_ascii_lowercase();
        match lower.as_str() {
            "auto" => return Ok(Self::Auto),
            "checked" => return Ok(Self::Checked { as_gpu: false }),
            "checked:gpu" => return Ok(Self::Checked { as_gpu: true }),
            _ => {}
        }
        if let Ok(number) = lower.parse() {
            return Ok(Self::Gpu(number));
        }
        let (name, number) = lower.split_once(':').unwrap_or((&lower, "0"));
        let kind = DeviceKind::ALL
            .into_iter()
            .find(|kind| kind.to_string() == name);
        match (kind, number.parse()) {
            (Some(kind), Ok(number)) => Ok(Self::Numbered(kind, number)),
            _ => Err(Error::input(format!(
                "unknown device `{text}`: use auto, cpu, cuda[:N], wgpu[:N], a GPU's number or checked[:gpu]"
            ))),
        }
    }
}
