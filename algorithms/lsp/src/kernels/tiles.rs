//! The sums on a regular grid, by one non-uniform FFT for each tile and slot.
//!
//! With f = f꜀ + d·Δf about a tile's centre, a point's term e^(2πi·mf꜀t) is spread over the few cells
//! round M·frac(mΔf·t) of a ring of M cells. Bin d of the ring's transform is then the sum at mf,
//! times the stencil's own transform.

use super::inputs::{Group, Terms, phase_at, signed_turns};
use super::power::{Bin, power};
use super::screen::segment_maximum;
use scicube_core::math::Complex;
use scicube_core::math::phase::Phase;
use scicube_core::prelude::*;
use scicube_core::uninit_array;
use scicube_core::{fft, lanes};

/// The cells that a point is spread over.
pub const fn taps(precision: Precision) -> usize {
    if matches!(precision, Precision::F32) {
        8
    } else {
        14
    }
}

/// The coefficients of each tap's polynomial.
pub const fn coefficients(precision: Precision) -> usize {
    if matches!(precision, Precision::F32) {
        8
    } else {
        13
    }
}

/// The taps in a row of the stencil's table, and the spare cells after a ring.
pub const MOST_TAPS: usize = 16;

/// Each step of the spreading takes this many points in turn, so that a CPU overlaps their latencies.
const BLOCK: usize = 16;

type One = Const<1>;

/// The first of a point's cells, and its place between two cells, from −½ to ½.
#[cube]
pub fn locate<F: Real>(step: Phase<One>, multiple: usize, bits: u32) -> (usize, F) {
    let phase = step.times(Vector::new(multiple as u32));
    let (high, low) = (phase.high.extract(0usize), phase.low.extract(0usize));
    let cells = 1u32 << bits;
    let first = ((high >> (32 - bits)) + cells - comptime!(taps(F::PRECISION) as u32 / 2 - 1))
        & (cells - 1);
    let within = Phase::<One>::new(
        Vector::new(((high << bits) | (low >> (32 - bits))) ^ 0x8000_0000u32),
        Vector::new(low << bits),
    );
    (
        first as usize,
        signed_turns::<F, One>(within).extract(0usize),
    )
}

/// e^(2πi·f·t) at the grid's frequencies number `index`.
#[cube]
fn phasor<F: Real, N: Size>(
    starts: &[u32],
    steps: &[u32],
    point: usize,
    index: Vector<u32, N>,
) -> Complex<F, N> {
    let (sine, cosine) =
        (phase_at::<N>(starts, point) + phase_at::<N>(steps, point).times(index)).sincos::<F>();
    Complex::<F, N>::new(cosine, sine)
}

/// Everything from points to powers and their segments' maxima, with one unit to a group.
/// If `same_weights`, a unit keeps the sums of weights from one group to the next with the same tiles.
#[cube(launch)]
pub fn fused<F: Real, N: Size>(
    items: Items,
    groups: &Buffer<u32>,
    bounds: &Buffer<u32>,
    starts: &Buffer<u32>,
    steps: &Buffer<u32>,
    weights: &Buffer<F>,
    values: &Buffer<F>,
    shares: &Buffer<F>,
    stencil: &Buffer<F>,
    twiddles: &Buffer<F>,
    places: &Buffer<u32>,
    scales: &Buffer<F>,
    rings: &mut Buffer<Vector<F, N>>,
    out: &mut Buffer<Vector<F, N>>,
    maxima: &mut Buffer<Vector<F, N>>,
    bits: u32,
    tile: u32,
    segment: u32,
    slots: u32,
    same_weights: u32,
    #[comptime] terms: Terms,
) {
    let harmonics = comptime!(terms.harmonics);
    let taps = comptime!(taps(F::PRECISION));
    let (cells, tile) = ((1u32 << bits) as usize, tile as usize);
    let stride = cells + MOST_TAPS;
    let own = UNIT_POS as usize * slots as usize * stride;

    let mut phasors = uninit_array::<Vector<F, N>>(2 * BLOCK);
    let mut waves = uninit_array::<Vector<F, N>>(2 * BLOCK);
    let mut first_cells = uninit_array::<u32>(BLOCK);
    let mut factors = uninit_array::<F>(BLOCK * MOST_TAPS);
    for item in items.start()..items.end() {
        let group = Group::read(groups, item);
        let fresh = same_weights == 0
            || item == items.start()
            || Group::read(groups, max(item, 1) - 1).first != group.first;
        let first_slot = select(fresh, comptime!(terms.first), 2 * harmonics);
        // W(f) has no use in a single sinusoid without a floating mean.
        let first_slot = if comptime!(harmonics > 1) {
            select(fresh, 0usize, first_slot)
        } else {
            first_slot
        };
        let centres = lanes::indices::<u32, N>() * Vector::new(tile as u32)
            + Vector::new((group.first + tile / 2) as u32);
        for band in 0..group.bands {
            let ring = own + band * 3 * harmonics * stride;
            for at in 2 * (ring + first_slot * stride)..2 * (ring + 3 * harmonics * stride) {
                rings[at] = constant::<F, N>(0.0);
            }
            let end = bounds[group.bounds + band + 1] as usize;
            for first in range_stepped(bounds[group.bounds + band] as usize, end, BLOCK) {
                let (count, point, term) = (
                    min(end - first, BLOCK),
                    group.points + first,
                    group.terms + first,
                );
                for i in 0..count {
                    let phasor = phasor::<F, N>(starts, steps, point + i, centres);
                    phasors[2 * i] = phasor.re;
                    phasors[2 * i + 1] = phasor.im;
                    waves[2 * i] = phasor.re;
                    waves[2 * i + 1] = phasor.im;
                }
                for m in 0..select(fresh, 2 * harmonics, harmonics) {
                    for i in 0..count {
                        let (cell, place) =
                            locate::<F>(phase_at::<One>(steps, point + i), m + 1, bits);
                        first_cells[i] = cell as u32;
                        evaluate_stencil::<F, N>(
                            stencil,
                            place,
                            factors.as_mut_slice(),
                            i * MOST_TAPS,
                        );
                    }
                    for i in 0..count {
                        let wave = Complex::<F, N>::new(waves[2 * i], waves[2 * i + 1]);
                        let cell = ring + m * stride + first_cells[i] as usize;
                        if m >= first_slot {
                            let weighted = wave.scale(Vector::new(weights[term + i]));
                            fft::spread::<F, N>(
                                rings,
                                cell,
                                factors.as_slice(),
                                i * MOST_TAPS,
                                weighted,
                                taps,
                            );
                        }
                        if m < harmonics {
                            let weighted = wave.scale(Vector::new(values[term + i]));
                            fft::spread::<F, N>(
                                rings,
                                cell + 2 * harmonics * stride,
                                factors.as_slice(),
                                i * MOST_TAPS,
                                weighted,
                                taps,
                            );
                        }
                        let next = wave * Complex::<F, N>::new(phasors[2 * i], phasors[2 * i + 1]);
                        waves[2 * i] = next.re;
                        waves[2 * i + 1] = next.im;
                    }
                }
            }
            for slot in first_slot..3 * harmonics {
                let start = ring + slot * stride;
                for at in 2 * start..2 * (start + taps) {
                    let spilt = rings[at + 2 * cells];
                    rings[at] += spilt;
                }
                fft::in_unit::<F, N>(rings, start, bits, twiddles);
            }
        }
        for offset in 0..tile {
            let bin = Bin::<F> {
                at: own + places[offset] as usize,
                stride,
                scale: scales[offset],
            };
            out[group.out * tile + offset] = power::<F, N>(&*rings, &bin, &group, shares, terms);
        }
        let segments = tile / segment as usize;
        for number in group.out * segments..(group.out + 1) * segments {
            maxima[number] = segment_maximum::<F, N>(&*out, number, segment as usize);
        }
    }
}

/// Every tap's factor for a point at `place`, by Horner's rule with vectors across the taps.
#[cube]
fn evaluate_stencil<F: Real, N: Size>(stencil: &[F], place: F, factors: &mut [F], at: usize) {
    let lanes = N::value();
    let per_row = comptime!(MOST_TAPS / lanes);
    let rows = comptime!(coefficients(F::PRECISION));
    let table = lanes::load_many::<F, N>(stencil, 0usize, comptime!(rows * per_row));
    #[unroll]
    for part in 0..comptime!(taps(F::PRECISION).div_ceil(lanes)) {
        let mut factor = table[part];
        #[unroll]
        for row in 1..rows {
            factor = fma(
                factor,
                Vector::new(place),
                table[comptime!(row * per_row + part)],
            );
        }
        lanes::store::<F, N>(factors, at + part * lanes, factor);
    }
}
