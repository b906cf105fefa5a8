//! A `#[cube]` function and its arguments, as one argument of a kernel.

use crate::launch::loops_were_cut;
use crate::view::refers_to_memory;
use crate::{Arg, Buffer, BufferExpand, Device, DeviceArray, Error, Plain, Result, checked};
use cubecl::prelude::*;
use std::marker::PhantomData;

type Usize = NativeExpand<usize>;
type Expand<T> = <T as CubeType>::ExpandType;

/// Binds a `#[cube]` function's arguments, all but its indices: `formula!(square::<F>(x.arg()))`.
/// They are evaluated once for each launch. The [module](mod@crate::formula) has an example.
#[macro_export]
macro_rules! formula {
    ($($path:ident)::+ $(::<$($T:ty),+>)? ($($argument:expr),* $(,)?)) => {
        $crate::formula::bind(
            stringify!($($path)::+),
            $($path)::+ $(::<$($T),+>)?,
            $($path)::+::expand $(::<$($T),+>)?,
            || ($($argument,)*),
        )
    };
}

/// A function of `RANK` indices with its arguments, as [`formula!`](crate::formula!) makes it.
pub trait Formula<const RANK: usize> {
    /// What it returns.
    type Value: CubeType + 'static;
    #[doc(hidden)]
    type Kernel: Evaluate<Value = Self::Value>;
    #[doc(hidden)]
    fn arg(&self, cut: Option<Arg<u32>>) -> <Self::Kernel as LaunchArg>::RuntimeArg;
}

/// A formula in a kernel.
#[cube]
pub trait Evaluate: LaunchArg + Send + Sync {
    type Value: CubeType + 'static;
    /// The formula takes as many of the last indices as it has.
    fn at(this: &Self, layer: usize, row: usize, column: usize) -> Self::Value;
    /// Call it as the unit ends.
    fn finish(this: &Self);
}

/// Calls `work` with what makes the formula's launch argument. Fails if the driver cut a formula's
/// own loops short, which only a software driver does.
pub(super) fn with_arg<const RANK: usize, M: Formula<RANK>>(
    device: &Device,
    formula: &M,
    work: impl FnOnce(&dyn Fn() -> <M::Kernel as LaunchArg>::RuntimeArg) -> Result<()>,
) -> Result<()> {
    let cut = (device.is_software()).then(|| DeviceArray::<u32>::zeros(device, 1));
    let cut = cut.transpose()?;
    work(&|| formula.arg(cut.as_ref().map(DeviceArray::arg)))?;
    if cut.map_or(Ok(false), |cut| cut.read(|cut| cut[0] != 0))? {
        return Err(Error::Device(format!(
            "{device} cut a formula's loops short: make them shorter, or use another device"
        )));
    }
    Ok(())
}

#[cube]
fn note_cut_loops(cut: &Buffer<Atomic<u32>>) {
    if loops_were_cut(cut.len()) {
        cut[0].store(1);
    }
}

/// The types of a function's arguments after `RANK` indices, and of its value.
#[diagnostic::on_unimplemented(
    message = "this is not a formula of {RANK} indices",
    note = "a formula takes a `usize` for each axis, or two for a pair, then at most 8 arguments"
)]
pub trait Signature<Arguments, Value, const RANK: usize> {}

/// What `#[cube]` made of a function with that [`Signature`].
pub trait Expansion<Arguments: CubeType, Value: CubeType, const RANK: usize>:
    Copy + Send + Sync + 'static
{
    fn call(
        self,
        scope: &Scope,
        indices: [Usize; 3],
        arguments: Expand<Arguments>,
    ) -> Expand<Value>;
}

macro_rules! signatures {
    (@index $index:ident $Type:ty) => { $Type };
    (@rank $rank:literal $indices:pat, [$($index:ident)+] $($A:ident $a:ident)*) => {
        impl<G, V, $($A),*> Signature<($($A,)*), V, $rank> for G
        where
            G: Fn($(signatures!(@index $index usize),)+ $($A),*) -> V,
        {
        }

        impl<G, V: CubeType, $($A: CubeType),*> Expansion<($($A,)*), V, $rank> for G
        where
            G: Fn(&Scope, $(signatures!(@index $index Usize),)+ $(Expand<$A>),*) -> Expand<V>,
            G: Copy + Send + Sync + 'static,
        {
            fn call(self, scope: &Scope, $indices: [Usize; 3], ($($a,)*): ($(Expand<$A>,)*)) -> Expand<V> {
                self(scope, $($index,)+ $($a),*)
            }
        }
    };
    (@ranks $($arguments:tt)*) => {
        signatures!(@rank 1 [_, _, i], [i] $($arguments)*);
        signatures!(@rank 2 [_, i, j], [i j] $($arguments)*);
        signatures!(@rank 3 [i, j, k], [i j k] $($arguments)*);
    };
    () => { signatures!(@ranks); };
    ($A:ident $a:ident $($rest:tt)*) => {
        signatures!(@ranks $A $a $($rest)*);
        signatures!($($rest)*);
    };
}

signatures!(A a B b C c D d E e F f H h L l);

/// `function` only gives the types.
pub fn bind<G, A: LaunchArg, V: CubeType + 'static, const RANK: usize>(
    name: &'static str,
    _function: impl Signature<A, V, RANK>,
    expansion: G,
    arguments: impl Fn() -> A::RuntimeArg,
) -> impl Formula<RANK, Value = V>
where
    G: Expansion<A, V, RANK>,
{
    Bound {
        function: Named { name, expansion },
        arguments,
        call: PhantomData::<Call<G, A, V, RANK>>,
    }
}

struct Bound<G, Arguments, C> {
    function: Named<G>,
    arguments: Arguments,
    call: PhantomData<C>,
}

impl<G, Arguments, A, V, const RANK: usize> Formula<RANK>
    for Bound<G, Arguments, Call<G, A, V, RANK>>
where
    G: Expansion<A, V, RANK>,
    Arguments: Fn() -> A::RuntimeArg,
    A: LaunchArg,
    V: CubeType + 'static,
{
    type Value = V;
    type Kernel = Call<G, A, V, RANK>;

    fn arg(&self, cut: Option<Arg<u32>>) -> (Named<G>, A::RuntimeArg, Option<Arg<u32>>) {
        (self.function, (self.arguments)(), cut)
    }
}

/// Each function has a type of its own, which is in the kernel's key. So all values of it are equal.
#[derive(Clone, Copy)]
pub struct Named<G> {
    name: &'static str,
    expansion: G,
}

impl<G> PartialEq for Named<G> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<G> Eq for Named<G> {}

impl<G> std::hash::Hash for Named<G> {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl<G> std::fmt::Debug for Named<G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

pub struct Call<G, A, V, const RANK: usize>(PhantomData<fn(G, A, V)>);

pub struct CallExpand<G, A: CubeType> {
    expansion: G,
    arguments: Expand<A>,
    cut: Option<BufferExpand<Atomic<u32>>>,
}

refers_to_memory!([G, A: CubeType] CallExpand<G, A>);

impl<G: Copy, A: CubeType> ExpandTypeClone for CallExpand<G, A> {
    fn clone_unchecked(&self) -> Self {
        Self {
            expansion: self.expansion,
            arguments: self.arguments.clone_unchecked(),
            cut: self.cut.as_ref().map(ExpandTypeClone::clone_unchecked),
        }
    }
}

impl<G: Copy, A: CubeType, V, const RANK: usize> CubeType for Call<G, A, V, RANK> {
    type ExpandType = CallExpand<G, A>;
}

impl<G: Expansion<A, V, RANK>, A: LaunchArg, V: CubeType + 'static, const RANK: usize> LaunchArg
    for Call<G, A, V, RANK>
{
    type RuntimeArg = (Named<G>, A::RuntimeArg, Option<Arg<u32>>);
    type CompilationArg = (Named<G>, A::CompilationArg, Option<BufferCompilationArg>);

    fn register(
        (function, arguments, cut): Self::RuntimeArg,
        launcher: &mut KernelLauncher,
    ) -> Self::CompilationArg {
        let arguments = A::register(arguments, launcher);
        let cut = cut.map(|cut| Buffer::<Atomic<u32>>::register(cut, launcher));
        (function, arguments, cut)
    }

    fn expand(
        (function, arguments, cut): &Self::CompilationArg,
        builder: &mut KernelBuilder,
    ) -> CallExpand<G, A> {
        checked::note_formula(builder, function.name);
        CallExpand {
            expansion: function.expansion,
            arguments: A::expand(arguments, builder),
            cut: cut.as_ref().map(|cut| Buffer::expand(cut, builder)),
        }
    }
}

impl<G: Expansion<A, V, RANK>, A: LaunchArg, V: CubeType + 'static, const RANK: usize> Evaluate
    for Call<G, A, V, RANK>
{
    type Value = V;

    fn at(_: &Self, _: usize, _: usize, _: usize) -> V {
        cubecl::unexpanded!()
    }

    fn finish(_: &Self) {
        cubecl::unexpanded!()
    }

    fn __expand_at(
        scope: &Scope,
        this: &CallExpand<G, A>,
        layer: Usize,
        row: Usize,
        column: Usize,
    ) -> Expand<V> {
        (this.expansion).call(
            scope,
            [layer, row, column],
            this.arguments.clone_unchecked(),
        )
    }

    fn __expand_finish(scope: &Scope, this: &CallExpand<G, A>) {
        if let Some(cut) = &this.cut {
            note_cut_loops::expand(scope, cut);
        }
    }
}

/// The parts of a value, in turn.
#[cube]
#[allow(unused_variables, reason = "used only in the expansion")]
pub(super) fn parts_of<V: Plain>(value: V) -> Sequence<V::Part> {
    intrinsic!(|scope| {
        let mut parts = Sequence::<V::Part>::__expand_new(scope);
        V::take_apart(scope, value, &mut |part| {
            parts.__expand_push_method(scope, part)
        });
        parts
    })
}
