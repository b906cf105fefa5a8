//! The [tiles](super::tiles) on a GPU. Each cell of a ring gathers the terms that reach it, so there
//! are no atomics, and the sums are the same on every run.
//!
//! A *layer* is one multiple m of the frequency in one band. For each layer, `lists` has where each
//! cell's points start and where the last one's end, then the band's points in order of their first cell.

use super::inputs::{Group, Terms, phase_at};
use super::power::{Bin, power};
use super::tiles::{MOST_TAPS, coefficients, locate, taps};
use scicube_core::fft;
use scicube_core::lanes::larger;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

type One = Const<1>;

/// The points of a batch, and the rings that they are gathered on.
#[derive(CubeLaunch, CubeType)]
pub struct Points<F: Real> {
    pub bounds: Buffer<u32>,
    pub lists: Buffer<u32>,
    pub starts: Buffer<u32>,
    pub steps: Buffer<u32>,
    pub weights: Buffer<F>,
    pub values: Buffer<F>,
    pub stencil: Buffer<F>,
    pub bits: u32,
    pub tile: u32,
}

/// Σ w·s·e^(2πi·mf꜀t) and the same of w·y, for the stencil s, over the terms `from..to` of one cell.
#[cube]
fn cell_sums<F: Real>(
    points: &Points<F>,
    group: &Group,
    layer: usize,
    cell: usize,
    from: usize,
    to: usize,
    #[comptime] harmonics: usize,
) -> (Complex<F, One>, Complex<F, One>) {
    let (band, m, cells) = (
        layer / (2 * harmonics),
        layer % (2 * harmonics),
        (1u32 << points.bits) as usize,
    );
    let mut of_weights = Complex::<F, One>::new(Vector::from_int(0), Vector::from_int(0));
    let mut of_values = of_weights;
    if band < group.bands {
        let first_point = points.bounds[group.bounds + band] as usize;
        let count = points.bounds[group.bounds + band + 1] as usize - first_point;
        let list = group.lists + layer * (cells + 1) + 2 * harmonics * first_point + m * count;
        let farthest = (cell + cells - comptime!(taps(F::PRECISION) - 1)) & (cells - 1);
        let start = points.lists[list + farthest] as usize;
        let end = points.lists[list + cell + 1] as usize + select(farthest > cell, count, 0usize);
        for entry in start + from..min(end, start + to) {
            let point = points.lists
                [list + cells + 1 + entry - select(entry >= count, count, 0usize)]
                as usize;
            let multiple = Vector::<u32, One>::new(m as u32 + 1);
            let step = phase_at::<One>(&points.steps, group.points + point);
            let (sine, cosine) = (phase_at::<One>(&points.starts, group.points + point)
                + step.times(Vector::new(group.first as u32 + points.tile / 2)))
            .times(multiple)
            .sincos::<F>();
            let (first_cell, place) = locate::<F>(step, m + 1, points.bits);
            let tap = (cell + cells - first_cell) & (cells - 1);
            let mut factor = points.stencil[tap];
            #[unroll]
            for row in 1..comptime!(coefficients(F::PRECISION)) {
                factor = fma(factor, place, points.stencil[row * MOST_TAPS + tap]);
            }
            let wave = Complex::<F, One>::new(cosine, sine).scale(Vector::new(factor));
            of_weights = of_weights + wave.scale(Vector::new(points.weights[group.terms + point]));
            of_values = of_values + wave.scale(Vector::new(points.values[group.terms + point]));
        }
    }
    (of_weights, of_values)
}

/// Writes one cell's sums into the rings from number `first`, or adds them to those of an earlier pass.
#[cube]
fn deposit<F: Real>(
    rings: &mut [Vector<F, One>],
    first: usize,
    layer: usize,
    cell: usize,
    cells: usize,
    sums: (Complex<F, One>, Complex<F, One>),
    is_first_pass: bool,
    #[comptime] harmonics: usize,
) {
    let (band, m) = (layer / (2 * harmonics), layer % (2 * harmonics));
    let at = (first + band * 3 * harmonics + m) * cells + cell;
    put::<F>(rings, at, sums.0, is_first_pass);
    if m < harmonics {
        put::<F>(rings, at + 2 * harmonics * cells, sums.1, is_first_pass);
    }
}

#[cube]
fn put<F: Real>(
    rings: &mut [Vector<F, One>],
    at: usize,
    sum: Complex<F, One>,
    is_first_pass: bool,
) {
    let mut total = sum;
    if !is_first_pass {
        total = total + Complex::<F, One>::new(rings[2 * at], rings[2 * at + 1]);
    }
    rings[2 * at] = total.re;
    rings[2 * at + 1] = total.im;
}

/// Fills rings of any size with their terms `from..to`; an item is one cell of one layer of one group.
#[cube(launch)]
pub fn in_memory<F: Real>(
    items: Items,
    groups: &Buffer<u32>,
    points: &Points<F>,
    rings: &mut Buffer<Vector<F, One>>,
    slots: u32,
    from: u32,
    to: u32,
    #[comptime] harmonics: usize,
) {
    for item in items.start()..items.end() {
        let (number, layer, cell) = items.position(item);
        let sums = cell_sums::<F>(
            points,
            &Group::read(groups, number),
            layer,
            cell,
            from as usize,
            to as usize,
            harmonics,
        );
        deposit::<F>(
            rings,
            number * slots as usize,
            layer,
            cell,
            (1u32 << points.bits) as usize,
            sums,
            from == 0,
            harmonics,
        );
    }
}

/// Everything from points to powers and their segments' maxima, with one cube to a group. Its
/// shared memory holds three rings of `ring` cells, or more and shorter ones, and one tile's powers.
#[cube(launch)]
pub fn in_shared<F: Real>(
    items: Items,
    groups: &Buffer<u32>,
    points: &Points<F>,
    shares: &Buffer<F>,
    twiddles: &Buffer<F>,
    places: &Buffer<u32>,
    scales: &Buffer<F>,
    out: &mut Buffer<Vector<F, One>>,
    maxima: &mut Buffer<Vector<F, One>>,
    segment: u32,
    most_terms: u32,
    #[comptime] ring: usize,
    #[comptime] terms: Terms,
) {
    let harmonics = comptime!(terms.harmonics);
    let mut rings = Shared::<[Vector<F, One>]>::new_slice(6 * ring);
    let mut highest = Shared::<[Vector<F, One>]>::new_slice(ring);
    let group = Group::read(groups, items.of_cube());
    let (unit, units) = (UNIT_POS as usize, CUBE_DIM as usize);
    let (cells, segment) = ((1u32 << points.bits) as usize, segment as usize);
    let tile = select(items.cube_is_live(), points.tile as usize, 0usize);
    for at in range_stepped(unit, group.bands * 2 * harmonics * cells, units) {
        let (layer, cell) = ((at as u32 >> points.bits) as usize, at & (cells - 1));
        let sums = cell_sums::<F>(
            points,
            &group,
            layer,
            cell,
            0usize,
            most_terms as usize,
            harmonics,
        );
        deposit::<F>(
            &mut rings, 0usize, layer, cell, cells, sums, true, harmonics,
        );
    }
    fft::in_cube::<F>(
        &mut rings,
        group.bands * 3 * harmonics,
        points.bits,
        twiddles,
    );
    for offset in range_stepped(unit, tile, units) {
        let bin = Bin::<F> {
            at: places[offset] as usize,
            stride: cells,
            scale: scales[offset],
        };
        let value = power::<F, One>(&rings, &bin, &group, shares, terms);
        out[group.out * tile + offset] = value;
        highest[offset] = larger::<F, One>(value, constant::<F, One>(0.0));
    }
    let mut reach = segment / 2;
    while reach > 0 {
        sync_cube();
        for offset in range_stepped(unit, tile, units) {
            if offset & (segment - 1) < reach {
                highest[offset] = larger::<F, One>(highest[offset], highest[offset + reach]);
            }
        }
        reach /= 2;
    }
    sync_cube();
    for number in range_stepped(unit, tile / segment, units) {
        maxima[group.out * (tile / segment) + number] = highest[number * segment];
    }
}
