//! Runs an instrumented kernel. Each unit is a coroutine, which pauses at a barrier and is dropped
//! at a fault.

use super::races::{Clock, History, Race};
use crate::checked::{Access, Checks, Memory, Site};
use crate::device::cpu::workers::STACK_BYTES;
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use cubecl::ir::Builtin;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

/// One of a launch's buffers.
pub struct Binding {
    pub address: usize,
    pub padded_bytes: usize,
}

/// Why a unit stopped before its end.
enum Pause {
    /// At the barrier of this site.
    Barrier(usize),
    Fault(String),
}

struct State {
    sites: Vec<Site>,
    bindings: Vec<Binding>,
    /// Each buffer's size without its padding.
    bytes: Vec<usize>,
    /// For each site, its array's place in `histories`, if the launch writes that array.
    history_of: Vec<Option<usize>>,
    histories: Vec<Option<History>>,
    clock: Clock,
    cubes: [u32; 3],
    units: [u32; 3],
    cube: usize,
    unit: usize,
}

thread_local! {
    static STATE: RefCell<Option<State>> = const { RefCell::new(None) };
    static RUNNING: Cell<*const Yielder<(), Pause>> = const { Cell::new(std::ptr::null()) };
}

pub(super) extern "C" fn called_from_kernel(site: usize, first: usize, second: usize) -> usize {
    with_state(|state| state.answer(site, first, second)).unwrap_or_else(|pause| {
        let unit = RUNNING.get();
        // SAFETY: a kernel runs only within the coroutine that set the pointer.
        unsafe { &*unit }.suspend(pause);
        RUNNING.set(unit);
        0
    })
}

fn with_state<R>(work: impl FnOnce(&mut State) -> R) -> R {
    STATE.with_borrow_mut(|state| work(state.as_mut().expect("a launch is being checked")))
}

/// A launch of a kernel that [`instrument`](super::instrument) has changed.
pub struct CheckedLaunch<'a> {
    pub checks: &'a Checks,
    pub bindings: Vec<Binding>,
    pub cubes: [u32; 3],
    pub units: [u32; 3],
}

impl CheckedLaunch<'_> {
    /// Calls `kernel` for each unit of each cube, and `start_cube` before each cube. The error is the
    /// first fault.
    pub fn run(self, kernel: &dyn Fn(), start_cube: &mut dyn FnMut()) -> Result<(), String> {
        let [cubes, units] =
            [self.cubes, self.units].map(|axes| axes.iter().map(|&len| len as usize).product());
        let has = |wanted: fn(&Site) -> bool| self.checks.sites.iter().any(wanted);
        let has_barriers = has(|site| matches!(site, Site::Barrier));
        // On a CPU a unit is the same thread in every cube, and may keep scratch under its number.
        let keeps_scratch = !self.checks.cooperative
            && !has_barriers
            && has(|site| matches!(site, Site::Builtin(Builtin::UnitPos | Builtin::UnitPosX)));
        STATE.set(Some(State::new(self)));
        let mut stacks = Vec::new();
        let outcome = (0..cubes).try_for_each(|cube| {
            start_cube();
            run_cube(kernel, cube, units, keeps_scratch, &mut stacks)
        });
        STATE.set(None);
        outcome
    }
}

/// A unit that has started. Its frames hold nothing to drop, and cannot be unwound.
struct Unit(Option<Coroutine<(), Pause, (), DefaultStack>>);

impl Drop for Unit {
    fn drop(&mut self) {
        if let Some(coroutine) = &mut self.0 {
            // SAFETY: see above.
            unsafe { coroutine.force_reset() };
        }
    }
}

fn run_cube(
    kernel: &dyn Fn(),
    cube: usize,
    units: usize,
    keeps_scratch: bool,
    stacks: &mut Vec<DefaultStack>,
) -> Result<(), String> {
    let start = |_| {
        let stack = stacks
            .pop()
            .map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
        let stack = stack.map_err(|_| "no room is left for a unit's stack")?;
        let body = move |unit: &Yielder<(), Pause>, ()| {
            RUNNING.set(unit);
            kernel();
        };
        // SAFETY: the unit is dropped before this function returns, and so before `kernel` is.
        Ok(Unit(Some(unsafe {
            Coroutine::with_stack_unchecked(stack, body)
        })))
    };
    let mut units = (0..units).map(start).collect::<Result<Vec<_>, &str>>()?;
    with_state(|state| {
        state.cube = cube;
        state.clock.since_cube = if keeps_scratch {
            1
        } else {
            state.clock.turn + 1
        };
    });
    loop {
        with_state(|state| {
            if keeps_scratch {
                state.clock.turn = 0;
            }
            state.clock.since_barrier = state.clock.turn + 1;
        });
        let mut first_barrier = None;
        for (number, unit) in units.iter_mut().enumerate() {
            with_state(|state| {
                state.unit = number;
                state.clock.turn += 1;
            });
            let barrier = match unit.0.as_mut().expect("it has not ended").resume(()) {
                CoroutineResult::Yield(Pause::Fault(fault)) => return Err(fault),
                CoroutineResult::Yield(Pause::Barrier(site)) => Some(site),
                CoroutineResult::Return(()) => None,
            };
            // Compared at once, since later units would show only the races that follow from it.
            if number == 0 {
                first_barrier = barrier;
            } else if barrier != first_barrier {
                return Err(format!(
                    "units 0 and {number} of cube {cube} do not reach the same barrier: every unit must make each `sync_cube()`"
                ));
            }
        }
        if first_barrier.is_none() {
            stacks.extend(
                units
                    .iter_mut()
                    .filter_map(|unit| Some(unit.0.take()?.into_stack())),
            );
            return Ok(());
        }
    }
}

impl State {
    fn new(launch: CheckedLaunch<'_>) -> Self {
        let CheckedLaunch {
            checks,
            bindings,
            cubes,
            units,
        } = launch;
        // One array that is passed twice has one history.
        let array = |site: &Site| match *site {
            Site::Access {
                memory: Memory::Buffer(buffer),
                bytes,
                ..
            } => Some((Memory::Buffer(bindings[buffer].address), bytes)),
            Site::Access { memory, bytes, .. } => Some((memory, bytes)),
            _ => None,
        };
        let writes = |site: &&Site| {
            matches!(
                site,
                Site::Access {
                    access: Access::Write,
                    ..
                }
            )
        };
        let written: HashMap<_, _> = checks
            .sites
            .iter()
            .filter(writes)
            .filter_map(array)
            .zip(0..)
            .collect();
        let history = |site| written.get(&array(site)?).copied();
        Self {
            history_of: checks.sites.iter().map(history).collect(),
            histories: checks.sites.iter().map(|_| None).collect(),
            sites: checks.sites.clone(),
            bytes: bindings
                .iter()
                .map(|binding| binding.padded_bytes)
                .collect(),
            bindings,
            clock: Clock::default(),
            cubes,
            units,
            cube: 0,
            unit: 0,
        }
    }

    fn answer(&mut self, site: usize, first: usize, second: usize) -> Result<usize, Pause> {
        match self.sites[site] {
            Site::Length { buffer } => self.bytes[buffer] = first * second,
            Site::Bound if first >= second => return Err(out_of_bounds(first, second, None)),
            Site::End if first > second => return Err(out_of_bounds(first - 1, second, None)),
            Site::Bound | Site::End => {}
            Site::Barrier => return Err(Pause::Barrier(site)),
            Site::Builtin(builtin) => return Ok(self.builtin(builtin)),
            Site::Access {
                memory,
                bytes,
                access,
                may_use_padding,
            } => {
                let (len, padded) = match memory {
                    Memory::Buffer(buffer) => (
                        self.bytes[buffer].div_ceil(bytes),
                        self.bindings[buffer].padded_bytes / bytes,
                    ),
                    Memory::Shared(_) => (second, second),
                };
                if first
                    >= if may_use_padding {
                        padded
                    } else {
                        len.min(padded)
                    }
                {
                    return Err(out_of_bounds(first, len, Some(memory)));
                }
                if let Some(place) = self.history_of[site] {
                    let is_shared = matches!(memory, Memory::Shared(_));
                    let history = self.histories[place]
                        .get_or_insert_with(|| History::new(padded, is_shared));
                    let recorded = history.record(first, access, self.clock);
                    recorded.map_err(|race| self.race(race, access, first, memory))?;
                }
            }
        }
        Ok(0)
    }

    fn builtin(&self, builtin: Builtin) -> usize {
        let [cubes, units] = [self.cubes, self.units].map(|axes| axes.map(|len| len as usize));
        let split = |n: usize, [x, y, _]: [usize; 3]| [n % x, n / x % y, n / x / y];
        let (cube, unit) = (split(self.cube, cubes), split(self.unit, units));
        let absolute = |axis: usize| cube[axis] * units[axis] + unit[axis];
        let cube_dim = units.iter().product();
        use Builtin::*;
        match builtin {
            UnitPos | PlanePos => self.unit,
            UnitPosX => unit[0],
            UnitPosY => unit[1],
            UnitPosZ => unit[2],
            CubePos => self.cube,
            CubePosX => cube[0],
            CubePosY => cube[1],
            CubePosZ => cube[2],
            CubeDim => cube_dim,
            CubeDimX => units[0],
            CubeDimY => units[1],
            CubeDimZ => units[2],
            CubeCount => cubes.iter().product(),
            CubeCountX => cubes[0],
            CubeCountY => cubes[1],
            CubeCountZ => cubes[2],
            AbsolutePos => self.cube * cube_dim + self.unit,
            AbsolutePosX => absolute(0),
            AbsolutePosY => absolute(1),
            AbsolutePosZ => absolute(2),
            CubeClusterDim | CubeClusterDimX | CubeClusterDimY | CubeClusterDimZ | PlaneDim => 1,
            CubePosCluster | CubePosClusterX | CubePosClusterY | CubePosClusterZ | UnitPosPlane => {
                0
            }
        }
    }

    fn race(&self, race: Race, access: Access, index: usize, memory: Memory) -> Pause {
        let now = if access == Access::Write {
            "writes"
        } else {
            "reads"
        };
        let earlier = if race.earlier == Access::Write {
            "writes"
        } else {
            "reads"
        };
        let has_barriers = self.sites.iter().any(|site| matches!(site, Site::Barrier));
        let advice =
            match race.is_in_one_cube && (has_barriers || matches!(memory, Memory::Shared(_))) {
                true => "a `sync_cube()` is missing between them",
                false => "items run in no order, so each must write only its own elements",
            };
        Pause::Fault(format!(
            "a race at index {index} of {}, which one unit {now} and another {earlier}: {advice}",
            name(memory)
        ))
    }
}

/// Counted from 1, in the order of the kernel's source.
fn name(memory: Memory) -> String {
    match memory {
        Memory::Buffer(buffer) => format!("array argument {}", buffer + 1),
        Memory::Shared(array) => format!("shared array {}", array + 1),
    }
}

fn out_of_bounds(index: usize, len: usize, memory: Option<Memory>) -> Pause {
    let place = memory.map_or(String::new(), |memory| format!(" in {}", name(memory)));
    // An index that has wrapped below 0 is shown as negative.
    let index = index.cast_signed();
    Pause::Fault(format!(
        "index {index} is out of bounds for length {len}{place}"
    ))
}
