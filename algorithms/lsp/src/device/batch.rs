//! The launches of one batch, from points to powers.

use super::layout::Layout;
use super::resampler::Weighted;
use super::scheme::shared_ring;
use super::tables::Tables;
use super::{Resampler, Row, Scheme, Track};
use crate::kernels::inputs::Terms;
use crate::kernels::{direct, gather, power, screen, tiles};
use scicube_core::launch::passes;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Watch};
use scicube_core::{Result, launch};

pub(super) struct Batch<'a, F: Real> {
    pub device: &'a Device,
    pub terms: Terms,
    pub scheme: Scheme,
    pub stencil: &'a DeviceArray<F>,
    pub tables: &'a Tables<F>,
    pub rows: &'a [Row],
    /// The most that a curve has.
    pub bands: usize,
}

/// Each group's powers, as vectors whose lanes are its tiles, and the same of its segments' maxima.
pub(super) struct Powers<F: Real> {
    pub all: DeviceArray<F>,
    pub maxima: DeviceArray<F>,
}

/// What every kind of sum reads.
struct Points<F: Real> {
    groups: DeviceArray<u32>,
    bounds: DeviceArray<u32>,
    starts: DeviceArray<u32>,
    steps: DeviceArray<u32>,
    terms: Weighted<F>,
}

impl<F: Real> Batch<'_, F> {
    pub fn lanes(&self) -> usize {
        self.device.limits().lanes::<F>()
    }

    fn groups(&self) -> usize {
        self.rows.last().map_or(0, |row| row.groups.end)
    }

    fn slots(&self) -> usize {
        self.bands * self.terms.slots()
    }

    /// Room for the sums that are in the device's memory at one time.
    fn sums(&self) -> Result<DeviceArray<F>> {
        let limits = self.device.limits();
        let groups = if self.scheme.is_fused(limits) {
            limits.units.min(self.groups())
        } else if self.scheme.is_shared {
            0
        } else {
            self.groups()
        };
        let bytes = groups * self.scheme.group_bytes::<F>(limits, self.slots());
        DeviceArray::uninit(self.device, bytes / size_of::<F>())
    }

    pub fn powers(
        &self,
        tracks: &mut [Track],
        resampler: Option<&Resampler<F>>,
        watch: &Watch,
    ) -> Result<Powers<F>> {
        let device = self.device;
        // First, or a smaller array would take the page of the pool that held the last batch's sums.
        let sums = self.sums()?;
        let mut layout = Layout::new(self, tracks)?;
        let same_weights = resampler.is_some() && !tracks[0].job.curve.has_errors;
        if same_weights {
            layout.order_by_frequency();
        }
        let terms = match resampler.zip(tracks[0].draw) {
            Some((resampler, first)) => {
                let (terms, squares) = resampler.on_device(first..first + tracks.len())?;
                tracks.iter_mut().zip(squares).for_each(|(track, square)| {
                    track.chi_squared = track.job.curve.chi_squared * square.widen()
                });
                terms
            }
            None => Weighted {
                weights: DeviceArray::from_vec(device, std::mem::take(&mut layout.weights))?,
                values: DeviceArray::from_vec(device, std::mem::take(&mut layout.values))?,
                shares: DeviceArray::from_slice(device, &layout.shares)?,
            },
        };
        let points = Points {
            groups: DeviceArray::from_slice(device, layout.groups.as_flattened())?,
            bounds: DeviceArray::from_slice(device, &layout.bounds)?,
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
        let count = self.groups() * self.scheme.tile * self.lanes();
        let powers = Powers {
            all: DeviceArray::uninit(device, count)?,
            maxima: DeviceArray::uninit(device, count / self.scheme.segment)?,
        };
        match self.scheme.bits.zip(self.tables.fft.as_ref()) {
            Some((bits, fft)) if self.scheme.is_fused(device.limits()) => {
                let most_points = tracks
                    .iter()
                    .map(|track| track.job.curve.len())
                    .max()
                    .unwrap_or(0);
                self.fused(
                    &points,
                    bits,
                    fft.twiddles(),
                    most_points,
                    same_weights,
                    &sums,
                    &powers,
                    watch,
                )?;
            }
            Some((bits, fft)) if self.scheme.is_shared => {
                self.shared(&points, &layout, bits, fft.twiddles(), &powers, watch)?;
            }
            Some((bits, fft)) => {
                self.gather(&points, &layout, bits, &sums, watch)?;
                fft.scramble(&sums)?;
                self.solve(&points, &sums, &powers)?;
            }
            None => {
                self.direct(&points, &layout, &sums, watch)?;
                self.solve(&points, &sums, &powers)?;
            }
        }
        Ok(powers)
    }

    #[allow(clippy::too_many_arguments, reason = "it passes them to one kernel")]
    fn fused(
        &self,
        points: &Points<F>,
        bits: u32,
        twiddles: &DeviceArray<F>,
        most_points: usize,
        same_weights: bool,
        rings: &DeviceArray<F>,
        powers: &Powers<F>,
        watch: &Watch,
    ) -> Result<()> {
        let Self {
            device,
            scheme,
            tables,
            terms,
            ..
        } = self;
        let steps = most_points * 8 * terms.slots()
            + ((self.slots() * bits as usize) << bits) / 4
            + scheme.tile * terms.steps(self.bands);
        launch!(
            Launch::items(self.groups())
                .steps(steps.min(device.limits().steps_per_unit))
                .watch(watch),
            device,
            tiles::fused::<F>[self.lanes()](
                points.groups.arg(),
                points.bounds.arg(),
                points.starts.arg(),
                points.steps.arg(),
                points.terms.weights.arg(),
                points.terms.values.arg(),
                points.terms.shares.arg(),
                self.stencil.arg(),
                twiddles.arg(),
                tables.places.arg(),
                tables.scales.arg(),
                rings.arg(),
                powers.all.arg(),
                powers.maxima.arg(),
                bits,
                scheme.tile as u32,
                scheme.segment as u32,
                self.slots() as u32,
                u32::from(same_weights),
                *terms,
            )
        )
    }

    fn to_gather(
        &self,
        points: &Points<F>,
        lists: &DeviceArray<u32>,
        bits: u32,
    ) -> gather::PointsLaunch<F> {
        gather::PointsLaunch::new(
            points.bounds.arg(),
            lists.arg(),
            points.starts.arg(),
            points.steps.arg(),
            points.terms.weights.arg(),
            points.terms.values.arg(),
            self.stencil.arg(),
            bits,
            self.scheme.tile as u32,
        )
    }

    fn shared(
        &self,
        points: &Points<F>,
        layout: &Layout<F>,
        bits: u32,
        twiddles: &DeviceArray<F>,
        powers: &Powers<F>,
        watch: &Watch,
    ) -> Result<()> {
        let Self {
            device,
            scheme,
            tables,
            terms,
            ..
        } = self;
        let limits = device.limits();
        let lists = DeviceArray::from_slice(device, &layout.lists)?;
        // The choice of scheme has bounded the steps too, by the number of points.
        let gathered =
            ((self.bands * 2 * terms.harmonics) << bits).div_ceil(limits.units) * layout.most_terms;
        let steps =
            (gathered + scheme.cube_steps(limits, *terms, self.bands)).min(limits.steps_per_unit);
        launch!(
            Launch::cubes(self.groups()).steps(steps).watch(watch),
            device,
            gather::in_shared::<F>(
                points.groups.arg(),
                self.to_gather(points, &lists, bits),
                points.terms.shares.arg(),
                twiddles.arg(),
                tables.places.arg(),
                tables.scales.arg(),
                powers.all.arg(),
                powers.maxima.arg(),
                scheme.segment as u32,
                layout.most_terms as u32,
                shared_ring::<F>(limits),
                *terms,
            )
        )
    }

    fn gather(
        &self,
        points: &Points<F>,
        layout: &Layout<F>,
        bits: u32,
        rings: &DeviceArray<F>,
        watch: &Watch,
    ) -> Result<()> {
        let (device, harmonics) = (self.device, self.terms.harmonics);
        let lists = DeviceArray::from_slice(device, &layout.lists)?;
        for pass in passes(device.limits(), layout.most_terms, 1) {
            let done = |terms: usize| terms as f64 / layout.most_terms as f64;
            let launch = Launch::grid([self.groups(), self.bands * 2 * harmonics, 1 << bits]);
            launch!(
                launch
                    .steps(pass.len())
                    .watch(&watch.stage(done(pass.start), done(pass.end))),
                device,
                gather::in_memory::<F>(
                    points.groups.arg(),
                    self.to_gather(points, &lists, bits),
                    rings.arg(),
                    self.slots() as u32,
                    pass.start as u32,
                    pass.end as u32,
                    harmonics,
                )
            )?;
        }
        Ok(())
    }

    fn direct(
        &self,
        points: &Points<F>,
        layout: &Layout<F>,
        sums: &DeviceArray<F>,
        watch: &Watch,
    ) -> Result<()> {
        let (device, harmonics, tile) = (self.device, self.terms.harmonics, self.scheme.tile);
        let wholes = DeviceArray::from_slice(device, &layout.wholes)?;
        let rests = DeviceArray::from_slice(device, &layout.rests)?;
        let per_point = 3 * harmonics + 2;
        for pass in passes(device.limits(), layout.most_terms, per_point) {
            let done = |terms: usize| terms as f64 / layout.most_terms as f64;
            let launch = Launch::grid([self.groups(), self.bands, tile]);
            launch!(
                launch
                    .steps(pass.len() * per_point)
                    .watch(&watch.stage(done(pass.start), done(pass.end))),
                device,
                direct::sums::<F>[self.lanes()](
                    points.groups.arg(),
                    points.bounds.arg(),
                    points.steps.arg(),
                    points.terms.weights.arg(),
                    points.terms.values.arg(),
                    wholes.arg(),
                    rests.arg(),
                    sums.arg(),
                    tile as u32,
                    self.slots() as u32,
                    pass.start as u32,
                    pass.end as u32,
                    harmonics,
                )
            )?;
        }
        Ok(())
    }

    /// Powers and their maxima from sums in memory.
    fn solve(&self, points: &Points<F>, sums: &DeviceArray<F>, powers: &Powers<F>) -> Result<()> {
        let Self {
            device,
            scheme,
            tables,
            terms,
            ..
        } = self;
        launch!(
            Launch::grid([self.groups(), scheme.tile]).steps(terms.steps(self.bands)),
            device,
            power::powers::<F>[self.lanes()](
                points.groups.arg(),
                points.terms.shares.arg(),
                sums.arg(),
                tables.places.arg(),
                tables.scales.arg(),
                powers.all.arg(),
                scheme.tile as u32,
                scheme.stride(device.limits()) as u32,
                self.slots() as u32,
                *terms,
            )
        )?;
        launch!(
            Launch::items(powers.maxima.len() / self.lanes()).steps(scheme.segment),
            device,
            screen::maxima::<F>[self.lanes()](
                powers.all.arg(),
                powers.maxima.arg(),
                scheme.segment as u32,
            )
        )
    }
}
