//! An accumulator's bins inside a kernel.

use super::addition::{add_compensated, count_wrap, unless_finite};
use super::faults::{LOOPS_CUT, NO_SUCH_BIN, TERM_NOT_FINITE, raise};
use super::fixed_point;
use super::strategy::{Cell, Method, is_float, is_signed};
use crate::launch::loops_were_cut;
use crate::math::float::ordered;
use crate::{Arg, Element, Real};
use cubecl::prelude::*;

/// The bins that a [`Scatter`](super::Scatter) adds to.
#[derive(CubeType)]
pub struct Bins<T: Element> {
    // One buffer under six types. It is bound as the type that `method` uses.
    integers: Box<[T::SumBits]>,
    pairs: Box<[T::SumFloat]>,
    doubles: Box<[f64]>,
    atomic: Box<[Atomic<T::Sum>]>,
    atomic_bits: Box<[Atomic<T::SumBits>]>,
    words: Box<[Atomic<u32>]>,
    faults: Box<[Atomic<u32>]>,
    wraps: Box<[Atomic<u32>]>,
    len: usize,
    /// The bins whose cells are in this buffer.
    first_bound: usize,
    bound_len: usize,
    copy_stride: usize,
    /// 1 in the first pass of fixed point. Both passes are one kernel, so that they round terms alike.
    finds_scale: usize,
    copy_start: usize,
    raised: u32,
    #[cube(comptime)]
    method: Method,
}

#[cube]
impl<T: Element> Bins<T> {
    /// bins\[bin\] += value
    pub fn add(&mut self, bin: usize, value: T) {
        self.add_sum(bin, T::Sum::cast_from(value));
    }

    /// The same for a sum of terms, such as a total of a [`UnitHistogram`](super::UnitHistogram).
    pub fn add_sum(&mut self, bin: usize, value: T::Sum) {
        let place = bin - self.first_bound;
        if place < self.bound_len {
            if comptime!(is_float::<T>()) {
                self.add_float(self.copy_start + place, value);
            } else {
                self.add_integer(self.copy_start + place, bin, value);
            }
        } else if bin >= self.len {
            self.raised |= NO_SUCH_BIN;
        }
    }

    /// bins\[⌊place⌋\] += value. A place that is negative, NaN or past the last bin makes
    /// [`totals`](super::Accumulator::totals) fail. Use this rather than a cast to `usize`, whose
    /// result for such a place depends on the device.
    pub fn add_at<F: Real>(&mut self, place: F, value: T) {
        self.add(bin_at::<F>(place, self.len) as usize, value);
    }

    fn add_float(&mut self, cell: usize, value: T::Sum) {
        let term = T::SumFloat::cast_from(value);
        let bits = T::SumBits::reinterpret(term);
        if comptime!(self.method == Method::Private(Cell::Wide)) {
            // SAFETY: `add` has checked the bin, and the host the copy.
            unsafe {
                let sum = *self.doubles.get_unchecked(cell) + f64::cast_from(term);
                *self.doubles.get_unchecked_mut(cell) = sum;
            }
        } else if comptime!(self.method == Method::FixedPoint) {
            let finds_scale = self.finds_scale == 1;
            self.raised |=
                fixed_point::take::<T::SumFloat, T::SumBits>(&self.words, cell, bits, finds_scale);
        } else {
            self.raised |= unless_finite::<T::SumFloat>(term, TERM_NOT_FINITE);
            if comptime!(self.method == Method::Private(Cell::Compensated)) {
                // SAFETY: as above.
                unsafe {
                    let (sum, error) = add_compensated::<T::SumFloat>(
                        *self.pairs.get_unchecked(2 * cell),
                        *self.pairs.get_unchecked(2 * cell + 1),
                        term,
                    );
                    *self.pairs.get_unchecked_mut(2 * cell) = sum;
                    *self.pairs.get_unchecked_mut(2 * cell + 1) = error;
                }
            } else if comptime!(self.method == Method::Add) {
                self.atomic[cell].fetch_add(value);
            } else {
                self.add_by_swaps(cell, 0, bits);
            }
        }
    }

    fn add_integer(&mut self, cell: usize, bin: usize, value: T::Sum) {
        let term = T::SumBits::cast_from(value);
        if comptime!(self.method == Method::Private(Cell::Plain)) {
            // SAFETY: `add` has checked the bin, and the host the copy.
            unsafe {
                let old = *self.integers.get_unchecked(cell);
                *self.integers.get_unchecked_mut(cell) = old + term;
                self.count_wrap(bin, old, term);
            }
        } else if comptime!(self.method == Method::Add) {
            let old = self.atomic_bits[cell].fetch_add(term);
            self.count_wrap(bin, old, term);
        } else if comptime!(self.method == Method::AddWords) {
            let signed = comptime!(is_signed::<T>());
            let low = u32::cast_from(term);
            let high = u32::cast_from(u64::cast_from(term) >> 32);
            let after = self.words[2 * cell].fetch_add(low) + low;
            let carry = u32::cast_from(after < low);
            let old = self.words[2 * cell + 1].fetch_add(high + carry);
            self.raised |= count_wrap::<u32>(&self.wraps, bin, high, carry, signed);
            self.raised |= count_wrap::<u32>(&self.wraps, bin, old, high + carry, signed);
        } else {
            self.add_by_swaps(cell, bin, term);
        }
    }

    fn count_wrap(&mut self, bin: usize, old: T::SumBits, term: T::SumBits) {
        if comptime!(!is_float::<T>()) {
            let signed = comptime!(is_signed::<T>());
            self.raised |= count_wrap::<T::SumBits>(&self.wraps, bin, old, term, signed);
        }
    }

    fn add_by_swaps(&mut self, cell: usize, bin: usize, term: T::SumBits) {
        let zero = T::SumBits::from_int(0);
        if comptime!(self.method == Method::CompareExchange) {
            let mut old = self.atomic_bits[cell].load();
            loop {
                let found = self.atomic_bits[cell].compare_exchange_weak(old, plus::<T>(old, term));
                if found == old {
                    self.count_wrap(bin, found, term);
                    break;
                }
                old = found;
            }
        } else {
            // Take the sum out and put it back larger. What another unit left there meanwhile comes
            // out in exchange, and is added next.
            let mut held = term;
            while held != zero {
                let old = self.atomic_bits[cell].exchange(zero);
                self.count_wrap(bin, old, held);
                held = self.atomic_bits[cell].exchange(plus::<T>(old, held));
            }
        }
    }

    pub(super) fn use_copy(&mut self, copy: usize) {
        self.copy_start = copy * self.copy_stride;
    }

    /// Raises the unit's faults. Retries under contention count as loop steps, so no bound on the
    /// host can rule out that loops were cut.
    pub(super) fn finish(&mut self) {
        raise(
            &self.faults,
            self.raised | select(loops_were_cut(self.len), LOOPS_CUT, 0u32),
        );
    }
}

/// ⌊place⌋, or `bins` if that is negative, NaN or larger.
#[cube]
pub(crate) fn bin_at<F: Real>(place: F, bins: usize) -> u32 {
    let place = F::Acc::cast_from(place);
    let rank = ordered::<F::Acc>(place);
    let is_whole = (rank >= ordered::<F::Acc>(F::Acc::from_int(0)))
        & (rank < ordered::<F::Acc>(F::Acc::from_int(1 << 31)));
    let whole = i32::cast_from(select(is_whole, place, F::Acc::from_int(0))) as u32;
    select(is_whole, min(whole, bins as u32), bins as u32)
}

#[cube]
impl<F: Real> Bins<F> {
    /// Adds re + i·im to complex bin number `bin`, which is the bins 2·bin and 2·bin + 1.
    pub fn add_complex(&mut self, bin: usize, re: F, im: F) {
        // Doubling a bin far past the last could wrap to one that exists.
        let first = 2 * min(bin, self.len);
        self.add(first, re);
        self.add(first + 1, im);
    }
}

/// The bits of the sum of two terms, from their bits.
#[cube]
fn plus<T: Element>(a: T::SumBits, b: T::SumBits) -> T::SumBits {
    if comptime!(is_float::<T>()) {
        T::SumBits::reinterpret(T::SumFloat::reinterpret(a) + T::SumFloat::reinterpret(b))
    } else {
        a + b
    }
}

/// The host's side of [`Bins`].
pub struct BinsArg {
    pub(super) cells: Arg<u32>,
    pub(super) faults: Arg<u32>,
    pub(super) wraps: Arg<u32>,
    /// `len`, `first_bound`, `bound_len`, `copy_stride` and `finds_scale`.
    pub(super) scalars: [usize; 5],
    pub(super) method: Method,
}

/// Calls the macro `$apply` with the element that a method binds the cells as, and with that
/// element as the kernel sees it.
macro_rules! with_cell_type {
    ($T:ty, $method:expr, $apply:ident) => {
        match $method {
            Method::Private(Cell::Wide) => $apply!(f64, f64),
            Method::Private(Cell::Compensated) => $apply!(<$T>::SumFloat, <$T>::SumFloat),
            Method::Private(_) => $apply!(<$T>::SumBits, <$T>::SumBits),
            Method::Add if is_float::<$T>() => $apply!(<$T>::Sum, Atomic<<$T>::Sum>),
            Method::AddWords | Method::FixedPoint => $apply!(u32, Atomic<u32>),
            _ => $apply!(<$T>::SumBits, Atomic<<$T>::SumBits>),
        }
    };
}

impl<T: Element> LaunchArg for Bins<T> {
    type RuntimeArg = BinsArg;
    type CompilationArg = (Method, [BufferCompilationArg; 3]);

    fn register(arg: BinsArg, launcher: &mut KernelLauncher) -> Self::CompilationArg {
        macro_rules! register {
            ($Element:ty, $Bound:ty) => {
                <[$Element]>::register(arg.cells.reinterpret::<$Element>().untyped(), launcher)
            };
        }
        let cells = with_cell_type!(T, arg.method, register);
        let faults = <[u32]>::register(arg.faults.untyped(), launcher);
        let wraps = match is_signed::<T>() {
            true => <[u32]>::register(arg.wraps.untyped(), launcher),
            false => faults.clone(),
        };
        for scalar in arg.scalars {
            <usize as LaunchArg>::register(scalar, launcher);
        }
        (arg.method, [cells, faults, wraps])
    }

    fn expand(
        (method, [cells, faults, wraps]): &Self::CompilationArg,
        builder: &mut KernelBuilder,
    ) -> BinsExpand<T> {
        macro_rules! expand {
            ($Element:ty, $Bound:ty) => {
                <[$Bound]>::expand(cells, builder).expand
            };
        }
        let cells = with_cell_type!(T, method, expand);
        let faults = <[Atomic<u32>]>::expand(faults, builder).expand;
        // Only signed integers count wraps, and a shader may bind only a few buffers.
        let wraps = match is_signed::<T>() {
            true => <[Atomic<u32>]>::expand(wraps, builder).expand,
            false => faults,
        };
        BinsExpand {
            integers: cells.into(),
            pairs: cells.into(),
            doubles: cells.into(),
            atomic: cells.into(),
            atomic_bits: cells.into(),
            words: cells.into(),
            faults: faults.into(),
            wraps: wraps.into(),
            len: usize::expand(&(), builder),
            first_bound: usize::expand(&(), builder),
            bound_len: usize::expand(&(), builder),
            copy_stride: usize::expand(&(), builder),
            finds_scale: usize::expand(&(), builder),
            copy_start: NativeExpand::from(0usize).into_mut(&builder.scope),
            raised: NativeExpand::from(0u32).into_mut(&builder.scope),
            method: *method,
        }
    }
}
