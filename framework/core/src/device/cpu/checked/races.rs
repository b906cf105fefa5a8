//! Who has used each element of an array.
//!
//! A *turn* is one unit's run from a barrier to the next. Turns are numbered from 1, in the order in
//! which they run: by cube, then by barrier, then by unit.

use crate::checked::Access;

/// The turn that is running.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    pub turn: u32,
    /// The first turn since the cube's last barrier.
    pub since_barrier: u32,
    /// The cube's first turn.
    pub since_cube: u32,
}

/// Two uses that nothing orders, of which one writes.
pub(super) struct Race {
    pub earlier: Access,
    pub is_in_one_cube: bool,
}

/// For each element, the turns of its last write and of its earliest read that may yet race; 0 if none.
pub(super) struct History {
    turns: Vec<[u32; 2]>,
    /// Each cube has a shared array of its own.
    is_shared: bool,
}

impl History {
    pub fn new(len: usize, is_shared: bool) -> Self {
        Self {
            turns: vec![[0; 2]; len],
            is_shared,
        }
    }

    pub fn record(&mut self, index: usize, access: Access, clock: Clock) -> Result<(), Race> {
        let is_shared = self.is_shared;
        let is_unordered = |turn: u32| match turn < clock.since_cube {
            true => turn != 0 && !is_shared,
            false => turn >= clock.since_barrier && turn != clock.turn,
        };
        let race = |turn, earlier| {
            Err(Race {
                earlier,
                is_in_one_cube: turn >= clock.since_cube,
            })
        };
        let [written, read] = &mut self.turns[index];
        match access {
            Access::Atomic => {}
            _ if is_unordered(*written) => return race(*written, Access::Write),
            Access::Write if is_unordered(*read) => return race(*read, Access::Read),
            Access::Write => *written = clock.turn,
            Access::Read if is_unordered(*read) => {}
            Access::Read => *read = clock.turn,
        }
        Ok(())
    }
}
