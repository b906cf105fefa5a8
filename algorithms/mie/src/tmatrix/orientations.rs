//! The exact mean of the scattered light over all orientations, in O(L⁵) operations.

use super::TMatrix;
use crate::Complex64;
use crate::basis::{condon_shortley, degrees, modes, norm, push_tiles};
use crate::kernels::orientations::{correlate, rotate, scatter, wigner_place};
use crate::pattern::Coherency;
use crate::tables::gauss_legendre;
use crate::wigner::{signed, wigner_d};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real};
use scicube_core::{Result, launch};
use std::f64::consts::FRAC_1_SQRT_2;

/// (h, h′) of each channel.
const CHANNELS: [[isize; 2]; 4] = [[1, 1], [1, -1], [-1, 1], [-1, -1]];

/// The mean products of the scattered waves, as [`correlate`] gives them.
pub(crate) struct Correlations {
    order: usize,
    gram: Vec<Complex64>,
}

/// The T-matrix between helicities, with the Condon–Shortley phase. A column has the factor of a
/// circular plane wave, 2·i^(l+1)·√(2l + 1), and a row that of F_θ far away, −(−i)ˡ·√((2l + 1)/8).
fn channels(matrix: &TMatrix) -> Vec<Complex64> {
    let (size, half) = (modes(matrix.order), modes(matrix.order) / 2);
    let factor = |(l, m): (usize, isize)| {
        Complex64::I.powu(l as u32) * ((2 * l + 1) as f64).sqrt() * condon_shortley(m)
    };
    let factors = &Vec::from_iter(degrees(matrix.order).map(factor));
    let row = |number: usize| {
        let ([h, other], row) = (CHANNELS[number / half].map(|h| h as f64), number % half);
        let outgoing = factors[row].conj() * Complex64::new(0.0, -0.5 * FRAC_1_SQRT_2);
        (0..half).map(move |column| {
            let from = |row: usize| {
                matrix.entries[row * size + column]
                    + other * matrix.entries[row * size + half + column]
            };
            (from(row) + h * from(half + row)) * outgoing * factors[column]
        })
    };
    (0..4 * half).into_par_iter().flat_map_iter(row).collect()
}

fn wigner_table(cosine: f64, order: usize) -> Vec<f64> {
    let (polar, mut table) = (
        Complex64::new(cosine, (1.0 - cosine * cosine).sqrt()),
        vec![0.0; wigner_place(order + 1, 0, 0)],
    );
    for (m, n) in signed(order).flat_map(|m| signed(order).map(move |n| (m, n))) {
        wigner_d(polar, [m, n], order, |l, d| {
            table[wigner_place(l, l.wrapping_add_signed(m), l.wrapping_add_signed(n))] = d
        });
    }
    table
}

impl Correlations {
    pub fn new<F: Real>(device: &Device, matrix: &TMatrix) -> Result<Self> {
        let (order, lanes) = (matrix.order, device.limits().lanes::<F>());
        let (half, shifts) = (modes(order) / 2, 4 * order + 1);
        let entries = channels(matrix);
        let scale = norm(&entries);
        let entries = DeviceArray::<F>::from_f64(device, crate::basis::parts(&entries, scale))?;
        let of_mode =
            DeviceArray::from_vec(device, degrees(order).map(|(l, _)| l as u32).collect())?;
        let gram_shape = [2 * order + 3, 4 * order, 4 * order];
        let gram = DeviceArray::<F>::zeros(device, 2 * gram_shape.iter().product::<usize>())?;
        let per_tile = 4 * half * shifts * 2 * lanes;
        let at_once = device.limits().batch_len(2 * per_tile * size_of::<F>()) * lanes;
        // The products have degree 4L in cos β.
        for nodes in gauss_legendre(2 * order + 1).chunks(at_once) {
            let (tiles, width) = (nodes.len().div_ceil(lanes), wigner_place(order + 1, 0, 0));
            let tables: Vec<_> = nodes
                .par_iter()
                .map(|node| wigner_table(node.0, order))
                .collect();
            let (mut wigner, mut weights) = (Vec::<F>::new(), Vec::<F>::new());
            push_tiles(&mut wigner, tables.into_iter().flatten(), width, lanes);
            push_tiles(
                &mut weights,
                nodes.iter().map(|node| 0.5 * node.1),
                1,
                lanes,
            );
            let (wigner, weights) = (
                DeviceArray::from_vec(device, wigner)?,
                DeviceArray::from_vec(device, weights)?,
            );
            let shape = [4 * tiles, half, shifts];
            let y = DeviceArray::<F>::uninit(device, tiles * per_tile)?;
            let z = DeviceArray::<F>::uninit(device, tiles * per_tile)?;
            launch!(
                Launch::grid(shape).steps(order),
                device,
                scatter::<F>[lanes](
                    order,
                    of_mode.view(),
                    entries.view_as([4, half, half]),
                    wigner.view_as([tiles, width]),
                    y.view_as(shape)
                )
            )?;
            launch!(
                Launch::grid(shape).steps(2 * order + 1),
                device,
                rotate::<F>[lanes](
                    of_mode.view(),
                    wigner.view_as([tiles, width]),
                    y.view_as(shape),
                    z.view_as(shape)
                )
            )?;
            launch!(
                Launch::grid(gram_shape).long_loop(tiles, shifts + 1),
                device,
                correlate::<F>[lanes](
                    order,
                    weights.view(),
                    z.view_as(shape),
                    gram.view_as(gram_shape)
                )
            )?;
        }
        let complex = |[re, im]: &[F; 2]| Complex64::new(re.widen(), im.widen()) * scale * scale;
        Ok(Self {
            order,
            gram: gram.read(|all| all.as_chunks().0.iter().map(complex).collect())?,
        })
    }

    /// At the scattering angle of this e^(iθ).
    pub fn coherency(&self, polar: Complex64) -> Coherency {
        let (order, width) = (self.order, 4 * self.order);
        let (mut products, mut d) = (Coherency::default(), vec![0.0; width]);
        for (nu, gram) in signed(order + 1).zip(self.gram.chunks(width * width)) {
            d.fill(0.0);
            for (own, [h, incident]) in d.chunks_mut(order).zip(CHANNELS) {
                if (nu + incident).unsigned_abs() <= order {
                    wigner_d(polar, [nu + incident, h], order, |l, value| {
                        own[l - 1] = value
                    });
                }
            }
            for (a, row) in gram.chunks(width).enumerate().filter(|&(a, _)| d[a] != 0.0) {
                for ((product, row), other) in products[a / order]
                    .iter_mut()
                    .zip(row.chunks(order))
                    .zip(d.chunks(order))
                {
                    *product += d[a]
                        * row
                            .iter()
                            .zip(other)
                            .map(|(entry, d)| entry * d)
                            .sum::<Complex64>();
                }
            }
        }
        // F_φ is i·h·F_θ, and the light across the plane is i·h′ times that in it.
        let factor = |part: usize, channel: usize| {
            let [outgoing, incident] = CHANNELS[channel].map(|h| Complex64::new(0.0, h as f64));
            FRAC_1_SQRT_2 * outgoing.powu(part as u32 % 2) * incident.powu(part as u32 / 2)
        };
        let entry = |left: usize, right: usize| {
            (0..16)
                .map(|both| {
                    factor(left, both / 4)
                        * products[both / 4][both % 4]
                        * factor(right, both % 4).conj()
                })
                .sum()
        };
        [0, 1, 2, 3].map(|left| [0, 1, 2, 3].map(|right| entry(left, right)))
    }
}
