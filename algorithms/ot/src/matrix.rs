//! The terms of the objectives, pair by pair.

use crate::Objective;
use crate::kernels::pairs as kernel;
use crate::limits::MOST_MATRIX_LOCATIONS;
use crate::network::Network;
use crate::numbers::{distance, narrow_into};
use crate::whitening::Whitened;
use scicube_core::prelude::{Launch, Real};
use scicube_core::{Result, check_count, launch};

impl<F: Real> Network<'_, F> {
    /// Row i has pᵢ·gᵢⱼ, or that times the distance, with 0 on the diagonal; for O_T, 1 − gᵢⱼ, with 1 there.
    pub fn matrix(&self, sensors: &[usize], objective: Objective) -> Result<Vec<Vec<f64>>> {
        let (model, device, count) = (&self.model, &self.model.device, self.model.locations());
        check_count(
            "the number of locations in a matrix",
            count,
            1..=MOST_MATRIX_LOCATIONS,
        )?;
        let positions = (objective.on(&model.map) == Objective::DistanceError)
            .then(|| model.positions())
            .transpose()?;
        let set = Whitened::of(model, sensors)?;
        let lanes = device.limits().lanes::<F>();
        let pitch = model.pitch::<F>();
        let odds = model.upload::<F>(1, |_, out| {
            narrow_into(out, model.ln_odds());
            Ok(())
        })?;
        let (is_product, mut matrix) = (objective == Objective::Ot, Vec::new());
        while matrix.len() < count {
            let rows = matrix.len()..count.min(matrix.len() + model.points_at_once());
            let points = Vec::from_iter(rows.clone().map(|row| {
                (0..sensors.len())
                    .map(|place| set.column(place)[row])
                    .collect()
            }));
            let values = self.squares(&set, &points)?;
            launch!(
                Launch::grid([rows.len(), pitch]),
                device,
                kernel::confusions::<F>[lanes](
                    odds.view_as([1, pitch]),
                    values.arg(),
                    rows.start,
                    is_product.into(),
                    model.has_odds,
                )
            )?;
            let entry = |row: usize, other: usize, value: F| match positions {
                _ if row == other => f64::from(is_product),
                _ if is_product => value.widen(),
                Some(positions) => {
                    model.prior[row] * value.widen() * distance(&positions[row], &positions[other])
                }
                None => model.prior[row] * value.widen(),
            };
            values.read(|values| {
                matrix.extend(rows.zip(values.chunks(pitch * lanes)).map(|(row, own)| {
                    (0..count)
                        .map(|other| entry(row, other, own[other]))
                        .collect()
                }))
            })?;
        }
        Ok(matrix)
    }
}
