//! Linear fits of many curves at once: the device forms the normal equations, and the host solves them.

use super::layout::{split_frequency, time_scale};
use crate::curve::Curve;
use crate::design::Design;
use crate::kernels::products::{self, Block, ModelsLaunch, PANEL, RowsLaunch, first_product};
use crate::least_squares::Regression;
use crate::triangle::Triangle;
use rayon::prelude::*;
use scicube_core::math::phase;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records};
use scicube_core::{Result, launch};

/// The points of one sum in `F`; those sums are added in f64. It is no power of two, which would put
/// all panels in the same sets of a cache.
const BLOCK_POINTS: usize = 496;
/// The columns that a CPU holds at once for each thread, within its last cache.
const THREAD_BYTES: usize = 2 << 20;
/// A reliable fit's pivots are this many times the damping, and its amplitudes' errors this many
/// epsilons of the values.
const LEAST_PIVOT: f64 = 100.0;
const LEAST_ERROR: f64 = 20.0;

/// One fit to make.
pub(crate) struct Trial<'a> {
    /// The curve's place in the [`Fitter`].
    pub number: usize,
    pub design: Design<'a>,
    /// A fit whose offsets and trends are nearly right. With the design's slopes as the sinusoids, that
    /// model is taken from the values first, so only the correction to it is rounded.
    pub nearby: Option<&'a Regression>,
}

impl Trial<'_> {
    /// That model's factor for each column up to the last sinusoid.
    fn model(&self, band: usize, part: usize) -> Vec<f64> {
        match self.nearby.zip(self.design.slopes) {
            Some((fit, waves)) => {
                [&fit.offsets[part..=part], &fit.trends[band], &waves[band]].concat()
            }
            None => vec![0.0; self.design.waves().end],
        }
    }
}

/// The points of some curves, on a device.
pub(crate) struct Fitter<F: Real> {
    times: DeviceArray<u32>,
    terms: DeviceArray<F>,
    /// Each curve's first vector of points.
    firsts: Vec<usize>,
}

impl<F: Real> Fitter<F> {
    pub fn new(device: &Device, curves: &[&Curve]) -> Result<Self> {
        let lanes = device.limits().lanes::<F>();
        let of_curve = |curve: &&Curve| {
            let (mut times, mut terms, per_time) =
                (Vec::new(), Vec::new(), 1.0 / time_scale(curve));
            for part in &curve.parts {
                let first = times.len();
                times.resize(first + 2 * part.points.len().next_multiple_of(lanes), 0);
                terms.resize(times.len(), F::narrow(0.0));
                for (row, point) in part.points.clone().enumerate() {
                    let at = first + row + (row & !(lanes - 1));
                    [times[at], times[at + lanes]] = phase::words(per_time, curve.time[point])?;
                    terms[at] = F::narrow(curve.weight[point].sqrt());
                    terms[at + lanes] = F::narrow(curve.value[point]);
                }
            }
            Ok((times, terms))
        };
        let (times, terms): (Vec<_>, Vec<_>) =
            curves.par_iter().map(of_curve).collect::<Result<_>>()?;
        let first = |next: &mut usize, own: &Vec<u32>| {
            Some(std::mem::replace(next, *next + own.len() / (2 * lanes)))
        };
        Ok(Self {
            firsts: times.iter().scan(0, first).collect(),
            times: DeviceArray::from_vec(device, times.concat())?,
            terms: DeviceArray::from_vec(device, terms.concat())?,
        })
    }

    /// The share that is added to each unknown's square. It keeps the rounded equations of a part positive, and
    /// only shortens the correction to the nearby model.
    fn damping(width: usize) -> f64 {
        8.0 * F::PRECISION.epsilon() * (width as f64).sqrt()
    }

    /// Whether rounding in `F` is small beside the errors of one of its fits.
    pub fn is_reliable(design: Design, fit: &Regression) -> bool {
        let least_variance = (LEAST_ERROR * F::PRECISION.epsilon()).powi(2);
        fit.unexplained > least_variance * design.curve.len() as f64
            && fit.has_pivots_over(design.curve, LEAST_PIVOT * Self::damping(design.width()))
    }

    pub fn fit(&self, trials: &[Trial]) -> Result<Vec<Regression>> {
        let solve = |(trial, parts): (&Trial, Vec<Vec<f64>>)| {
            let width = trial.design.width();
            Regression::of_triangles(trial.design, |band, part| {
                let mut rows = unpacked(&parts[part], width);
                (rows.iter_mut().step_by(width + 1).take(width - 1))
                    .for_each(|own| *own *= 1.0 + Self::damping(width));
                Triangle::of_products(width, rows).with_model(&trial.model(band, part))
            })
        };
        Ok((trials.par_iter().zip(self.products(trials)?))
            .map(solve)
            .collect())
    }

    /// For each trial and part, the products in the kernel's order.
    fn products(&self, trials: &[Trial]) -> Result<Vec<Vec<Vec<f64>>>> {
        let device = self.times.device();
        let (limits, lanes) = (device.limits(), device.limits().lanes::<F>());
        let (mut layout, mut totals) = (Layout::default(), Vec::new());
        for (place, trial) in trials.iter().enumerate() {
            layout.push(place, trial, self.firsts[trial.number], lanes);
            totals.push(vec![Vec::new(); trial.design.curve.parts.len()]);
        }
        let wholes = DeviceArray::from_slice(device, &layout.wholes)?;
        let numbers = DeviceArray::<F>::from_f64(device, layout.numbers)?;
        let models = || ModelsLaunch::new(wholes.arg(), numbers.arg());
        let most = match limits.cooperative {
            true => limits.batch_len(size_of::<F>()),
            false => limits
                .batch_len(size_of::<F>())
                .min(limits.units * THREAD_BYTES / size_of::<F>()),
        };
        let mut done = 0;
        while done < layout.blocks.len() {
            let (first, mut columns, mut products) = (done, 0, 0);
            for block in &mut layout.blocks[first..] {
                (block.columns, block.products) = (columns, products);
                columns += columns_of(block);
                products += products_of(block);
                if done > first && columns * lanes + products > most {
                    break;
                }
                done += 1;
            }
            let blocks = &layout.blocks[first..done];
            self.launch(blocks, models)?.read(|sums| {
                for (block, &(trial, part)) in blocks.iter().zip(&layout.owners[first..]) {
                    let total = &mut totals[trial][part];
                    total.resize(products_of(block), 0.0);
                    (total.iter_mut().zip(&sums[block.products..]))
                        .for_each(|(total, sum)| *total += sum.widen());
                }
            })?;
        }
        Ok(totals)
    }

    /// The products of each block.
    fn launch(
        &self,
        blocks: &[Block],
        models: impl Fn() -> ModelsLaunch<F>,
    ) -> Result<DeviceArray<F>> {
        let device = self.times.device();
        let lanes = device.limits().lanes::<F>();
        let vectors = self.times.len() / (2 * lanes);
        let most = |size: fn(&Block) -> usize| blocks.iter().map(size).max().unwrap_or(0);
        let (height, panels) = (most(|block| block.height), most(|block| block.panels));
        let columns =
            DeviceArray::<F>::uninit(device, lanes * blocks.iter().map(columns_of).sum::<usize>())?;
        let sums = DeviceArray::uninit(device, blocks.iter().map(products_of).sum::<usize>())?;
        let blocks = Records::new(device, blocks)?;
        launch!(
            Launch::grid([blocks.len(), height]).steps(panels * PANEL),
            device,
            products::columns::<F>[lanes](
                blocks.view(),
                RowsLaunch::new(
                    self.times.view_as([vectors]),
                    self.terms.view_as([vectors, 2])
                ),
                models(),
                columns.arg(),
            )
        )?;
        launch!(
            Launch::grid([blocks.len(), panels, panels]).steps(height),
            device,
            products::products::<F>[lanes](blocks.view(), columns.arg(), sums.arg())
        )?;
        Ok(sums)
    }
}

/// Some trials as the kernels read them.
#[derive(Default)]
struct Layout {
    blocks: Vec<Block>,
    /// Each block's trial and part.
    owners: Vec<(usize, usize)>,
    wholes: Vec<u32>,
    numbers: Vec<f64>,
}

impl Layout {
    /// The curve's points start at vector `first`.
    fn push(&mut self, place: usize, trial: &Trial, mut first: usize, lanes: usize) {
        let (design, curve) = (trial.design, trial.design.curve);
        let (scale, waves, wholes) = (time_scale(curve), design.waves(), self.wholes.len());
        let split = design
            .frequencies
            .iter()
            .map(|own| split_frequency(scale * own));
        self.wholes.extend(split.clone().map(|(whole, _)| whole));
        for (band, parts) in curve.bands.iter().enumerate() {
            for part in parts.clone() {
                let (numbers, model) = (self.numbers.len(), trial.model(band, part));
                self.numbers.push(2.0 * scale / curve.span);
                self.numbers.extend(&model[..waves.start]);
                for ((_, rest), own) in split
                    .clone()
                    .zip(model[waves.start..].chunks(design.per_frequency()))
                {
                    self.numbers.push(rest);
                    self.numbers.extend(own);
                }
                let end = first + curve.parts[part].points.len().div_ceil(lanes);
                while first < end {
                    let height = (end - first).min(BLOCK_POINTS / lanes);
                    self.blocks.push(Block {
                        first,
                        height,
                        degree: curve.model.degree(),
                        harmonics: curve.terms().harmonics,
                        modes: design.frequencies.len(),
                        slopes: design.width() - 1 - waves.end,
                        panels: design.width().div_ceil(PANEL),
                        wholes,
                        numbers,
                        columns: 0,
                        products: 0,
                    });
                    self.owners.push((place, part));
                    first += height;
                }
            }
        }
    }
}

/// In vectors.
fn columns_of(block: &Block) -> usize {
    block.panels * PANEL * block.height
}

fn products_of(block: &Block) -> usize {
    first_product(0, block.panels)
}

/// The upper triangle of a square matrix, row by row, from the kernel's order.
fn unpacked(products: &[f64], width: usize) -> Vec<f64> {
    let mut rows = vec![0.0; width * width];
    for (row, entries) in rows.chunks_exact_mut(width).enumerate() {
        for (column, entry) in entries.iter_mut().enumerate().skip(row) {
            let first = first_product(row / PANEL, column / PANEL);
            *entry = products[first + row % PANEL * PANEL + column % PANEL];
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{PULSATIONS, pulsator};
    use crate::{Model, Series};

    /// In two bands and three segments, each of more than one block.
    fn curves() -> [Curve; 3] {
        let star = pulsator(&mut fastrand::Rng::with_seed(0), 3101, 3);
        let rows = 0..star.time.len() as u32;
        let star = Series {
            band: Some(rows.clone().map(|row| row % 2).collect()),
            segment: Some(rows.map(|row| row / 1100).collect()),
            ..star
        };
        let trend = Model {
            trend: Some(2),
            ..Model::harmonics(2)
        };
        [Model::default(), trend, Model::flexible(1, 1)]
            .map(|model| Curve::new(&star, &model).unwrap())
    }

    fn fits_are_those_of_the_host<F: Real>(device: &Device) {
        let curves = curves();
        let frequencies = Vec::from_iter(PULSATIONS[..3].iter().map(|mode| mode.0 + 1e-5));
        let nearby = Vec::from_iter(
            curves
                .iter()
                .map(|curve| Regression::new(curve, &frequencies)),
        );
        let trials = Vec::from_iter(nearby.iter().enumerate().map(|(number, fit)| Trial {
            number,
            design: Design {
                slopes: Some(&fit.waves),
                ..fit.design(&curves[number])
            },
            nearby: Some(fit),
        }));
        let fitter = Fitter::<F>::new(device, &curves.each_ref()).unwrap();
        let assert_near = |got: &[f64], want: &[f64], epsilons: f64| {
            assert_eq!(got.len(), want.len());
            let most = 1e-11 + epsilons * F::PRECISION.epsilon();
            assert!(
                got.iter().zip(want).all(|(a, b)| (a - b).abs() < most),
                "{got:?} {want:?}"
            );
        };
        for (trial, got) in trials.iter().zip(fitter.fit(&trials).unwrap()) {
            let (curve, want) = (trial.design.curve, Regression::of(trial.design));
            assert_near(&got.waves.concat(), &want.waves.concat(), 10.0);
            assert_near(&got.trends.concat(), &want.trends.concat(), 10.0);
            assert_near(&got.offsets, &want.offsets, 10.0);
            assert_near(&got.steps().0, &want.steps().0, 100.0);
            assert_near(&[got.unexplained / want.unexplained], &[1.0], 200.0);
            // The ridge between shared and own terms is too weak for f32.
            let is_reliable = curve.terms().shared == 0 || size_of::<F>() == 8;
            assert_eq!(Fitter::<F>::is_reliable(trial.design, &got), is_reliable);
            let variance =
                |fit: &Regression| fit.variance(curve, 1, &[(trial.design.waves().end, 1.0)]);
            assert_near(&[variance(&got) / variance(&want)], &[1.0], 1e4);
        }

        let linear = Trial {
            number: 1,
            design: nearby[1].design(&curves[1]),
            nearby: None,
        };
        let got = fitter.fit(&[linear]).unwrap().remove(0);
        assert_near(&got.waves.concat(), &nearby[1].waves.concat(), 1e3);
    }

    scicube_core::device_tests!(fits_are_those_of_the_host);
}
