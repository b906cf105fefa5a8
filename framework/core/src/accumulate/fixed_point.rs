//! A float sum as a long integer, which atomic additions make exactly, in any order.
//!
//! A cell is a scale word, then the integer in two's complement, the lowest word first. The
//! integer counts 2⁻³² ulp of the cell's largest term, so 2³² terms lose less than one such ulp.
//! The scale word's upper half is that term's biased exponent, which a first pass over the terms
//! finds. Its lower half is the exponent that the integer is in, or 0 while that is empty.
//!
//! Once a cell has had a term that is not finite, its first two words only count the terms that
//! were +∞ and −∞. NaN is both.

use super::faults::{CELL_FULL, TERM_CHANGED, TERM_NOT_FINITE};
use crate::launch::Items;
use crate::math::float::{infinity, nan_if, negate_if, scale};
use crate::{Buffer, Real};
use cubecl::prelude::*;

/// The words of a cell, a whole number of `F`. The integer has room for 2³⁸ terms or more.
pub(super) const fn cell_words<F>() -> usize {
    size_of::<F>() / 2 + 2
}

const fn fraction_bits<F: Real>() -> i64 {
    F::MANTISSA_DIGITS as i64 - 1
}

/// The biased exponent of infinity and NaN.
const fn not_finite<F: Real>() -> u32 {
    2 * F::MAX_EXP as u32 - 1
}

/// (m, e) with |term| = m·2^(e − bias − fraction bits), from the term's bits.
#[cube]
fn significand_and_exponent<F: Real, W: Int>(bits: W) -> (W, u32) {
    let leading_one = W::from_int(comptime!(1 << fraction_bits::<F>()));
    let field = u32::cast_from(bits >> W::from_int(comptime!(fraction_bits::<F>())))
        & comptime!(not_finite::<F>());
    let fraction = bits & (leading_one - W::from_int(1));
    (
        select(field == 0, fraction, fraction | leading_one),
        max(field, 1u32),
    )
}

/// x·2⁻ᵏ, rounded down. A shift by the width or more is undefined.
#[cube]
fn shifted_down<W: Int>(x: W, k: u32) -> W {
    x >> W::cast_from(min(k, comptime!(8 * size_of::<W>() as u32 - 1)))
}

/// In the first pass, the cell's exponent = max(that, the term's). In the second, the term is added.
/// Returns the faults to raise.
#[cube]
pub(super) fn take<F: Real, W: Int>(
    words: &[Atomic<u32>],
    cell: usize,
    bits: W,
    finds_scale: bool,
) -> u32 {
    let at = cell * comptime!(cell_words::<F>());
    let (_, exponent) = significand_and_exponent::<F, W>(bits);
    let held = words[at].load();
    let wanted = select(
        finds_scale,
        (exponent << 16) | (held & 0xffff),
        (held >> 16) * 0x1_0001,
    );
    if wanted > held {
        words[at].fetch_max(wanted);
    }
    let mut raised = select(
        exponent == comptime!(not_finite::<F>()),
        TERM_NOT_FINITE,
        0u32,
    );
    if !finds_scale {
        raised |= add::<F, W>(words, at, held, bits);
    }
    raised
}

/// Between the passes: integer ·= 2^(its exponent − the cell's), for the terms of earlier calls.
#[cube(launch)]
pub(super) fn rescale<F: Real>(cells: Items, words: &mut Buffer<u32>) {
    let len = comptime!(cell_words::<F>());
    for cell in cells.start()..cells.end() {
        let at = cell * len;
        let wanted = words[at] >> 16;
        let used = words[at] & 0xffff;
        if used != 0 && used != wanted {
            let whole = ((wanted - used) / 32) as usize;
            let part = (wanted - used) % 32;
            let sign = 0u32 - (words[at + len - 1] >> 31);
            #[unroll]
            for k in 1..len {
                let low = word_or_sign(&*words, at, k + whole, sign, len);
                let high = word_or_sign(&*words, at, k + whole + 1, sign, len);
                let shifted = (low >> part) | ((high << 1) << (31 - part));
                words[at + k] = select(wanted == comptime!(not_finite::<F>()), 0u32, shifted);
            }
            words[at] = (wanted << 16) | wanted;
        }
    }
}

#[cube]
fn word_or_sign(words: &[u32], at: usize, k: usize, sign: u32, #[comptime] len: usize) -> u32 {
    select(k < len, words[at + min(k, len - 1)], sign)
}

/// integer += ±m·2^(32 + e − the cell's exponent), rounded towards 0. Returns the
/// faults to raise.
#[cube]
fn add<F: Real, W: Int>(words: &[Atomic<u32>], at: usize, held: u32, bits: W) -> u32 {
    let len = comptime!(cell_words::<F>());
    let (significand, exponent) = significand_and_exponent::<F, W>(bits);
    let minus = u32::cast_from(bits >> W::from_int(comptime!(8 * size_of::<W>() as i64 - 1)));
    let largest = held >> 16;
    let mut raised = select(exponent > largest, TERM_CHANGED, 0u32);
    let below = largest - min(exponent, largest);
    let whole = shifted_down::<W>(significand, below);
    let guard = select(
        below < 32,
        (u32::cast_from(significand) << 1) << (31 - min(below, 31u32)),
        u32::cast_from(shifted_down::<W>(significand, max(below, 32u32) - 32)),
    );
    let is_nan = significand != W::from_int(comptime!(1 << fraction_bits::<F>()));
    // −x = !x + 1. Words that come to 0 are skipped, so a term takes one to three atomics.
    let mut carry = minus;
    #[unroll]
    for k in 1..len {
        let mut digit = 0u32;
        if comptime!(k == 1) {
            digit = guard;
        } else if comptime!(4 * (k - 1) <= size_of::<W>()) {
            digit = u32::cast_from(whole >> W::from_int(comptime!(32 * (k as i64 - 2))));
        }
        let mut part = (digit ^ (0u32 - minus)) + carry;
        carry = u32::cast_from(part < carry);
        if largest == comptime!(not_finite::<F>()) {
            part = u32::cast_from(below == 0 && (is_nan || minus + 1 == k as u32));
        }
        if part != 0 {
            let sum = words[at + k].fetch_add(part) + part;
            carry = u32::cast_from(sum < part);
            if comptime!(k == len - 1) {
                raised |= select(sum + 0x4000_0000u32 >= 0x8000_0000u32, CELL_FULL, 0u32);
            }
        }
    }
    raised
}

/// The cell's sum, integer·2^(exponent − bias − fraction bits − 32). `C` is u32.
#[cube]
pub(super) fn value<F: Real, C: Numeric>(words: &[C], cell: usize) -> F {
    let len = comptime!(cell_words::<F>());
    let at = cell * len;
    let exponent = u32::cast_from(words[at]) & 0xffff;
    let minus = u32::cast_from(words[at + len - 1]) >> 31;
    let mut magnitude = F::from_int(0);
    let mut carry = minus;
    #[unroll]
    for k in 1..len {
        let digit = (u32::cast_from(words[at + k]) ^ (0u32 - minus)) + carry;
        carry = u32::cast_from(digit < carry);
        let weight = comptime!(F::narrow(2f64.powi(32 * (k as i32 - 2)))).runtime();
        magnitude += F::cast_from(digit) * weight;
    }
    let bias = F::from_int(comptime!(F::MAX_EXP as i64 - 1 + fraction_bits::<F>()));
    let power = Vector::<F, Const<1>>::new(F::cast_from(exponent) - bias);
    let mut sum = scale::<F, Const<1>>(Vector::new(magnitude), power);
    sum = negate_if::<F, Const<1>>(Vector::new(minus == 1), sum);
    if exponent == comptime!(not_finite::<F>()) {
        let has_plus = u32::cast_from(words[at + 1]) != 0;
        let has_minus = u32::cast_from(words[at + 2]) != 0;
        let infinite = negate_if::<F, Const<1>>(Vector::new(has_minus), infinity::<F, Const<1>>());
        sum = nan_if::<F, Const<1>>(Vector::new(has_plus && has_minus), infinite);
    }
    sum.extract(0usize)
}
