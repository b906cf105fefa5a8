//! Bootstrap draws of one curve with no trend, made on the device.

use crate::curve::Curve;
use crate::kernels::resample::{
    self, BandMomentsLaunch, DrawsLaunch, Moments, MomentsLaunch, OriginalLaunch,
};
use crate::{Bootstrap, draws};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real};
use scicube_core::reduce::{self, Rows};
use scicube_core::{Result, launch};
use std::ops::Range;

/// w, w·y and each band's Σw, for each row of a batch in turn.
pub(super) struct Weighted<F: Real> {
    pub weights: DeviceArray<F>,
    pub values: DeviceArray<F>,
    pub shares: DeviceArray<F>,
}

pub(crate) struct Resampler<'a, F: Real> {
    curve: &'a Curve,
    bootstrap: &'a Bootstrap,
    bands: DeviceArray<u32>,
    bounds: DeviceArray<u32>,
    weights: DeviceArray<F>,
    values: DeviceArray<F>,
}

impl<'a, F: Real> Resampler<'a, F> {
    pub fn new(device: &Device, curve: &'a Curve, bootstrap: &'a Bootstrap) -> Result<Self> {
        let (mut bands, mut bounds, mut values) = (Vec::new(), vec![0], Vec::new());
        for (number, band) in (0..).zip(&curve.parts) {
            bands.resize(band.points.end, number);
            bounds.push(band.points.end as u32);
            // About the median, or a draw that misses a wild outlier would have few digits left.
            let own = &curve.value[band.points.clone()];
            let median = if curve.model.is_centred() {
                *own.to_vec()
                    .select_nth_unstable_by(own.len() / 2, f64::total_cmp)
                    .1
            } else {
                0.0
            };
            values.extend(own.iter().map(|y| F::narrow(y - median)));
        }
        Ok(Self {
            bands: DeviceArray::from_slice(device, &bands)?,
            bounds: DeviceArray::from_slice(device, &bounds)?,
            weights: DeviceArray::from_slice(
                device,
                &Vec::from_iter(curve.weight.iter().map(|&w| F::narrow(w))),
            )?,
            values: DeviceArray::from_slice(device, &values)?,
            curve,
            bootstrap,
        })
    }

    /// One draw in f64, for repairs.
    pub(super) fn on_host(&self, draw: usize) -> Curve {
        self.curve
            .resampled(&draws::sources(self.bootstrap, self.curve, draw))
    }

    /// The draws, and the χ² of each as a share of the curve's.
    pub(super) fn on_device(&self, draws: Range<usize>) -> Result<(Weighted<F>, Vec<F>)> {
        let device = self.bands.device();
        let points = self.curve.len();
        let bands = self.curve.parts.len();
        let (key, given) = match self.bootstrap {
            &Bootstrap::Seeded { seed, .. } => (draws::key(seed), Vec::new()),
            Bootstrap::Given(_) => (
                [0; 2],
                draws
                    .clone()
                    .flat_map(|draw| draws::sources(self.bootstrap, self.curve, draw))
                    .collect(),
            ),
        };
        let given = DeviceArray::from_slice(device, &given)?;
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
                    self.bands.view(),
                    self.bounds.arg(),
                    self.weights.arg(),
                    self.values.arg()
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
                .flat_map(|_| self.curve.parts.iter().map(|band| band.points.len())),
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
                self.bands.view(),
                BandMomentsLaunch::new(
                    band_weights.view_as(by_band),
                    means.view_as(by_band),
                    band_squares.view_as(by_band)
                ),
                drawn(),
                shares.view_as(by_band),
                squares.arg(),
                u32::from(self.curve.model.is_centred()),
            )
        )?;
        Ok((
            Weighted {
                weights,
                values,
                shares,
            },
            squares.to_vec()?,
        ))
    }
}
