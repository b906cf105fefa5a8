//! How wide a pair's cells may be.
//!
//! The overlap lives at the delays by which one waveform's frequencies arrive after the other's.
//! Cells need resolve only the span of those, which is far shorter than the signals if they are alike.

use super::{EXACT, Pair, Search, WaveformSet};
use crate::Maximum;
use crate::model::{Model, Node};
use rayon::prelude::*;
use scicube_core::Real;

const NODES: usize = 16;
/// The cells' period is at least this many spans.
const PERIODS: f64 = 2.5;
const LEAST_CELLS: usize = 100;
/// A merger rings for about this many times its mass, between the nodes.
const RINGING: f64 = 100.0;
pub(super) const LEAST_BITS: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// A cell has 2^`level` bins.
    pub level: u32,
    /// The transform has 2^`bits` lags.
    pub bits: u32,
    /// The middle of the delays, which tells a peak from its images.
    pub middle: f64,
    /// The cells in which both have power; 0 if there are none.
    pub cells: usize,
}

/// When each node's frequency arrives, and how long the waveform rings.
type Arrivals = ([f64; NODES], f64);

impl<F: Real> Search<'_, F> {
    /// Cells are halved `halvings` more times than they need be.
    pub(super) fn layouts(&self, pairs: &[Pair], halvings: u32) -> Vec<Layout> {
        let grid = &self.engine.grid;
        let nodes: [Node; NODES] = std::array::from_fn(|node| {
            Node::new(
                grid.x(grid.len() as f64)
                    .powf(node as f64 / (NODES - 1) as f64),
            )
        });
        let arrivals = match self.sides {
            [WaveformSet::Binaries(_), WaveformSet::Binaries(_)]
                if halvings < EXACT && self.maximum == Maximum::Continuous =>
            {
                Some([0, 1].map(|side| self.arrivals(pairs, side, &nodes)))
            }
            _ => None,
        };
        let layout = |&pair: &Pair| {
            let shared = self.shared(pair);
            let (level, middle) =
                arrivals
                    .as_ref()
                    .filter(|_| !shared.is_empty())
                    .map_or((0, 0.0), |arrivals| {
                        let [(a, a_rings), (b, b_rings)] = [0, 1]
                            .map(|side| &arrivals[side].1[arrivals[side].0[pair[side]] as usize]);
                        let up_to =
                            |bin: usize| nodes.partition_point(|node| node.x <= grid.x(bin as f64));
                        let delays = (up_to(shared.start).saturating_sub(1)
                            ..NODES.min(up_to(shared.end) + 1))
                            .map(|node| b[node] - a[node]);
                        let (early, late) = delays
                            .fold((f64::MAX, f64::MIN), |(early, late), delay| {
                                (early.min(delay), late.max(delay))
                            });
                        let widest =
                            (1.0 / (PERIODS * (late - early + a_rings.max(*b_rings)))) as usize;
                        (
                            widest
                                .min(shared.len() / LEAST_CELLS)
                                .max(1)
                                .ilog2()
                                .saturating_sub(halvings),
                            0.5 * (early + late),
                        )
                    });
            let bits = (2 * shared.end.div_ceil(1 << level))
                .next_power_of_two()
                .ilog2()
                .max(LEAST_BITS);
            Layout {
                level,
                bits,
                middle,
                cells: shared.len().div_ceil(1 << level),
            }
        };
        pairs.par_iter().with_min_len(512).map(layout).collect()
    }

    /// The place of each member that the pairs use, and what is at those places.
    fn arrivals(
        &self,
        pairs: &[Pair],
        side: usize,
        nodes: &[Node; NODES],
    ) -> (Vec<u32>, Vec<Arrivals>) {
        let (WaveformSet::Binaries(binaries), grid) = (self.sides[side], &self.engine.grid) else {
            return Default::default();
        };
        let (mut places, mut used) = (vec![u32::MAX; binaries.len()], Vec::new());
        for member in pairs.iter().map(|pair| pair[side]) {
            if places[member] == u32::MAX {
                places[member] = used.len() as u32;
                used.push(&binaries[member]);
            }
        }
        let arrivals = used.par_iter().with_min_len(64).map(|binary| {
            let model = Model::new(binary, grid.unit(), grid.f_low);
            (
                nodes
                    .each_ref()
                    .map(|node| model.arrival(node) / grid.first as f64),
                RINGING * binary.seconds() * grid.delta_f,
            )
        });
        (places, arrivals.collect())
    }
}
