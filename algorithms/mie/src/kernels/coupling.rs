//! The field of every sphere's waves at every other sphere, with nothing stored for a pair:
//! rotate the source's coefficients until the pair lies along z, translate, and rotate back.
//!
//! At most the order is fixed at compile time. On a CPU, LLVM unrolls what pays: unrolling every loop
//! here doubles the time to compile and gains nothing. A GPU needs it, for [`Room::Registers`].

use super::quad::{Quad, complex_at, complex_zero, quad_of, rotate, set_complex};
use super::room::{Room, order_and_quads, private_array, share};
use super::space::{Bearing, fill_powers, first_value, wave};
use crate::basis::values_per_sphere;
use crate::limits::MOST_CLUSTER_ORDER;
use crate::tables;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The orders above 2L from which the ratios of Bessel functions are run down.
pub fn run_in(order: usize) -> usize {
    10 + (8.0 * (2.0 * order as f64).cbrt()) as usize
}

/// An upper bound on the loop steps of one pair.
pub fn steps(order: usize) -> usize {
    let rotations: usize = (1..=order)
        .map(|l| 2 * (l + 2) * (l + 2) + 6 * (l + 2))
        .sum();
    let translations: usize = (1..=order)
        .map(|l| (order + 1 - l) * ((l + 1) * (l + 2) + 1))
        .sum();
    rotations + translations + 8 * order + run_in(order)
}

/// gₚ = hₚ(z)·ρ^(p+1), which cannot overflow; 0 for a sphere with itself.
#[cube]
fn outgoing<F: Real, N: Size>(
    radial: &mut [Vector<F, N>],
    z: Vector<F, N>,
    rho: Vector<F, N>,
    apart: Vector<bool, N>,
    order: usize,
) {
    let (unit, step) = (
        wave::<F, N>(z),
        select_many(apart, rho / z, constant::<F, N>(0.0)),
    );
    let mut before = Complex::<F, N>::new(unit.im, -unit.re).scale(step);
    let mut last = before * Complex::<F, N>::new(step, -rho);
    set_complex::<F, N>(radial, 0usize, before);
    for p in 1..2 * order + 1 {
        set_complex::<F, N>(radial, p, last);
        let next =
            last.scale(step * Vector::new(F::cast_from(2 * p + 1))) - before.scale(rho * rho);
        before = last;
        last = next;
    }
}

/// jₚ(z): upwards while p ≤ z, where that is stable, and beyond by the ratios jₚ/jₚ₋₁, run downwards.
#[cube]
fn regular<F: Real, N: Size>(
    radial: &mut [Vector<F, N>],
    z: Vector<F, N>,
    order: usize,
    run_in: usize,
) {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    let top = 2 * order + run_in;
    let mut ratio = zero;
    for done in 0..top {
        let p = Vector::<F, N>::new(F::cast_from(top - done));
        let near = min(z, p);
        ratio = near / (p + p + one - near * ratio);
        radial[2 * min(top - done, 2 * order)] = ratio;
    }
    let is_tiny = z.less_than(&constant::<F, N>(1e-12));
    let (unit, inverse) = (wave::<F, N>(z), one / select_many(is_tiny, one, z));
    let mut before = unit.re * inverse;
    let mut last = select_many(is_tiny, one, unit.im * inverse);
    set_complex::<F, N>(radial, 0usize, Complex::<F, N>::new(last, zero));
    for order in 1..2 * order + 1 {
        let p = Vector::<F, N>::new(F::cast_from(order));
        let next = select_many(
            p.less_equal(&z),
            (p + p - one) * inverse * last - before,
            radial[2 * order] * last,
        );
        set_complex::<F, N>(radial, order, Complex::<F, N>::new(next, zero));
        before = last;
        last = next;
    }
}

/// Row `row` of the quarter turn R, or of its transpose, times one order's coefficients.
/// The quads lie `apart`. An entry joins cosines where l + row + column is even, and sines where it is odd.
#[cube]
fn quarter_turn<F: Real, N: Size>(
    from: &[Vector<F, N>],
    first: usize,
    turns: &[F],
    l: usize,
    row: usize,
    #[comptime] transposed: bool,
    #[comptime] apart: usize,
) -> (Quad<F, N>, Quad<F, N>) {
    let table = l * (l + 1) * (2 * l + 1) / 6 + if transposed { row } else { row * (l + 1) };
    let stride = if transposed { l + 1 } else { 1usize.runtime() };
    let parity = (l + row) % 2;
    let mut cosine = Quad::<F, N>::zero();
    let mut sine = Quad::<F, N>::zero();
    for half in 0..(l + 2 - parity) / 2 {
        let column = 2 * half + parity;
        cosine = cosine.add_scaled(
            Quad::<F, N>::at(from, (first + 2 * column) * apart),
            Vector::new(turns[table + column * stride]),
        );
        if row > 0 && column < l {
            sine = sine.add_scaled(
                Quad::<F, N>::at(from, (first + 2 * column + 3) * apart),
                Vector::new(turns[table + (column + 1) * stride]),
            );
        }
    }
    (cosine, sine)
}

/// The rotation about y by the angle whose multiples are in `polar`: R·(rotation about z)·Rᵀ.
#[cube]
fn tilt<F: Real, N: Size>(
    work: &mut [Vector<F, N>],
    polar: &[Vector<F, N>],
    sign: Vector<F, N>,
    turns: &[F],
    order: usize,
    #[comptime] most: usize,
    #[comptime] room: Room,
) {
    let apart = comptime!(room.stride());
    let mut turned = private_array::<Vector<F, N>>(comptime!(8 * (most + 1)), room);
    #[unroll(room.unrolls())]
    for l in 1..=order {
        #[unroll(room.unrolls())]
        for m in 0..=l {
            let (mut cosine, mut sine) =
                quarter_turn::<F, N>(&*work, quad_of(l, 0usize), turns, l, m, true, apart);
            if m > 0 {
                let turn = complex_at::<F, N>(polar, m);
                let rotated =
                    rotate::<F, N>(cosine, sine, Complex::<F, N>::new(turn.re, turn.im * sign));
                cosine = rotated.0;
                sine = rotated.1;
            }
            cosine.put(turned.as_mut_slice(), 2 * m);
            sine.put(turned.as_mut_slice(), 2 * m + 1);
        }
        #[unroll(room.unrolls())]
        for m in 0..=l {
            let (cosine, sine) =
                quarter_turn::<F, N>(turned.as_slice(), 0usize, turns, l, m, false, 1usize);
            cosine.put(work, quad_of(l, m) * apart);
            sine.put(work, (quad_of(l, m) + 1) * apart);
        }
    }
}

/// The translation along z. It keeps m and the helicity h, with the factor A + h·B for +m and
/// A − h·B for −m, where A and B/i are sums of gₚ·ρ^(l₁+l₂−p) over even and odd l₁ + l₂ + p.
#[cube]
fn translate<F: Real, N: Size>(
    work: &mut [Vector<F, N>],
    moved: &mut [Vector<F, N>],
    radial: &[Vector<F, N>],
    rho: Vector<F, N>,
    shifts: &[F],
    order: usize,
    #[comptime] most: usize,
    #[comptime] room: Room,
) {
    let apart = comptime!(room.stride());
    let mut scaled = private_array::<Vector<F, N>>(4 * most + 2, room);
    #[unroll(room.unrolls())]
    for l in 1..=order {
        #[unroll(room.unrolls())]
        for m in 0..=l {
            let at = quad_of(l, m) * apart;
            if m > 0 {
                let (cosine, sine) = (
                    Quad::<F, N>::at(&*work, at),
                    Quad::<F, N>::at(&*work, at + apart).times_i(),
                );
                cosine.difference(sine).put(work, at);
                cosine.sum(sine).put(work, at + apart);
            }
            Quad::<F, N>::zero().put(moved, at);
            Quad::<F, N>::zero().put(moved, at + apart);
        }
    }
    let mut table = 0usize;
    #[unroll(room.unrolls())]
    for high in 1..=order {
        #[unroll(room.unrolls())]
        for low in 1..=high {
            let mut power = constant::<F, N>(1.0);
            #[unroll(room.unrolls())]
            for half in 0..=low {
                let q = 2 * (low - half);
                set_complex::<F, N>(
                    scaled.as_mut_slice(),
                    q,
                    complex_at::<F, N>(radial, high - low + q).scale(power),
                );
                if q > 0 {
                    set_complex::<F, N>(
                        scaled.as_mut_slice(),
                        q - 1,
                        complex_at::<F, N>(radial, high - low + q - 1).scale(power * rho),
                    );
                }
                power *= rho * rho;
            }
            #[unroll(room.unrolls())]
            for m in 0..=low {
                let mut even =
                    complex_at::<F, N>(scaled.as_slice(), 0usize).scale(Vector::new(shifts[table]));
                let mut odd = complex_zero::<F, N>();
                #[unroll(room.unrolls())]
                for half in 0..low {
                    let (q, at) = (2 * half + 1, table + 2 * half + 1);
                    if m > 0 {
                        let (g, factor) = (
                            complex_at::<F, N>(scaled.as_slice(), q),
                            Vector::new(shifts[at]),
                        );
                        odd = Complex::<F, N>::new(
                            fma(-g.im, factor, odd.re),
                            fma(g.re, factor, odd.im),
                        );
                    }
                    let (g, factor) = (
                        complex_at::<F, N>(scaled.as_slice(), q + 1),
                        Vector::new(shifts[at + 1]),
                    );
                    even = Complex::<F, N>::new(
                        fma(g.re, factor, even.re),
                        fma(g.im, factor, even.im),
                    );
                }
                table += 2 * low + 1;
                let (with, against) = (even + odd, even - odd);
                add_translated::<F, N>(moved, &*work, high, low, m, with, against, apart);
                if low < high {
                    let sign = Vector::new(select(
                        (high + low) % 2 == 0,
                        F::from_int(1),
                        F::from_int(-1),
                    ));
                    add_translated::<F, N>(
                        moved,
                        &*work,
                        low,
                        high,
                        m,
                        with.scale(sign),
                        against.scale(sign),
                        apart,
                    );
                }
            }
        }
    }
    #[unroll(room.unrolls())]
    for l in 1..=order {
        Quad::<F, N>::at(&*moved, quad_of(l, 0usize) * apart).put(work, quad_of(l, 0usize) * apart);
        #[unroll(room.unrolls())]
        for m in 1..=l {
            let at = quad_of(l, m) * apart;
            let (up, down) = (
                Quad::<F, N>::at(&*moved, at),
                Quad::<F, N>::at(&*moved, at + apart),
            );
            up.sum(down).put(work, at);
            up.difference(down).times_i().put(work, at + apart);
        }
    }
}

#[cube]
fn add_translated<F: Real, N: Size>(
    moved: &mut [Vector<F, N>],
    work: &[Vector<F, N>],
    to: usize,
    from: usize,
    m: usize,
    with: Complex<F, N>,
    against: Complex<F, N>,
    #[comptime] apart: usize,
) {
    let (to, from) = (quad_of(to, m) * apart, quad_of(from, m) * apart);
    Quad::<F, N>::at(&*moved, to)
        .add_times(Quad::<F, N>::at(work, from), with, against)
        .put(moved, to);
    if m > 0 {
        Quad::<F, N>::at(&*moved, to + apart)
            .add_times(Quad::<F, N>::at(work, from + apart), against, with)
            .put(moved, to + apart);
    }
}

/// A private array that holds a table, if there is one.
#[cube]
fn constants<F: Real>(#[comptime] table: Option<Vec<f64>>) -> Array<F> {
    let table = comptime!(table.unwrap_or(vec![0.0]));
    let mut array = Array::<F>::new(comptime!(table.len()));
    #[unroll]
    for at in 0..comptime!(table.len()) {
        array[at] = constant::<F, Const<1>>(comptime!(table[at])).extract(0usize);
    }
    array
}

/// σWσ·u, or J·u if `is_regular`, for an item of one member, one slice of the sources and one tile
/// of targets. A pass takes the sources `from..to` of each slice, and adds to the passes before.
///
/// `members` pairs each vector's place in `input` with its scene. `ratios` has σₗ/σₗ₋₁ for each scene
/// and sphere. With ρ = min(1, kd/L), each side is scaled by σₗ·ρ^(−l−½), which keeps f32 in range.
/// The two spilt buffers are the scratch of [`Room::Buffers`]. With no `fixed_order`, it serves any `order`.
#[cube(launch)]
pub fn couple<F: Real, N: Size>(
    items: Items,
    members: &Buffer<u32>,
    wavenumbers: &Buffer<F>,
    targets: &Buffer<Vector<F, N>>,
    sources: &Buffer<F>,
    target_ratios: &Buffer<Vector<F, N>>,
    source_ratios: &Buffer<F>,
    turns: &Buffer<F>,
    shifts: &Buffer<F>,
    input: &Buffer<F>,
    partial: &mut Buffer<Vector<F, N>>,
    spilt_work: &mut Buffer<Vector<F, N>>,
    spilt_moved: &mut Buffer<Vector<F, N>>,
    spheres: u32,
    per_slice: u32,
    from: u32,
    to: u32,
    is_regular: u32,
    run_in: u32,
    order: u32,
    #[comptime] fixed_order: Option<usize>,
    #[comptime] room: Room,
) {
    let most = comptime!(fixed_order.unwrap_or(MOST_CLUSTER_ORDER));
    let most_values = comptime!(values_per_sphere(most));
    let (order, quads) = order_and_quads(order, fixed_order);
    let values = 4 * quads;
    let run_in = if comptime!(fixed_order.is_some()) {
        comptime!(self::run_in(most)).runtime()
    } else {
        run_in as usize
    };
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    let tiles = (spheres as usize).div_ceil(N::value());
    let is_spilt = comptime!(room == Room::Buffers);
    let stride = comptime!(room.stride());
    let private = comptime!(room.private_len(most_values));
    // In registers the tables are constants; loaded, they would take as many registers again.
    let own_turns = constants::<F>(comptime!(
        room.unrolls().then(|| tables::quarter_turns(most))
    ));
    let own_shifts = constants::<F>(comptime!(room.unrolls().then(|| tables::shifts(most))));
    let turns = if comptime!(room.unrolls()) {
        own_turns.as_slice()
    } else {
        &turns[0..turns.len()]
    };
    let shifts = if comptime!(room.unrolls()) {
        own_shifts.as_slice()
    } else {
        &shifts[0..shifts.len()]
    };
    let mut own_total = private_array::<Vector<F, N>>(private, room);
    let mut own_work = private_array::<Vector<F, N>>(private, room);
    let mut own_moved = private_array::<Vector<F, N>>(private, room);
    let mut azimuth = private_array::<Vector<F, N>>(2 * most + 2, room);
    let mut polar = private_array::<Vector<F, N>>(2 * most + 2, room);
    let mut radial = private_array::<Vector<F, N>>(4 * most + 2, room);
    for item in items.start()..items.end() {
        let (member, slice, tile) = items.position(item);
        let (place, scene) = (
            members[2 * member] as usize,
            members[2 * member + 1] as usize,
        );
        let (begin, end) = share(item, most_values);
        let total = if is_spilt {
            &mut partial[item * values..(item + 1) * values]
        } else {
            own_total.as_mut_slice()
        };
        let work = if is_spilt {
            &mut spilt_work[begin..end]
        } else {
            own_work.as_mut_slice()
        };
        let moved = if is_spilt {
            &mut spilt_moved[begin..end]
        } else {
            own_moved.as_mut_slice()
        };
        if from == 0 || !is_spilt.runtime() {
            #[unroll(room.unrolls())]
            for quad in 0..quads {
                Quad::<F, N>::zero().put(total, quad);
            }
        }
        let start = slice * per_slice as usize;
        for source in start + from as usize..min(start + to as usize, spheres as usize) {
            let bearing = Bearing::<F, N>::between(targets, tile, sources, source);
            fill_powers::<F, N>(polar.as_mut_slice(), bearing.polar, order);
            fill_powers::<F, N>(
                azimuth.as_mut_slice(),
                Complex::<F, N>::new(-bearing.azimuth.im, bearing.azimuth.re),
                order,
            );
            let z = bearing.distance * Vector::new(wavenumbers[scene]);
            let mut rho = one;
            if is_regular == 0 {
                let apart = z.greater_than(&zero);
                let highest = Vector::<F, N>::new(F::cast_from(order));
                let z = select_many(apart, z, highest);
                rho = min(z * (one / highest), one);
                outgoing::<F, N>(radial.as_mut_slice(), z, rho, apart, order);
            } else {
                regular::<F, N>(radial.as_mut_slice(), z, order, run_in);
            }
            let per_rho = one / rho;

            let first = place * tiles * values * N::value() + first_value::<N>(source, values);
            let first_ratio = scene * tiles * order * N::value() + first_value::<N>(source, order);
            let mut scale = per_rho;
            #[unroll(room.unrolls())]
            for l in 1..=order {
                scale *= per_rho
                    * Vector::new(select(
                        is_regular == 0,
                        source_ratios[first_ratio + (l - 1) * N::value()],
                        F::from_int(1),
                    ));
                Quad::<F, N>::of_sphere(input, first, quad_of(l, 0usize))
                    .scale(scale)
                    .put(work, quad_of(l, 0usize) * stride);
                #[unroll(room.unrolls())]
                for m in 1..=l {
                    let (at, turn) = (
                        quad_of(l, m),
                        complex_at::<F, N>(azimuth.as_slice(), m).scale(scale),
                    );
                    let (cosine, sine) = rotate::<F, N>(
                        Quad::<F, N>::of_sphere(input, first, at),
                        Quad::<F, N>::of_sphere(input, first, at + 1),
                        turn,
                    );
                    cosine.put(work, at * stride);
                    sine.put(work, (at + 1) * stride);
                }
            }
            // A loop, so that the tilt is compiled once.
            for pass in 0..2u32 {
                tilt::<F, N>(
                    work,
                    polar.as_slice(),
                    select(pass == 0, one, -one),
                    turns,
                    order,
                    most,
                    room,
                );
                if pass == 0 {
                    translate::<F, N>(
                        work,
                        moved,
                        radial.as_slice(),
                        rho,
                        shifts,
                        order,
                        most,
                        room,
                    );
                }
            }
            scale = one;
            #[unroll(room.unrolls())]
            for l in 1..=order {
                scale *= per_rho
                    * select(
                        is_regular == 0,
                        target_ratios[(scene * tiles + tile) * order + l - 1],
                        one,
                    );
                #[unroll(room.unrolls())]
                for m in 0..=l {
                    let (at, turn) = (
                        quad_of(l, m),
                        complex_at::<F, N>(azimuth.as_slice(), m).scale(scale),
                    );
                    let cosine = Quad::<F, N>::at(&*work, at * stride);
                    let mut sum = Quad::<F, N>::at(&*total, at).add_scaled(cosine, turn.re);
                    if m > 0 {
                        let sine = Quad::<F, N>::at(&*work, (at + 1) * stride);
                        sum = sum.add_scaled(sine, -turn.im);
                        Quad::<F, N>::at(&*total, at + 1)
                            .add_scaled(sine, turn.re)
                            .add_scaled(cosine, turn.im)
                            .put(total, at + 1);
                    }
                    sum.put(total, at);
                }
            }
        }
        if comptime!(!is_spilt) {
            #[unroll(room.unrolls())]
            for quad in 0..quads {
                let mut sum = Quad::<F, N>::at(own_total.as_slice(), quad);
                if from > 0 {
                    sum = sum.sum(Quad::<F, N>::at(&*partial, item * quads + quad));
                }
                sum.put(partial, item * quads + quad);
            }
        }
    }
}
