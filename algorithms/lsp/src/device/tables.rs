//! The stencil that spreads a point, and what undoes it.
//!
//! It is the Kaiser–Bessel window φ(x) = I₀(β√(1 − x²)) / I₀(β), with x from −1 to 1 over the n taps.

use super::scheme::Scheme;
use crate::kernels::tiles::{MOST_TAPS, Window};
use scicube_core::fft::Fft;
use scicube_core::{Device, DeviceArray, Precision, Real, Result};
use std::f64::consts::PI;
use std::sync::OnceLock;

/// β, with which φ's transform stops falling at the nearest alias of a tile's edge.
fn shape(taps: f64, tile_share: f64) -> f64 {
    PI * (taps * taps * (1.0 - 0.5 * tile_share).powi(2) - 0.8).sqrt()
}

/// I₀(√`square`)
fn bessel(square: f64) -> f64 {
    (1..80)
        .rev()
        .fold(1.0, |sum, k| 1.0 + sum * square / f64::from(4 * k * k))
}

/// Each tap's polynomial in the point's place between two cells, highest power first.
fn stencil<F: Real>(device: &Device, scheme: Scheme) -> Result<DeviceArray<F>> {
    // Working it out takes longer than a small periodogram.
    static TABLES: [[OnceLock<Vec<f64>>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    let table = &TABLES[usize::from(scheme.window == Window::of(Precision::F32))]
        [usize::from(scheme.stride > 1)];
    let table = table.get_or_init(|| polynomials(scheme.window, scheme.tile_share()));
    DeviceArray::from_f64(device, table.iter().copied())
}

fn polynomials(window: Window, tile_share: f64) -> Vec<f64> {
    let (taps, count) = (window.taps, window.coefficients);
    let (half, square) = (0.5 * taps as f64, shape(taps as f64, tile_share).powi(2));
    let nodes =
        Vec::from_iter((0..count).map(|k| 0.5 * (PI * (k as f64 + 0.5) / count as f64).cos()));
    let mut table = vec![0.0; count * MOST_TAPS];
    for tap in 0..taps {
        let window = |place: &f64| {
            bessel(square * (1.0 - ((tap as f64 + 0.5 - half - place) / half).powi(2)))
                / bessel(square)
        };
        for (row, coefficient) in interpolate(&nodes, nodes.iter().map(window).collect())
            .into_iter()
            .rev()
            .enumerate()
        {
            table[row * MOST_TAPS + tap] = coefficient;
        }
    }
    table
}

/// The polynomial through the values, lowest power first, by Newton's divided differences.
fn interpolate(nodes: &[f64], mut values: Vec<f64>) -> Vec<f64> {
    for order in 1..nodes.len() {
        for k in (order..nodes.len()).rev() {
            values[k] = (values[k] - values[k - 1]) / (nodes[k] - nodes[k - order]);
        }
    }
    for order in (0..nodes.len() - 1).rev() {
        for k in order..nodes.len() - 1 {
            values[k] -= nodes[order] * values[k + 1];
        }
    }
    values
}

/// For each frequency of a tile, where its sum is in a slot and what to multiply that by.
pub(super) struct Tables<F: Real> {
    pub fft: Option<Fft<F>>,
    pub stencil: DeviceArray<F>,
    pub places: DeviceArray<u32>,
    pub scales: DeviceArray<F>,
}

impl<F: Real> Tables<F> {
    pub fn new(device: &Device, scheme: Scheme) -> Result<Self> {
        let cells = scheme.bits.map_or(0, |bits| 1 << bits);
        let fft = scheme.bits.map(|_| Fft::new(device, cells)).transpose()?;
        let taps = scheme.window.taps as f64;
        let (square, centre) = (shape(taps, scheme.tile_share()).powi(2), scheme.tile / 2);
        let peak = bessel(square);
        // The stencil's transform at bin d is n·sinh(r) / (r·I₀(β)), with r² = β² − (πnd/M)².
        let entry = |offset: usize| match &fft {
            None => (offset as u32, F::narrow(1.0)),
            Some(fft) => {
                let root = (square
                    - (PI * taps * offset.abs_diff(centre) as f64 / cells as f64).powi(2))
                .sqrt();
                (
                    fft.position(offset + cells - centre) as u32,
                    F::narrow(peak * root / (taps * root.sinh())),
                )
            }
        };
        let (places, scales): (Vec<_>, Vec<_>) = (0..scheme.tile).map(entry).unzip();
        Ok(Self {
            stencil: stencil(device, scheme)?,
            places: DeviceArray::from_slice(device, &places)?,
            scales: DeviceArray::from_slice(device, &scales)?,
            fft,
        })
    }
}
