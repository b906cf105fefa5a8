//! Packed coefficients on a device, where a *group* of one or two waves in one scene shares a vector.

use crate::Complex64;
use crate::kernels::pairs::Member;
use crate::kernels::quad::QUAD;
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Real, Records};
use scicube_core::{Result, ViewArg};

/// The groups that a launch works on.
pub(crate) struct Members {
    pub list: Vec<Member>,
    pub records: Records<Member>,
}

impl Members {
    pub fn new(device: &Device, list: Vec<Member>) -> Result<Self> {
        Ok(Self {
            records: Records::new(device, &list)?,
            list,
        })
    }

    /// The groups of these scenes in turn.
    pub fn all(device: &Device, scenes: impl IntoIterator<Item = usize>) -> Result<Self> {
        let member = |(place, scene)| Member { place, scene };
        Self::new(device, scenes.into_iter().enumerate().map(member).collect())
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }
}

/// By (group, slot), with a [`quad`](crate::kernels::quad) of lanes for each wave.
pub(crate) struct Vectors<F: Real> {
    pub array: DeviceArray<F>,
    pub shape: [usize; 2],
    pub lanes: usize,
}

impl<F: Real> Vectors<F> {
    pub fn zeros(device: &Device, shape: [usize; 2], lanes: usize) -> Result<Self> {
        Ok(Self {
            array: DeviceArray::zeros(device, shape[0] * shape[1] * lanes)?,
            shape,
            lanes,
        })
    }

    /// Each of `vectors` over its scale, or 0 if that is, in groups of `waves` and padded to `slots`.
    pub fn upload(
        device: &Device,
        vectors: &[Vec<Complex64>],
        scales: &[f64],
        waves: usize,
        slots: usize,
    ) -> Result<Self> {
        let (shape, lanes) = ([vectors.len() / waves, slots], QUAD * waves);
        let fill_group = |(group, values): (usize, &mut [F])| {
            values.fill(F::narrow(0.0));
            for wave in 0..waves {
                let number = group * waves + wave;
                let factor = if scales[number] > 0.0 {
                    scales[number].recip()
                } else {
                    0.0
                };
                let quads = values
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .skip(wave)
                    .step_by(waves);
                for (quad, [plus, minus]) in quads.zip(vectors[number].as_chunks().0) {
                    *quad =
                        [plus.re, plus.im, minus.re, minus.im].map(|part| F::narrow(part * factor));
                }
            }
        };
        let fill = |all: &mut [F]| {
            all.par_chunks_mut(slots * lanes)
                .enumerate()
                .for_each(fill_group)
        };
        Ok(Self {
            array: DeviceArray::filled_by(device, shape[0] * slots * lanes, fill)?,
            shape,
            lanes,
        })
    }

    /// The first `slots` of each wave, times its scale.
    pub fn download(&self, scales: &[f64], slots: usize) -> Result<Vec<Vec<Complex64>>> {
        let waves = self.lanes / QUAD;
        self.array.read(|all| {
            let wave = |(number, scale): (usize, &f64)| {
                let quads = &all.as_chunks::<QUAD>().0
                    [number / waves * self.shape[1] * waves + number % waves..];
                let mut values = Vec::with_capacity(2 * slots);
                for quad in quads.iter().step_by(waves).take(slots) {
                    let [a, b, c, d] = quad.map(|part| part.widen() * scale);
                    values.extend([Complex64::new(a, b), Complex64::new(c, d)]);
                }
                values
            };
            scales.par_iter().enumerate().map(wave).collect()
        })
    }

    pub fn view(&self) -> ViewArg<F, 2> {
        self.array.view_as(self.shape)
    }
}
