//! A band and its noise on a device, and the matches of all pairs of two sets.

use crate::engine::{EXACT, Engine, Pair, Search, WaveformSet};
use crate::grid::{Grid, bin_below};
use crate::limits::MOST_PAIRS;
use crate::screen::Screen;
use crate::{Binary, Complex64, Match, Noise, Params, TemplateMatch, Waveforms};
use scicube_core::{Device, Error, Precision, Real, Result, Watch, check_count, with_precision};
use std::sync::{Mutex, OnceLock};

/// A tile of pairs takes about this many bins of transforms, which paces progress.
const TILE_BINS: usize = 1 << 28;
const MOST_TILE_PAIRS: usize = 1 << 16;
/// Where every pair is matched exactly, finer cells spare more sums than they cost.
const PAIR_HALVINGS: u32 = 3;

/// A band, its noise and their tables, for computations in `F` on one device.
pub struct Plan<F: Real> {
    pub(crate) engine: Engine<F>,
    /// In f64, it locates the peaks of arrays. Their transforms take most of the time, and give
    /// heights to only five digits anyway.
    narrow: Option<Engine<f32>>,
    pub(crate) params: Params,
    screen: OnceLock<Screen>,
}

impl<F: Real> Plan<F> {
    /// Checks the band, and that the noise covers its start.
    pub fn new(device: &Device, noise: &Noise, params: &Params) -> Result<Self> {
        let grid = Grid::new(noise, params)?;
        let narrow = (F::PRECISION == Precision::F64).then(|| Engine::new(device, grid.clone()));
        Ok(Self {
            engine: Engine::new(device, grid)?,
            narrow: narrow.transpose()?,
            params: *params,
            screen: OnceLock::new(),
        })
    }

    /// Goes on in another noise.
    pub(crate) fn set_noise(&mut self, noise: &Noise) -> Result<()> {
        let grid = Grid::new(noise, &self.params)?;
        self.narrow
            .iter_mut()
            .for_each(|own| own.reweight(grid.clone()));
        self.engine.reweight(grid);
        self.screen.take();
        Ok(())
    }

    pub(crate) fn screen(&self) -> &Screen {
        self.screen.get_or_init(|| Screen::new(&self.engine.grid))
    }

    /// Those `wanted`, unless the plan is exhaustive.
    pub(crate) fn halvings(&self, wanted: u32) -> u32 {
        if self.params.exhaustive {
            EXACT
        } else {
            wanted
        }
    }

    pub(crate) fn search<'a>(
        &'a self,
        first: &'a WaveformSet<'a>,
        second: &'a WaveformSet<'a>,
    ) -> Search<'a, F> {
        let sides = [first, second];
        let has_arrays = sides
            .iter()
            .any(|side| matches!(side, WaveformSet::Spectra(_)));
        let narrow = self.narrow.as_ref().filter(|_| has_arrays);
        Search {
            narrow: narrow.map(|engine| Box::new(Search::new(engine, sides, self.params.maximum))),
            ..Search::new(&self.engine, sides, self.params.maximum)
        }
    }

    fn tile_pairs(&self) -> usize {
        (TILE_BINS / self.engine.grid.len()).clamp(1, MOST_TILE_PAIRS)
    }

    /// Every pair of two lists, in tiles whose rows fit on the device together.
    pub(crate) fn tiles<'a>(
        &self,
        first: &'a [usize],
        second: &'a [usize],
    ) -> impl Iterator<Item = Vec<Pair>> + 'a {
        let capacity = self.engine.capacity(0);
        let pairs = self.tile_pairs();
        let columns = second
            .len()
            .min(capacity)
            .min(pairs.isqrt().max(pairs / first.len().max(1)))
            .max(1);
        let rows = (pairs / columns).clamp(1, capacity);
        let tile = |first: &[usize], second: &[usize]| {
            first
                .iter()
                .flat_map(|&a| second.iter().map(move |&b| [a, b]))
                .collect()
        };
        second
            .chunks(columns)
            .flat_map(move |second| first.chunks(rows).map(move |first| tile(first, second)))
    }

    /// The match of each of the first with each of the second, as `[first][second]`. Under
    /// [`Params::rowwise`] each row has one match, which is NaN if either has no frequency in the band.
    pub fn pairs(
        &self,
        first: &Waveforms,
        second: &Waveforms,
        watch: &Watch,
    ) -> Result<Vec<Vec<Match>>> {
        if self.params.rowwise {
            return self.rowwise(first, second, watch);
        }
        let grid = &self.engine.grid;
        check_count(
            "the number of pairs",
            first.len().saturating_mul(second.len()),
            1..=MOST_PAIRS,
        )?;
        // Of several tiles, each takes only some of the rows.
        let is_one_tile = first.len() * second.len() <= self.tile_pairs();
        let side = |waveforms, name| {
            let (side, rows) = match is_one_tile {
                true => self.engine.set_and_rows(waveforms, name)?,
                false => (WaveformSet::new(grid, waveforms, name)?, None),
            };
            side.check_heard(grid, name)
                .map(|()| (side, Mutex::new(rows)))
        };
        let (rows, columns) = (side(first, "first")?, side(second, "second")?);
        let search = Search {
            kept: [rows.1, columns.1],
            ..self.search(&rows.0, &columns.0)
        };
        let mut matches = vec![vec![Match::default(); second.len()]; first.len()];
        let mut done = 0;
        for tile in self.tiles(
            &Vec::from_iter(0..first.len()),
            &Vec::from_iter(0..second.len()),
        ) {
            watch.report(done as f64 / (first.len() * second.len()) as f64)?;
            let exact =
                search.exact_matches(&search.locate(&tile, self.halvings(PAIR_HALVINGS))?)?;
            tile.iter()
                .zip(exact)
                .for_each(|(&[row, column], exact)| matches[row][column] = exact.found);
            done += tile.len();
        }
        Ok(matches)
    }

    fn rowwise(
        &self,
        first: &Waveforms,
        second: &Waveforms,
        watch: &Watch,
    ) -> Result<Vec<Vec<Match>>> {
        check_rows(first.len(), second.len())?;
        let grid = &self.engine.grid;
        let sides = [
            WaveformSet::new(grid, first, "first")?,
            WaveformSet::new(grid, second, "second")?,
        ];
        let search = self.search(&sides[0], &sides[1]);
        let is_heard = |&row: &usize| sides.iter().all(|side| !side.support(grid, row).is_empty());
        let pairs = Vec::from_iter((0..first.len()).filter(is_heard).map(|row| [row; 2]));
        let mut matches = vec![vec![Match::UNKNOWN]; first.len()];
        for tile in pairs.chunks(self.tile_pairs()) {
            watch.report(tile[0][0] as f64 / first.len() as f64)?;
            let located = search.locate(tile, self.halvings(PAIR_HALVINGS))?;
            for (&[row, _], exact) in tile.iter().zip(search.exact_matches(&located)?) {
                matches[row][0] = exact.found;
            }
        }
        Ok(matches)
    }

    /// A binary's optimal SNR.
    pub fn sigma(&self, binary: &Binary) -> Result<f64> {
        Ok(self
            .engine
            .whitened(
                &WaveformSet::of_binaries(
                    &self.engine.grid,
                    std::slice::from_ref(binary),
                    "binary",
                )?,
                0,
            )?
            .1)
    }
}

pub(crate) fn check_rows(first: usize, second: usize) -> Result<()> {
    match first == second {
        true => Ok(()),
        false => Err(Error::input(format!(
            "row by row, both sets need as many waveforms, and they have {first} and {second}"
        ))),
    }
}

/// The spectrum of a binary's plus polarisation, from 0 Hz to where its model ends.
/// It is 0 below `f_low`, which is also its reference frequency.
pub fn waveform<F: Real>(
    device: &Device,
    binary: &Binary,
    f_low: f64,
    delta_f: f64,
) -> Result<Vec<Complex64>> {
    binary.check()?;
    let f_high = bin_below(binary.f_final(), delta_f).saturating_add(1) as f64 * delta_f;
    let Plan { engine, .. } = Plan::<F>::new(
        device,
        &Noise::white(),
        &Params::new(f_low, f_high, delta_f),
    )?;
    let (values, sigma) = engine.whitened(
        &WaveformSet::of_binaries(&engine.grid, std::slice::from_ref(binary), "binary")?,
        0,
    )?;
    Ok(std::iter::repeat_n(Complex64::ZERO, engine.grid.first)
        .chain(
            values
                .iter()
                .map(|value| value * (0.5 * sigma / delta_f.sqrt())),
        )
        .collect())
}

/// [`waveform`] in a precision that is chosen at run time.
pub fn waveform_in(
    device: &Device,
    precision: Precision,
    binary: &Binary,
    f_low: f64,
    delta_f: f64,
) -> Result<Vec<Complex64>> {
    with_precision!(precision, F for TemplateMatch => waveform::<F>(device, binary, f_low, delta_f))
}
