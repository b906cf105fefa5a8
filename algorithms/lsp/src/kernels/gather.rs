//! The [tiles](super::tiles) on a GPU. Each cell of a fine grid gathers the terms that reach it, so there
//! are no atomics, and the sums are the same on every run.
//!
//! A *layer* is one multiple m of the frequency in one run. A long loop is over the terms of a cell.

use super::inputs::{FineGrid, Fit, Group, One, Points, Spectra};
use super::power::power;
use super::tiles::{MOST_TAPS, locate};
use scicube_core::fft;
use scicube_core::lanes::larger;
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use scicube_core::reduce::cube;

/// The points of a batch, sorted by the cells that they reach.
#[derive(CubeLaunch, CubeType)]
pub struct Gathering<F: Real> {
    pub points: Points<F>,
    pub grid: FineGrid<F>,
    /// For each layer: where each cell's points start and where the last one's end, then the run's
    /// points in order of their first cell.
    pub lists: View1<usize>,
    #[cube(comptime)]
    pub harmonics: usize,
}

#[cube]
impl<F: Real> Gathering<F> {
    fn cells(&self) -> usize {
        (1u32 << self.grid.bits) as usize
    }

    /// s·e^(2πi·mf꜀t) of one point, for the stencil's factor s at `cell`.
    fn term(&self, group: &Group, point: usize, m: usize, cell: usize) -> Complex<F, One> {
        let step = self.points.steps[group.points + point];
        let centre = Vector::cast_from(group.first + self.grid.tile / 2);
        let phase = self.points.starts[group.points + point] + step.times(centre);
        let (sine, cosine) = phase.times(Vector::cast_from(m)).sincos::<F>();
        let (first_cell, place) = locate::<F>(step, m, &self.grid);
        let tap = (cell + self.cells() - first_cell) & (self.cells() - 1);
        let mut factor = self.grid.stencil[tap];
        #[unroll]
        for power in 1..comptime!(self.grid.window.coefficients) {
            factor = fma(factor, place, self.grid.stencil[power * MOST_TAPS + tap]);
        }
        Complex::<F, One>::new(cosine, sine).scale(Vector::new(factor))
    }

    /// The sums of w·[`term`](Self::term) and of w·y·term over the terms `from..to` of one cell.
    fn cell_sums(
        &self,
        group: &Group,
        layer: usize,
        cell: usize,
        from: usize,
        to: usize,
    ) -> (Complex<F, One>, Complex<F, One>) {
        let layers = comptime!(2 * self.harmonics);
        let run = layer / layers;
        let m = layer % layers;
        let cells = self.cells();
        let mut of_weights = Complex::<F, One>::zero();
        let mut of_values = Complex::<F, One>::zero();
        if run < group.runs {
            let (first_point, end_point) = self.points.of_run(group, run);
            let count = end_point - first_point;
            let list = group.lists + layer * (cells + 1) + layers * first_point + m * count;
            let farthest = (cell + cells - comptime!(self.grid.window.taps - 1)) & (cells - 1);
            let start = self.lists[list + farthest];
            let end = self.lists[list + cell + 1] + select(farthest > cell, count, 0usize);
            for entry in start + from..min(end, start + to) {
                let point =
                    self.lists[list + cells + 1 + entry - select(entry >= count, count, 0usize)];
                let wave = self.term(group, point, m + 1, cell);
                of_weights =
                    of_weights + wave.scale(Vector::new(self.points.weights[group.terms + point]));
                of_values =
                    of_values + wave.scale(Vector::new(self.points.values[group.terms + point]));
            }
        }
        (of_weights, of_values)
    }

    /// Writes one cell of a layer's slots, or adds to what an earlier pass left there.
    fn deposit(
        &self,
        slots: &mut View2<Complex<F, One>>,
        layer: usize,
        cell: usize,
        sums: (Complex<F, One>, Complex<F, One>),
        is_first_pass: bool,
    ) {
        let harmonics = comptime!(self.harmonics);
        let (mut of_weights, mut of_values) = sums;
        let m = layer % (2 * harmonics);
        let slot = layer / (2 * harmonics) * 3 * harmonics + m;
        if !is_first_pass {
            of_weights = of_weights + slots[(slot, cell)];
        }
        slots[(slot, cell)] = of_weights;
        if m < harmonics {
            if !is_first_pass {
                of_values = of_values + slots[(slot + 2 * harmonics, cell)];
            }
            slots[(slot + 2 * harmonics, cell)] = of_values;
        }
    }
}

/// Fills fine `grids` of any size, which are by (group, slot, cell). An item is one cell of one layer of one group.
#[cube(launch)]
pub fn in_memory<F: Real>(
    items: Items,
    groups: &View1<Group>,
    gathering: &Gathering<F>,
    grids: &mut View3<Complex<F, One>>,
) {
    for item in items.start()..items.end() {
        let (number, layer, cell) = items.position(item);
        let group = groups[number];
        let sums = gathering.cell_sums(&group, layer, cell, items.loop_start(), items.loop_end());
        gathering.deposit(
            &mut grids.row(number),
            layer,
            cell,
            sums,
            items.is_first_pass(),
        );
    }
}

/// Everything from points to powers and their segments' maxima, with one cube to a group. Its shared
/// memory holds three fine grids of `most_cells`, or more and shorter ones, and one tile's powers.
#[cube(launch)]
pub fn in_shared<F: Real>(
    items: Items,
    groups: &View1<Group>,
    gathering: &Gathering<F>,
    twiddles: &Buffer<F>,
    fit: &Fit<F>,
    out: &mut Spectra<F, One>,
    most_terms: usize,
    #[comptime] most_cells: usize,
) {
    let harmonics = comptime!(gathering.harmonics);
    let group = groups[items.of_cube()];
    let (unit, units) = (UNIT_POS as usize, CUBE_DIM as usize);
    let cells = gathering.cells();
    let mut slots = View1::<Complex<F, One>>::shared(comptime!(3 * most_cells))
        .as_rows(group.runs * 3 * harmonics, cells);
    let mut highest = View1::<Vector<F, One>>::shared(most_cells);
    for at in range_stepped(unit, group.runs * 2 * harmonics * cells, units) {
        let layer = (at as u32 >> gathering.grid.bits) as usize;
        let cell = at & (cells - 1);
        let sums = gathering.cell_sums(&group, layer, cell, 0usize, most_terms);
        gathering.deposit(&mut slots, layer, cell, sums, true);
    }
    let count = slots.len();
    fft::in_cube::<F>(slots.as_mut_slice(), count, gathering.grid.bits, twiddles);
    let tile = select(items.cube_is_live(), gathering.grid.tile, 0usize);
    for offset in range_stepped(unit, tile, units) {
        let value = power::<F, One>(fit, &group, &slots, offset);
        out.powers[(group.out, offset)] = value;
        highest[offset] = larger::<F, One>(value, constant::<F, One>(0.0));
    }
    let segment = out.powers.shape(1) / out.maxima.shape(1);
    cube::segment_maxima::<F, One>(&mut highest.between(0usize, tile), segment);
    for number in range_stepped(unit, tile / segment, units) {
        out.maxima[(group.out, number)] = Vector::cast_from(highest[number * segment]);
    }
}
