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

/// Which device to open; parsed from `auto`, `cpu`, `cuda[:N]`, `hip[:N]`, `wgpu[:N]`, `N`,
/// `checked[:gpu]`, `all`, or a list such as `cuda:0,cuda:1`.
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
    /// Every real GPU as a [group](super::Device::members), or the CPU if there is none.
    AllGpus,
    /// These devices as a [group](super::Device::members).
    Several(DeviceSet),
}

/// Devices with numbers below 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceSet {
    /// A bit for each number: of each of [`DeviceKind::ALL`], then of GPUs that have only a number.
    bits: [u64; 5],
}

impl DeviceSet {
    fn choice(row: usize, number: usize) -> DeviceChoice {
        (DeviceKind::ALL.get(row)).map_or(DeviceChoice::Gpu(number), |&kind| {
            DeviceChoice::Numbered(kind, number)
        })
    }

    fn places() -> impl Iterator<Item = (usize, usize)> {
        (0..5).flat_map(|row| (0..64).map(move |number| (row, number)))
    }

    pub(super) fn members(self) -> impl Iterator<Item = DeviceChoice> {
        let own = Self::places().filter(move |&(row, number)| self.bits[row] >> number & 1 == 1);
        own.map(|(row, number)| Self::choice(row, number))
    }
}

impl FromStr for DeviceSet {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let mut set = Self::default();
        for name in list.split(',').map(str::trim) {
            let choice = name.parse()?;
            let (row, number) = Self::places()
                .find(|&(row, number)| Self::choice(row, number) == choice)
                .ok_or_else(|| {
                    Error::input(format!(
                        "`{name}` cannot be in a list of devices: name each, as in cuda:0,cuda:1"
                    ))
                })?;
            set.bits[row] |= 1 << number;
        }
        Ok(set)
    }
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.to_ascii_lowercase();
        match lower.as_str() {
            "auto" => return Ok(Self::Auto),
            "all" => return Ok(Self::AllGpus),
            list if list.contains(',') => return text.parse().map(Self::Several),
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
                "unknown device `{text}`: use auto, cpu, cuda[:N], wgpu[:N], a GPU's number, a list of those, all or checked[:gpu]"
            ))),
        }
    }
}
