//! Direct sums or tiles, and of what size: a pure function of the problem and the device's limits.

use super::{coarse, runs};
use crate::curve::Curve;
use crate::kernels::inputs::Terms;
use crate::kernels::tiles::{MOST_TAPS, Window};
use crate::periodogram::Job;
use crate::{Bootstrap, Grid, Method, Params};
use scicube_core::{Error, Limits, Precision, Real, Result, fft};
use std::ops::RangeInclusive;

/// A tile takes this share of its fine grid's bins; the stencil damps the aliases of the rest.
const TILE_SHARE: f64 = 5.0 / 8.0;
/// The same for samples, which may be off by 10⁻⁴.
const SAMPLED_TILE_SHARE: f64 = 13.0 / 16.0;
const FINE_GRID_BITS: RangeInclusive<u32> = 6..=22;
const MOST_SEGMENT: usize = 128;
/// Many more segments of samples are fetched than of powers, so they are short.
const SAMPLED_SEGMENT: usize = 32;
/// The frequencies in a group, where each spectrum has only a few.
const FEW: usize = 16;
const MOST_DIRECT_TILE: usize = 32;
/// All units' fine grids together, unless a curve is long.
const FINE_GRID_BYTES: usize = 112 << 20;
const FINE_GRID_BYTES_PER_POINT: usize = 96;
/// An f32 cell that adds up more terms than this starts to lose digits.
const MOST_F32_TERMS: f64 = 16384.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scheme {
    pub(super) terms: Terms,
    pub(super) window: Window,
    /// log₂ of the fine grid's cells; `None` for direct sums.
    pub(super) bits: Option<u32>,
    pub(super) tile: usize,
    /// The powers of a tile are screened this many at a time.
    pub(super) segment: usize,
    /// Whether a group's fine grids stay in a cube's shared memory.
    pub(super) is_shared: bool,
    /// Above 1, the tiles hold only [samples](coarse) that are this many steps apart.
    pub(super) stride: usize,
}

/// The cells of the longest fine grid of which a cube holds three, and a tile's powers.
pub(super) fn shared_cells<F>(limits: &Limits) -> usize {
    1 << (limits.shared_bytes / (7 * size_of::<F>())).max(1).ilog2()
}

/// Every group spreads all the points, so a long curve needs long fine grids, or its time would grow as their square.
fn fine_grid_budget(points: usize) -> usize {
    FINE_GRID_BYTES.max(FINE_GRID_BYTES_PER_POINT * points)
}

impl Scheme {
    fn tiled(terms: Terms, window: Window, stride: usize, bits: u32) -> Self {
        let mut scheme = Self {
            bits: Some(bits),
            window,
            ..Self::direct(terms, stride, 0)
        };
        scheme.tile = (scheme.tile_share() * f64::from(1 << bits)) as usize;
        let most = if stride > 1 {
            SAMPLED_SEGMENT
        } else {
            MOST_SEGMENT
        };
        scheme.segment = most.min(1 << scheme.tile.trailing_zeros());
        scheme
    }

    pub(super) fn tile_share(self) -> f64 {
        if self.stride > 1 {
            SAMPLED_TILE_SHARE
        } else {
            TILE_SHARE
        }
    }

    fn direct(terms: Terms, stride: usize, tile: usize) -> Self {
        Self {
            terms,
            window: Window::of(Precision::F32),
            bits: None,
            tile,
            segment: tile,
            is_shared: false,
            stride,
        }
    }

    /// Direct sums of the same model, at a few frequencies of each spectrum.
    pub(super) fn for_few<F: Real>(self, limits: &Limits) -> Self {
        Self::direct(self.terms, 1, FEW.div_ceil(limits.lanes::<F>()))
    }

    /// The quickest that the method allows for `copies` such jobs, and the operations of one.
    pub fn choose<F: Real>(
        limits: &Limits,
        job: &Job,
        method: Method,
        window: Window,
        keeps_powers: bool,
        copies: usize,
    ) -> Result<(Self, f64)> {
        let whole = Self::with_stride::<F>(limits, job, 1, method, window, copies)?;
        match coarse::stride(job).filter(|_| !keeps_powers && whole.0.bits.is_some()) {
            Some(stride) => Self::with_stride::<f32>(
                limits,
                job,
                stride,
                method,
                Window::of(Precision::F32),
                copies,
            ),
            None => Ok(whole),
        }
    }

    fn with_stride<F: Real>(
        limits: &Limits,
        job: &Job,
        stride: usize,
        method: Method,
        window: Window,
        copies: usize,
    ) -> Result<(Self, f64)> {
        let (curve, terms) = (&job.curve, job.curve.terms());
        let grid = &if stride > 1 {
            job.grid.every(stride)
        } else {
            job.grid.clone()
        };
        let (lanes, slots) = (limits.lanes::<F>(), runs::count(curve) * terms.slots());
        let points = runs::points(curve) as f64;
        let harmonics = terms.harmonics as f64;
        let taps = window.taps as f64;
        let is_single = F::PRECISION == Precision::F32;
        let solve = terms.steps(runs::count(curve)) as f64;

        let is_even =
            grid.unevenness() * curve.span * harmonics <= if is_single { 1e-7 } else { 1e-9 };
        if method == Method::Nufft && !is_even {
            return Err(Error::input(
                "the nufft method needs evenly spaced frequencies",
            ));
        }
        let tile = grid
            .count()
            .div_ceil(lanes)
            .next_power_of_two()
            .min(MOST_DIRECT_TILE);
        let direct = Self::direct(terms, stride, tile);
        let per_vector = points * (if is_single { 20.0 } else { 30.0 } + 10.0 * harmonics) + solve;
        let work = direct.groups::<F>(limits, grid) as f64 * tile as f64 * per_vector;
        let mut best = (
            if method == Method::Nufft {
                f64::INFINITY
            } else if limits.cooperative {
                work / filled(limits, grid.count() * copies)
            } else {
                work
            },
            direct,
            work,
        );

        for bits in FINE_GRID_BITS.filter(|_| is_even && method != Method::Direct) {
            let (mut scheme, cells) = (
                Self::tiled(terms, window, stride, bits),
                f64::from(1 << bits),
            );
            scheme.is_shared = scheme.fits_a_cube::<F>(limits, curve);
            let groups = scheme.groups::<F>(limits, grid);
            let at_once = if limits.cooperative {
                1
            } else {
                limits.units.min(groups * copies)
            };
            let bytes = scheme.group_bytes::<F>(limits, slots);
            let reached = taps + cells * (grid.step() * curve.span).min(1.0);
            if (bits > *FINE_GRID_BITS.start()
                && at_once * bytes > fine_grid_budget(curve.len()).min(limits.batch_bytes()))
                || (is_single && points * taps / reached > MOST_F32_TERMS)
            {
                continue;
            }
            let (per_point, per_cell) = if limits.cooperative {
                // Fine grids in memory are written, transformed in one launch or two, and read.
                let trips = if scheme.is_shared { 0 } else { 2 + bits / 12 };
                (
                    60.0 * harmonics * taps,
                    f64::from(2 * bits + 10 + 20 * trips),
                )
            } else {
                // Each cache that the fine grids outgrow slows the transform.
                let slowing = 1.0
                    + [512 << 10, 8 << 20]
                        .iter()
                        .filter(|&&cache| bytes > cache)
                        .count() as f64
                        / 3.0;
                (
                    20.0 + harmonics * (25.0 + 12.0 * taps),
                    slowing * f64::from(2 * bits + 6),
                )
            };
            let work = groups as f64
                * (points * per_point
                    + slots as f64 * cells * per_cell
                    + scheme.tile as f64 * solve);
            let all = groups * copies;
            let busy = match (limits.cooperative, scheme.is_shared) {
                (false, _) => all as f64 / all.next_multiple_of(limits.units) as f64,
                (true, true) => filled(limits, all * limits.units),
                (true, false) => filled(limits, all << (bits + 1)),
            };
            if work / busy < best.0 {
                best = (work / busy, scheme, work);
            }
        }
        Ok((best.1, best.2))
    }

    fn groups<F: Real>(self, limits: &Limits, grid: &Grid) -> usize {
        grid.count().div_ceil(self.tile * limits.lanes::<F>())
    }

    fn fits_a_cube<F: Real>(self, limits: &Limits, curve: &Curve) -> bool {
        let (terms, runs, cells) = (self.terms, runs::count(curve), self.slot_len(limits));
        // A unit's cells lie a cube apart, so few of those in one fine grid take the same point.
        let gathered = 2 * terms.harmonics * runs::points(curve) * MOST_TAPS.div_ceil(limits.units);
        limits.cooperative
            && runs * terms.slots() * cells <= 3 * shared_cells::<F>(limits)
            && gathered + self.cube_steps(limits, runs) <= limits.steps_per_unit
    }

    /// The loop steps of a unit whose cube takes a whole group, but for the terms that it gathers.
    pub(super) fn cube_steps(self, limits: &Limits, runs: usize) -> usize {
        let cells = runs * self.terms.slots() * self.slot_len(limits);
        let bits = self.bits.unwrap_or(0);
        let of_tile = self.terms.steps(runs) + 2 * MOST_SEGMENT.ilog2() as usize + 2;
        2 * cells.div_ceil(limits.units)
            + fft::cube_steps(limits, cells, bits)
            + self.tile.div_ceil(limits.units) * of_tile
    }

    /// Whether one kernel goes from points to powers, with its sums in each unit's scratch.
    pub(super) fn is_fused(self, limits: &Limits) -> bool {
        self.bits.is_some() && !limits.cooperative
    }

    /// The complex numbers from one slot to the next.
    pub(super) fn slot_len(self, limits: &Limits) -> usize {
        self.bits.map_or(self.tile, |bits| {
            (1 << bits) + if limits.cooperative { 0 } else { MOST_TAPS }
        })
    }

    pub(super) fn group_bytes<F: Real>(self, limits: &Limits, slots: usize) -> usize {
        2 * slots * self.slot_len(limits) * limits.lanes::<F>() * size_of::<F>()
    }

    /// The groups of one batch.
    pub(super) fn most_groups<F: Real>(self, limits: &Limits, slots: usize) -> usize {
        let group_powers = self.tile * limits.lanes::<F>() * size_of::<F>();
        if self.is_shared {
            limits.batch_len(group_powers)
        } else if self.is_fused(limits) {
            // The powers share the budget with the fine grids, and every unit takes as many groups.
            let rounds = limits.batch_len(3 * group_powers * limits.units);
            (rounds * limits.units)
                .min(limits.batch_bytes() / group_powers)
                .max(1)
        } else {
            limits.batch_len(self.group_bytes::<F>(limits, slots))
        }
    }

    /// The cells that a curve's lists have for each multiple of the frequency.
    pub(super) fn list_len(self, limits: &Limits, curve: &Curve) -> usize {
        self.bits
            .filter(|_| limits.cooperative)
            .map_or(0, |bits| runs::count(curve) * ((1 << bits) + 1))
    }
}

/// The share of a GPU's speed that so many units reach; a quarter of those that it holds hide its latencies.
fn filled(limits: &Limits, units: usize) -> f64 {
    (4.0 * units as f64 / limits.busy_units as f64).min(1.0)
}

/// An upper bound on the device memory of a run. `size` is that of one real number.
pub(crate) fn peak_bytes(jobs: &[Job], params: &Params, size: usize) -> u64 {
    let terms = params.model.terms();
    let draws = params.bootstrap.as_ref().map_or(0, Bootstrap::draws);
    // The curves go in one sweep, and each one's draws in a sweep of their own.
    let in_a_sweep = |each: &dyn Fn(&Job) -> usize| {
        let drawn = jobs
            .iter()
            .map(each)
            .max()
            .unwrap_or(0)
            .saturating_mul(draws);
        jobs.iter()
            .map(each)
            .fold(0, usize::saturating_add)
            .max(drawn)
    };
    // A large GPU is given fine grids of up to 2¹⁶ cells however short the grid is, to keep it busy.
    let cells = |job: &Job| 4 * (job.grid.count() + job.curve.len()) + (1 << 16);
    let values_per_cell = |job: &Job| 2 * runs::count(&job.curve) * terms.slots() + 4;
    let spectra = in_a_sweep(&|job| cells(job) * values_per_cell(job) * size);
    let longest = jobs
        .iter()
        .map(|job| runs::points(&job.curve))
        .max()
        .unwrap_or(0);
    let points =
        in_a_sweep(&|job| runs::points(&job.curve)).min(longest.max(super::sweeper::BATCH_POINTS));
    (spectra.min(2 * fine_grid_budget(longest) + Limits::BATCH_BUDGET)
        + points * (56 + 8 * terms.harmonics)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::Grids;
    use crate::sample;
    use scicube_core::testing::gpus;

    fn chosen(limits: &Limits, points: usize, frequencies: usize, copies: usize) -> Scheme {
        let rng = &mut fastrand::Rng::with_seed(0);
        let star = sample::ground(
            rng,
            &[points],
            2000,
            0.2,
            (1e-4, 1e-4, frequencies),
            Params::default(),
        );
        let grids = Grids::new(&star.frequencies).unwrap();
        let job = Job::new(&star.series[0], &grids, &star.params).unwrap();
        Scheme::choose::<f32>(
            limits,
            &job,
            Method::Auto,
            Window::of(Precision::F32),
            true,
            copies,
        )
        .unwrap()
        .0
    }

    #[test]
    fn a_gpu_keeps_a_survey_in_shared_memory_and_a_long_curve_out_of_it() {
        for (name, limits) in gpus() {
            let survey = chosen(&limits, 165, 1_000_000, 1000);
            assert!(survey.is_shared, "{name}: {survey:?}");
            assert!(survey.most_groups::<f32>(&limits, 3) * limits.units >= limits.busy_units);
            let long = chosen(&limits, 300_000, 1_000_000, 1);
            assert!(!long.is_shared && long.bits >= Some(16), "{name}: {long:?}");
        }
    }
}
