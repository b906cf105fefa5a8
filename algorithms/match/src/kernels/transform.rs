//! The matched filter's output at every lag j, and from that its peaks:
//! z[j] = Σₖ āₖ·bₖ·e^(2πi·jk/L), for a transform of L lags (Allen et al. 2012, eq. 4.2).

use super::peaks::{LEAST_SHARE, LagPeak, NEAR_TOP, Overlap, PEAKS, PairSearch, collect, no_peaks};
use super::{One, RowSets};
use scicube_core::fft::{in_cube, in_unit};
use scicube_core::lanes::{highest, larger, store};
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use scicube_core::reduce::cube::arg_max;

/// The most peaks that a cooperating unit looks at, which bounds its loops.
pub const MOST_PEAKS_OF_UNIT: u32 = 32;

/// The pairs of one launch, and how their peaks are found.
#[derive(CubeLaunch, CubeType)]
pub struct PeakSearch<F: Real> {
    pub pairs: View1<PairSearch>,
    /// Each tap's polynomial in the offset.
    pub filter: Buffer<F>,
    /// A transform has 2^`bits` vectors.
    pub bits: u32,
}

/// ā·b at one vector; 0 past the rows' end.
#[cube]
fn product<F: Real, N: Size>(rows: &RowSets<F, N>, pair: PairSearch, at: usize) -> Complex<F, N> {
    let len = rows.first.shape(1);
    let inside = min(at, len - 1);
    (rows.first[(pair.first, inside)].conj() * rows.second[(pair.second, inside)])
        .scale(Vector::new(select(at < len, F::new(1.0), F::new(0.0))))
}

/// The product, transform and peaks of one pair an item, in the unit's row of `scratch`.
#[cube(launch)]
pub fn in_lanes<F: Real, N: Size>(
    items: Items,
    search: &PeakSearch<F>,
    rows: &RowSets<F, N>,
    lane_twiddles: &View1<Complex<F, N>>,
    twiddles: &Buffer<F>,
    scratch: &mut View2<Complex<F, N>>,
    peaks: &mut View1<LagPeak<F>>,
) {
    for item in items.start()..items.end() {
        let pair = search.pairs[item];
        let mut values = scratch.row(UNIT_POS as usize);
        first_pass::<F, N>(rows, pair, lane_twiddles, &mut values);
        in_unit::<F, N>(values.as_mut_slice(), 0usize, search.bits, twiddles);
        let z = Overlap::<F, N>::new(&values, search.bits, pair);
        let mut tops = constant::<F, N>(0.0);
        for place in 0..z.vectors() {
            tops = larger::<F, N>(z.powers(place), tops);
        }
        let top = highest::<F, N>(tops);
        let mut found = no_peaks::<F>();
        for place in 0..z.vectors() {
            collect::<F, N>(&z, place, top, &search.filter, &mut found);
        }
        for rank in 0..PEAKS {
            peaks[item * PEAKS + rank] = found[rank];
        }
    }
}

/// A radix-N pass over the product p, which leaves each lane r a transform of M values of its own:
/// out[q] = e^(2πi·qr/NM)·Σₛ p[q + sM]·e^(2πi·sr/N), where the upper half of p is 0.
/// `twiddles` has the first factor for each q, then the second for each s.
#[cube]
pub fn first_pass<F: Real, N: Size>(
    rows: &RowSets<F, N>,
    pair: PairSearch,
    twiddles: &View1<Complex<F, N>>,
    out: &mut View1<Complex<F, N>>,
) {
    let (lanes, len) = (N::value(), out.len());
    let mut parts = Array::<F>::new(comptime!(lanes * lanes));
    for group in 0..len / lanes {
        for s in 0..lanes / 2 {
            let value = product::<F, N>(rows, pair, group + s * (len / lanes));
            store::<F, N>(parts.as_mut_slice(), 2 * s * lanes, value.re);
            store::<F, N>(parts.as_mut_slice(), (2 * s + 1) * lanes, value.im);
        }
        for lane in 0..lanes {
            let mut sum = in_every_lane::<F, N>(&parts, lane);
            for s in 1..lanes / 2 {
                let value = in_every_lane::<F, N>(&parts, 2 * s * lanes + lane);
                sum = sum.add_product(value, twiddles[len + s]);
            }
            let q = group * lanes + lane;
            out[q] = sum * twiddles[q];
        }
    }
}

/// A load that repeats one number is cheaper than a shuffle.
#[cube]
fn in_every_lane<F: Real, N: Size>(parts: &Array<F>, at: usize) -> Complex<F, N> {
    Complex::<F, N>::new(Vector::new(parts[at]), Vector::new(parts[at + N::value()]))
}

/// ā·b, padded with zeros, for many units to transform; an item is one bin of one pair.
#[cube(launch)]
pub fn products<F: Real>(
    items: Items,
    pairs: &View1<PairSearch>,
    rows: &RowSets<F, One>,
    out: &mut View2<Complex<F, One>>,
) {
    for item in items.start()..items.end() {
        let (_, member, bin) = items.position(item);
        out[(member, bin)] = product::<F, One>(rows, pairs[member], bin);
    }
}

/// The peaks of one finished transform a cube.
#[cube(launch)]
pub fn in_memory<F: Real>(
    items: Items,
    search: &PeakSearch<F>,
    transforms: &View2<Complex<F, One>>,
    peaks: &mut View1<LagPeak<F>>,
    #[comptime] units: usize,
) {
    let values = transforms.row(items.of_cube());
    cube_peaks::<F>(&items, search, &values, peaks, units);
}

/// The product, transform and peaks of one pair a cube, in shared memory for `held` lags.
#[cube(launch)]
pub fn in_shared<F: Real>(
    items: Items,
    search: &PeakSearch<F>,
    rows: &RowSets<F, One>,
    twiddles: &Buffer<F>,
    peaks: &mut View1<LagPeak<F>>,
    #[comptime] held: usize,
    #[comptime] units: usize,
) {
    let mut values = View1::<Complex<F, One>>::shared(held);
    let pair = search.pairs[items.of_cube()];
    for bin in range_stepped(UNIT_POS as usize, (1u32 << search.bits) as usize, units) {
        values[bin] = product::<F, One>(rows, pair, bin);
    }
    in_cube::<F>(values.as_mut_slice(), 1usize, search.bits, twiddles);
    cube_peaks::<F>(&items, search, &values, peaks, units);
}

/// This unit's place in one line of a transform. Places a cube apart are neighbours in time, so
/// each line is shifted by one, which shares a broad peak among the units.
#[cube]
fn own_place(line: usize, #[comptime] units: usize) -> usize {
    line * units + (UNIT_POS as usize + line) % units
}

/// |z|² at a place; 0 past the end of a transform that has fewer lags than the cube has units.
#[cube]
fn own_power<F: Real>(z: &Overlap<F, One>, place: usize) -> F {
    let power = z.powers(min(place, z.vectors() - 1)).extract(0usize);
    select(place < z.vectors(), power, F::new(0.0))
}

/// Each unit lists the peaks among its own lags, and the cube takes the highest of those.
#[cube]
fn cube_peaks<F: Real>(
    items: &Items,
    search: &PeakSearch<F>,
    values: &View1<Complex<F, One>>,
    peaks: &mut View1<LagPeak<F>>,
    #[comptime] units: usize,
) {
    let z = Overlap::<F, One>::new(values, search.bits, search.pairs[items.of_cube()]);
    let lines = z.vectors().div_ceil(units);
    let mut own_top = F::new(0.0);
    for line in 0..lines {
        own_top = max(own_top, own_power::<F>(&z, own_place(line, units)));
    }
    let (top, _) = arg_max::<F>(own_top, UNIT_POS, units);
    let mut found = no_peaks::<F>();
    let mut seen = 0u32;
    // The highest lags come first, so that a plateau's many lesser peaks cannot crowd them out.
    for round in 0..select(own_top > top * F::new(LEAST_SHARE), 2u32, 0u32) {
        for line in 0..lines {
            let place = own_place(line, units);
            let is_high = own_power::<F>(&z, place) > top * F::new(NEAR_TOP);
            if is_high == (round == 0) && place < z.vectors() && seen < MOST_PEAKS_OF_UNIT {
                seen += collect::<F, One>(&z, place, top, &search.filter, &mut found);
            }
        }
    }
    let mut taken = 0usize;
    for rank in 0..PEAKS {
        let peak = found[taken];
        let (_, winner) = arg_max::<F>(peak.power, UNIT_POS, units);
        if winner == UNIT_POS && items.cube_is_live() {
            peaks[items.of_cube() * PEAKS + rank] = peak;
            taken += 1;
        }
    }
}
