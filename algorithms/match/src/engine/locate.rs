//! The peaks of each pair's overlap, with a bound on how far their heights can be off.

use super::layout::Layout;
use super::{Pair, Search};
use crate::Maximum;
use crate::kernels::peaks::{LagPeak, PEAKS, PairSearch};
use scicube_core::{Real, Result};

/// The error of a height from the interpolating filter, and from cells, over their number.
/// Against exact matches, the cells' error reached half of this bound. It falls faster once they are halved.
const FILTER_ERROR: f64 = 2e-5;
const CELL_ERROR: f64 = 3.0;
const LEAST_CELL_ERROR: f64 = 1e-4;
/// A parabola rises above its middle point by at most an eighth.
const PARABOLA_GAIN: f64 = 1.125;

#[derive(Clone, Copy, Default)]
pub(crate) struct Peak {
    pub height: f64,
    pub delay: f64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Located {
    pub pair: Pair,
    /// The match lies between these.
    pub least: f64,
    pub most: f64,
    /// Highest first; none if the waveforms share no frequency.
    pub(super) peaks: [Option<Peak>; PEAKS],
    pub(super) error: f64,
    pub(super) is_exact: bool,
    pub(super) halvings: u32,
}

impl Located {
    /// That of its highest peak.
    pub fn delay(&self) -> f64 {
        self.peaks[0].map_or(0.0, |peak| peak.delay)
    }
}

/// |z|², and its lag as a share of the transform's 2^`bits`.
pub(super) fn read_peak<F: Real>(peak: LagPeak<F>, bits: u32) -> (f64, f64) {
    let lag = 2.0 * peak.half_lag.widen() + peak.offset.widen();
    (peak.power.widen(), lag / f64::from(1u32 << bits))
}

impl<F: Real> Search<'_, F> {
    /// On cells halved so many more times than they need be, which narrows the bounds.
    pub fn locate(&self, pairs: &[Pair], halvings: u32) -> Result<Vec<Located>> {
        if let Some(narrow) = &self.narrow {
            return narrow.locate(pairs, halvings);
        }
        let layouts = self.layouts(pairs, halvings);
        let mut located = Vec::from_iter(pairs.iter().map(|&pair| Located {
            pair,
            is_exact: true,
            ..Located::default()
        }));
        let mut order = Vec::from_iter((0..pairs.len()).filter(|&place| layouts[place].cells > 0));
        order.sort_by_key(|&place| layouts[place].level);
        for mut rest in order.chunk_by(|&a, &b| layouts[a].level == layouts[b].level) {
            while let Some(&first) = rest.first() {
                let block =
                    self.block(rest.iter().map(|&place| pairs[place]), layouts[first].level)?;
                let mut members =
                    Vec::from_iter(rest[..block.slots.len()].iter().copied().enumerate());
                members.sort_by_key(|&(_, place)| layouts[place].bits);
                for alike in members.chunk_by(|a, b| layouts[a.1].bits == layouts[b.1].bits) {
                    let bits = layouts[alike[0].1].bits;
                    let jobs = Vec::from_iter(
                        alike
                            .iter()
                            .map(|&(member, place)| self.job(block.slots[member], pairs[place])),
                    );
                    for (&(member, place), found) in alike
                        .iter()
                        .zip(self.engine.transform(&block, &jobs, bits)?.chunks(PEAKS))
                    {
                        located[place] = self.read(
                            pairs[place],
                            layouts[place],
                            halvings,
                            found,
                            block.norms(member),
                        );
                    }
                }
                rest = &rest[block.slots.len()..];
            }
        }
        Ok(located)
    }

    fn job(&self, [first, second]: [usize; 2], pair: Pair) -> PairSearch {
        PairSearch {
            first,
            second,
            grid_lags: self.grid_lags(pair) as u32,
        }
    }

    fn read(
        &self,
        pair: Pair,
        layout: Layout,
        halvings: u32,
        found: &[LagPeak<F>],
        [first_norm, second_norm]: [f64; 2],
    ) -> Located {
        let (norms, period) = (first_norm * second_norm, 0.5f64.powi(layout.level as i32));
        if norms == 0.0 {
            return Located {
                pair,
                is_exact: true,
                ..Located::default()
            };
        }
        let mut peaks: [_; PEAKS] = std::array::from_fn(|peak| {
            let (square, share) = read_peak(found[peak], layout.bits);
            let delay = share * period;
            (square > 0.0).then(|| Peak {
                height: square.sqrt() / norms,
                delay: delay + period * ((layout.middle - delay) / period).round(),
            })
        });
        let is_exact = layout.level == 0;
        let error = if is_exact {
            FILTER_ERROR
        } else {
            LEAST_CELL_ERROR + CELL_ERROR / (layout.cells as f64 * f64::from(1 + halvings))
        };
        let gain = if matches!(self.maximum, Maximum::Parabola | Maximum::Sbank) {
            PARABOLA_GAIN
        } else {
            1.0
        };
        let trusted = peaks[0].filter(|_| !self.has_few_lags(pair));
        let (least, most) = trusted.map_or((0.0, f64::INFINITY), |peak| {
            (peak.height - error, gain * (peak.height + error))
        });
        // An overlap of one frequency is flat, and any delay will do.
        peaks[0].get_or_insert(Peak {
            height: 0.0,
            delay: 0.0,
        });
        Located {
            pair,
            least,
            most,
            peaks,
            error,
            is_exact,
            halvings,
        }
    }
}
