//! Bootstrap draws of one curve with no trend, made on the device.

use crate::curve::Curve;
use crate::kernels::resample::{
    self, BandMomentsLaunch, DrawsLaunch, Moments, MomentsLaunch, OriginalLaunch,
};
use crate::{Bootstrap, draws};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real};
use scicube_core::reduce::{self, Rows};
use scicube_core::statistics::median;
use scicube_core::{Result, formula, launch};
use std::ops::Range;

/// w, w·y and each run's Σw, for each track in turn.
pub(super) struct Weighted<F: Real> {
    pub weights: DeviceArray<F>,
    pub values: DeviceArray<F>,
    pub shares: DeviceArray<F>,
}

/// Successive draws. They are numbered from 0 here.
pub(crate) struct Resampler<'a, F: Real> {
    curve: &'a Curve,
    bootstrap: &'a Bootstrap,
    first: usize,
    pub(super) drawn: Weighted<F>,
    /// The χ² of each, as a share of the curve's.
    squares: Vec<F>,
}

/// About each part's median, or a draw that misses a wild outlier would have few digits left.
fn values_to_draw(curve: &Curve) -> impl Iterator<Item = f64> {
    curve.parts.iter().flat_map(|part| {
        let own = &curve.value[part.points.clone()];
        let middle = if curve.model.is_centred() {
            median(&mut own.to_vec())
        } else {
            0.0
        };
        own.iter().map(move |y| y - middle)
    })
}

impl<'a, F: Real> Resampler<'a, F> {
    pub fn new(
        device: &Device,
        curve: &'a Curve,
        bootstrap: &'a Bootstrap,
        draws: Range<usize>,
    ) -> Result<Self> {
        let (points, bands) = (curve.len(), curve.parts.len());
        let (mut of_point, mut bounds) = (Vec::new(), vec![0]);
        for (number, part) in (0u32..).zip(&curve.parts) {
            of_point.resize(part.points.end, number);
            bounds.push(part.points.end as u32);
        }
        let (key, given) = match bootstrap {
            &Bootstrap::Seeded { seed, .. } => (draws::key(seed), Vec::new()),
            Bootstrap::Given(_) => (
                [0; 2],
                draws
                    .clone()
                    .flat_map(|draw| draws::sources(bootstrap, curve, draw))
                    .collect(),
            ),
        };
        let of_point = DeviceArray::from_slice(device, &of_point)?;
        let bounds = DeviceArray::from_slice(device, &bounds)?;
        let given = DeviceArray::from_slice(device, &given)?;
        let own_weights = DeviceArray::<F>::from_f64(device, curve.weight.iter().copied())?;
        let own_values = DeviceArray::<F>::from_f64(device, values_to_draw(curve))?;
        let each = |len: usize| DeviceArray::<F>::uninit(device, draws.len() * len);
        let (weights, values) = (each(points)?, each(points)?);
        let shares = each(bands)?;
        let squares = each(1)?;
        let by_point = [draws.len(), points];
        let by_band = [draws.len(), bands];
        let drawn = || DrawsLaunch::new(weights.view_as(by_point), values.view_as(by_point));
        let launch = Launch::grid(by_point).steps(bands + 1);
        launch!(
            launch,
            device,
            resample::pick::<F>(
                OriginalLaunch::new(
                    of_point.view(),
                    bounds.arg(),
                    own_weights.arg(),
                    own_values.arg()
                ),
                given.arg(),
                drawn(),
                draws.start,
                key[0],
                key[1],
            )
        )?;
        let rows = Rows::ragged(
            draws
                .clone()
                .flat_map(|_| curve.parts.iter().map(|band| band.points.len())),
        );
        let (band_weights, means, band_squares) =
            reduce::map_reduce::<Moments<F>>(device, &rows, || {
                Ok(MomentsLaunch::new(
                    rows.per_term("weights", &weights)?,
                    rows.per_term("values", &values)?,
                ))
            })?;
        launch!(
            launch,
            device,
            resample::normalise::<F>(
                of_point.view(),
                BandMomentsLaunch::new(
                    band_weights.view_as(by_band),
                    means.view_as(by_band),
                    band_squares.view_as(by_band)
                ),
                drawn(),
                shares.view_as(by_band),
                squares.arg(),
                u32::from(curve.model.is_centred()),
            )
        )?;
        Ok(Self {
            curve,
            bootstrap,
            first: draws.start,
            drawn: Weighted {
                weights,
                values,
                shares,
            },
            squares: squares.to_vec()?,
        })
    }

    /// The same draws in f32.
    pub(super) fn narrowed(&self) -> Result<Resampler<'a, f32>> {
        let narrow = |array: &DeviceArray<F>| {
            formula::map(
                array.device(),
                [array.len()],
                formula!(resample::narrow::<F>(array.arg())),
            )
        };
        Ok(Resampler {
            curve: self.curve,
            bootstrap: self.bootstrap,
            first: self.first,
            drawn: Weighted {
                weights: narrow(&self.drawn.weights)?,
                values: narrow(&self.drawn.values)?,
                shares: narrow(&self.drawn.shares)?,
            },
            squares: self
                .squares
                .iter()
                .map(|square| square.widen() as f32)
                .collect(),
        })
    }

    pub fn chi_squared(&self, draw: usize) -> f64 {
        self.curve.chi_squared * self.squares[draw].widen()
    }

    /// One draw in f64, for repairs.
    pub(super) fn on_host(&self, draw: usize) -> Curve {
        self.curve.resampled(&draws::sources(
            self.bootstrap,
            self.curve,
            self.first + draw,
        ))
    }
}
