//! A unit's private arrays.

use cubecl::ir::types::ArrayType;
use cubecl::prelude::*;

/// `Array::new` without its zeros: write each element before reading it.
///
/// LLVM takes seconds to compile the zeros of an array of thousands of vectors.
#[cube]
pub fn uninit_array<T: CubePrimitive>(#[comptime] len: usize) -> Array<T> {
    intrinsic!(|scope| {
        let element = T::__expand_as_type(scope);
        let array = scope.create_local_mut(ArrayType::get(scope.ctx(), element, len), None);
        let (start, len) = (0usize.into_expand(scope), len.into_expand(scope));
        cubecl::frontend::from_raw_parts::<T>(scope, array, start, len)
            .expand
            .into()
    })
}
