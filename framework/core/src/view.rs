//! Arrays that keep their shape in a kernel.

use crate::device::refuse_argument;
use crate::{Arg, Buffer, Stored, checked, uninit_array};
use cubecl::prelude::*;
use cubecl::unexpanded;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// An array with a shape, in a kernel: `line[i]`, `image[(row, column)]`.
///
/// `S` is a number, a vector, a complex number or a [record](crate::record!). A launch passes
/// [`DeviceArray::view`](crate::DeviceArray::view), [`view_as`](crate::DeviceArray::view_as) or
/// [`Records::view`](crate::Records::view).
///
/// ```
/// use scicube_core::ndarray::array;
/// use scicube_core::prelude::*;
///
/// /// out[i] = exp(−|pᵢ|²/2σ²)
/// #[cube(launch)]
/// fn gaussian<F: Real>(items: Items, points: &View2<F>, sigma: F, out: &mut Buffer<F>) {
///     for i in items.start()..items.end() {
///         let x = points[(i, 0)] / sigma;
///         let y = points[(i, 1)] / sigma;
///         out[i] = exp(F::new(-0.5) * (x * x + y * y));
///     }
/// }
///
/// # fn main() -> scicube_core::Result<()> {
/// let device = Device::auto()?;
/// let points = DeviceArray::from_ndarray(&device, &array![[0.0f32, 0.0], [3.0, 4.0]])?;
/// let out = DeviceArray::uninit(&device, 2)?;
/// launch!(Launch::items(2), &device, gaussian::<f32>(points.view(), 5.0, out.arg()))?;
/// assert!((out.to_vec()?[1] - 0.60653066).abs() < 1e-6);
/// # Ok(())
/// # }
/// ```
pub struct View<S: Stored, const RANK: usize>(PhantomData<S>);

/// A [`View`] with one axis.
pub type View1<S> = View<S, 1>;
/// A [`View`] with two axes.
pub type View2<S> = View<S, 2>;
/// A [`View`] with three axes.
pub type View3<S> = View<S, 3>;
/// A [`View`] with four axes.
pub type View4<S> = View<S, 4>;

type Usize = NativeExpand<usize>;

/// A [`View`] as a kernel is defined.
#[doc(hidden)]
pub struct ViewExpand<S: Stored, const RANK: usize> {
    parts: NativeExpand<[S::Part]>,
    shape: [Usize; RANK],
    /// The parts from one value to the next, along each axis.
    strides: [Usize; RANK],
    /// The same from one part of a value to its next.
    part_stride: Usize,
}

#[allow(unused_variables, clippy::len_without_is_empty)]
impl<S: Stored, const RANK: usize> View<S, RANK> {
    /// The length of the first axis.
    pub fn len(&self) -> usize {
        unexpanded!()
    }

    /// The length of an axis, which is a constant.
    pub fn shape(&self, axis: usize) -> usize {
        unexpanded!()
    }

    /// The values from `start` to before `end`, along the first axis.
    pub fn between(&self, start: usize, end: usize) -> Self {
        unexpanded!()
    }

    /// The memory from the first value's first part on.
    pub fn as_slice(&self) -> &[S::Part] {
        unexpanded!()
    }

    /// The same, to write.
    pub fn as_mut_slice(&mut self) -> &mut [S::Part] {
        unexpanded!()
    }
}

#[allow(unused_variables)]
impl<S: Stored> View1<S> {
    /// An array of the unit's own, of a constant length. Write each value before reading it.
    pub fn private(len: usize) -> Self {
        unexpanded!()
    }

    /// The same, full of zeros. A long one is slow to compile.
    pub fn zeros(len: usize) -> Self {
        unexpanded!()
    }

    /// An array that a cube's units share, of a constant length. Write each value before reading it.
    pub fn shared(len: usize) -> Self {
        unexpanded!()
    }

    /// The first `rows`·`columns` values, row by row.
    pub fn as_rows(&self, rows: usize, columns: usize) -> View2<S> {
        unexpanded!()
    }
}

fn known(number: Usize) -> Option<usize> {
    number.constant().map(|constant| constant.as_usize())
}

/// Constants are folded here, since each operation that is left takes time to compile.
fn times(scope: &Scope, a: Usize, b: Usize) -> Usize {
    match (known(a), known(b)) {
        (Some(a), Some(b)) => (a * b).into(),
        (Some(0), _) => a,
        (_, Some(1)) => current(scope, a),
        _ => a.__expand_mul_method(scope, b),
    }
}

fn plus(scope: &Scope, a: Usize, b: Usize) -> Usize {
    match (known(a), known(b)) {
        (Some(a), Some(b)) => (a + b).into(),
        (_, Some(0)) => a,
        _ => a.__expand_add_method(scope, b),
    }
}

/// Its value now, since a variable may change while the view lives.
fn current(scope: &Scope, number: Usize) -> Usize {
    known(number).map_or_else(|| number.__expand_deref_method(scope), Usize::from)
}

impl<S: Stored, const RANK: usize> ViewExpand<S, RANK> {
    fn row_major(scope: &Scope, parts: &NativeExpand<[S::Part]>, shape: [Usize; RANK]) -> Self {
        let mut strides = [S::PARTS.into(); RANK];
        for axis in (1..RANK).rev() {
            strides[axis - 1] = times(scope, strides[axis], shape[axis]);
        }
        Self {
            parts: parts.clone_unchecked(),
            shape,
            strides,
            part_stride: 1usize.into(),
        }
    }

    fn parts_from(&self, scope: &Scope, first: Usize) -> NativeExpand<[S::Part]> {
        let end = self.parts.__expand_len_method(scope);
        self.parts
            .__expand_slice_method(scope, first, end)
            .clone_unchecked()
    }

    /// The first part at these places on the first axes.
    fn offset(&self, scope: &Scope, places: &[Usize]) -> Usize {
        let along = |(axis, &place)| {
            checked::bound(scope, place, self.shape[axis]);
            times(scope, place, self.strides[axis])
        };
        let offsets = places.iter().enumerate().map(along);
        offsets
            .reduce(|a, b| plus(scope, a, b))
            .expect("a view has an axis")
    }

    /// The scope owns the result.
    fn place<'a>(&self, scope: &Scope, places: &[Usize]) -> &'a mut S::ExpandType {
        let first = self.offset(scope, places);
        let mut numbers = 0usize..;
        let value = S::assemble(scope, &mut || {
            let step = times(
                scope,
                numbers.next().expect("it has no end").into(),
                self.part_stride,
            );
            *self
                .parts
                .__expand_index_method(scope, plus(scope, first, step))
        });
        scope.create_kernel_ref(value)
    }

    pub fn __expand_len_method(&self, _: &Scope) -> Usize {
        self.shape[0]
    }

    pub fn __expand_shape_method(&self, _: &Scope, axis: Comptime) -> Usize {
        self.shape[axis.0]
    }

    pub fn __expand_between_method(&self, scope: &Scope, start: Usize, end: Usize) -> Self {
        checked::bound_range(scope, 0usize.into(), end, self.shape[0]);
        let mut shape = self.shape;
        shape[0] = end.__expand_sub_method(scope, start);
        Self {
            parts: self.parts_from(scope, times(scope, start, self.strides[0])),
            shape,
            ..*self
        }
    }

    pub fn __expand_as_slice_method(&self, _: &Scope) -> &NativeExpand<[S::Part]> {
        &self.parts
    }

    pub fn __expand_as_mut_slice_method(&mut self, _: &Scope) -> &mut NativeExpand<[S::Part]> {
        &mut self.parts
    }
}

/// A `usize` that is known as the kernel is defined. `#[cube]` passes a literal through `into`, which
/// could not infer a plain `usize`.
#[doc(hidden)]
pub struct Comptime(usize);

impl From<usize> for Comptime {
    fn from(number: usize) -> Self {
        Self(number)
    }
}

#[doc(hidden)]
impl<S: Stored> View1<S> {
    pub fn __expand_private(scope: &Scope, Comptime(len): Comptime) -> ViewExpand<S, 1> {
        let parts = uninit_array::expand::<S::Part>(scope, len * S::PARTS);
        ViewExpand::row_major(scope, &parts, [len.into()])
    }

    pub fn __expand_shared(scope: &Scope, Comptime(len): Comptime) -> ViewExpand<S, 1> {
        let parts = Shared::<[S::Part]>::__expand_new_slice(scope, len * S::PARTS);
        ViewExpand::row_major(scope, &parts, [len.into()])
    }

    pub fn __expand_zeros(scope: &Scope, Comptime(len): Comptime) -> ViewExpand<S, 1> {
        let parts = Array::<S::Part>::__expand_new(scope, len * S::PARTS);
        ViewExpand::row_major(scope, &parts, [len.into()])
    }
}

impl<S: Stored> ViewExpand<S, 1> {
    pub fn __expand_as_rows_method(
        &self,
        scope: &Scope,
        rows: Usize,
        columns: Usize,
    ) -> ViewExpand<S, 2> {
        ViewExpand {
            parts: self.parts.clone_unchecked(),
            shape: [current(scope, rows), current(scope, columns)],
            strides: [times(scope, columns, self.strides[0]), self.strides[0]],
            part_stride: self.part_stride,
        }
    }
}

impl<S: Stored> View2<S> {
    /// The values at one place on the second axis.
    pub fn column(&self, _place: usize) -> View1<S> {
        unexpanded!()
    }
}

impl<S: Stored> ViewExpand<S, 2> {
    pub fn __expand_column_method(&self, scope: &Scope, place: Usize) -> ViewExpand<S, 1> {
        checked::bound(scope, place, self.shape[1]);
        ViewExpand {
            parts: self.parts_from(scope, times(scope, place, self.strides[1])),
            shape: [self.shape[0]],
            strides: [self.strides[0]],
            part_stride: self.part_stride,
        }
    }
}

macro_rules! rows {
    ($($rank:literal => $lower:literal),+) => {$(
        impl<S: Stored> View<S, $rank> {
            /// The values at one place on the first axis.
            pub fn row(&self, _place: usize) -> View<S, $lower> {
                unexpanded!()
            }
        }

        impl<S: Stored> ViewExpand<S, $rank> {
            pub fn __expand_row_method(&self, scope: &Scope, place: Usize) -> ViewExpand<S, $lower> {
                ViewExpand {
                    parts: self.parts_from(scope, self.offset(scope, &[place])),
                    shape: std::array::from_fn(|axis| self.shape[axis + 1]),
                    strides: std::array::from_fn(|axis| self.strides[axis + 1]),
                    part_stride: self.part_stride,
                }
            }
        }
    )+};
}

rows!(2 => 1, 3 => 2, 4 => 3);

macro_rules! indexing {
    ($($rank:literal: $Index:ty, $places:expr;)+) => {$(
        impl<S: Stored> Index<$Index> for View<S, $rank> {
            type Output = S;

            fn index(&self, _: $Index) -> &S {
                unexpanded!()
            }
        }

        impl<S: Stored> IndexMut<$Index> for View<S, $rank> {
            fn index_mut(&mut self, _: $Index) -> &mut S {
                unexpanded!()
            }
        }

        // Not `IndexExpand`, whose result could not outlive the view in `view.row(i)[j]`.
        impl<S: Stored> ViewExpand<S, $rank> {
            pub fn __expand_index_method<'a>(&self, scope: &Scope, index: <$Index as CubeType>::ExpandType) -> &'a S::ExpandType {
                self.place(scope, &$places(index))
            }

            pub fn __expand_index_mut_method<'a>(&mut self, scope: &Scope, index: <$Index as CubeType>::ExpandType) -> &'a mut S::ExpandType {
                const { assert!(S::IS_WRITABLE, "a kernel cannot write a `usize` to a view: use `u32`") };
                self.place(scope, &$places(index))
            }
        }
    )+};
}

indexing! {
    1: usize, |index| [index];
    2: (usize, usize), <[Usize; 2]>::from;
    3: (usize, usize, usize), <[Usize; 3]>::from;
    4: (usize, usize, usize, usize), <[Usize; 4]>::from;
}

impl<S: Stored, const RANK: usize> CubeType for View<S, RANK> {
    type ExpandType = ViewExpand<S, RANK>;
}

impl<S: Stored, const RANK: usize> ExpandTypeClone for ViewExpand<S, RANK> {
    fn clone_unchecked(&self) -> Self {
        Self {
            parts: self.parts.clone_unchecked(),
            ..*self
        }
    }
}

/// Another view of the same memory.
impl<S: Stored, const RANK: usize> Clone for View<S, RANK> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<S: Stored, const RANK: usize> Clone for ViewExpand<S, RANK> {
    fn clone(&self) -> Self {
        self.clone_unchecked()
    }
}

/// The rest of what CubeCL asks of a type that only refers to memory.
macro_rules! refers_to_memory {
    ([$($generics:tt)*] $Expand:ty) => {
        impl<$($generics)*> CubeDebug for $Expand {}

        impl<$($generics)*> IntoExpand for $Expand {
            type Expand = Self;

            fn into_expand(self, _: &Scope) -> Self {
                self
            }
        }

        impl<$($generics)*> IntoMut for $Expand {
            fn into_mut(self, _: &Scope) -> Self {
                self
            }
        }

        impl<$($generics)*> AsRefExpand for $Expand {
            fn __expand_ref_method(&self, _: &Scope) -> &Self {
                self
            }
        }

        impl<$($generics)*> AsMutExpand for $Expand {
            fn __expand_ref_mut_method(&mut self, _: &Scope) -> &mut Self {
                self
            }
        }
    };
}

pub(crate) use refers_to_memory;

refers_to_memory!([S: Stored, const RANK: usize] ViewExpand<S, RANK>);

/// What a launch passes for a [`View`] whose numbers are `T`.
pub struct ViewArg<T, const RANK: usize> {
    numbers: Arg<T>,
    shape: [usize; RANK],
    layout: Layout,
}

/// How a shape describes an array's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Row-major, and the last axis counts numbers.
    Numbers,
    /// Row-major, and the last axis counts the view's values.
    Values,
    /// One axis, and a column for each part.
    Columns,
}

impl<T, const RANK: usize> ViewArg<T, RANK> {
    pub(crate) fn new(numbers: Arg<T>, shape: [usize; RANK], layout: Layout) -> Self {
        Self {
            numbers,
            shape,
            layout,
        }
    }
}

impl<S: Stored, const RANK: usize> LaunchArg for View<S, RANK> {
    type RuntimeArg = ViewArg<<S::Part as CubePrimitive>::Scalar, RANK>;
    /// With whether the layout is `Layout::Columns`.
    type CompilationArg = (BufferCompilationArg, bool);

    fn register(arg: Self::RuntimeArg, launcher: &mut KernelLauncher) -> Self::CompilationArg {
        let ViewArg {
            numbers,
            mut shape,
            layout,
        } = arg;
        let lanes = launcher.with_scope(S::Part::__expand_vector_size);
        let width = S::PARTS * lanes;
        if layout == Layout::Numbers {
            // Only the last vector of an array may reach into its padding.
            let last = shape[RANK - 1].next_multiple_of(if RANK == 1 { lanes } else { 1 });
            if last % width != 0 {
                refuse_argument(format!(
                    "the shape {shape:?} for values of {width} numbers each"
                ));
            }
            shape[RANK - 1] = last / width;
        }
        let needed = shape
            .iter()
            .fold(width, |size, &len| size.saturating_mul(len));
        if needed > numbers.len.next_multiple_of(lanes)
            || layout == Layout::Columns && needed != numbers.len
        {
            refuse_argument(format!(
                "{} numbers for a view of shape {shape:?}, which has {needed}",
                numbers.len
            ));
        }
        for len in shape {
            <usize as LaunchArg>::register(len, launcher);
        }
        (
            Buffer::<S::Part>::register(numbers, launcher),
            layout == Layout::Columns,
        )
    }

    fn expand(
        (buffer, has_columns): &Self::CompilationArg,
        builder: &mut KernelBuilder,
    ) -> Self::ExpandType {
        let shape = [(); RANK].map(|()| usize::expand(&(), builder));
        let parts = Buffer::<S::Part>::expand(buffer, builder);
        let mut view = ViewExpand::row_major(builder, &parts, shape);
        if *has_columns {
            view.strides[0] = 1usize.into();
            view.part_stride = shape[0];
        }
        view
    }
}
