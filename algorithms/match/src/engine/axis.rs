//! The band in cells of 2^level bins, and rows of models on it.

use super::{Cache, Rows, stride, sum_strided};
use crate::grid::Grid;
use crate::kernels::waveform::{
    self as kernel, FACTORS, ModelsLaunch, POWERS, RUN, SeriesLaunch, Waveform,
};
use crate::model::{Envelope, INSPIRAL_TERMS, LATER_COUNT, LATER_TERMS, Model, Node, TERMS, Terms};
use crate::{Approximant, Binary};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Precision, Real, Records};
use scicube_core::{Element, Result, launch};
use std::f64::consts::TAU;
use std::sync::Arc;

/// In fixed point, each term is scaled to at most this, which balances its rounding with its factor's.
const LARGEST_TERM: f64 = 256.0;
/// An x that no band reaches, and that f32 holds.
const NEVER: f64 = 1e30;
/// The fields of a [`kernel::Cell`] and of a [`Waveform`].
const CELL_FIELDS: usize = 5;
const WAVEFORM_FIELDS: usize = 19;

pub(super) struct Axis<F: Real> {
    /// The vectors of a row.
    pitch: usize,
    cells: DeviceArray<F>,
    terms: Arc<TermTables<F>>,
}

/// The phase's terms in each cell, which do not depend on the noise.
pub(super) struct TermTables<F: Real> {
    /// What each term is multiplied by.
    scales: Terms,
    plain: DeviceArray<F>,
    words: DeviceArray<u32>,
}

/// One binary, as the kernel takes it.
struct Coefficients {
    waveform: [f64; WAVEFORM_FIELDS],
    factors: [f64; FACTORS],
    polynomials: [f64; POWERS],
}

/// Odd, so that rows do not fall on the same lines of a cache.
pub(super) fn pitch(grid: &Grid, level: u32, lanes: usize) -> usize {
    grid.len().div_ceil(lanes << level) | 1
}

/// The whole part and the fraction, modulo 2³².
fn words(value: f64) -> [u32; 2] {
    let whole = value.floor();
    [
        whole as i64 as u32,
        ((value - whole) * 2f64.powi(32)) as u32,
    ]
}

/// So many `rows`, each with `per_cell` values for each of the `cells`. `write` is given a cell, its
/// place in a run of cells, and that run's part of each row.
fn table<T: Element>(
    device: &Device,
    rows: usize,
    per_cell: usize,
    cells: usize,
    write: impl Fn(usize, usize, &mut [&mut [T]]) + Sync,
) -> Result<DeviceArray<T>> {
    const CELLS_IN_RUN: usize = 1024;
    DeviceArray::filled_by(device, rows * per_cell * cells, |table| {
        let mut runs = Vec::from_iter((0..cells.div_ceil(CELLS_IN_RUN)).map(|_| Vec::new()));
        for row in table.chunks_mut(per_cell * cells.max(1)) {
            let parts = row.chunks_mut(per_cell * CELLS_IN_RUN);
            (runs.iter_mut().zip(parts)).for_each(|(run, part)| run.push(part));
        }
        runs.par_iter_mut().enumerate().for_each(|(run, parts)| {
            (0..parts[0].len() / per_cell).for_each(|at| write(run * CELLS_IN_RUN + at, at, parts))
        });
    })
}

impl<F: Real> Axis<F> {
    const IS_FIXED: bool = matches!(F::PRECISION, Precision::F32);

    pub fn new(
        device: &Device,
        grid: &Grid,
        level: u32,
        known: &Cache<TermTables<F>>,
    ) -> Result<Self> {
        let (lanes, width) = (device.limits().lanes::<F>(), 1usize << level);
        let pitch = pitch(grid, level, lanes);
        let middle = |cell: usize| grid.x((cell * width) as f64 + 0.5 * (width - 1) as f64);
        let [first, last] = [1.0, middle(grid.len().div_ceil(width))].map(Node::new);
        let scales: Terms =
            std::array::from_fn(|term| LARGEST_TERM / first.terms[term].max(last.terms[term]));
        let len = pitch * lanes;
        let bins = |cell: usize| {
            &grid.shares[(cell * width).min(grid.len())..((cell + 1) * width).min(grid.len())]
        };
        let x = |cell: usize| middle(cell.min(grid.len() / width));
        let cells = table(device, 1, CELL_FIELDS, len, |cell, at, rows| {
            let fields: [f64; CELL_FIELDS] = [
                x(cell),
                x(cell).cbrt(),
                bins(cell).iter().sum::<f64>().sqrt(),
                (cell * width) as f64,
                1.0 / bins(cell).len().max(1) as f64,
            ];
            let first = CELL_FIELDS * (at - at % lanes) + at % lanes;
            let places = rows[0][first..].iter_mut().step_by(lanes);
            (places.zip(fields)).for_each(|(place, field)| *place = F::narrow(field));
        });
        let scaled = |cell: usize| {
            let terms = Node::new(x(cell)).terms.into_iter();
            terms.zip(scales).map(|(term, scale)| term * scale)
        };
        let [plain, fixed] = if Self::IS_FIXED { [0, len] } else { [len, 0] };
        let terms = known.get(level, || {
            let plain = table(device, TERMS, 1, plain, |cell, at, rows| {
                (rows.iter_mut().zip(scaled(cell)))
                    .for_each(|(row, term)| row[at] = F::narrow(term));
            })?;
            let words = table(device, TERMS, 2, fixed, |cell, at, rows| {
                let at = 2 * at - at % lanes;
                for (row, term) in rows.iter_mut().zip(scaled(cell)) {
                    [row[at], row[at + lanes]] = words(term);
                }
            })?;
            Ok(TermTables {
                scales,
                plain,
                words,
            })
        })?;
        Ok(Self {
            pitch,
            cells: cells?,
            terms,
        })
    }

    fn describe(&self, grid: &Grid, binary: &Binary) -> Coefficients {
        let model = Model::new(binary, grid.unit(), grid.f_low);
        let support = grid.support(binary);
        let factors = std::array::from_fn(|place| {
            let (branch, term) = place
                .checked_sub(INSPIRAL_TERMS)
                .map_or((0, place), |later| {
                    (1 + later / LATER_COUNT, LATER_TERMS.as_flattened()[later])
                });
            model.branches[branch].factors[term] / (TAU * self.terms.scales[term])
        });
        let count = model.branches[0]
            .factors
            .iter()
            .rposition(|&factor| factor != 0.0)
            .map_or(0, |last| last + 1);
        let flat = Envelope {
            joins: [NEVER, 2.0 * NEVER],
            early: std::array::from_fn(|power| f64::from(power == 0)),
            ..Envelope::default()
        };
        let envelope = model.envelope.unwrap_or(flat);
        let [_, intermediate, merger] = model.branches.map(|branch| branch.ringdown);
        let waveform = [
            support.start as f64,
            support.end as f64,
            count as f64,
            model.joins[0].min(NEVER),
            model.joins[1].min(NEVER),
            merger[0] / TAU,
            merger[1],
            merger[2],
            intermediate[0] / TAU,
            intermediate[1],
            intermediate[2],
            envelope.joins[0],
            envelope.joins[1],
            envelope.speed,
            envelope.late[0],
            envelope.late[1],
            envelope.late[2],
            envelope.late[3],
            f64::from(envelope.is_reciprocal),
        ];
        let mut polynomials = [0.0; POWERS];
        let (early, middle) = polynomials.split_at_mut(envelope.early.len());
        early.copy_from_slice(&envelope.early);
        middle.copy_from_slice(&envelope.middle);
        Coefficients {
            waveform,
            factors,
            polynomials,
        }
    }

    pub fn rows(&self, grid: &Grid, binaries: &[Binary]) -> Result<Rows<F>> {
        let (device, count) = (self.cells.device(), binaries.len());
        let (lanes, stride) = (device.limits().lanes::<F>(), stride(device));
        let all: Vec<_> = (binaries.par_iter().with_min_len(64))
            .map(|binary| self.describe(grid, binary))
            .collect();
        let (plain, fixed) = all.split_at(if Self::IS_FIXED { 0 } else { count });
        let factors = DeviceArray::<F>::from_f64(device, plain.iter().flat_map(|own| own.factors))?;
        let factor_words = fixed.iter().flat_map(|own| own.factors).flat_map(words);
        let factor_words = DeviceArray::from_vec(device, factor_words.collect())?;
        let polynomials =
            DeviceArray::<F>::from_f64(device, all.iter().flat_map(|own| own.polynomials))?;
        let waveforms =
            Records::<Waveform<F>>::from_f64(device, all.iter().map(|own| own.waveform))?;
        let terms = |is_used: bool| [TERMS, if is_used { self.pitch } else { 0 }];
        let blocks = self.pitch.div_ceil(stride * RUN);
        let values = DeviceArray::<F>::uninit(device, 2 * binaries.len() * self.pitch * lanes)?;
        let powers = DeviceArray::<F>::uninit(device, blocks * binaries.len() * stride)?;
        let has = |model| binaries.iter().any(|binary| binary.approximant == model);
        let has_phenomx = has(Approximant::ImrPhenomXas);
        launch!(
            Launch::grid([blocks, binaries.len(), stride]).steps(RUN * (FACTORS + 8)),
            device,
            kernel::generate::<F>[lanes](
                ModelsLaunch::new(
                    waveforms.view(),
                    SeriesLaunch::new(
                        self.terms.plain.view_as(terms(!Self::IS_FIXED)),
                        factors.view_as([plain.len(), FACTORS]),
                        self.terms.words.view_as(terms(Self::IS_FIXED)),
                        factor_words.view_as([fixed.len(), FACTORS]),
                    ),
                    polynomials.view_as([count, POWERS]),
                    has_phenomx || has(Approximant::ImrPhenomD),
                    has_phenomx,
                ),
                self.cells.view(),
                stride,
                values.view_as([count, self.pitch]),
                powers.arg(),
            )
        )?;
        let mut squares = vec![0.0; binaries.len()];
        for (item, power) in sum_strided(powers, 1)?.into_iter().enumerate() {
            squares[item % binaries.len()] += power;
        }
        Ok(Rows {
            values,
            pitch: self.pitch,
            norms: squares.into_iter().map(f64::sqrt).collect(),
        })
    }
}
