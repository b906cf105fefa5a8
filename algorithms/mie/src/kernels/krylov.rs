//! The vector operations of a batch of GMRES solves, preconditioned on the right (Saad 2003,
//! "Iterative Methods for Sparse Linear Systems", algorithm 9.5). A `basis` is by (row, place, slot),
//! so that the rows which are never reached are never touched,
//! and its lanes are [`quad`](super::quad)s.

use super::pairs::Member;
use super::quad::{QUAD, add_scaled, exchanged, times_i, wave_sums};
use scicube_core::lanes::swapped;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The slots that a CPU's unit takes at once. A vector's length is a multiple of it.
pub const RUN: usize = 8;

/// The real and the imaginary part of a number for each wave, in all its lanes.
type Product<F, N> = (Vector<F, N>, Vector<F, N>);

record! {
    /// A factor for magnetic and one for electric waves, as those within a helicity and between the two.
    pub struct Factors<F: Real> { within_re: F, within_im: F, between_re: F, between_im: F }
}

#[cube]
fn times<F: Real, N: Size>(factors: Factors<F>, v: Vector<F, N>) -> Vector<F, N> {
    let other = exchanged::<F, N>(v);
    let re = add_scaled::<F, N>(
        v * Vector::new(factors.within_re),
        other,
        factors.between_re,
    );
    let im = add_scaled::<F, N>(
        v * Vector::new(factors.within_im),
        other,
        factors.between_im,
    );
    re + times_i::<F, N>(im)
}

/// The linear system A·u = b, where A = 1 − S·W. W gives the waves that reach each surface, and S
/// those that leave it.
#[derive(CubeType, CubeLaunch)]
pub struct System<F: Real, N: Size> {
    /// S by (scene, row): the factors of the waves on a slot's own side of its surface, and on the other.
    pub surfaces: View2<(Factors<F>, Factors<F>)>,
    /// For each slot, its row and the slot on the other side.
    pub slots: View1<(usize, usize)>,
    /// b, by (place, slot).
    pub right_sides: View2<Vector<F, N>>,
}

/// basis[row] = A·input, or in row 0 the residual b − A·input. `coupled` is W·input, by (member, slot).
#[cube(launch)]
pub fn apply<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    system: &System<F, N>,
    coupled: &View2<Vector<F, N>>,
    input: &View2<Vector<F, N>>,
    basis: &mut View3<Vector<F, N>>,
    row: usize,
) {
    for item in items.start()..items.end() {
        let (_, number, k) = items.position(item);
        let Member { place, scene } = members[number];
        let (surface, opposite) = system.slots[k];
        let (own, other) = system.surfaces[(scene, surface)];
        let mut result = input[(place, k)]
            - times::<F, N>(own, coupled[(number, k)])
            - times::<F, N>(other, coupled[(number, opposite)]);
        if row == 0 {
            result = system.right_sides[(place, k)] - result;
        }
        basis[(row, place, k)] = result;
    }
}

/// parts[member, part, i] = a part of ⟨vᵢ, v_row⟩, in all lanes of each wave. If `interleaves`, the
/// parts take the terms in turn, so that a GPU's loads coalesce.
#[cube(launch)]
pub fn dot_parts<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    basis: &View3<Vector<F, N>>,
    parts: &mut View3<Product<F::Acc, N>>,
    #[comptime] interleaves: bool,
) {
    let row = parts.shape(2) - 1;
    let len = basis.shape(2);
    let terms = len.div_ceil(parts.shape(1));
    for item in items.start()..items.end() {
        let (number, second, third) = items.position(item);
        let (part, other) = if interleaves {
            (third, second)
        } else {
            (second, third)
        };
        let place = members[number].place;
        let (left, right) = (basis.row(other).row(place), basis.row(row).row(place));
        let (start, end, step) = if interleaves {
            (part, len, parts.shape(1))
        } else {
            (part * terms, min((part + 1) * terms, len), 1usize.runtime())
        };
        let mut straight = constant::<F, N>(0.0);
        let mut crossed = constant::<F, N>(0.0);
        for k in range_stepped(start, end, step) {
            let v = right[k];
            straight = fma(left[k], v, straight);
            crossed = fma(left[k], swapped::<F, N>(v, 0usize), crossed);
        }
        let re = wave_sums::<F, N>(straight);
        let im = wave_sums::<F, N>(times_i::<F, N>(crossed));
        parts[(number, part, other)] = (Vector::cast_from(re), Vector::cast_from(im));
    }
}

/// What [`subtract`] starts from and ends with.
pub const KEEP: u32 = 0;
pub const NORMALISE: u32 = 1;
pub const FROM_ZERO: u32 = 2;

/// A step of Gram–Schmidt: v_row −= Σ hᵢ·vᵢ over a member's first `ends` rows, also written to `copy`.
/// `products` has each member's hᵢ and then ‖v_row‖², which gives the norm that is left. An item is a
/// run of one member's slots.
#[cube(launch)]
pub fn subtract<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    ends: &View1<usize>,
    products: &View2<Product<F::Acc, N>>,
    basis: &mut View3<Vector<F, N>>,
    copy: &mut View2<Vector<F, N>>,
    mode: u32,
    #[comptime] run: usize,
) {
    let row = products.shape(1) - 1;
    let zero = constant::<F, N>(0.0);
    for item in items.start()..items.end() {
        let (_, number, first) = items.position(item);
        let place = members[number].place;
        let mut sums = View1::<Vector<F, N>>::zeros(comptime!(2 * run));
        let mut square = Vector::<F, N>::cast_from(products[(number, row)].0);
        for other in 0..min(row, ends[number]) {
            let h = products[(number, other)];
            let (re, im) = (
                Vector::<F, N>::cast_from(h.0),
                Vector::<F, N>::cast_from(h.1),
            );
            square -= re * re + im * im;
            #[unroll]
            for k in 0..run {
                let v = basis[(other, place, first * run + k)];
                sums[2 * k] = fma(v, re, sums[2 * k]);
                sums[2 * k + 1] = fma(v, im, sums[2 * k + 1]);
            }
        }
        let mut scale = constant::<F, N>(1.0);
        if mode == NORMALISE {
            scale = select_many(square.greater_than(&zero), scale / square.sqrt(), zero);
        }
        #[unroll]
        for k in 0..run {
            let mut result = zero;
            if mode != FROM_ZERO {
                result = basis[(row, place, first * run + k)];
            }
            result = (result - sums[2 * k] - times_i::<F, N>(sums[2 * k + 1])) * scale;
            basis[(row, place, first * run + k)] = result;
            copy[(place, first * run + k)] = result;
        }
    }
}

/// solution += step. An item is one slot of one member.
#[cube(launch)]
pub fn advance<F: Real, G: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    step: &View2<Vector<G, N>>,
    solutions: &mut View2<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, number, k) = items.position(item);
        let place = members[number].place;
        solutions[(place, k)] += Vector::cast_from(step[(place, k)]);
    }
}

/// v₀ = `copy` = the residual, rounded. An item is one slot of one member.
#[cube(launch)]
pub fn narrow<F: Real, G: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    residuals: &View2<Vector<F, N>>,
    basis: &mut View3<Vector<G, N>>,
    copy: &mut View2<Vector<G, N>>,
) {
    for item in items.start()..items.end() {
        let (_, number, k) = items.position(item);
        let place = members[number].place;
        let rounded = Vector::<G, N>::cast_from(residuals[(place, k)]);
        basis[(0usize, place, k)] = rounded;
        copy[(place, k)] = rounded;
    }
}

/// The block-diagonal M⁻¹.
#[derive(CubeType, CubeLaunch)]
pub struct BlockInverses<F: Real, N: Size> {
    /// For each group of spheres, its number of unknowns, and then where the first wave's real parts are in a vector.
    pub unknowns: View2<usize>,
    /// By (scene, group, vector of rows, column). With one lane it is by (scene, group, column, row),
    /// so that a GPU's loads coalesce.
    pub entries: View4<Complex<F, N>>,
}

/// out = M⁻¹·v_row. An item is one wave, one group of spheres and one vector of its unknowns.
#[cube(launch)]
pub fn precondition<F: Real, N: Size>(
    items: Items,
    members: &View1<Member>,
    waves: usize,
    inverses: &BlockInverses<F, N>,
    basis: &View3<F>,
    out: &mut View2<F>,
    row: usize,
) {
    let lanes = N::value();
    for item in items.start()..items.end() {
        let (number, group, vector) = items.position(item);
        let Member { place, scene } = members[number / waves];
        let wave = number % waves * QUAD;
        let unknowns = inverses.unknowns.row(group);
        let block = inverses.entries.row(scene).row(group);
        let entries = if comptime!(lanes == 1) {
            block.column(vector)
        } else {
            block.row(vector)
        };
        let v = basis.row(row).row(place);
        let count = unknowns[0];
        let mut sum = Complex::<F, N>::zero();
        for column in 0..count {
            let at = unknowns[1 + column] + wave;
            let value = Complex::<F, N>::new(Vector::new(v[at]), Vector::new(v[at + 1]));
            sum = sum.add_product(entries[column], value);
        }
        #[unroll]
        for lane in 0..lanes {
            if vector * lanes + lane < count {
                let at = unknowns[1 + vector * lanes + lane] + wave;
                out[(place, at)] = sum.re.extract(lane);
                out[(place, at + 1)] = sum.im.extract(lane);
            }
        }
    }
}
