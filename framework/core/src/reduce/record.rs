//! The values that a reduction can carry.

use super::term::{PerTerm, PerTermLaunch};
use crate::{Device, DeviceArray, Element, Result};
use cubecl::prelude::*;
use cubecl::unexpanded;

/// The vector width of a reduction, which chooses it to suit the device and the join.
pub type Lanes = DynamicSize<LanesMarker>;

pub struct LanesMarker;

/// Sets [`Lanes`] for the kernel being compiled.
#[cube]
#[allow(unused_variables, reason = "used only in the expansion")]
pub(super) fn set_lanes(#[comptime] lanes: usize) {
    intrinsic!(|scope| scope.register_size::<Lanes>(lanes))
}

/// What a [`MapReduce`](super::MapReduce) carries: a `Vector<T, Lanes>` of any [`Element`], or a
/// tuple of two to six records. Its results are a [`DeviceArray<T>`] in place of each vector.
pub trait Record: Fields {}

impl<R: Fields> Record for R {}

/// Each operation applies to every vector of the record.
#[cube]
pub trait Fields: CubeType<ExpandType: Copy + Assign> + Copy + 'static {
    /// An array for each vector.
    type Arrays;
    /// Those arrays in a kernel.
    type Columns: LaunchArg + Send + Sync;
    /// The size of the widest element.
    const WIDEST: usize;
    /// How to make and pass the arrays.
    const HOST: Host<Self::Arrays, <Self::Columns as LaunchArg>::RuntimeArg>;

    fn load(columns: &Self::Columns, at: &super::At) -> Self;
    /// Writes the first `count` lanes.
    fn store(this: Self, columns: &mut Self::Columns, start: usize, count: usize);
    fn choose(condition: Vector<bool, Lanes>, then: Self, otherwise: Self) -> Self;
    /// Lane l takes the value of lane l + `by`, wrapping round.
    fn rotate(this: Self, #[comptime] by: usize) -> Self;
    /// The value that unit `source` passed. Every unit of the cube must call it.
    fn from_unit(this: Self, source: usize, #[comptime] units: usize) -> Self;
}

pub struct Host<Arrays, Arg> {
    pub allocate: fn(&Device, usize) -> Result<Arrays>,
    pub arg: fn(&Arrays) -> Arg,
}

#[cube]
impl<T: Element> Fields for Vector<T, Lanes> {
    type Arrays = DeviceArray<T>;
    type Columns = PerTerm<T>;
    const WIDEST: usize = size_of::<T>();
    const HOST: Host<DeviceArray<T>, PerTermLaunch<T>> = Host {
        allocate: |device, len| DeviceArray::uninit(device, len),
        arg: |array| PerTermLaunch::new(array.arg()),
    };

    fn load(columns: &Self::Columns, at: &super::At) -> Self {
        at.load::<T>(columns)
    }

    fn store(this: Self, columns: &mut Self::Columns, start: usize, count: usize) {
        super::term::store_first::<T>(&mut columns.values, start, this, count);
    }

    fn choose(condition: Vector<bool, Lanes>, then: Self, otherwise: Self) -> Self {
        select_many(condition, then, otherwise)
    }

    fn rotate(this: Self, #[comptime] by: usize) -> Self {
        let lanes = Lanes::value().comptime();
        let mut rotated = Vector::<T, Lanes>::empty();
        #[unroll]
        for lane in 0..lanes {
            rotated.insert(lane, this.extract(comptime!((lane + by) % lanes)));
        }
        rotated
    }

    fn from_unit(this: Self, source: usize, #[comptime] units: usize) -> Self {
        let mut shared = Shared::<[Vector<T, Lanes>]>::new_slice(units);
        shared[UNIT_POS as usize] = this;
        sync_cube();
        let value = shared[source];
        sync_cube();
        value
    }
}

/// `#[cube]` cannot implement a trait for a tuple, so this writes the expansions out.
macro_rules! tuple_fields {
    ($($R:ident $i:tt),+) => {
        impl<$($R: Fields),+> Fields for ($($R,)+) {
            type Arrays = ($($R::Arrays,)+);
            type Columns = ($($R::Columns,)+);
            const WIDEST: usize = {
                let mut widest = 0;
                $(if $R::WIDEST > widest { widest = $R::WIDEST; })+
                widest
            };
            const HOST: Host<Self::Arrays, <Self::Columns as LaunchArg>::RuntimeArg> = Host {
                allocate: |device, len| Ok(($(($R::HOST.allocate)(device, len)?,)+)),
                arg: |arrays| ($(($R::HOST.arg)(&arrays.$i),)+),
            };

            fn load(_: &Self::Columns, _: &super::At) -> Self { unexpanded!() }
            fn store(_: Self, _: &mut Self::Columns, _: usize, _: usize) { unexpanded!() }
            fn choose(_: Vector<bool, Lanes>, _: Self, _: Self) -> Self { unexpanded!() }
            fn rotate(_: Self, _: usize) -> Self { unexpanded!() }
            fn from_unit(_: Self, _: usize, _: usize) -> Self { unexpanded!() }

            fn __expand_load(
                scope: &Scope, columns: &Expand<Self::Columns>, at: &super::AtExpand,
            ) -> Expand<Self> {
                ($($R::__expand_load(scope, &columns.$i, at),)+)
            }
            fn __expand_store(
                scope: &Scope, this: Expand<Self>, columns: &mut Expand<Self::Columns>,
                start: Expand<usize>, count: Expand<usize>,
            ) {
                $($R::__expand_store(scope, this.$i, &mut columns.$i, start, count);)+
            }
            fn __expand_choose(
                scope: &Scope, condition: Expand<Vector<bool, Lanes>>,
                then: Expand<Self>, otherwise: Expand<Self>,
            ) -> Expand<Self> {
                ($($R::__expand_choose(scope, condition, then.$i, otherwise.$i),)+)
            }
            fn __expand_rotate(scope: &Scope, this: Expand<Self>, by: usize) -> Expand<Self> {
                ($($R::__expand_rotate(scope, this.$i, by),)+)
            }
            fn __expand_from_unit(
                scope: &Scope, this: Expand<Self>, source: Expand<usize>, units: usize,
            ) -> Expand<Self> {
                ($($R::__expand_from_unit(scope, this.$i, source, units),)+)
            }
        }
    };
}

type Expand<T> = <T as CubeType>::ExpandType;

tuple_fields!(A 0, B 1);
tuple_fields!(A 0, B 1, C 2);
tuple_fields!(A 0, B 1, C 2, D 3);
tuple_fields!(A 0, B 1, C 2, D 3, E 4);
tuple_fields!(A 0, B 1, C 2, D 3, E 4, G 5);
