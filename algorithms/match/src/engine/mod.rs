//! Matches of listed pairs, in two steps: a transform *locates* the peaks of the overlap, on cells
//! as wide as the pair allows, and sums over every frequency give the *exact* height of those that matter.
//!
//! Delays are in periods of 1/Δf here.

mod axis;
mod exact;
mod filter;
mod layout;
mod locate;
mod partial;
mod refine;
mod set;
mod transform;
mod windows;

pub(crate) use locate::{Located, Peak};
pub(crate) use partial::Partial;
pub(crate) use set::{Spectrum, WaveformSet};

use crate::grid::Grid;
use crate::kernels::RowSetsLaunch;
use crate::kernels::moments::{MOMENTS, RUN};
use crate::kernels::peaks::{PEAKS, PairSearch};
use crate::{Complex64, Maximum, TemplateMatch, Waveforms};
use axis::{Axis, TermTables};
use rayon::prelude::*;
use scicube_core::prelude::Size;
use scicube_core::reduce::{self, Rows as Lines};
use scicube_core::{Algorithm, Device, DeviceArray, Error, Limits, Real, Result, Stored};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use transform::Transform;

const MOST_PAIRS_IN_BLOCK: usize = 1 << 16;

/// So many halvings leave one bin in a cell.
pub(crate) const EXACT: u32 = 32;

/// The places of two waveforms in their sides.
pub(crate) type Pair = [usize; 2];

/// An upper bound on the device memory for all pairs of two sides, on a GPU or up to 256 cores.
/// `size` is that of one real number.
pub(crate) fn peak_bytes(bins: usize, sides: [usize; 2], size: usize) -> u64 {
    let pairs = sides[0].saturating_mul(sides[1]).min(MOST_PAIRS_IN_BLOCK);
    // With its padding, and the factors of its model.
    let row = 2 * (bins + 128) * size;
    let rows: usize = sides
        .map(|len| (len * row).min(Limits::BATCH_BUDGET.max(row)))
        .iter()
        .sum();
    let lags = (2 * bins + 2)
        .next_power_of_two()
        .max(1 << layout::LEAST_BITS);
    let transform = 2 * lags * size;
    let scratch = (pairs * transform).min(transform::MOST_SCRATCH_BYTES.max(256 * transform));
    let peaks = pairs * (4 * PairSearch::PARTS + 3 * PEAKS * size);
    // The shortest grids have an exact sum at every lag, with its two neighbours.
    let probes = pairs * (3 << (layout::LEAST_BITS - 1));
    let sums = probes * 2 * MOMENTS * 32 * bins.div_ceil(32 * RUN) + pairs * 3 * PEAKS * 2 * RUN;
    let sums = sums.min(Limits::BATCH_BUDGET / size);
    // Those of all levels and lengths.
    let tables = 1024 * (bins + 128);
    // In f64, arrays are located from a copy in f32.
    let (rows, tables) = if size > 4 {
        (2 * rows, 2 * tables)
    } else {
        (rows, tables)
    };
    (rows + tables + scratch + peaks.max(2 * sums * size)) as u64
}

/// Whitened waveforms on the device.
pub(crate) struct Rows<F: Real> {
    values: DeviceArray<F>,
    pitch: usize,
    norms: Vec<f64>,
}

impl<F: Real> Rows<F> {
    /// What `read` makes of each row's bins in the band, which have a norm of 1.
    pub fn read<T: Send>(&self, read: impl Fn(usize, Bins<'_, F>) -> T + Sync) -> Result<Vec<T>> {
        let lanes = self.values.device().limits().lanes::<F>();
        self.values.read(|values| {
            let rows = values.par_chunks(2 * self.pitch * lanes).zip(&self.norms);
            let bins = |(row, (values, &norm)): (usize, (_, &f64))| {
                let scale = if norm > 0.0 { norm.recip() } else { 0.0 };
                read(
                    row,
                    Bins {
                        values,
                        lanes,
                        scale,
                    },
                )
            };
            rows.enumerate().map(bins).collect()
        })
    }
}

/// One row, on the host.
pub(crate) struct Bins<'a, F> {
    values: &'a [F],
    lanes: usize,
    scale: f64,
}

impl<F: Real> Bins<'_, F> {
    pub fn at(&self, bin: usize) -> Complex64 {
        let at = 2 * bin - (bin & (self.lanes - 1));
        Complex64::new(
            self.values[at].widen(),
            self.values[at + self.lanes].widen(),
        ) * self.scale
    }
}

/// How far apart the vectors of one item lie, so that a GPU's loads coalesce.
fn stride(device: &Device) -> usize {
    if device.limits().cooperative { 32 } else { 1 }
}

/// Adds up each [`stride`] items' `values` values on the device, so that less is read back.
fn sum_strided<F: Real>(sums: DeviceArray<F>, values: usize) -> Result<Vec<f64>> {
    match stride(sums.device()) {
        1 => sums.to_f64(),
        stride => reduce::sum(
            &sums,
            &Lines::along(&[sums.len() / (stride * values), stride, values], 1)?,
        )?
        .to_f64(),
    }
}

/// Tables that are made when first needed.
struct Cache<T>(Mutex<HashMap<u32, Arc<T>>>);

impl<T> Cache<T> {
    fn get(&self, key: u32, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let tables = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) = tables().get(&key) {
            return Ok(table.clone());
        }
        let table = Arc::new(make()?);
        Ok(tables().entry(key).or_insert(table).clone())
    }
}

pub(crate) struct Engine<F: Real> {
    pub device: Device,
    pub grid: Grid,
    filter: Cache<DeviceArray<F>>,
    axes: Cache<Axis<F>>,
    terms: Cache<TermTables<F>>,
    transforms: Cache<Transform<F>>,
    /// For a GPU's long transforms. It is too large for the pool, and allocating it stalls the device.
    scratch: Mutex<Option<DeviceArray<F>>>,
}

impl<F: Real> Engine<F> {
    pub fn new(device: &Device, grid: Grid) -> Result<Self> {
        TemplateMatch::require::<F>(device)?;
        Ok(Self {
            device: device.clone(),
            grid,
            filter: Cache(Mutex::default()),
            axes: Cache(Mutex::default()),
            terms: Cache(Mutex::default()),
            transforms: Cache(Mutex::default()),
            scratch: Mutex::default(),
        })
    }

    /// Takes the same frequencies in another noise, and keeps the tables that do not depend on it.
    pub fn reweight(&mut self, grid: Grid) {
        (self.grid, self.axes) = (grid, Cache(Mutex::default()));
    }

    fn lanes(&self) -> usize {
        self.device.limits().lanes::<F>()
    }

    /// The rows of one side that are held at once.
    pub fn capacity(&self, level: u32) -> usize {
        let numbers = 2 * axis::pitch(&self.grid, level, self.lanes()) * self.lanes();
        self.device.limits().batch_len(numbers * size_of::<F>())
    }

    /// Some members on cells of 2^`level` bins.
    pub fn rows(&self, side: &WaveformSet<'_>, members: &[usize], level: u32) -> Result<Rows<F>> {
        match side {
            WaveformSet::Binaries(binaries) => {
                let axis = self.axes.get(level, || {
                    Axis::new(&self.device, &self.grid, level, &self.terms)
                })?;
                axis.rows(
                    &self.grid,
                    &Vec::from_iter(members.iter().map(|&member| binaries[member])),
                )
            }
            WaveformSet::Spectra(spectra) => self.rows_filled_by(members.len(), |rows| {
                rows.into_par_iter()
                    .zip(members)
                    .for_each(|(row, &member)| spectra[member].write(&self.grid, self.lanes(), row))
            }),
        }
    }

    fn rows_filled_by(&self, count: usize, fill: impl FnOnce(Vec<&mut [F]>)) -> Result<Rows<F>> {
        let pitch = axis::pitch(&self.grid, 0, self.lanes());
        let len = 2 * pitch * self.lanes();
        let fill = |rows: &mut [F]| fill(rows.chunks_mut(len).collect());
        Ok(Rows {
            values: DeviceArray::filled_by(&self.device, count * len, fill)?,
            pitch,
            norms: vec![1.0; count],
        })
    }

    /// A checked set. Spectra that fit on the device together are uploaded in the same pass over memory.
    pub fn set_and_rows<'a>(
        &self,
        waveforms: &'a Waveforms,
        name: &'static str,
    ) -> Result<(WaveformSet<'a>, Option<KeptRows<F>>)> {
        let (grid, count) = (&self.grid, waveforms.len());
        if !matches!(waveforms, Waveforms::Spectra { .. })
            || !(1..=self.capacity(0)).contains(&count)
        {
            return Ok((WaveformSet::new(grid, waveforms, name)?, None));
        }
        let mut set = Err(Error::Cancelled);
        let rows = self.rows_filled_by(count, |rows| {
            let rows = Vec::from_iter(rows.into_iter().map(Mutex::new));
            set = WaveformSet::visiting(grid, waveforms, name, |row, spectrum| {
                let mut row = rows[row].lock().unwrap_or_else(PoisonError::into_inner);
                spectrum.write(grid, self.lanes(), &mut row)
            });
        })?;
        let (members, rows) = ((0..count).collect(), Arc::new(rows));
        Ok((set?, Some(KeptRows { members, rows })))
    }

    /// One member in the band, whitened, with a norm of 1; and its σ.
    pub fn whitened(&self, side: &WaveformSet<'_>, member: usize) -> Result<(Vec<Complex64>, f64)> {
        let rows = self.rows(side, &[member], 0)?;
        let all = |_, bins: Bins<'_, F>| (0..self.grid.len()).map(|bin| bins.at(bin)).collect();
        let values = rows.read(all)?.remove(0);
        Ok((values, side.sigma(&self.grid, member, rows.norms[0])))
    }
}

/// The sides whose pairs are matched, and how.
pub(crate) struct Search<'a, F: Real> {
    pub engine: &'a Engine<F>,
    /// The same in f32, if that is to locate the peaks.
    pub narrow: Option<Box<Search<'a, f32>>>,
    pub sides: [&'a WaveformSet<'a>; 2],
    pub maximum: Maximum,
    /// The grid's lags in one period.
    pub lags: usize,
    /// Each side's last rows of spectra, which both steps ask for.
    pub kept: [Mutex<Option<KeptRows<F>>>; 2],
}

pub(crate) struct KeptRows<F: Real> {
    members: Vec<usize>,
    rows: Arc<Rows<F>>,
}

/// Pairs whose rows are on the device together.
pub(crate) struct Block<F: Real> {
    pub rows: [Arc<Rows<F>>; 2],
    /// Each pair's two rows.
    pub slots: Vec<[usize; 2]>,
}

impl<F: Real> Block<F> {
    fn norms(&self, pair: usize) -> [f64; 2] {
        [0, 1].map(|side| self.rows[side].norms[self.slots[pair][side]])
    }

    fn arg<N: Size>(&self) -> RowSetsLaunch<F, N> {
        let [first, second] =
            (self.rows.each_ref()).map(|rows| rows.values.view_as([rows.norms.len(), rows.pitch]));
        RowSetsLaunch::new(first, second)
    }
}

impl<'a, F: Real> Search<'a, F> {
    pub fn new(engine: &'a Engine<F>, sides: [&'a WaveformSet<'a>; 2], maximum: Maximum) -> Self {
        Self {
            engine,
            narrow: None,
            sides,
            maximum,
            lags: 2 * (engine.grid.first + engine.grid.len()),
            kept: Default::default(),
        }
    }

    /// The bins in which both waveforms have power.
    fn shared(&self, pair: Pair) -> Range<usize> {
        let [a, b] = [0, 1].map(|side| self.sides[side].support(&self.engine.grid, pair[side]));
        a.start.max(b.start)..a.end.min(b.end)
    }

    /// The lags that a pair's maximum must lie on; 0 for any delay.
    fn grid_lags(&self, pair: Pair) -> usize {
        match self.maximum {
            Maximum::Continuous => 0,
            Maximum::Sbank => self.lags.min(
                (self.sides[0].bins(pair[0]).min(self.sides[1].bins(pair[1])) - 1)
                    .saturating_mul(2),
            ),
            _ => self.lags,
        }
    }

    /// Whether the grid is too coarse to be found from the shortest transform, so that every lag is tried.
    fn has_few_lags(&self, pair: Pair) -> bool {
        (1..1 << (layout::LEAST_BITS - 1)).contains(&self.grid_lags(pair))
    }

    /// Some members of a side. Those of spectra are kept until others are asked for.
    pub fn rows(&self, side: usize, members: &[usize], level: u32) -> Result<Arc<Rows<F>>> {
        let mut kept = (self.kept[side].lock()).unwrap_or_else(PoisonError::into_inner);
        let rows = match kept.take().filter(|kept| kept.members == members) {
            Some(kept) => kept.rows,
            None => Arc::new(self.engine.rows(self.sides[side], members, level)?),
        };
        if matches!(self.sides[side], WaveformSet::Spectra(_)) {
            let (members, rows) = (members.to_vec(), rows.clone());
            *kept = Some(KeptRows { members, rows });
        }
        Ok(rows)
    }

    /// The block of as many of the first pairs as fit.
    fn block(&self, pairs: impl Iterator<Item = Pair>, level: u32) -> Result<Block<F>> {
        const ABSENT: usize = usize::MAX;
        let (capacity, mut slots) = (self.engine.capacity(level), Vec::new());
        let mut known = self.sides.map(|side| vec![ABSENT; side.len()]);
        let mut members = [Vec::new(), Vec::new()];
        for pair in pairs.take(MOST_PAIRS_IN_BLOCK) {
            if (0..2)
                .any(|side| known[side][pair[side]] == ABSENT && members[side].len() == capacity)
            {
                break;
            }
            slots.push([0, 1].map(|side| {
                let slot = &mut known[side][pair[side]];
                if *slot == ABSENT {
                    *slot = members[side].len();
                    members[side].push(pair[side]);
                }
                *slot
            }));
        }
        let [first, second] = [0, 1].map(|side| self.rows(side, &members[side], level));
        Ok(Block {
            rows: [first?, second?],
            slots,
        })
    }
}
