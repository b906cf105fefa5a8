//! One level for all of a curve's bands and segments.

use super::LightCurve;

/// A flux is whole, and no difference, if its median is this many deviations above zero.
const LEAST_LEVEL: f64 = 5.0;
/// A Gaussian's deviation over its median distance from the median.
const DEVIATION_PER_MAD: f64 = 1.4826;

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    0.5 * (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2])
}

impl LightCurve {
    /// Puts the rows of every zero point on the level of the first: by a factor if they are
    /// whole fluxes, and else by an offset. The values must be finite, as a reader's are.
    pub fn levelled(mut self) -> Self {
        let Some(zero_points) = self.zero_points() else {
            return self;
        };
        let mut rows = Vec::from_iter(0..self.time.len());
        rows.sort_by_key(|&row| zero_points[row]);
        let parts = rows.chunk_by(|&a, &b| zero_points[a] == zero_points[b]);
        let parts = Vec::from_iter(
            parts.map(|rows| (median(rows.iter().map(|&row| self.value[row])), rows)),
        );
        let is_whole_flux = |&(level, rows): &(f64, &[usize])| {
            let values = || rows.iter().map(|&row| self.value[row]);
            let below = values().filter(|&value| value <= 0.0).count();
            let scatter = || DEVIATION_PER_MAD * median(values().map(|own| (own - level).abs()));
            below == 0 || (20 * below < rows.len() && level > LEAST_LEVEL * scatter())
        };
        let by_factor = !self.magnitudes && parts.iter().all(is_whole_flux);
        for &(level, rows) in &parts {
            let factor = if by_factor { parts[0].0 / level } else { 1.0 };
            for &row in rows {
                self.value[row] = parts[0].0 + (self.value[row] - level) * factor;
                self.error.iter_mut().for_each(|error| error[row] *= factor);
            }
        }
        Self {
            band: None,
            segment: None,
            ..self
        }
    }
}
