//! The field of each sphere's waves at others of the same order, with nothing stored for a pair. The
//! addition theorem is applied as in Mackowski and Mishchenko 1996: rotate the source's coefficients
//! until the pair lies along z, translate, and rotate back.
//!
//! At most the order is fixed at compile time. On a CPU, LLVM unrolls what pays: unrolling every loop
//! here doubles the time to compile and gains nothing. A GPU needs it, to keep arrays in registers.

use super::helicities::{Coefficients, Helicities, Quad, slot};
use super::quad::QUAD;
use super::radial::{run_in, scaled_hankel, spherical_bessel_j};
use super::rotation::rotate_y;
use super::scratch::{Variant, coefficients, order_and_pairs, private};
use super::space::{Position, fill_powers, tile_and_lane};
use super::translation::{Separation, translate_z};
use crate::tables;
use scicube_core::lanes::broadcast;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The operations of one pair and one wave: the rotations about y and z, the sums for A and B, and
/// the translation.
pub fn operations(order: usize) -> usize {
    let of_degree = |l: usize| {
        let (rotations, higher) = (32 * (l + 1) * (l + 1) + 96 * l, order - l);
        rotations + (2 * l + 1) * (4 * (l + 1) * (higher + 1) + 16 * (2 * higher + 1))
    };
    (1..=order).map(of_degree).sum()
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

record! {
    /// One group of solves in a batch.
    pub struct Member {
        /// Its place among the batch's vectors.
        pub place: usize,
        pub scene: usize,
    }
}

record! {
    /// A centre, and the coordinates of its box in a grid.
    pub struct Site<F: Real, N: Size> {
        pub centre: Position<F, N>,
        pub i: Vector<F, N>,
        pub j: Vector<F, N>,
        pub k: Vector<F, N>,
    }
}

record! {
    /// The wavenumber in a scene: its size, and the cosine and the sine of its phase.
    pub struct Wavenumber<F: Real> { size: F, cosine: F, sine: F }
}

/// Spheres of one medium, in several scenes.
#[derive(CubeType, CubeLaunch)]
pub struct Spheres<F: Real, N: Size> {
    pub sites: View1<Site<F, N>>,
    /// Only spheres whose boxes are nearer than the root of this are coupled.
    pub reach_square: F,
    /// For each tile, the start and the end of its sources in this same list; then the sources.
    pub neighbours: View1<usize>,
    /// Each sphere's first slot in a vector.
    pub starts: View1<usize>,
    pub wavenumbers: View1<Wavenumber<F>>,
    /// σₗ/σₗ₋₁, by (scene, tile, l − 1).
    pub ratios: View3<Vector<F, N>>,
}

/// The constants of the addition theorem to one order.
#[derive(CubeType, CubeLaunch)]
pub struct AdditionTheorem<F: Real> {
    pub wigner_d: View1<F>,
    pub axial: View1<F>,
    pub order: usize,
    pub run_in: usize,
    /// 1 to translate regular waves, and 0 for outgoing ones.
    pub is_regular: u32,
    #[cube(comptime)]
    pub variant: Variant,
}

/// Two [`ScratchBuffer`](super::scratch::ScratchBuffer)s.
#[derive(CubeType, CubeLaunch)]
pub struct Scratch<F: Real, N: Size> {
    pub work: View3<Helicities<F, N>>,
    pub moved: View3<Helicities<F, N>>,
}

/// partial[wave, slice, tile] = Σⱼ σᵢ·Wᵢⱼ·σⱼ·uⱼ, or the same with Jᵢⱼ for regular waves, over the other
/// spheres j in a slice of a tile's sources. `input` is u, by (place, slot, wave). The long loop is over the sources.
#[cube(launch)]
pub fn couple<F: Real, N: Size>(
    items: Items,
    spheres: &Spheres<F, N>,
    theorem: &AdditionTheorem<F>,
    members: &View1<Member>,
    input: &View3<Quad<F>>,
    partial: &mut View4<Helicities<F, N>>,
    scratch: &mut Scratch<F, N>,
) {
    let variant = comptime!(theorem.variant);
    let (_, pairs) = order_and_pairs(theorem.order, variant);
    let theorem = theorem.specialised();
    for item in items.start()..items.end() {
        let (number, slice, target) = items.position(item);
        let Member { place, scene } = members[number / input.shape(2)];
        let vector = input.row(place).column(number % input.shape(2));
        let mut out = partial.row(number).row(slice).row(target);
        let mut work = coefficients::<F, N>(&scratch.work, item, variant);
        let mut moved = coefficients::<F, N>(&scratch.moved, item, variant);
        let mut total = start_sum::<F, N>(&out, items.is_first_pass(), pairs, variant);
        let (start, end) = (
            spheres.neighbours[2 * target],
            spheres.neighbours[2 * target + 1],
        );
        let share = (end - start).div_ceil(partial.shape(1));
        let first = start + slice * share;
        for entry in first + items.loop_start()..min(first + min(items.loop_end(), share), end) {
            let source = spheres.neighbours[entry];
            let (tile, lane) = tile_and_lane::<N>(source);
            let ratios = spheres.ratios.row(scene);
            let pair = Pair::<F, N>::new(&theorem, spheres, scene, target, source);
            pair.rotate_source(
                &theorem,
                &mut work,
                &vector.between(spheres.starts[source], vector.len()),
                &ratios.row(tile),
                lane,
            );
            pair.translate(&theorem, &mut work, &mut moved);
            pair.add_at_target(&theorem, &mut total, &work, &ratios.row(target));
        }
        if comptime!(!variant.uses_buffers()) {
            #[unroll(variant.unrolls())]
            for k in 0..pairs {
                let mut sum = total[k];
                if !items.is_first_pass() {
                    sum = sum.sum(out[k]);
                }
                out[k] = sum;
            }
        }
    }
}

/// output[member, sphere, slot] += the sum of its slices in `partial`, which is by (wave, slice,
/// tile and slot and part, lane).
#[cube(launch)]
pub fn add_slices<F: Real, N: Size>(
    items: Items,
    partial: &View4<F>,
    starts: &View1<usize>,
    pairs: usize,
    output: &mut View2<Vector<F, N>>,
) {
    let lanes = N::value();
    let waves = comptime!(lanes / QUAD);
    for item in items.start()..items.end() {
        let (member, sphere, k) = items.position(item);
        let first = (sphere / partial.shape(3) * pairs + k) * QUAD;
        let lane = sphere % partial.shape(3);
        let mut sum = output[(member, starts[sphere] + k)];
        for slice in 0..partial.shape(1) {
            let mut term = Vector::<F, N>::empty();
            #[unroll]
            for part in 0..lanes {
                let wave = member * waves + comptime!(part / QUAD);
                term.insert(
                    part,
                    partial[(wave, slice, first + comptime!(part % QUAD), lane)],
                );
            }
            sum += term;
        }
        output[(member, starts[sphere] + k)] = sum;
    }
}

/// Where a pass adds up its sources: in `out` itself if the variant uses buffers, or else in a private array.
#[cube]
fn start_sum<F: Real, N: Size>(
    out: &Coefficients<F, N>,
    is_first_pass: bool,
    pairs: usize,
    #[comptime] variant: Variant,
) -> Coefficients<F, N> {
    let mut total = if comptime!(variant.uses_buffers()) {
        out.clone()
    } else {
        private::<Helicities<F, N>>(
            comptime!(crate::basis::pairs_per_sphere(variant.most_order())),
            variant,
        )
    };
    if is_first_pass || comptime!(!variant.uses_buffers()).runtime() {
        #[unroll(variant.unrolls())]
        for k in 0..pairs {
            total[k] = Helicities::<F, N>::zero();
        }
    }
    total
}

#[cube]
impl<F: Real> AdditionTheorem<F> {
    /// The same, with whatever the variant fixes as constants. In registers that includes the tables:
    /// loaded, they would take as many registers again.
    fn specialised(&self) -> Self {
        let variant = comptime!(self.variant);
        let most = comptime!(variant.most_order());
        let (wigner_d, axial) = if comptime!(variant.unrolls()) {
            (
                constants::<F>(comptime!(tables::wigner_d_half_pi(most))),
                constants::<F>(comptime!(tables::axial_translation(most))),
            )
        } else {
            (self.wigner_d.clone(), self.axial.clone())
        };
        let run_in = if comptime!(variant.fixed_order.is_some()) {
            comptime!(run_in(most)).runtime()
        } else {
            self.run_in
        };
        AdditionTheorem::<F> {
            wigner_d,
            axial,
            order: order_and_pairs(self.order, variant).0,
            run_in,
            is_regular: self.is_regular,
            variant,
        }
    }
}

#[cube]
fn constants<F: Real>(#[comptime] table: Vec<f64>) -> View1<F> {
    let mut array = View1::<F>::zeros(comptime!(table.len()));
    #[unroll]
    for at in 0..comptime!(table.len()) {
        array[at] = F::new(comptime!(table[at]));
    }
    array
}

/// One source and a tile of targets. With ρ = min(1, kd/L), each side's outgoing waves are scaled by
/// σₗ·ρ^(−l−½), which keeps f32 in range.
#[derive(CubeType)]
struct Pair<F: Real, N: Size> {
    /// e^(imθ)
    polar: View1<Complex<F, N>>,
    /// (i·e^(iφ))ᵐ
    azimuth: View1<Complex<F, N>>,
    separation: Separation<F, N>,
    per_rho: Vector<F, N>,
    /// 1 for the targets that the source is coupled to, and 0 for the others.
    is_coupled: Vector<F, N>,
}

#[cube]
impl<F: Real, N: Size> Pair<F, N> {
    fn new(
        theorem: &AdditionTheorem<F>,
        spheres: &Spheres<F, N>,
        scene: usize,
        target: usize,
        source: usize,
    ) -> Self {
        let variant = comptime!(theorem.variant);
        let most = comptime!(variant.most_order());
        let order = theorem.order;
        let one = constant::<F, N>(1.0);
        let zero = constant::<F, N>(0.0);
        let (tile, lane) = tile_and_lane::<N>(source);
        let (here, there) = (spheres.sites[target], spheres.sites[tile]);
        let (distance, direction) = here.centre.seen_from(there.centre.broadcast(lane));
        let i = here.i - broadcast::<F, N>(there.i, lane);
        let j = here.j - broadcast::<F, N>(there.j, lane);
        let k = here.k - broadcast::<F, N>(there.k, lane);
        let is_near = (i * i + j * j + k * k).less_than(&Vector::new(spheres.reach_square));
        let is_distinct = distance.greater_than(&zero);
        let mut polar = private::<Complex<F, N>>(comptime!(most + 1), variant);
        let mut azimuth = private::<Complex<F, N>>(comptime!(most + 1), variant);
        let mut radial = private::<Complex<F, N>>(comptime!(2 * most + 1), variant);
        fill_powers::<F, N>(&mut polar, direction.polar, order);
        fill_powers::<F, N>(&mut azimuth, direction.azimuth.times_i(), order);
        let Wavenumber { size, cosine, sine } = spheres.wavenumbers[scene];
        let z = distance * Vector::new(size);
        let mut rho = one;
        if theorem.is_regular == 0 {
            let highest = Vector::<F, N>::cast_from(order);
            let z = select_many(is_distinct, z, highest);
            rho = min(z * (one / highest), one);
            scaled_hankel::<F, N>(&mut radial, z, (cosine, sine), rho, order);
        } else {
            spherical_bessel_j::<F, N>(&mut radial, z, order, theorem.run_in);
        }
        let separation = Separation::<F, N> { radial, rho };
        Pair::<F, N> {
            polar,
            azimuth,
            separation,
            per_rho: one / rho,
            is_coupled: select_many(is_distinct, select_many(is_near, one, zero), zero),
        }
    }

    /// work = the coefficients of `source` in every lane, scaled, and rotated about z by φ.
    fn rotate_source(
        &self,
        theorem: &AdditionTheorem<F>,
        work: &mut Coefficients<F, N>,
        source: &View1<Quad<F>>,
        ratios: &View1<Vector<F, N>>,
        lane: usize,
    ) {
        let variant = comptime!(theorem.variant);
        let mut scale = self.per_rho;
        #[unroll(variant.unrolls())]
        for l in 1..=theorem.order {
            let ratio = broadcast::<F, N>(ratios[l - 1], lane);
            scale *= self.per_rho * ratio;
            work[slot(l, 0usize)] = Helicities::<F, N>::of(source[slot(l, 0usize)]).scale(scale);
            #[unroll(variant.unrolls())]
            for m in 1..=l {
                let at = slot(l, m);
                let cosine = Helicities::<F, N>::of(source[at]);
                let sine = Helicities::<F, N>::of(source[at + 1]);
                let rotated = cosine.rotate_with(sine, self.azimuth[m].scale(scale));
                work[at] = rotated.0;
                work[at + 1] = rotated.1;
            }
        }
    }

    /// Rotates about y by θ, translates along z, and rotates back.
    fn translate(
        &self,
        theorem: &AdditionTheorem<F>,
        work: &mut Coefficients<F, N>,
        moved: &mut Coefficients<F, N>,
    ) {
        let variant = comptime!(theorem.variant);
        let one = constant::<F, N>(1.0);
        // A loop, so that the rotation is compiled once.
        for half in 0..2u32 {
            let sign = select(half == 0, one, -one);
            rotate_y::<F, N>(
                work,
                &self.polar,
                sign,
                &theorem.wigner_d,
                theorem.order,
                variant,
            );
            if half == 0 {
                translate_z::<F, N>(
                    work,
                    moved,
                    &self.separation,
                    &theorem.axial,
                    theorem.order,
                    variant,
                );
            }
        }
    }

    /// total += `work`, scaled, and rotated about z by −φ.
    fn add_at_target(
        &self,
        theorem: &AdditionTheorem<F>,
        total: &mut Coefficients<F, N>,
        work: &Coefficients<F, N>,
        ratios: &View1<Vector<F, N>>,
    ) {
        let variant = comptime!(theorem.variant);
        let mut scale = self.is_coupled;
        #[unroll(variant.unrolls())]
        for l in 1..=theorem.order {
            scale *= self.per_rho * ratios[l - 1];
            #[unroll(variant.unrolls())]
            for m in 0..=l {
                let at = slot(l, m);
                let turn = self.azimuth[m].scale(scale);
                let cosine = work[at];
                let mut sum = total[at].add_scaled(cosine, turn.re);
                if m > 0 {
                    let sine = work[at + 1];
                    sum = sum.add_scaled(sine, -turn.im);
                    total[at + 1] = total[at + 1]
                        .add_scaled(sine, turn.re)
                        .add_scaled(cosine, turn.im);
                }
                total[at] = sum;
            }
        }
    }
}
