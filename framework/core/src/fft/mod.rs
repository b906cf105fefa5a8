//! Batched complex Fourier transforms whose length is a power of two.
//!
//! A complex number is two neighbouring values, the real part first. Nothing is scaled.
//! [`Fft::transform`] is the whole job. A kernel that makes its own input and consumes its own
//! output calls [`in_unit()`] or [`in_cube()`] instead, and finds each bin at its [`Fft::position`].
//!
//! ```
//! use scicube_core::fft::{Direction, Fft};
//! use scicube_core::{Device, DeviceArray};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = Device::auto()?;
//! let ones = DeviceArray::from_slice(&device, &[1.0f32, 0.0].repeat(4))?;
//! let bins = Fft::new(&device, 4)?.transform(&ones, Direction::Forward)?;
//! assert_eq!(bins.to_vec()?, [4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
//! # Ok(())
//! # }
//! ```

mod butterfly;
mod cube;
mod passes;
mod unit;

pub use cube::{cube_steps, in_cube};
pub use unit::{in_unit, spread};

use crate::launch::Launch;
use crate::{Device, DeviceArray, Error, Real, Result, check_count, launch};
use std::f64::consts::TAU;

const MOST_LEN: usize = 1 << 26;
/// Rows share a vector only while their scratch stays this small; longer ones would leave the cache.
const MOST_SCRATCH_BYTES: usize = 16 << 20;

/// The sign of the exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Xₖ = Σⱼ xⱼ·e^(−2πi·jk/n)
    Forward,
    /// Xₖ = Σⱼ xⱼ·e^(+2πi·jk/n), which undoes `Forward` but for a factor of n.
    Backward,
}

/// The transform of one length on one device.
pub struct Fft<F: Real> {
    len: usize,
    twiddles: DeviceArray<F>,
}

impl<F: Real> Fft<F> {
    /// `len` must be a power of two from 4 to 2²⁶.
    pub fn new(device: &Device, len: usize) -> Result<Self> {
        device.require(F::PRECISION)?;
        if !len.is_power_of_two() || !(4..=MOST_LEN).contains(&len) {
            return Err(Error::input(format!(
                "an FFT's length must be a power of two from 4 to {MOST_LEN}, not {len}"
            )));
        }
        let powers = |block: u32| {
            let turns = f64::from(block.reverse_bits()) * 0.5f64.powi(34);
            [1.0, 2.0, 3.0].map(|power| {
                let (sine, cosine) = (TAU * power * turns).sin_cos();
                [cosine, sine]
            })
        };
        let twiddles = (0..len as u32 / 4).flat_map(powers).flatten();
        Ok(Self {
            len,
            twiddles: DeviceArray::from_f64(device, twiddles)?,
        })
    }

    /// The table that [`in_unit()`] and [`in_cube()`] take.
    pub fn twiddles(&self) -> &DeviceArray<F> {
        &self.twiddles
    }

    /// Where a scrambled transform leaves a bin, which is taken modulo the length: its bits reversed.
    pub fn position(&self, bin: usize) -> usize {
        bin.reverse_bits() >> (usize::BITS - self.len.ilog2())
    }

    /// The transform of each row of `data`, in natural order.
    pub fn transform(&self, data: &DeviceArray<F>, direction: Direction) -> Result<DeviceArray<F>> {
        let (device, len, rows) = (self.twiddles.device(), self.len, self.rows(data)?);
        let limits = device.limits();
        let mirrored = u32::from(direction == Direction::Forward);
        let out = DeviceArray::<F>::uninit(device, data.len())?;
        if limits.cooperative {
            let copy = DeviceArray::<F>::uninit(device, data.len())?;
            launch!(
                Launch::items(data.len()),
                device,
                passes::copy::<F>(data.arg(), copy.arg(),)
            )?;
            self.scramble(&copy)?;
            launch!(
                Launch::items(rows * len),
                device,
                passes::unscramble::<F>(copy.arg(), out.arg(), len.ilog2(), mirrored,)
            )?;
            return Ok(out);
        }
        let shares_vectors =
            rows > limits.units && 2 * len * limits.vector_bytes <= MOST_SCRATCH_BYTES;
        let lanes = if shares_vectors {
            limits.lanes::<F>().min(2 * len)
        } else {
            1
        };
        let groups = rows.div_ceil(lanes);
        let scratch = DeviceArray::<F>::uninit(device, 2 * len * lanes * limits.units.min(groups))?;
        launch!(
            Launch::items(groups).steps(len * (lanes + len.ilog2() as usize)),
            device,
            unit::rows_in_lanes::<F>[lanes](
                data.arg(),
                self.twiddles.arg(),
                scratch.arg(),
                out.arg(),
                rows as u32,
                len.ilog2(),
                mirrored,
            )
        )?;
        Ok(out)
    }

    /// The [`Direction::Backward`] transform of each row of `data`, in place, with each bin left
    /// at its [`Fft::position`].
    pub fn scramble(&self, data: &DeviceArray<F>) -> Result<()> {
        self.scramble_first(data, self.rows(data)?)
    }

    /// The same for the first `rows` rows of a longer array.
    pub fn scramble_first(&self, data: &DeviceArray<F>, rows: usize) -> Result<()> {
        let (device, len) = (self.twiddles.device(), self.len);
        check_count("the number of rows", rows, 0..=data.len() / (2 * len))?;
        let (limits, points, bits) = (device.limits(), rows * len, len.ilog2());
        if let Some(held_bits) = cube::held_bits::<F>(limits) {
            let work = Launch::cubes(points.div_ceil(1 << held_bits))
                .steps(cube::tile_steps(limits, held_bits));
            for (top, low) in cube::stages(bits, held_bits) {
                launch!(
                    work.clone()
                        .operations::<F>(5.0 * points as f64 * f64::from(top - low)),
                    device,
                    cube::tiles::<F>(
                        data.arg(),
                        self.twiddles.arg(),
                        points as u32,
                        bits,
                        top,
                        low,
                        held_bits
                    )
                )?;
            }
            return Ok(());
        }
        if bits % 2 == 1 {
            launch!(
                Launch::items(points / 2),
                device,
                passes::halves::<F>(data.arg(), bits)
            )?;
        }
        for level in (1..=bits / 2).rev() {
            launch!(
                Launch::items(points / 4),
                device,
                passes::quarters::<F>(data.arg(), self.twiddles.arg(), bits, 2 * level)
            )?;
        }
        Ok(())
    }

    fn rows(&self, data: &DeviceArray<F>) -> Result<usize> {
        if !data.len().is_multiple_of(2 * self.len) {
            return Err(Error::input(format!(
                "{} values are not whole rows of {} complex numbers",
                data.len(),
                self.len
            )));
        }
        Ok(data.len() / (2 * self.len))
    }
}
