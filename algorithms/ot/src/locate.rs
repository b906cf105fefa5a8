//! From readings to a location.

use crate::geometry::offset;
use crate::kernels::likelihood as kernel;
use crate::limits::{MOST_LEVEL, refuse};
use crate::model::Model;
use crate::network::Network;
use crate::numbers::{ln_sum, narrow_into};
use crate::survey::Calibrated;
use crate::whitening::Whitened;
use rayon::prelude::*;
use scicube_core::prelude::{DeviceArray, Launch, Real, Watch};
use scicube_core::{Error, Matrix, Result, launch};
use serde::Serialize;

/// Where one row of readings puts the transmitter.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// The likeliest locations and their probabilities, best first; of equal ones, the earlier.
    pub best: Vec<(usize, f64)>,
    /// The posterior mean of x, y and z, if the map has coordinates.
    pub mean: Option<[f64; 3]>,
    /// The squared Mahalanobis distance of the readings from the best location's means. It is about
    /// the number of readings if the map is right; for a survey, of those that were heard.
    pub misfit: f64,
}

impl<F: Real> Network<'_, F> {
    /// For each row, the `keep` likeliest locations. A row has a reading for each sensor: NaN if it did
    /// not report, and one below the floor if it heard nothing.
    ///
    /// For a map with a survey, the rows share a [`Calibration`](crate::Calibration).
    pub fn locate(&self, rows: &Matrix, keep: usize, watch: &Watch) -> Result<Vec<Fix>> {
        match self.calibrated(rows, &watch.stage(0.0, 0.5))? {
            Some(calibrated) => calibrated.fixes(keep, &watch.stage(0.5, 1.0)),
            None => self.gaussian_fixes(rows, keep, watch),
        }
    }

    /// There is none without a survey.
    pub(crate) fn calibrated(
        &self,
        rows: &Matrix,
        watch: &Watch,
    ) -> Result<Option<Calibrated<'_, F>>> {
        let (Some(survey), Some(first)) = (&self.model.map.survey, rows.iter().next()) else {
            return Ok(None);
        };
        self.reporting(first)
            .map_err(|error| error.in_argument("readings"))?;
        Calibrated::new(&self.model, survey, rows, watch).map(Some)
    }

    fn gaussian_fixes(&self, rows: &Matrix, keep: usize, watch: &Watch) -> Result<Vec<Fix>> {
        let about = |row: usize, error: Error| error.in_argument("readings").at_row(row);
        let mut reporting = Vec::new();
        for (row, readings) in rows.iter().enumerate() {
            reporting.push((
                self.reporting(readings)
                    .map_err(|error| about(row, error))?,
                row,
            ));
        }
        reporting.sort();
        let (mut fixes, mut done) = (vec![Fix::default(); rows.len()], 0);
        for alike in reporting.chunk_by(|a, b| a.0 == b.0) {
            let set = Whitened::of(&self.model, &alike[0].0)?;
            for batch in alike.chunks(self.model.points_at_once()) {
                watch.report(done as f64 / rows.len() as f64)?;
                let points: Vec<_> = batch
                    .iter()
                    .map(|&(_, row)| point(&set, &rows[row]).map_err(|error| about(row, error)))
                    .collect::<Result<_>>()?;
                let squares = self.squares(&set, &points)?;
                let found: Vec<_> = squares.read(|all| {
                    all.par_chunks(all.len() / batch.len())
                        .map(|squares| self.model.fix(squares, 1.0, keep))
                        .collect()
                })?;
                batch
                    .iter()
                    .zip(found)
                    .for_each(|(&(_, row), fix)| fixes[row] = fix);
                done += batch.len();
            }
        }
        Ok(fixes)
    }

    /// The logarithm of each location's probability, given one row of readings.
    pub fn ln_posterior(&self, readings: &[f64]) -> Result<Vec<f64>> {
        if let Some(own) = self.calibrated(&Matrix::from_iter([readings]), &Watch::default())? {
            return own.ln_posterior(0);
        }
        let set = Whitened::of(&self.model, &self.reporting(readings)?)?;
        self.squares(&set, &[point(&set, readings)?])?
            .read(|squares| self.model.ln_posterior(squares, 1.0))
    }

    pub(crate) fn reporting(&self, readings: &[f64]) -> Result<Vec<usize>> {
        if readings.len() != self.model.sensors() {
            refuse!(
                "there are {} readings for {} sensors",
                readings.len(),
                self.model.sensors()
            );
        }
        Ok((0..readings.len())
            .filter(|&sensor| !readings[sensor].is_nan())
            .collect())
    }

    /// A row for each point, of its squared distance from each location.
    pub(crate) fn squares(
        &self,
        set: &Whitened<'_>,
        points: &[Vec<f64>],
    ) -> Result<DeviceArray<F>> {
        let (model, device, sensors) = (&self.model, &self.model.device, set.sensors.len());
        let (lanes, pitch) = (device.limits().lanes::<F>(), model.pitch::<F>());
        let columns = model.upload::<F>(sensors, |place, out| {
            narrow_into(out, set.column(place).iter().copied());
            Ok(())
        })?;
        let out = DeviceArray::<F>::uninit(device, points.len() * pitch * lanes)?;
        let values = DeviceArray::from_f64(device, points.iter().flatten().copied())?;
        launch!(
            Launch::grid([points.len(), pitch]).steps(sensors),
            device,
            kernel::squares::<F>[lanes](
                columns.view_as([sensors, pitch]),
                values.view_as([points.len(), sensors]),
                out.view_as([points.len(), pitch])
            )
        )?;
        Ok(out)
    }
}

impl Model<'_> {
    /// From each location's −2 ln of the likelihood, which is raised to a `power`.
    pub fn ln_posterior<F: Real>(&self, squares: &[F], power: f64) -> Vec<f64> {
        let least = squares[..self.locations()]
            .iter()
            .map(|square| square.widen())
            .fold(f64::MAX, f64::min);
        let mut logs = Vec::from_iter(
            self.ln_prior
                .iter()
                .zip(squares)
                .map(|(ln_prior, square)| ln_prior - 0.5 * power * (square.widen() - least)),
        );
        let ln_total = ln_sum(&logs);
        logs.iter_mut().for_each(|log| *log -= ln_total);
        logs
    }

    pub fn fix<F: Real>(&self, squares: &[F], power: f64, keep: usize) -> Fix {
        let logs = self.ln_posterior(squares, power);
        let (mut order, keep) = (Vec::from_iter(0..logs.len()), keep.clamp(1, logs.len()));
        let likelier = |a: &usize, b: &usize| logs[*b].total_cmp(&logs[*a]).then(a.cmp(b));
        order.select_nth_unstable_by(keep - 1, likelier);
        order[..keep].sort_unstable_by(likelier);
        let mean = |positions: &Vec<[f64; 3]>| {
            let origin = positions[order[0]];
            let likely = logs.iter().zip(positions).filter(|(log, _)| **log > -50.0);
            likely.fold(origin, |mean, (log, position)| {
                let (share, offset) = (log.exp(), offset(*position, origin, self.map.in_degrees));
                [0, 1, 2].map(|axis| mean[axis] + share * offset[axis])
            })
        };
        Fix {
            best: order[..keep]
                .iter()
                .map(|&location| (location, logs[location].exp()))
                .collect(),
            mean: self.map.locations.as_ref().map(mean),
            misfit: squares[order[0]].widen(),
        }
    }
}

fn point(set: &Whitened<'_>, readings: &[f64]) -> Result<Vec<f64>> {
    let point = set.point(readings);
    match point
        .iter()
        .position(|value| value.is_nan() || value.abs() > MOST_LEVEL)
    {
        Some(place) => refuse!(
            "sensor {} reads {:e}, which is beyond any level of the map",
            set.sensors[place],
            readings[set.sensors[place]]
        ),
        None => Ok(point),
    }
}
