//! The launches of one batch, from points to powers.

use super::layout::Layout;
use super::resampler::Weighted;
use super::scheme::shared_cells;
use super::tables::Tables;
use super::{Resampler, Row, Scheme, Track};
use crate::kernels::direct::FrequenciesLaunch;
use crate::kernels::gather::GatheringLaunch;
use crate::kernels::inputs::{FineGridLaunch, FitLaunch, Group, PointsLaunch, SpectraLaunch};
use crate::kernels::tiles::TransformLaunch;
use crate::kernels::{direct, gather, power, tiles};
use scicube_core::fft::Fft;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records, Size, Watch};
use scicube_core::reduce::{self, Rows};
use scicube_core::{Result, ViewArg, launch};
use std::ops::Range;

pub(super) struct Batch<'a, F: Real> {
    /// Cancelled by the batch's watch.
    pub device: Device,
    pub watch: Watch,
    pub ridges: [f64; 2],
    pub scheme: Scheme,
    pub tables: &'a Tables<F>,
    /// The tracks that it covers, and its part of each.
    pub tracks: Range<usize>,
    pub rows: Vec<Row>,
    /// The most that a curve has.
    pub runs: usize,
}

/// Each group's powers, as vectors whose lanes are its tiles, and the same of its segments' maxima.
pub(super) struct Powers<F: Real> {
    pub all: DeviceArray<F>,
    pub maxima: DeviceArray<F::Acc>,
}

/// What every kind of sum reads.
struct Points<'a, F: Real> {
    groups: Records<Group>,
    bounds: DeviceArray<u32>,
    roles: DeviceArray<u32>,
    starts: DeviceArray<u32>,
    steps: DeviceArray<u32>,
    terms: &'a Weighted<F>,
}

impl<F: Real> Points<'_, F> {
    fn arg(&self) -> PointsLaunch<F> {
        let Weighted {
            weights, values, ..
        } = self.terms;
        PointsLaunch::new(
            self.bounds.view(),
            self.starts.view(),
            self.steps.view(),
            weights.arg(),
            values.arg(),
        )
    }
}

impl<F: Real> Batch<'_, F> {
    pub fn lanes(&self) -> usize {
        self.device.limits().lanes::<F>()
    }

    fn groups(&self) -> usize {
        self.rows.last().map_or(0, |row| row.groups.end)
    }

    fn slots(&self) -> usize {
        self.runs * self.scheme.terms.slots()
    }

    /// The groups whose sums are in the device's memory at one time.
    fn groups_in_memory(&self) -> usize {
        let limits = self.device.limits();
        if self.scheme.is_fused(limits) {
            limits.units.min(self.groups())
        } else if self.scheme.is_shared {
            0
        } else {
            self.groups()
        }
    }

    fn sums(&self) -> Result<DeviceArray<F>> {
        let each = self
            .scheme
            .group_bytes::<F>(self.device.limits(), self.slots());
        DeviceArray::uninit(
            &self.device,
            self.groups_in_memory() * each / size_of::<F>(),
        )
    }

    /// By (group, slot, place).
    fn view_of(&self, sums: &DeviceArray<F>) -> ViewArg<F, 3> {
        let len = self.scheme.slot_len(self.device.limits());
        sums.view_as([self.groups_in_memory(), self.slots(), len])
    }

    pub fn powers(
        &self,
        tracks: &[Track],
        mut layout: Layout<F>,
        resampler: Option<&Resampler<F>>,
    ) -> Result<Powers<F>> {
        let Self { device, watch, .. } = self;
        // First, or a smaller array would take the page of the pool that held the last batch's sums.
        let sums = self.sums()?;
        let same_weights =
            resampler.is_some() && !tracks[0].job.curve.has_errors && self.scheme.bits.is_some();
        if same_weights {
            layout.order_by_frequency();
        }
        let uploaded;
        let terms = match resampler {
            Some(resampler) => &resampler.drawn,
            None => {
                uploaded = Weighted {
                    weights: DeviceArray::from_vec(device, std::mem::take(&mut layout.weights))?,
                    values: DeviceArray::from_vec(device, std::mem::take(&mut layout.values))?,
                    shares: DeviceArray::from_slice(device, &layout.shares)?,
                };
                &uploaded
            }
        };
        let points = Points {
            groups: Records::new(device, &layout.groups)?,
            bounds: DeviceArray::from_slice(device, &layout.bounds)?,
            roles: DeviceArray::from_slice(device, &layout.roles)?,
            starts: DeviceArray::from_vec(
                device,
                std::mem::take(&mut layout.starts).into_flattened(),
            )?,
            steps: DeviceArray::from_vec(
                device,
                std::mem::take(&mut layout.steps).into_flattened(),
            )?,
            terms,
        };
        let lens = || {
            tracks
                .iter()
                .map(|track| super::runs::points(&track.job.curve))
        };
        let operations = self.tile_operations(lens().sum::<usize>() / tracks.len());
        let work = |launch: Launch| launch.operations::<F>(operations).watch(watch);
        match &self.tables.fft {
            Some(fft) if self.scheme.is_fused(device.limits()) => self.fused(
                &points,
                fft,
                lens().max().unwrap_or(0),
                same_weights,
                &sums,
                work(Launch::items(self.groups())),
            ),
            Some(fft) if self.scheme.is_shared => {
                self.shared(&points, &layout, fft, work(Launch::cubes(self.groups())))
            }
            Some(fft) => {
                self.gather(&points, &layout, &sums, watch)?;
                fft.scramble(&sums)?;
                self.solve(&points, &sums)
            }
            None => {
                self.direct(&points, &layout, &sums, watch)?;
                self.solve(&points, &sums)
            }
        }
    }

    /// log₂ of a fine grid's cells.
    fn bits(&self) -> u32 {
        self.scheme.bits.unwrap_or(0)
    }

    fn fine_grid(&self) -> FineGridLaunch<F> {
        FineGridLaunch::new(
            self.tables.stencil.arg(),
            self.bits(),
            self.scheme.tile,
            self.scheme.window,
        )
    }

    fn fit(&self, points: &Points<F>) -> FitLaunch<F> {
        let Tables { places, scales, .. } = self.tables;
        FitLaunch::new(
            places.view(),
            scales.arg(),
            points.terms.shares.arg(),
            points.roles.arg(),
            F::narrow(self.ridges[0]),
            F::narrow(self.ridges[1]),
            F::narrow(if self.scheme.stride > 1 {
                super::coarse::LEAST_EIGENVALUE
            } else {
                0.0
            }),
            self.scheme.terms,
        )
    }

    fn gathering(&self, points: &Points<F>, lists: &DeviceArray<u32>) -> GatheringLaunch<F> {
        GatheringLaunch::new(
            points.arg(),
            self.fine_grid(),
            lists.view(),
            self.scheme.terms.harmonics,
        )
    }

    /// Of spreading so many points in each tile, and of the transforms.
    fn tile_operations(&self, points: usize) -> f64 {
        let spreading = 4 * self.scheme.window.taps * self.scheme.terms.slots() * points;
        let transforms = (5 * self.slots() * self.bits() as usize) << self.bits();
        (self.groups() * self.lanes()) as f64 * (spreading + transforms) as f64
    }

    fn power_count(&self) -> usize {
        self.groups() * self.scheme.tile * self.lanes()
    }

    fn unwritten_powers(&self) -> Result<Powers<F>> {
        Ok(Powers {
            all: DeviceArray::uninit(&self.device, self.power_count())?,
            maxima: DeviceArray::uninit(&self.device, self.power_count() / self.scheme.segment)?,
        })
    }

    fn spectra<N: Size>(&self, powers: &Powers<F>) -> SpectraLaunch<F, N> {
        let Scheme { tile, segment, .. } = self.scheme;
        SpectraLaunch::new(
            powers.all.view_as([self.groups(), tile]),
            powers.maxima.view_as([self.groups(), tile / segment]),
        )
    }

    fn fused(
        &self,
        points: &Points<F>,
        fft: &Fft<F>,
        most_points: usize,
        same_weights: bool,
        scratch: &DeviceArray<F>,
        work: Launch,
    ) -> Result<Powers<F>> {
        let powers = self.unwritten_powers()?;
        let steps = most_points * 8 * self.scheme.terms.slots()
            + ((self.slots() * self.bits() as usize) << self.bits()) / 4
            + self.scheme.tile * self.scheme.terms.steps(self.runs);
        // Only a CPU takes this kernel, and no driver cuts its loops short.
        let steps = steps.min(self.device.limits().steps_per_unit);
        launch!(
            work.steps(steps),
            &self.device,
            tiles::fused::<F>[self.lanes()](
                points.groups.view(),
                points.arg(),
                TransformLaunch::new(self.fine_grid(), fft.twiddles().arg()),
                self.fit(points),
                self.view_of(scratch),
                self.spectra(&powers),
                u32::from(same_weights),
            )
        )?;
        Ok(powers)
    }

    fn shared(
        &self,
        points: &Points<F>,
        layout: &Layout<F>,
        fft: &Fft<F>,
        work: Launch,
    ) -> Result<Powers<F>> {
        let limits = self.device.limits();
        let powers = self.unwritten_powers()?;
        let lists = DeviceArray::from_slice(&self.device, &layout.lists)?;
        let cells = (self.runs * 2 * self.scheme.terms.harmonics) << self.bits();
        let steps = cells.div_ceil(limits.units) * layout.most_terms
            + self.scheme.cube_steps(limits, self.runs);
        // The choice of scheme has bounded the steps too, by the number of points.
        let steps = steps.min(limits.steps_per_unit);
        launch!(
            work.steps(steps),
            &self.device,
            gather::in_shared::<F>(
                points.groups.view(),
                self.gathering(points, &lists),
                fft.twiddles().arg(),
                self.fit(points),
                self.spectra(&powers),
                layout.most_terms,
                shared_cells::<F>(limits),
            )
        )?;
        Ok(powers)
    }

    fn gather(
        &self,
        points: &Points<F>,
        layout: &Layout<F>,
        grids: &DeviceArray<F>,
        watch: &Watch,
    ) -> Result<()> {
        let lists = DeviceArray::from_slice(&self.device, &layout.lists)?;
        let layers = self.runs * 2 * self.scheme.terms.harmonics;
        let cells = Launch::grid([self.groups(), layers, 1 << self.bits()]);
        launch!(
            cells.long_loop(layout.most_terms, 1).watch(watch),
            &self.device,
            gather::in_memory::<F>(
                points.groups.view(),
                self.gathering(points, &lists),
                self.view_of(grids)
            )
        )
    }

    fn direct(
        &self,
        points: &Points<F>,
        layout: &Layout<F>,
        sums: &DeviceArray<F>,
        watch: &Watch,
    ) -> Result<()> {
        let harmonics = self.scheme.terms.harmonics;
        let wholes = DeviceArray::from_slice(&self.device, &layout.wholes)?;
        let rests = DeviceArray::from_slice(&self.device, &layout.rests)?;
        let vectors = Launch::grid([self.groups(), self.runs, self.scheme.tile]);
        launch!(
            vectors
                .long_loop(layout.most_terms, 3 * harmonics + 2)
                .watch(watch),
            &self.device,
            direct::sums::<F>[self.lanes()](
                points.groups.view(),
                points.arg(),
                FrequenciesLaunch::new(wholes.arg(), rests.arg()),
                self.view_of(sums),
                harmonics,
            )
        )
    }

    /// Powers and their maxima from sums in memory.
    fn solve(&self, points: &Points<F>, sums: &DeviceArray<F>) -> Result<Powers<F>> {
        let Scheme { tile, segment, .. } = self.scheme;
        let all = DeviceArray::uninit(&self.device, self.power_count())?;
        let shape = [self.groups(), tile];
        launch!(
            Launch::grid(shape).steps(self.scheme.terms.steps(self.runs)),
            &self.device,
            power::powers::<F>[self.lanes()](
                points.groups.view(),
                self.fit(points),
                self.view_of(sums),
                all.view_as(shape)
            )
        )?;
        let segments = [self.groups() * tile / segment, segment, self.lanes()];
        let maxima = reduce::max(&all, &Rows::along(&segments, 1)?)?;
        Ok(Powers { all, maxima })
    }
}
