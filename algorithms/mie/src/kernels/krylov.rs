//! The vector operations of a batch of GMRES solves, preconditioned on the right (Saad 2003,
//! "Iterative Methods for Sparse Linear Systems", algorithm 9.5). A `basis` is by (place, row, ...).

use super::coupling::Member;
use super::helicities::Helicities;
use scicube_core::lanes;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The linear system A·u = b, where A = 1 − (T/σ²)·σWσ.
#[derive(CubeType, CubeLaunch)]
pub struct System<F: Real, N: Size> {
    /// T/σ², by (scene, tile, l − 1): the factor within a helicity, and that between the two.
    pub t_matrix: View3<(Complex<F, N>, Complex<F, N>)>,
    /// l for each of a sphere's pairs.
    pub degrees: View1<usize>,
    /// b, by (place, tile, slot).
    pub right_sides: View3<Helicities<F, N>>,
}

/// basis[row] = A·input, or in row 0 the residual b − A·input. `partial` has the parts of σWσ·input.
/// An item is one pair of one tile of one member.
#[cube(launch)]
pub fn apply<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    system: &System<F, N>,
    partial: &View4<Helicities<F, N>>,
    input: &View3<Helicities<F, N>>,
    basis: &mut View4<Helicities<F, N>>,
    row: usize,
) {
    for item in items.start()..items.end() {
        let (number, tile, k) = items.position(item);
        let Member { place, scene } = members[number];
        let mut sum = Helicities::<F, N>::zero();
        for slice in 0..partial.shape(1) {
            sum = sum.difference(partial[(number, slice, tile, k)]);
        }
        let (within, between) = system.t_matrix[(scene, tile, system.degrees[k] - 1)];
        let exchanged = Helicities::<F, N>::new(sum.minus, sum.plus);
        let mut result = input[(place, tile, k)]
            .add_times(sum, within, within)
            .add_times(exchanged, between, between);
        if row == 0 {
            result = system.right_sides[(place, tile, k)].difference(result);
        }
        basis[(place, row, tile, k)] = result;
    }
}

/// parts[member, i, re or im, part] = a part of ⟨vᵢ, v_row⟩. If `interleaves`, the parts take the
/// terms in turn, so that a GPU's loads coalesce.
#[cube(launch)]
pub fn dot_parts<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    basis: &View3<Complex<F, N>>,
    parts: &mut View4<F::Acc>,
    #[comptime] interleaves: bool,
) {
    let row = parts.shape(1) - 1;
    let len = basis.shape(2);
    let terms = len.div_ceil(parts.shape(3));
    for item in items.start()..items.end() {
        let (number, other, part) = items.position(item);
        let own = basis.row(members[number].place);
        let (start, end, step) = if interleaves {
            (part, len, parts.shape(3))
        } else {
            (part * terms, min((part + 1) * terms, len), 1usize.runtime())
        };
        let mut sum = Complex::<F, N>::zero();
        for k in range_stepped(start, end, step) {
            sum = sum + own[(other, k)].conj() * own[(row, k)];
        }
        parts[(number, other, 0, part)] = F::Acc::cast_from(lanes::total::<F, N>(sum.re));
        parts[(number, other, 1, part)] = F::Acc::cast_from(lanes::total::<F, N>(sum.im));
    }
}

/// What [`subtract`] starts from and ends with.
pub const KEEP: u32 = 0;
pub const NORMALISE: u32 = 1;
pub const FROM_ZERO: u32 = 2;

/// A step of Gram–Schmidt: v_row −= Σ hᵢ·vᵢ over i < row, also written to `copy`. `products` has each
/// member's hᵢ and then ‖v_row‖², which gives the norm that is left. An item is one pair of one member.
#[cube(launch)]
pub fn subtract<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    products: &View2<(F::Acc, F::Acc)>,
    basis: &mut View3<Helicities<F, N>>,
    copy: &mut View2<Helicities<F, N>>,
    mode: u32,
) {
    let row = products.shape(1) - 1;
    let zero = F::Acc::new(0.0);
    for item in items.start()..items.end() {
        let (_, number, k) = items.position(item);
        let place = members[number].place;
        let mut sum = Helicities::<F, N>::zero();
        let mut square = products[(number, row)].0;
        for other in 0..row {
            let (re, im) = products[(number, other)];
            // A solve that ended early has zeros for rows that it never wrote.
            if re != zero || im != zero {
                let h = Complex::<F, N>::new(Vector::cast_from(re), Vector::cast_from(im));
                sum = sum.add_times(basis[(place, other, k)], h, h);
                square -= re * re + im * im;
            }
        }
        let mut result = Helicities::<F, N>::zero();
        if mode != FROM_ZERO {
            result = basis[(place, row, k)];
        }
        result = result.difference(sum);
        if mode == NORMALISE {
            let per_norm = select(square > zero, F::Acc::new(1.0) / square.sqrt(), zero);
            result = result.scale(Vector::cast_from(per_norm));
        }
        basis[(place, row, k)] = result;
        copy[(place, k)] = result;
    }
}

/// solution += step. An item is one pair of one member.
#[cube(launch)]
pub fn advance<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    step: &View2<Helicities<F, N>>,
    solutions: &mut View2<Helicities<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, number, k) = items.position(item);
        let place = members[number].place;
        solutions[(place, k)] = solutions[(place, k)].sum(step[(place, k)]);
    }
}

/// The block-diagonal M⁻¹.
#[derive(CubeType, CubeLaunch)]
pub struct BlockInverses<F: Real, N: Size> {
    /// For each group of spheres, its number of unknowns, and then where each one's real part is in a vector.
    pub unknowns: View2<usize>,
    /// By (scene, group, vector of rows, column). With one lane it is by (scene, group, column, row),
    /// so that a GPU's loads coalesce.
    pub entries: View4<Complex<F, N>>,
}

/// out = M⁻¹·v_row. An item is one member, one group of spheres and one vector of its unknowns.
#[cube(launch)]
pub fn precondition<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    inverses: &BlockInverses<F, N>,
    basis: &View3<F>,
    out: &mut View2<F>,
    row: usize,
) {
    let lanes = N::value();
    for item in items.start()..items.end() {
        let (number, group, vector) = items.position(item);
        let Member { place, scene } = members[number];
        let unknowns = inverses.unknowns.row(group);
        let block = inverses.entries.row(scene).row(group);
        let entries = if comptime!(lanes == 1) {
            block.column(vector)
        } else {
            block.row(vector)
        };
        let v = basis.row(place).row(row);
        let count = unknowns[0];
        let mut sum = Complex::<F, N>::zero();
        for column in 0..count {
            let at = unknowns[1 + column];
            let value = Complex::<F, N>::new(Vector::new(v[at]), Vector::new(v[at + lanes]));
            sum = sum.add_product(entries[column], value);
        }
        #[unroll]
        for lane in 0..lanes {
            if vector * lanes + lane < count {
                let at = unknowns[1 + vector * lanes + lane];
                out[(place, at)] = sum.re.extract(lane);
                out[(place, at + lanes)] = sum.im.extract(lane);
            }
        }
    }
}
