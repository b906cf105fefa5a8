//! From "this many items" to launches that suit a device.
//!
//! A [`Launch`] names the work, and [`launch!`](crate::launch!) runs a kernel on it, in one or
//! more [`Piece`]s. The kernel finds its own share of the work in [`Items`]. The crate's front
//! page has an example.

use crate::checked::Mode;
use crate::{Device, Error, Limits, Precision, Real, Result, Watch};
use cubecl::prelude::*;
use std::ops::Range;
use std::panic::Location;

/// Cubes of a CPU launch: enough for interleaved runs to even out items of unequal cost.
const CPU_CUBES: usize = 64;

/// Runs a `#[cube(launch)]` kernel on the items of a [`Launch`](crate::launch::Launch), and gives a `Result<()>`.
///
/// `launch!(work, device, kernel::<F>(arguments))` passes the kernel its [`Items`](crate::launch::Items), which
/// must be its first parameter, and then the arguments. Those are evaluated once for each piece.
/// A kernel with parameters `N: Size` takes their values in brackets: `kernel::<F>[lanes](arguments)`.
#[macro_export]
macro_rules! launch {
    ($work:expr, $device:expr, $($path:ident)::+ $(::<$($T:ty),+>)? $([$width:expr])* ($($argument:expr),* $(,)?) $(,)?) => {
        $crate::launch::Launch::run(&$work, $device, |piece| {
            $($path)::+::launch $(::<$($T),+>)? (
                piece.client, piece.cubes(), piece.units(), $($width,)* piece.items(), $($argument),*
            )
        })
    };
}

/// A number of items to be worked on, and how long each takes.
#[derive(Clone)]
pub struct Launch {
    shape: [usize; 3],
    per_cube: bool,
    steps: usize,
    /// The iterations of the long loop, and the steps of each.
    long_loop: [usize; 2],
    longest_pass: usize,
    operations: Option<(Precision, f64)>,
    watch: Watch,
}

impl Launch {
    /// Items that each belong to one unit: the kernel loops over `items.start()..items.end()`.
    pub fn items(count: usize) -> Self {
        Self::grid([count])
    }

    /// Items in 1, 2 or 3 dimensions, in row-major order; see [`Items::position`].
    pub fn grid<const RANK: usize>(shape: [usize; RANK]) -> Self {
        Self {
            shape: three_axes(shape),
            per_cube: false,
            steps: 1,
            long_loop: [0; 2],
            longest_pass: usize::MAX,
            operations: None,
            watch: Watch::default(),
        }
    }

    /// Items that each take a whole cube of [`Limits::units`] units: see [`Items::of_cube`].
    pub fn cubes(count: usize) -> Self {
        Self {
            per_cube: true,
            ..Self::items(count)
        }
    }

    /// The most loop iterations that a unit runs for one item, all loops together; 1 by default.
    ///
    /// More than [`Limits::steps_per_unit`] is an error, because some drivers would cut the loops
    /// short and say nothing, and a watchdog would end the launch. Give such a loop to [`Launch::long_loop`].
    pub fn steps(self, steps: usize) -> Self {
        Self {
            steps: steps.max(1),
            ..self
        }
    }

    /// Each item has a loop of `len` iterations, of `steps` loop steps each, besides its
    /// [`steps`](Launch::steps). If a unit may not run it all at once, the kernel is launched in
    /// passes: it loops over `items.loop_start()..items.loop_end()`, and adds to its earlier result
    /// unless [`Items::is_first_pass`].
    pub fn long_loop(self, len: usize, steps: usize) -> Self {
        Self {
            long_loop: [len, steps],
            ..self
        }
    }

    /// No pass has more iterations of the long loop than this: to bound the rounding of a sum, or to
    /// keep a pass's data in a cache.
    pub fn longest_pass(self, iterations: usize) -> Self {
        Self {
            longest_pass: iterations,
            ..self
        }
    }

    /// The arithmetic operations in `F` that all items together need, with a multiply-add as two.
    /// It changes no launch: `bench` sets it against the device's [`Peak`](crate::Peak).
    pub fn operations<F: Real>(self, count: f64) -> Self {
        Self {
            operations: Some((F::Acc::PRECISION, count)),
            ..self
        }
    }

    /// Reports progress after each piece, and stops there if cancelled.
    pub fn watch(self, watch: &Watch) -> Self {
        Self {
            watch: watch.clone(),
            ..self
        }
    }

    /// Calls `launch` for each piece; never, if there are no items. The last piece is left
    /// running: reading an array waits for it. Another device's array is an error.
    #[track_caller]
    pub fn run(&self, device: &Device, mut launch: impl FnMut(Piece<'_>)) -> Result<()> {
        self.try_run(device, |piece| {
            launch(piece);
            Ok(())
        })
    }

    #[track_caller]
    pub(crate) fn try_run(
        &self,
        device: &Device,
        mut launch: impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        let (limits, site) = (device.limits(), Location::caller());
        if let Some((precision, count)) = self.operations {
            device.note_operations(precision, count);
        }
        let count = (self.shape.iter())
            .try_fold(1usize, |count, &len| count.checked_mul(len))
            .filter(|&count| count <= i32::MAX as usize)
            .ok_or_else(|| {
                Error::input(format!(
                    "{:?} items are more than one launch can count",
                    self.shape
                ))
            })?;
        let units = if self.per_cube { limits.units } else { 1 };
        let [len, each] = self.long_loop;
        for pass in divide(
            len,
            iterations(limits, each, self.steps).min(self.longest_pass),
        ) {
            let steps = (pass.len().saturating_mul(each)).saturating_add(self.steps);
            if count > 0 && steps > limits.steps_per_unit {
                return Err(Error::Device(format!(
                    "one item needs {steps} loop steps, and {device} allows {}: divide it, or use another device",
                    limits.steps_per_unit
                )));
            }
            if let Some(trial) = &device.trial {
                trial.count((count * units).saturating_mul(steps))?;
            }
            let piece_len = self.piece_len(limits, steps);
            for first in (0..count).step_by(piece_len) {
                let range = first..count.min(first + piece_len);
                device.pace((range.len() * units).saturating_mul(steps))?;
                device.check_cancelled()?;
                let done = first as f64 / count as f64 * pass.len().max(1) as f64;
                self.watch
                    .report((pass.start as f64 + done) / len.max(1) as f64)?;
                let piece = self.piece(device, range, pass.clone(), steps);
                device.timing_launch(site, || device.launching(|| launch(piece)))?;
            }
        }
        Ok(())
    }

    fn piece_len(&self, limits: &Limits, steps: usize) -> usize {
        let most_cubes = limits.cubes_per_axis.saturating_mul(limits.cubes_per_axis);
        let paced = limits.steps_per_launch / steps;
        match self.per_cube {
            true => (paced / limits.units).clamp(1, most_cubes),
            false => paced.clamp(limits.units, most_cubes.saturating_mul(limits.units)),
        }
    }

    fn piece<'a>(
        &self,
        device: &'a Device,
        range: Range<usize>,
        pass: Range<usize>,
        steps: usize,
    ) -> Piece<'a> {
        let limits = device.limits();
        let run = match limits.cooperative || self.per_cube {
            true => 1,
            false => {
                (range.len().div_ceil(CPU_CUBES * limits.units)).min(limits.steps_per_unit / steps)
            }
        };
        let cubes = range
            .len()
            .div_ceil(if self.per_cube { 1 } else { run * limits.units });
        let rows = cubes.div_ceil(limits.cubes_per_axis);
        Piece {
            client: device.client(),
            grid: [cubes.div_ceil(rows) as u32, rows as u32],
            units: limits.units as u32,
            mode: match device.is_checked {
                true => Mode::Checked {
                    cooperative: limits.cooperative,
                },
                false => Mode::Fast,
            },
            range,
            pass,
            run,
            shape: self.shape,
        }
    }
}

/// (layers, rows, columns), where the axes that `shape` lacks come first and are 1.
pub(crate) fn three_axes<const RANK: usize>(shape: [usize; RANK]) -> [usize; 3] {
    const { assert!(RANK >= 1 && RANK <= 3, "a grid has 1, 2 or 3 dimensions") };
    let mut padded = [1; 3];
    padded[3 - RANK..].copy_from_slice(&shape);
    padded
}

/// One launch's part of the work.
pub struct Piece<'a> {
    /// The first argument of a kernel's `launch`.
    pub client: &'a Client,
    grid: [u32; 2],
    units: u32,
    mode: Mode,
    range: Range<usize>,
    pass: Range<usize>,
    run: usize,
    shape: [usize; 3],
}

impl Piece<'_> {
    /// The second argument of a kernel's `launch`.
    pub fn cubes(&self) -> CubeCount {
        CubeCount::Static(self.grid[0], self.grid[1], 1)
    }

    /// The third argument of a kernel's `launch`.
    pub fn units(&self) -> CubeDim {
        CubeDim::new_1d(self.units)
    }

    /// The kernel's [`Items`] argument.
    pub fn items(&self) -> ItemsLaunch {
        let [_, rows, columns] = self.shape;
        let [first, limit, run, rows, columns] =
            [self.range.start, self.range.end, self.run, rows, columns].map(|n| n as u32);
        let Range { start, end } = self.pass;
        ItemsLaunch::new(self.mode, first, limit, run, rows, columns, start, end)
    }
}

/// A kernel's view of its [`Launch`].
#[derive(CubeLaunch, CubeType)]
pub struct Items {
    #[allow(dead_code, reason = "it acts as the kernel is defined")]
    mode: Mode,
    first: u32,
    limit: u32,
    run: u32,
    rows: u32,
    columns: u32,
    loop_start: usize,
    loop_end: usize,
}

#[cube]
impl Items {
    /// This unit's first item.
    pub fn start(&self) -> usize {
        min(
            self.first as usize + ABSOLUTE_POS * self.run as usize,
            self.limit as usize,
        )
    }

    /// One past this unit's last item. A unit has a run of items on a CPU, at most one on a GPU.
    pub fn end(&self) -> usize {
        min(self.start() + self.run as usize, self.limit as usize)
    }

    /// The first iteration of the [long loop](Launch::long_loop) in this pass.
    pub fn loop_start(&self) -> usize {
        self.loop_start
    }

    /// One past the last iteration of the long loop in this pass.
    pub fn loop_end(&self) -> usize {
        self.loop_end
    }

    /// Whether no earlier pass has left a result.
    pub fn is_first_pass(&self) -> bool {
        self.loop_start == 0
    }

    /// This cube's item, under [`Launch::cubes`]. Spare cubes get the
    /// last item again, so that they reach the same barriers; see [`Items::cube_is_live`].
    pub fn of_cube(&self) -> usize {
        min(self.first as usize + CUBE_POS, self.limit as usize - 1)
    }

    /// False in a spare cube, which must write nothing.
    pub fn cube_is_live(&self) -> bool {
        self.first as usize + CUBE_POS < self.limit as usize
    }

    /// An item's (layer, row, column) in a [`Launch::grid`]; axes that
    /// the grid lacks come first and are 0.
    pub fn position(&self, item: usize) -> (usize, usize, usize) {
        // LLVM would repeat an unsigned division inside the loops that use its result.
        let (item, rows, columns) = (item as i32, self.rows as i32, self.columns as i32);
        let line = item / columns;
        (
            (line / rows) as usize,
            (line % rows) as usize,
            (item % columns) as usize,
        )
    }
}

/// Whether the unit has used up Mesa's allowance of iterations, after which each loop ends after one.
/// `unknown` is any number that the compiler does not know.
#[cube]
pub(crate) fn loops_were_cut(unknown: usize) -> bool {
    // Always 0b11 or 0b111, but the compiler cannot tell which, and so keeps the loop.
    let goal = ((unknown & 1) << 2) | 3;
    let mut reached = 0usize;
    while reached < goal {
        reached = 2 * reached + 1;
    }
    reached != goal
}

/// Divides a loop of `len` iterations, each of `steps` loop steps, into ranges that one unit may
/// run in one launch, and that are short enough for a launch to fill the device. There is always
/// at least one range. [`Launch::long_loop`] does this for one kernel.
pub fn passes(
    limits: &Limits,
    len: usize,
    steps: usize,
) -> impl Iterator<Item = Range<usize>> + use<> {
    divide(len, iterations(limits, steps, 0))
}

/// The iterations of `steps` each that one pass has room for, beside `other_steps`.
fn iterations(limits: &Limits, steps: usize, other_steps: usize) -> usize {
    let paced = limits.steps_per_launch / limits.busy_units;
    limits.steps_per_unit.min(paced).saturating_sub(other_steps) / steps.max(1)
}

fn divide(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let most = most.max(1);
    (0..len.max(1))
        .step_by(most)
        .map(move |start| start..len.min(start.saturating_add(most)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gpus;

    #[test]
    fn long_work_fills_a_card_in_launches_of_bounded_length() {
        for (name, limits) in gpus() {
            for steps in [1, 7, 900] {
                let pass = passes(&limits, 1 << 30, steps).next().unwrap();
                let launch = Launch::items(1 << 30).steps(pass.len() * steps);
                let items = launch.piece_len(&limits, launch.steps);
                assert!(items >= limits.busy_units, "{name}: {items} items");
                assert!(items * launch.steps <= limits.steps_per_launch, "{name}");
            }
        }
    }
}
