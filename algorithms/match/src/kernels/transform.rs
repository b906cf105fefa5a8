//! z at every lag, as the backward transform of ā·b, and from that its peaks.

use super::complex_at;
use super::peaks::{
    JOB, LEAST_SHARE, Lags, NEAR_TOP, PEAK_VALUES, PEAKS, clear, collect, powers_at,
};
use scicube_core::fft::{in_cube, in_unit};
use scicube_core::lanes::{highest, larger, store};
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use scicube_core::reduce::cube::arg_max;

type One = Const<1>;

/// The most peaks that a cooperating unit looks at, which bounds its loops.
pub const MOST_PEAKS_OF_UNIT: u32 = 32;

/// ā·b at one vector; 0 past the rows' end.
#[cube]
fn product<F: Real, N: Size>(
    first: &[Vector<F, N>],
    second: &[Vector<F, N>],
    jobs: &[u32],
    job: usize,
    at: usize,
    pitch: usize,
) -> Complex<F, N> {
    let inside = min(at, pitch - 1);
    let (a, b) = (
        complex_at::<F, N>(first, jobs[job * JOB] as usize * pitch + inside),
        complex_at::<F, N>(second, jobs[job * JOB + 1] as usize * pitch + inside),
    );
    (a.conj() * b).scale(Vector::new(select(
        at < pitch,
        F::from_int(1),
        F::from_int(0),
    )))
}

/// The product, transform and peaks of one pair an item, in a unit's scratch of M = 2^`bits` vectors.
///
/// Lane r transforms e^(2πi·qr/NM)·Σₛ p[q + sM]·e^(2πi·sr/N) over q, where the upper half of p is 0.
/// `turns` has the first factor for each q, then the second for each s.
#[cube(launch)]
pub fn in_lanes<F: Real, N: Size>(
    items: Items,
    jobs: &Buffer<u32>,
    first: &Buffer<Vector<F, N>>,
    second: &Buffer<Vector<F, N>>,
    turns: &Buffer<Vector<F, N>>,
    twiddles: &Buffer<F>,
    filter: &Buffer<F>,
    scratch: &mut Buffer<Vector<F, N>>,
    out: &mut Buffer<F>,
    pitch: u32,
    bits: u32,
) {
    let lanes = N::value();
    let len = (1u32 << bits) as usize;
    let lags = Lags {
        start: UNIT_POS as usize * len,
        bits,
    };
    let mut products = Array::<F>::new(comptime!(lanes * lanes));
    let mut found = Array::<F>::new(PEAK_VALUES);
    for job in items.start()..items.end() {
        for group in 0..len / lanes {
            for fold in 0..lanes / 2 {
                let value = product::<F, N>(
                    first,
                    second,
                    jobs,
                    job,
                    group + fold * (len / lanes),
                    pitch as usize,
                );
                store::<F, N>(products.as_mut_slice(), 2 * fold * lanes, value.re);
                store::<F, N>(products.as_mut_slice(), (2 * fold + 1) * lanes, value.im);
            }
            for lane in 0..lanes {
                let mut sum = Complex::<F, N>::new(
                    Vector::new(products[lane]),
                    Vector::new(products[lanes + lane]),
                );
                for fold in 1..lanes / 2 {
                    let (re, im) = (
                        Vector::<F, N>::new(products[2 * fold * lanes + lane]),
                        Vector::<F, N>::new(products[(2 * fold + 1) * lanes + lane]),
                    );
                    let turn = complex_at::<F, N>(turns, len + fold);
                    sum = Complex::<F, N>::new(
                        fma(re, turn.re, fma(-im, turn.im, sum.re)),
                        fma(re, turn.im, fma(im, turn.re, sum.im)),
                    );
                }
                let at = group * lanes + lane;
                sum = sum * complex_at::<F, N>(turns, at);
                scratch[2 * (lags.start + at)] = sum.re;
                scratch[2 * (lags.start + at) + 1] = sum.im;
            }
        }
        in_unit::<F, N>(scratch, lags.start, bits, twiddles);
        let mut tops = constant::<F, N>(0.0);
        for place in 0..len {
            tops = larger::<F, N>(powers_at::<F, N>(&*scratch, lags, place, jobs, job), tops);
        }
        let top = highest::<F, N>(tops);
        clear::<F>(found.as_mut_slice());
        for place in 0..len {
            collect::<F, N>(
                &*scratch,
                lags,
                place,
                top,
                jobs,
                job,
                filter,
                found.as_mut_slice(),
            );
        }
        for value in 0..PEAK_VALUES {
            out[job * PEAK_VALUES + value] = found[value];
        }
    }
}

/// ā·b, padded with zeros, for many units to transform; an item is one bin of one pair.
#[cube(launch)]
pub fn products<F: Real>(
    items: Items,
    jobs: &Buffer<u32>,
    first: &Buffer<Vector<F, One>>,
    second: &Buffer<Vector<F, One>>,
    out: &mut Buffer<Vector<F, One>>,
    pitch: u32,
) {
    for item in items.start()..items.end() {
        let (_, job, at) = items.position(item);
        let value = product::<F, One>(first, second, jobs, job, at, pitch as usize);
        out[2 * item] = value.re;
        out[2 * item + 1] = value.im;
    }
}

/// The peaks of one scrambled transform a cube.
#[cube(launch)]
pub fn in_memory<F: Real>(
    items: Items,
    jobs: &Buffer<u32>,
    data: &Buffer<Vector<F, One>>,
    filter: &Buffer<F>,
    out: &mut Buffer<F>,
    bits: u32,
    #[comptime] units: usize,
) {
    let lags = Lags {
        start: items.of_cube() * (1u32 << bits) as usize,
        bits,
    };
    cube_peaks::<F>(&items, jobs, data, lags, filter, out, units);
}

/// The product, transform and peaks of one pair a cube, in shared memory for `held` lags.
#[cube(launch)]
pub fn in_shared<F: Real>(
    items: Items,
    jobs: &Buffer<u32>,
    first: &Buffer<Vector<F, One>>,
    second: &Buffer<Vector<F, One>>,
    twiddles: &Buffer<F>,
    filter: &Buffer<F>,
    out: &mut Buffer<F>,
    pitch: u32,
    bits: u32,
    #[comptime] held: usize,
    #[comptime] units: usize,
) {
    let mut data = Shared::<[Vector<F, One>]>::new_slice(2 * held);
    let lags = Lags {
        start: 0usize.runtime(),
        bits,
    };
    for at in range_stepped(UNIT_POS as usize, lags.vectors(), units) {
        let value = product::<F, One>(first, second, jobs, items.of_cube(), at, pitch as usize);
        data[2 * at] = value.re;
        data[2 * at + 1] = value.im;
    }
    in_cube::<F>(&mut data, 1usize, bits, twiddles);
    cube_peaks::<F>(&items, jobs, &data, lags, filter, out, units);
}

/// This unit's place in one line of a transform. Places a cube apart are neighbours in time, so
/// the units take turns at them.
#[cube]
fn own_place(line: usize, #[comptime] units: usize) -> usize {
    line * units + (UNIT_POS as usize + line) % units
}

#[cube]
fn cube_peaks<F: Real>(
    items: &Items,
    jobs: &[u32],
    data: &[Vector<F, One>],
    lags: Lags,
    filter: &[F],
    out: &mut [F],
    #[comptime] units: usize,
) {
    let (job, lines) = (items.of_cube(), lags.vectors().div_ceil(units));
    let mut own_top = F::from_int(0);
    for line in 0..lines {
        own_top = max(
            own_top,
            powers_at::<F, One>(data, lags, own_place(line, units), jobs, job).extract(0usize),
        );
    }
    let (top, _) = arg_max::<F>(own_top, UNIT_POS, units);
    let mut found = Array::<F>::new(PEAK_VALUES);
    clear::<F>(found.as_mut_slice());
    let mut seen = 0u32;
    // The highest lags come first, so that a plateau's many lesser peaks cannot crowd them out.
    for round in 0..select(own_top > top * F::new(LEAST_SHARE), 2u32, 0u32) {
        for line in 0..lines {
            let place = own_place(line, units);
            let is_high = powers_at::<F, One>(data, lags, place, jobs, job).extract(0usize)
                > top * F::new(NEAR_TOP);
            if is_high == (round == 0) && seen < MOST_PEAKS_OF_UNIT {
                seen += collect::<F, One>(
                    data,
                    lags,
                    place,
                    top,
                    jobs,
                    job,
                    filter,
                    found.as_mut_slice(),
                );
            }
        }
    }
    let mut taken = 0usize;
    for peak in 0..PEAKS {
        let (_, winner) = arg_max::<F>(found[3 * taken], UNIT_POS, units);
        if winner == UNIT_POS && items.cube_is_live() {
            for value in 0..3usize {
                out[job * PEAK_VALUES + 3 * peak + value] = found[3 * taken + value];
            }
            taken += 1;
        }
    }
}
