//! What lets one function take a scalar or a vector, and infer which.

use crate::Real;
use cubecl::prelude::*;
use std::marker::PhantomData;

/// The lanes of a vector, or [`NoLanes`].
pub trait Width: 'static {
    /// A value of this width.
    type Of<F: Real>: CubePrimitive;
    /// The same lanes in a vector.
    type Lanes: Size;
}

/// The [`Width`] of a scalar.
pub struct NoLanes;

impl<N: Size> Width for N {
    type Of<F: Real> = Vector<F, N>;
    type Lanes = N;
}

impl Width for NoLanes {
    type Of<F: Real> = F;
    type Lanes = Const<1>;
}

/// A scalar `F` or a `Vector<F, N>`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a `Real` nor a `Vector` of one",
    note = "write a constant as `F::new(0.5)`, and convert an integer with `F::cast_from(i)`"
)]
pub trait Operand<F: Real, N: Width> {}

impl<F: Real, N: Size> Operand<F, N> for Vector<F, N> {}
impl<F: Real> Operand<F, NoLanes> for F {}

/// An [`Operand`] as a kernel is defined. `#[cube]` passes each argument through `into`, so the
/// parameter's type must be one that names `F` and `N`.
pub struct Argument<F: Real, N: Width>(
    pub(super) NativeExpand<Vector<F, N::Lanes>>,
    PhantomData<N>,
);

impl<F: Real, N: Size> From<NativeExpand<Vector<F, N>>> for Argument<F, N> {
    fn from(vector: NativeExpand<Vector<F, N>>) -> Self {
        Self(vector, PhantomData)
    }
}

impl<F: Real> From<NativeExpand<F>> for Argument<F, NoLanes> {
    fn from(scalar: NativeExpand<F>) -> Self {
        // CubeCL gives a scalar and a vector of one lane the same type.
        Self(scalar.expand.into(), PhantomData)
    }
}
