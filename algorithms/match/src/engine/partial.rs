//! Overlaps in parts of the band, at given delays.

use super::{Block, Engine};
use crate::Complex64;
use crate::kernels::moments::{self as kernel, Piece, RUN};
use scicube_core::math::phase;
use scicube_core::prelude::{DeviceArray, Launch, Real, Records};
use scicube_core::{Result, launch};

/// Of two rows of unit norm, in one part of the band.
#[derive(Clone, Copy, Default)]
pub(crate) struct Partial {
    /// With its phase from the band's first bin.
    pub overlap: Complex64,
    /// The first row's.
    pub power: f64,
}

impl<F: Real> Engine<F> {
    /// For each pair of the block, at its delay, between each two of its `edges`.
    pub fn partial_overlaps<'a>(
        &self,
        block: &Block<F>,
        delays: &[f64],
        edges: impl Fn(usize) -> &'a [usize],
    ) -> Result<Vec<Vec<Partial>>> {
        let (device, lanes) = (&self.device, self.lanes());
        let mut all = Vec::from_iter(
            (0..delays.len()).map(|pair| vec![Partial::default(); edges(pair).len() - 1]),
        );
        let (mut pieces, mut owners) = (Vec::new(), Vec::new());
        for (pair, (&[first, second], &delay)) in block.slots.iter().zip(delays).enumerate() {
            let [delay_high, delay_low] = phase::words(1.0, delay)?;
            for (part, ends) in edges(pair).windows(2).enumerate() {
                for first_bin in (ends[0]..ends[1]).step_by((RUN - 1) * lanes) {
                    let end_bin = ends[1].min(first_bin + (RUN - 1) * lanes);
                    pieces.push(Piece {
                        first,
                        second,
                        first_bin,
                        end_bin,
                        delay_high,
                        delay_low,
                    });
                    owners.push((pair, part));
                }
            }
        }
        let at_once = device
            .limits()
            .batch_len(size_of::<Piece>() + 4 * size_of::<F>());
        for (pieces, owners) in pieces.chunks(at_once).zip(owners.chunks(at_once)) {
            let sums = DeviceArray::<F>::uninit(device, 4 * pieces.len())?;
            let records = Records::new(device, pieces)?;
            launch!(
                Launch::items(pieces.len()).steps(2 * RUN),
                device,
                kernel::partial_overlaps::<F>[lanes](
                    records.view(),
                    block.arg(),
                    sums.view_as([pieces.len(), 2])
                )
            )?;
            for (own, &(pair, part)) in sums.to_f64()?.chunks(4).zip(owners) {
                let [first, second] = block
                    .norms(pair)
                    .map(|norm| norm.max(f64::MIN_POSITIVE.sqrt()));
                all[pair][part].overlap += Complex64::new(own[0], own[1]) / (first * second);
                all[pair][part].power += own[2] / (first * first);
            }
        }
        Ok(all)
    }
}
