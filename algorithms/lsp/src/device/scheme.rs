//! Direct sums or tiles, and of what size: a pure function of the problem and the device's limits.

use crate::kernels::tiles::{MOST_TAPS, taps};
use crate::plan::Job;
use crate::series::Curve;
use crate::{Method, Params};
use scicube_core::{Error, Limits, Precision, Real, Result};
use std::ops::RangeInclusive;

/// A tile takes this share of its ring's bins; the stencil damps the aliases of the rest.
pub(super) const TILE_SHARE: f64 = 5.0 / 8.0;
const RING_BITS: RangeInclusive<u32> = 6..=22;
const MOST_SEGMENT: usize = 128;
const MOST_DIRECT_TILE: usize = 32;
/// All units' rings together, and the sums of a batch that are held in memory.
const MOST_SUM_BYTES: usize = 112 << 20;
const MOST_POWER_BYTES: usize = 32 << 20;
/// An f32 cell that adds up more terms than this starts to lose digits.
const MOST_F32_TERMS: f64 = 16384.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scheme {
    /// log₂ of the ring's cells; `None` for direct sums.
    pub(super) bits: Option<u32>,
    pub(super) tile: usize,
    /// The powers of a tile are screened this many at a time.
    pub(super) segment: usize,
}

impl Scheme {
    fn tiled(bits: u32) -> Self {
        Self {
            bits: Some(bits),
            tile: (TILE_SHARE * f64::from(1 << bits)) as usize,
            segment: MOST_SEGMENT.min(1 << (bits - 3)),
        }
    }

    /// The quickest that the method allows for `copies` such jobs, and the operations of one.
    pub fn choose<F: Real>(
        limits: &Limits,
        job: &Job,
        params: &Params,
        copies: usize,
    ) -> Result<(Self, f64)> {
        let (curve, grid, terms) = (&job.curve, &job.grid, params.model.terms());
        let (lanes, slots) = (limits.lanes::<F>(), curve.bands.len() * terms.slots());
        let (points, harmonics, taps) = (
            curve.len() as f64,
            terms.harmonics as f64,
            taps(F::PRECISION) as f64,
        );
        let is_single = F::PRECISION == Precision::F32;
        let solve = terms.steps(curve.bands.len()) as f64;

        let is_even =
            grid.unevenness() * curve.span * harmonics <= if is_single { 1e-7 } else { 1e-9 };
        if params.method == Method::Nufft && !is_even {
            return Err(Error::input(
                "the nufft method needs evenly spaced frequencies",
            ));
        }
        let tile = grid
            .count()
            .div_ceil(lanes)
            .next_power_of_two()
            .min(MOST_DIRECT_TILE);
        let direct = Self {
            bits: None,
            tile,
            segment: tile,
        };
        let per_vector = points * (if is_single { 20.0 } else { 30.0 } + 10.0 * harmonics) + solve;
        let work = direct.groups::<F>(limits, job) as f64 * tile as f64 * per_vector;
        let mut best = (
            if params.method == Method::Nufft {
                f64::INFINITY
            } else {
                work
            },
            direct,
            work,
        );

        for bits in RING_BITS.filter(|_| is_even && params.method != Method::Direct) {
            let (scheme, cells) = (Self::tiled(bits), f64::from(1 << bits));
            let groups = scheme.groups::<F>(limits, job);
            let at_once = if limits.cooperative {
                1
            } else {
                limits.units.min(groups * copies)
            };
            let bytes = scheme.group_bytes::<F>(limits, slots);
            let reached = taps + cells * (grid.step() * curve.span).min(1.0);
            if (bits > *RING_BITS.start()
                && at_once * bytes > MOST_SUM_BYTES.min(limits.buffer_bytes))
                || (is_single && points * taps / reached > MOST_F32_TERMS)
            {
                continue;
            }
            let (per_point, per_cell) = if limits.cooperative {
                let passes = bits % 2 + bits.saturating_sub(10) / 2;
                (
                    60.0 * harmonics * taps,
                    f64::from(2 * bits + 20 * passes + 30),
                )
            } else {
                // Each cache that the rings outgrow slows the transform.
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
            let busy = (groups * copies) as f64
                / (groups * copies).next_multiple_of(if limits.cooperative {
                    1
                } else {
                    limits.units
                }) as f64;
            if work / busy < best.0 {
                best = (work / busy, scheme, work);
            }
        }
        Ok((best.1, best.2))
    }

    fn groups<F: Real>(self, limits: &Limits, job: &Job) -> usize {
        job.grid.count().div_ceil(self.tile * limits.lanes::<F>())
    }

    /// Whether one kernel goes from points to powers, with its sums in each unit's scratch.
    pub(super) fn is_fused(self, limits: &Limits) -> bool {
        self.bits.is_some() && !limits.cooperative
    }

    /// The complex numbers from one slot to the next.
    pub(super) fn stride(self, limits: &Limits) -> usize {
        self.bits.map_or(self.tile, |bits| {
            (1 << bits) + if limits.cooperative { 0 } else { MOST_TAPS }
        })
    }

    pub(super) fn group_bytes<F: Real>(self, limits: &Limits, slots: usize) -> usize {
        2 * slots * self.stride(limits) * limits.lanes::<F>() * size_of::<F>()
    }

    /// The groups of one batch.
    pub(super) fn most_groups<F: Real>(self, limits: &Limits, slots: usize) -> usize {
        let group_powers = self.tile * limits.lanes::<F>() * size_of::<F>();
        if self.is_fused(limits) {
            let rounds = (MOST_POWER_BYTES / group_powers / limits.units).max(1);
            return (rounds * limits.units)
                .min(limits.buffer_bytes / group_powers)
                .max(1);
        }
        (MOST_SUM_BYTES.min(limits.buffer_bytes) / self.group_bytes::<F>(limits, slots)).max(1)
    }

    /// The cells that a curve's lists have for each multiple of the frequency.
    pub(super) fn list_len(self, limits: &Limits, curve: &Curve) -> usize {
        self.bits
            .filter(|_| limits.cooperative)
            .map_or(0, |bits| curve.bands.len() * ((1 << bits) + 1))
    }
}

/// An upper bound on the device memory of a run with curves of up to `points` points.
pub(crate) fn peak_bytes(points: usize, harmonics: usize) -> u64 {
    (2 * MOST_SUM_BYTES
        + 3 * MOST_POWER_BYTES
        + points.max(super::BATCH_POINTS) * (56 + 8 * harmonics)) as u64
}
