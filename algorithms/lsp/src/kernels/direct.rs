//! The sums, term by term, at any frequencies.

use super::inputs::{Group, phase_at, signed_turns};
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// Terms are added in blocks of this many, which keeps the rounding of a long f32 sum small.
const BLOCK: usize = 256;

/// The sums over the points `from..to` of each band; a pass that does not start at 0 adds to the last.
/// An item is one vector of frequencies of one band.
///
/// A time is a fraction τ < ½ of a power of two S, and a frequency is (`whole` + `rest`)/S. The phase
/// `whole`·τ is exact, and `rest`·τ is under a turn.
#[cube(launch)]
pub fn sums<F: Real, N: Size>(
    items: Items,
    groups: &Buffer<u32>,
    bounds: &Buffer<u32>,
    times: &Buffer<u32>,
    weights: &Buffer<F>,
    values: &Buffer<F>,
    wholes: &Buffer<Vector<u32, N>>,
    rests: &Buffer<Vector<F, N>>,
    sums: &mut Buffer<Vector<F, N>>,
    tile: u32,
    slots: u32,
    from: u32,
    to: u32,
    #[comptime] harmonics: usize,
) {
    let mut block = Array::<Vector<F, N>>::new(6 * harmonics);
    for item in items.start()..items.end() {
        let (number, band, offset) = items.position(item);
        let group = Group::read(groups, number);
        if band < group.bands {
            let (whole, rest) = (wholes[group.first + offset], rests[group.first + offset]);
            let own = (number * slots as usize + band * 3 * harmonics) * tile as usize + offset;
            let start = (bounds[group.bounds + band] + from) as usize;
            let end = min(
                bounds[group.bounds + band + 1],
                bounds[group.bounds + band] + to,
            ) as usize;
            for first in range_stepped(start, end, BLOCK) {
                for part in 0..6 * harmonics {
                    block[part] = constant::<F, N>(0.0);
                }
                for point in first..min(first + BLOCK, end) {
                    let time = phase_at::<N>(times, group.points + point);
                    let turns = fma(
                        signed_turns::<F, N>(time),
                        rest,
                        signed_turns::<F, N>(time.times(whole)),
                    );
                    let phasor = Complex::<F, N>::unit_turns(turns);
                    let (w, wy) = (
                        Vector::new(weights[group.terms + point]),
                        Vector::new(values[group.terms + point]),
                    );
                    let mut wave = phasor;
                    for m in 0..2 * harmonics {
                        add::<F, N>(&mut block, m, wave, w);
                        if m < harmonics {
                            add::<F, N>(&mut block, 2 * harmonics + m, wave, wy);
                        }
                        wave = wave * phasor;
                    }
                }
                for part in 0..6 * harmonics {
                    let at = 2 * (own + part / 2 * tile as usize) + part % 2;
                    sums[at] = block[part]
                        + select(first == start && from == 0, constant::<F, N>(0.0), sums[at]);
                }
            }
        }
    }
}

#[cube]
fn add<F: Real, N: Size>(
    block: &mut Array<Vector<F, N>>,
    slot: usize,
    wave: Complex<F, N>,
    factor: Vector<F, N>,
) {
    block[2 * slot] = fma(wave.re, factor, block[2 * slot]);
    block[2 * slot + 1] = fma(wave.im, factor, block[2 * slot + 1]);
}
