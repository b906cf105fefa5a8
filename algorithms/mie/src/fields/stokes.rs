//! Stokes vectors and degrees of polarisation.

use crate::basis::{parts, tiles};
use crate::kernels::stokes::{self as kernel, STOKES_VALUES};
use crate::{Complex64, Mie};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real};
use scicube_core::{Algorithm, Error, Result, launch};
use serde::Serialize;

/// The light in one direction, about e_θ, in Bohren and Huffman's signs. Degrees are 0 where `i` is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stokes {
    /// |F_θ|² + |F_φ|²
    pub i: f64,
    /// |F_θ|² − |F_φ|²
    pub q: f64,
    /// −2·Re(F_θ·F̄_φ)
    pub u: f64,
    /// 2·Im(F_θ·F̄_φ)
    pub v: f64,
    /// √(Q² + U² + V²)/I
    pub degree: f64,
    /// √(Q² + U²)/I
    pub linear: f64,
    /// −Q/I: positive for light polarised across the plane of e_θ and the direction.
    pub signed_linear: f64,
    /// U/I
    pub diagonal: f64,
    /// V/I
    pub circular: f64,
}

/// The light in each direction, from the [`far_field`](crate::far_field) of one wave, or of several
/// that add incoherently, as unpolarised light's two do. Stokes vectors are averaged before the
/// degrees are formed.
pub fn stokes<F: Real>(device: &Device, far_fields: &[Vec<[Complex64; 2]>]) -> Result<Vec<Stokes>> {
    Mie::require::<F>(device)?;
    let count = far_fields.first().map_or(0, Vec::len);
    let waves = far_fields.len();
    let lanes = device.limits().lanes::<F>();
    if far_fields.iter().any(|field| field.len() != count) {
        return Err(Error::input(
            "the far fields have different numbers of directions",
        ));
    }
    // Each direction is scaled on its own, or weak light would underflow.
    let largest = |number: usize| {
        far_fields
            .iter()
            .flat_map(|field| field[number])
            .map(|part| part.l1_norm())
            .fold(0.0, f64::max)
    };
    let scales = Vec::from_iter((0..count).map(largest));
    let values = scales.iter().enumerate().flat_map(|(number, &scale)| {
        far_fields
            .iter()
            .flat_map(move |field| parts(&field[number], scale))
    });
    let amplitudes = DeviceArray::<F>::from_vec(device, tiles(values, 4 * waves, lanes))?;
    let out = DeviceArray::<F>::uninit(device, count.next_multiple_of(lanes) * STOKES_VALUES)?;
    launch!(
        Launch::items(count.div_ceil(lanes)).steps(waves),
        device,
        kernel::stokes::<F>[lanes](
            amplitudes.view_as([count.div_ceil(lanes), waves]),
            out.view()
        )
    )?;
    out.read(|out| {
        let one = |(number, scale): (usize, &f64)| {
            let value = |field: usize| {
                out[(number / lanes * STOKES_VALUES + field) * lanes + number % lanes].widen()
            };
            let [i, q, u, v] = [0, 1, 2, 3].map(|field| value(field) * scale * scale);
            let [degree, linear, signed_linear, diagonal, circular] = [4, 5, 6, 7, 8].map(value);
            Stokes {
                i,
                q,
                u,
                v,
                degree,
                linear,
                signed_linear,
                diagonal,
                circular,
            }
        };
        scales.iter().enumerate().map(one).collect()
    })
}
