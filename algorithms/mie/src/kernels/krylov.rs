//! The vector operations of a batch of GMRES solves. `members` pairs each unfinished solve's place
//! with its scene. A vector has `len` complex lane-vectors, and a solve has `rows` in the basis.

use super::quad::{Quad, add_product, complex_at, complex_zero};
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use scicube_core::reduce::cube;

#[cube]
fn broadcast<F: Real, N: Size>(values: &[F], number: usize) -> Complex<F, N> {
    Complex::<F, N>::new(
        Vector::new(values[2 * number]),
        Vector::new(values[2 * number + 1]),
    )
}

/// Writes A·z = z − (T/σ²)·Σ`partial` into a row of the basis; with `right_sides`, if `is_residual`,
/// b − A·z. T mixes the helicities: `responses` has its like and unlike factors for each order.
/// An item is one quad of one tile of one member.
#[cube(launch)]
pub fn apply<F: Real, N: Size>(
    items: Items,
    members: &Buffer<u32>,
    orders: &Buffer<u32>,
    responses: &Buffer<Vector<F, N>>,
    partial: &Buffer<Vector<F, N>>,
    input: &Buffer<Vector<F, N>>,
    right_sides: &Buffer<Vector<F, N>>,
    basis: &mut Buffer<Vector<F, N>>,
    tiles: u32,
    quads: u32,
    order: u32,
    slices: u32,
    rows: u32,
    row: u32,
    is_residual: u32,
) {
    let all_quads = (tiles * quads) as usize;
    for item in items.start()..items.end() {
        let (member, tile, quad) = items.position(item);
        let (place, scene) = (
            members[2 * member] as usize,
            members[2 * member + 1] as usize,
        );
        let own = tile * quads as usize + quad;
        let mut sum = Quad::<F, N>::zero();
        for slice in 0..slices as usize {
            sum = sum.difference(Quad::<F, N>::at(
                partial,
                (member * slices as usize + slice) * all_quads + own,
            ));
        }
        let t = Quad::<F, N>::at(
            responses,
            (scene * tiles as usize + tile) * order as usize + orders[quad] as usize - 1,
        );
        let mut result = Quad::<F, N>::at(input, place * all_quads + own)
            .add_times(sum, t.plus, t.plus)
            .add_times(Quad::<F, N>::new(sum.minus, sum.plus), t.minus, t.minus);
        if is_residual != 0 {
            result = Quad::<F, N>::at(right_sides, place * all_quads + own).difference(result);
        }
        result.put(
            basis,
            (place * rows as usize + row as usize) * all_quads + own,
        );
    }
}

/// Parts of ⟨vᵢ, v_row⟩, for an item of one member, one i and one part. A part's terms start at
/// `part`·`part_stride` and lie `term_stride` apart, so that a GPU's loads can coalesce.
#[cube(launch)]
pub fn dot_parts<F: Real, N: Size>(
    items: Items,
    members: &Buffer<u32>,
    basis: &Buffer<Vector<F, N>>,
    parts: &mut Buffer<F>,
    len: u32,
    rows: u32,
    row: u32,
    part_stride: u32,
    term_stride: u32,
    terms: u32,
) {
    for item in items.start()..items.end() {
        let (member, other, part) = items.position(item);
        let first = members[2 * member] as usize * rows as usize;
        let (left, right) = (
            (first + other) * len as usize,
            (first + row as usize) * len as usize,
        );
        let start = part * part_stride as usize;
        let mut sum = complex_zero::<F, N>();
        for at in range_stepped(
            start,
            min(start + (terms * term_stride) as usize, len as usize),
            term_stride as usize,
        ) {
            sum = sum
                + complex_at::<F, N>(basis, left + at).conj()
                    * complex_at::<F, N>(basis, right + at);
        }
        let mut re = F::from_int(0);
        let mut im = F::from_int(0);
        #[unroll]
        for lane in 0..N::value() {
            re += sum.re.extract(lane);
            im += sum.im.extract(lane);
        }
        parts[2 * item] = re;
        parts[2 * item + 1] = im;
    }
}

/// Adds up each product's `count` parts; an item is a real or an imaginary part, for so many `units`.
#[cube(launch)]
pub fn add_parts<F: Real>(
    items: Items,
    parts: &Buffer<F>,
    products: &mut Buffer<F>,
    count: u32,
    #[comptime] units: usize,
) {
    if comptime!(units > 1) {
        let item = items.of_cube();
        let sum = cube::sum::<F>(
            some_parts::<F>(parts, item, UNIT_POS as usize, count as usize, units),
            units,
        );
        if UNIT_POS == 0 && items.cube_is_live() {
            products[item] = sum;
        }
    } else {
        for item in items.start()..items.end() {
            products[item] = some_parts::<F>(parts, item, 0usize, count as usize, units);
        }
    }
}

#[cube]
fn some_parts<F: Real>(
    parts: &[F],
    item: usize,
    first: usize,
    count: usize,
    #[comptime] step: usize,
) -> F {
    let mut sum = F::from_int(0);
    for part in range_stepped(first, count, step) {
        sum += parts[2 * (item / 2 * count + part) + item % 2];
    }
    sum
}

/// What [`subtract`] starts from and ends with.
pub const KEEP: u32 = 0;
pub const NORMALISE: u32 = 1;
pub const FROM_ZERO: u32 = 2;

/// v_row −= Σ hᵢ·vᵢ over i below `row`, also written to `copy`. `products` has `row` + 1 numbers h a
/// member; the last is ‖v_row‖² before, which gives its norm after. An item is one quad.
#[cube(launch)]
pub fn subtract<F: Real, N: Size>(
    items: Items,
    members: &Buffer<u32>,
    products: &Buffer<F>,
    basis: &mut Buffer<Vector<F, N>>,
    copy: &mut Buffer<Vector<F, N>>,
    quads: u32,
    rows: u32,
    row: u32,
    mode: u32,
) {
    let (quads, row, zero) = (quads as usize, row as usize, F::from_int(0));
    for item in items.start()..items.end() {
        let (_, member, quad) = items.position(item);
        let place = members[2 * member] as usize;
        let (first, first_product) = (place * rows as usize * quads + quad, member * (row + 1));
        let mut sum = Quad::<F, N>::zero();
        let mut square = products[2 * (first_product + row)];
        for other in 0..row {
            let (re, im) = (
                products[2 * (first_product + other)],
                products[2 * (first_product + other) + 1],
            );
            // A solve that ended early has zeros for rows that it never wrote.
            if re != zero || im != zero {
                let factor = broadcast::<F, N>(products, first_product + other);
                sum = sum.add_times(
                    Quad::<F, N>::at(&*basis, first + other * quads),
                    factor,
                    factor,
                );
                square -= re * re + im * im;
            }
        }
        let mut result = Quad::<F, N>::zero();
        if mode != FROM_ZERO {
            result = Quad::<F, N>::at(&*basis, first + row * quads);
        }
        result = result.difference(sum);
        if mode == NORMALISE {
            result = result.scale(Vector::new(select(
                square > zero,
                F::from_int(1) / square.sqrt(),
                zero,
            )));
        }
        result.put(basis, first + row * quads);
        result.put(copy, place * quads + quad);
    }
}

/// solution += step; an item is one quad.
#[cube(launch)]
pub fn advance<F: Real, N: Size>(
    items: Items,
    members: &Buffer<u32>,
    step: &Buffer<Vector<F, N>>,
    solutions: &mut Buffer<Vector<F, N>>,
    quads: u32,
) {
    for item in items.start()..items.end() {
        let (_, member, quad) = items.position(item);
        let at = members[2 * member] as usize * quads as usize + quad;
        Quad::<F, N>::at(&*solutions, at)
            .sum(Quad::<F, N>::at(step, at))
            .put(solutions, at);
    }
}

/// out = M⁻¹·v_row, for an item of one member, one group of spheres and one vector of its unknowns.
/// Each inverse is `size` square. `places` has each group's number of unknowns, then where they are.
#[cube(launch)]
pub fn precondition<F: Real, N: Size>(
    items: Items,
    members: &Buffer<u32>,
    places: &Buffer<u32>,
    inverses: &Buffer<Vector<F, N>>,
    basis: &Buffer<F>,
    out: &mut Buffer<F>,
    values: u32,
    groups: u32,
    size: u32,
    rows: u32,
    row: u32,
) {
    let (lanes, size) = (N::value(), size as usize);
    let vectors = size / lanes;
    for item in items.start()..items.end() {
        let (member, group, vector) = items.position(item);
        let (place, scene) = (
            members[2 * member] as usize,
            members[2 * member + 1] as usize,
        );
        let (first, own) = (
            (place * rows as usize + row as usize) * values as usize,
            group * (size + 1),
        );
        let count = places[own] as usize;
        let matrix = (scene * groups as usize + group) * vectors * size;
        let mut sum = complex_zero::<F, N>();
        for column in 0..count {
            let at = first + places[own + 1 + column] as usize;
            // A CPU reads along one vector's rows, and a GPU's units side by side.
            let entry = if comptime!(lanes == 1) {
                column * size + vector
            } else {
                vector * size + column
            };
            sum = add_product::<F, N>(
                sum,
                complex_at::<F, N>(inverses, matrix + entry),
                Complex::<F, N>::new(Vector::new(basis[at]), Vector::new(basis[at + lanes])),
            );
        }
        #[unroll]
        for lane in 0..lanes {
            if vector * lanes + lane < count {
                let at = place * values as usize + places[own + 1 + vector * lanes + lane] as usize;
                out[at] = sum.re.extract(lane);
                out[at + lanes] = sum.im.extract(lane);
            }
        }
    }
}
