//! A second search, where the first shows that a star's values may not be fluxes.

use super::{Report, Star};
use scicube_core::statistics::median;

/// Brightenings are taken for transits in magnitudes if they have this SNR, and so many times the dips'.
const LEAST_SNR: f64 = 7.0;
const LEAST_LEAD: f64 = 1.3;
const LEAST_TRANSITS: usize = 2;
const APPARENT_MAGNITUDES: std::ops::Range<f64> = 2.0..30.0;
const DIFFERENTIAL_MAGNITUDES: std::ops::Range<f64> = -5.0..0.5;

/// What a star's values are taken to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Values {
    /// Or differences, if they scatter about zero.
    Fluxes,
    /// Of a flux from some other: they are not divided by their median.
    Differences,
    Magnitudes,
}

impl Star {
    fn level(&self) -> f64 {
        let values = self.parts.iter().flat_map(|part| &part.flux).copied();
        let mut finite = Vec::from_iter(values.filter(|value| value.is_finite()));
        if finite.is_empty() {
            f64::NAN
        } else {
            median(&mut finite)
        }
    }

    pub(super) fn values(&self) -> Values {
        if self.magnitudes {
            Values::Magnitudes
        } else {
            Values::Fluxes
        }
    }

    /// Whether it is searched a second time, as magnitudes.
    pub(super) fn has_doubtful_values(&self) -> bool {
        let is_plausible = |level| {
            APPARENT_MAGNITUDES.contains(&level) || DIFFERENTIAL_MAGNITUDES.contains(&level)
        };
        self.may_be_magnitudes && !self.magnitudes && is_plausible(self.level())
    }

    /// What else the values could be, given what the first search found.
    pub(super) fn other_values(&self, first: &Report) -> Option<Values> {
        let is_below_zero =
            first.relative_depths && first.candidates.iter().any(|own| own.depth > 1.0);
        if is_below_zero && !self.magnitudes {
            Some(Values::Differences)
        } else {
            self.has_doubtful_values().then_some(Values::Magnitudes)
        }
    }

    pub(super) fn prefers(&self, values: Values, second: &Report, first: &Report) -> bool {
        let rival = first.candidates.first().map_or(0.0, |own| own.snr);
        values == Values::Differences
            || second.candidates.first().is_some_and(|own| {
                // About zero, the brightenings may as well be a flux's flares.
                own.snr > LEAST_SNR.max(LEAST_LEAD * rival)
                    && own.transits >= LEAST_TRANSITS
                    && (own.flags.is_empty() || APPARENT_MAGNITUDES.contains(&self.level()))
            })
    }
}
