//! An accumulator's bins inside a kernel.

use super::strategy::Method;
use crate::{Element, Real, fixed};
use cubecl::prelude::*;

/// Positions among the fault flags.
pub(super) const NO_SUCH_BIN: usize = 0;
pub(super) const LOOPS_CUT: usize = 1;

/// The bins that a [`Scatter`](super::Scatter) adds to.
#[derive(CubeType)]
pub struct Bins<T: Element> {
    // One buffer under four types. It is bound as the type that `method` uses.
    plain: Box<[T::Sum]>,
    atomic: Box<[Atomic<T::Sum>]>,
    words: Box<[Atomic<u32>]>,
    wide_words: Box<[Atomic<u64>]>,
    faults: Box<[Atomic<u32>]>,
    len: usize,
    copy_len: usize,
    copy_start: usize,
    #[cube(comptime)]
    method: Method,
}

#[cube]
impl<T: Element> Bins<T> {
    /// bins\[bin\] += value
    pub fn add(&mut self, bin: usize, value: T) {
        let wide = comptime!(size_of::<T>() == 8);
        let value = T::Sum::cast_from(value);
        let cell = self.copy_start + bin;
        if bin >= self.len {
            self.faults[NO_SUCH_BIN].store(1u32);
        } else if comptime!(self.method == Method::Private) {
            self.plain[cell] += value;
        } else if comptime!(self.method == Method::Add) {
            self.atomic[cell].fetch_add(value);
        } else if comptime!(self.method == Method::AddWords) {
            fixed::atomic_add::<f64>(&self.words, cell, i64::reinterpret(value));
        } else if comptime!(wide) {
            add_by_swaps::<T::Sum, u64>(&self.wide_words[cell], value, self.method);
        } else {
            add_by_swaps::<T::Sum, u32>(&self.words[cell], value, self.method);
        }
    }

    pub(super) fn use_copy(&mut self, copy: usize) {
        self.copy_start = copy * self.copy_len;
    }

    /// Once a unit has used up Mesa's allowance of iterations, each later loop ends after one.
    /// Retries under contention count against it, so no bound on the host can rule that out.
    pub(super) fn check_loops_still_run(&mut self) {
        // Always 0b11 or 0b111, but the compiler cannot tell which, and so keeps the loop.
        let goal = ((self.len & 1) << 2) | 3;
        let mut reached = 0usize;
        while reached < goal {
            reached = 2 * reached + 1;
        }
        if reached != goal {
            self.faults[LOOPS_CUT].store(1u32);
        }
    }
}

#[cube]
impl<F: Real> Bins<F> {
    /// Adds re + i·im to complex bin number `bin`, which is the bins 2·bin and 2·bin + 1.
    pub fn add_complex(&mut self, bin: usize, re: F, im: F) {
        self.add(2 * bin, re);
        self.add(2 * bin + 1, im);
    }
}

/// cell += value, where the cell holds the bits of a `T`.
#[cube]
fn add_by_swaps<T: Element, W: Int>(cell: &Atomic<W>, value: T, #[comptime] method: Method) {
    let zero = W::from_int(0);
    if comptime!(method == Method::CompareExchange) {
        let mut expected = cell.load();
        loop {
            let found = cell
                .compare_exchange_weak(expected, W::reinterpret(T::reinterpret(expected) + value));
            if found == expected {
                break;
            }
            expected = found;
        }
    } else {
        // Take the sum out and put it back larger. What another unit left there meanwhile comes
        // out in exchange, and is added next.
        let mut held = W::reinterpret(value);
        while held != zero {
            let sum = T::reinterpret(cell.exchange(zero)) + T::reinterpret(held);
            held = cell.exchange(W::reinterpret(sum));
        }
    }
}

/// The host's side of [`Bins`].
pub struct BinsArg {
    pub(super) cells: BufferArg,
    pub(super) faults: BufferArg,
    pub(super) len: usize,
    pub(super) copy_len: usize,
    pub(super) method: Method,
}

impl<T: Element> LaunchArg for Bins<T> {
    type RuntimeArg = BinsArg;
    type CompilationArg = (Method, BufferCompilationArg, BufferCompilationArg);

    fn register(arg: BinsArg, launcher: &mut KernelLauncher) -> Self::CompilationArg {
        let cells = match arg.method {
            Method::AddWords => <[u32]>::register(arg.cells, launcher),
            _ => <[T::Sum]>::register(arg.cells, launcher),
        };
        let faults = <[u32]>::register(arg.faults, launcher);
        <usize as LaunchArg>::register(arg.len, launcher);
        <usize as LaunchArg>::register(arg.copy_len, launcher);
        (arg.method, cells, faults)
    }

    fn expand(
        (method, cells, faults): &Self::CompilationArg,
        builder: &mut KernelBuilder,
    ) -> BinsExpand<T> {
        let cells = match method {
            Method::Private => <[T::Sum]>::expand(cells, builder).expand,
            Method::Add => <[Atomic<T::Sum>]>::expand(cells, builder).expand,
            Method::CompareExchange | Method::Exchange if size_of::<T>() == 8 => {
                <[Atomic<u64>]>::expand(cells, builder).expand
            }
            _ => <[Atomic<u32>]>::expand(cells, builder).expand,
        };
        BinsExpand {
            plain: cells.into(),
            atomic: cells.into(),
            words: cells.into(),
            wide_words: cells.into(),
            faults: <Box<[Atomic<u32>]>>::expand(faults, builder),
            len: usize::expand(&(), builder),
            copy_len: usize::expand(&(), builder),
            copy_start: NativeExpand::from(0usize).into_mut(&builder.scope),
            method: *method,
        }
    }
}
