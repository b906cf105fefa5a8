//! The types that a [`View`](crate::View) can hold.

use crate::Element;
use cubecl::prelude::*;

type Part<S> = NativeExpand<<S as Stored>::Part>;

/// A value that lies in memory as a fixed number of parts of one type: a number, a vector, an atomic,
/// a [`Complex`](crate::math::Complex), a tuple or a [`record!`](crate::record!).
///
/// A `usize` lies there as a `u32`, and can only be read.
#[diagnostic::on_unimplemented(note = "declare a struct with `record!` to keep it in a view")]
pub trait Stored: CubeType + Send + Sync + 'static {
    /// A number or a vector.
    type Part: CubePrimitive;
    /// How many parts it has.
    const PARTS: usize;
    #[doc(hidden)]
    const IS_WRITABLE: bool = true;

    /// The value whose parts `next` gives in turn. If those are places in memory, so is the value.
    #[doc(hidden)]
    fn assemble(scope: &Scope, next: &mut dyn FnMut() -> Part<Self>) -> Self::ExpandType;
    #[doc(hidden)]
    fn take_apart(scope: &Scope, value: Self::ExpandType, take: &mut dyn FnMut(Part<Self>));
}

/// A [`Stored`] value whose parts are numbers, so that the host can hold it too.
pub trait Plain: Stored<Part: Element> + HostParts<Self::Part> {}

impl<S: Stored<Part: Element> + HostParts<S::Part>> Plain for S {}

#[doc(hidden)]
pub trait HostParts<T>: Sized {
    /// The value whose parts `next` gives in turn.
    fn from_parts(next: &mut impl FnMut() -> T) -> Self;
    fn to_parts(&self, take: &mut impl FnMut(T));
}

macro_rules! one_part {
    ($([$($generics:tt)*] $Type:ty),+) => {$(
        impl<$($generics)*> Stored for $Type {
            type Part = Self;
            const PARTS: usize = 1;

            fn assemble(_: &Scope, next: &mut dyn FnMut() -> Part<Self>) -> Part<Self> {
                next()
            }
            fn take_apart(_: &Scope, value: Part<Self>, take: &mut dyn FnMut(Part<Self>)) {
                take(value)
            }
        }
    )+};
}

one_part!([T: Element] T, [T: Element, N: Size] Vector<T, N>, [T: Element] Atomic<T>);

impl<T: Element> HostParts<T> for T {
    #[inline]
    fn from_parts(next: &mut impl FnMut() -> T) -> T {
        next()
    }
    #[inline]
    fn to_parts(&self, take: &mut impl FnMut(T)) {
        take(*self)
    }
}

impl Stored for usize {
    type Part = u32;
    const PARTS: usize = 1;
    const IS_WRITABLE: bool = false;

    fn assemble(scope: &Scope, next: &mut dyn FnMut() -> Part<Self>) -> NativeExpand<usize> {
        usize::__expand_cast_from(scope, next())
    }
    fn take_apart(scope: &Scope, value: NativeExpand<usize>, take: &mut dyn FnMut(Part<Self>)) {
        take(u32::__expand_cast_from(scope, value))
    }
}

/// No array has more than `u32::MAX` elements, so a larger index stays out of bounds.
impl HostParts<u32> for usize {
    #[inline]
    fn from_parts(next: &mut impl FnMut() -> u32) -> usize {
        next() as usize
    }
    #[inline]
    fn to_parts(&self, take: &mut impl FnMut(u32)) {
        take(u32::try_from(*self).unwrap_or(u32::MAX))
    }
}

macro_rules! tuples {
    ($($S:ident $i:tt),+) => {
        impl<A: Stored, $($S: Stored<Part = A::Part>),+> Stored for (A, $($S),+) {
            type Part = A::Part;
            const PARTS: usize = A::PARTS $(+ $S::PARTS)+;
            const IS_WRITABLE: bool = A::IS_WRITABLE $(&& $S::IS_WRITABLE)+;

            fn assemble(scope: &Scope, next: &mut dyn FnMut() -> Part<A>) -> Self::ExpandType {
                (A::assemble(scope, next), $($S::assemble(scope, next)),+)
            }
            fn take_apart(scope: &Scope, value: Self::ExpandType, take: &mut dyn FnMut(Part<A>)) {
                A::take_apart(scope, value.0, take);
                $($S::take_apart(scope, value.$i, take);)+
            }
        }

        impl<T: Element, A: HostParts<T>, $($S: HostParts<T>),+> HostParts<T> for (A, $($S),+) {
            #[inline]
            fn from_parts(next: &mut impl FnMut() -> T) -> Self {
                (A::from_parts(next), $($S::from_parts(next)),+)
            }
            #[inline]
            fn to_parts(&self, take: &mut impl FnMut(T)) {
                self.0.to_parts(take);
                $(self.$i.to_parts(take);)+
            }
        }
    };
}

tuples!(B 1);
tuples!(B 1, C 2);
tuples!(B 1, C 2, D 3);
tuples!(B 1, C 2, D 3, E 4);
tuples!(B 1, C 2, D 3, E 4, G 5);

/// Declares a struct that kernels read from and write to a [`View`](crate::View). If it holds no
/// vectors, the host fills and reads such an array through [`Records`](crate::Records).
///
/// Its fields are [`Stored`](crate::Stored) values with one type of part: all `F`, or all `u32` and `usize`.
/// A kernel writes a record whole: `view[i].field = x` fails at the launch.
///
/// ```
/// use scicube_core::prelude::*;
///
/// record! {
///     struct Particle<F: Real> { position: F, velocity: F }
/// }
///
/// /// x += v·Δt
/// #[cube(launch)]
/// fn drift<F: Real>(items: Items, particles: &mut View1<Particle<F>>, step: F) {
///     for i in items.start()..items.end() {
///         let mut particle = particles[i];
///         particle.position += particle.velocity * step;
///         particles[i] = particle;
///     }
/// }
///
/// # fn main() -> scicube_core::Result<()> {
/// let device = Device::auto()?;
/// let particles = Records::new(&device, &[Particle { position: 1.0f32, velocity: 4.0 }])?;
/// launch!(Launch::items(1), &device, drift::<f32>(particles.view(), 0.5))?;
/// assert_eq!(particles.to_vec()?[0].position, 3.0);
/// # Ok(())
/// # }
/// ```
#[macro_export]
macro_rules! record {
    (@first $First:ty $(, $Rest:ty)*) => { $First };
    (
        $(#[$attribute:meta])*
        $vis:vis struct $Name:ident $(<$($T:ident: $Bound:path),+>)? {
            $($(#[$field_attribute:meta])* $field_vis:vis $field:ident: $Field:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[derive($crate::prelude::CubeType, $crate::prelude::CubeTypeMut, Clone, Copy)]
        #[expand(derive(Clone, Copy))]
        $vis struct $Name $(<$($T: $Bound),+>)? {
            $($(#[$field_attribute])* $field_vis $field: $Field),+
        }

        const _: () = {
            use $crate::prelude::{CubeType, NativeExpand, Scope};
            use $crate::{Element, HostParts, Stored};
            type Expand<T> = <T as CubeType>::ExpandType;

            impl $(<$($T: $Bound),+>)? Stored for $Name $(<$($T),+>)? {
                type Part = <$crate::record!(@first $($Field),+) as Stored>::Part;
                const PARTS: usize = 0 $(+ <$Field as Stored>::PARTS)+;
                const IS_WRITABLE: bool = true $(&& <$Field as Stored>::IS_WRITABLE)+;

                fn assemble(scope: &Scope, next: &mut dyn FnMut() -> NativeExpand<Self::Part>) -> Expand<Self> {
                    Expand::<Self> { $($field: <$Field as Stored>::assemble(scope, next)),+ }
                }
                fn take_apart(scope: &Scope, value: Expand<Self>, take: &mut dyn FnMut(NativeExpand<Self::Part>)) {
                    $(<$Field as Stored>::take_apart(scope, value.$field, take);)+
                }
            }

            impl<Number: Element $($(, $T: $Bound)+)?> HostParts<Number> for $Name $(<$($T),+>)?
            where
                $($Field: HostParts<Number>),+
            {
                #[inline]
                fn from_parts(next: &mut impl FnMut() -> Number) -> Self {
                    Self { $($field: HostParts::from_parts(next)),+ }
                }
                #[inline]
                fn to_parts(&self, take: &mut impl FnMut(Number)) {
                    $(HostParts::to_parts(&self.$field, take);)+
                }
            }
        };
    };
}
