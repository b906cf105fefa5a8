//! What a user writes for a map-reduce, and how its terms are addressed.

use super::record::{Fields, Lanes, Record};
use crate::{Buffer, Element, lanes};
use cubecl::prelude::*;

/// A reduction of terms that are worked out on demand. Implement it under `#[cube]` for a struct
/// of the inputs that derives `CubeType` and `CubeLaunch`; the [module](super) has an example.
#[cube]
pub trait MapReduce: LaunchArg + Send + Sync {
    /// A term, and the join of any number of them.
    type Value: Record;
    /// Whether `join(a, b)` equals `join(b, a)`. If so, a CPU takes a vector of terms at a time
    /// and a GPU's loads coalesce. If not, `a` always holds the earlier terms.
    const COMMUTES: bool = false;

    /// The terms at a place. It must hold no loop that CubeCL does not unroll, because a
    /// reduction does not count those steps. The value in a lane past the row's end is dropped.
    fn term(this: &Self, at: &At) -> Self::Value;
    /// The value of an empty row: joining it changes nothing.
    fn identity() -> Self::Value;
    /// Combines two values lane by lane. It must be associative, apart from rounding.
    fn join(a: Self::Value, b: Self::Value) -> Self::Value;
}

/// The place of [`Lanes`] terms that are neighbours in memory.
#[derive(CubeType)]
pub struct At {
    pub(super) index: usize,
    pub(super) row: usize,
    pub(super) position: usize,
    /// Whether the lanes are neighbouring rows, not neighbouring positions in one row.
    #[cube(comptime)]
    pub(super) across: bool,
    /// Whether every lane holds a term.
    #[cube(comptime)]
    pub(super) full: bool,
}

#[cube]
impl At {
    /// Each lane's index among all terms.
    pub fn index(&self) -> Vector<u32, Lanes> {
        counting(self.index, true)
    }

    /// Each lane's row.
    pub fn row(&self) -> Vector<u32, Lanes> {
        counting(self.row, self.across)
    }

    /// Each lane's position in its row.
    pub fn position(&self) -> Vector<u32, Lanes> {
        counting(self.position, comptime!(!self.across))
    }

    /// `values[index]`
    pub fn load<T: Element>(&self, values: &PerTerm<T>) -> Vector<T, Lanes> {
        neighbours::<T, T>(&values.values, self.index, self.full)
    }

    /// `values[row]`
    pub fn load_row<T: Element>(&self, values: &PerRow<T>) -> Vector<T, Lanes> {
        if comptime!(self.across) {
            neighbours::<T, T>(&values.values, self.row, self.full)
        } else {
            Vector::new(values.values[self.row])
        }
    }
}

/// An input with a value for each term: [`Rows::per_term`](super::Rows::per_term) checks and passes
/// it, and [`At::load`] reads it.
#[derive(CubeType, CubeLaunch)]
pub struct PerTerm<T: Element> {
    pub(super) values: Buffer<T>,
}

/// An input with a value for each row: [`Rows::per_row`](super::Rows::per_row) checks and passes
/// it, and [`At::load_row`] reads it.
#[derive(CubeType, CubeLaunch)]
pub struct PerRow<T: Element> {
    values: Buffer<T>,
}

#[cube]
fn counting(first: usize, #[comptime] rising: bool) -> Vector<u32, Lanes> {
    if rising {
        Vector::new(first as u32) + lanes::indices::<u32, Lanes>()
    } else {
        Vector::new(first as u32)
    }
}

/// A vector from `values[start..]`, as `U`. It casts before any branches join, since LLVM rounds a
/// bf16 that crosses one, which not every processor can do.
#[cube]
pub(super) fn neighbours<T: Element, U: Element>(
    values: &Buffer<T>,
    start: usize,
    #[comptime] full: bool,
) -> Vector<U, Lanes> {
    if full {
        Vector::cast_from(lanes::load::<T, Lanes>(values, start))
    } else {
        // Near the array's end, `lanes::load` would move all the lanes back.
        let mut vector = Vector::<U, Lanes>::zeroed();
        for lane in 0..Lanes::value() {
            let value = values[min(start + lane, values.len() - 1)];
            vector.insert_dynamic(lane, U::cast_from(value));
        }
        vector
    }
}

/// Writes the first `count` lanes to `values[start..]`.
#[cube]
pub(super) fn store_first<T: Element>(
    values: &mut [T],
    start: usize,
    vector: Vector<T, Lanes>,
    count: usize,
) {
    if count >= Lanes::value() {
        lanes::store::<T, Lanes>(values, start, vector);
    } else {
        for lane in 0..count {
            values[start + lane] = vector.extract_dynamic(lane);
        }
    }
}

/// The terms at a place where only the first `count` lanes hold one; the identity in the rest.
#[cube]
pub(super) fn first_terms<M: MapReduce>(terms: &M, at: &At, count: usize) -> M::Value {
    let live = lanes::indices::<u32, Lanes>().less_than(&Vector::new(count as u32));
    <M::Value as Fields>::choose(live, M::term(terms, at), M::identity())
}
