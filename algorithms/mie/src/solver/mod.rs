//! Restarted GMRES on a batch of balanced systems, u − S·W·u = S·σa, with the vectors on the device.
//! The host sees only one column of each Hessenberg matrix an iteration.
//!
//! A large system in f64 is solved by iterative refinement (Turner and Walker 1992, SIAM J. Sci. Stat.
//! Comput. 13, 815): each cycle runs in f32, from a residual that is worked out in f64.

mod blocks;
mod hessenberg;
mod krylov;

pub(crate) use blocks::{MOST_BLOCK_SPHERES, MOST_BLOCK_UNKNOWNS};

use crate::coupling::Coupler;
use crate::coupling::pairs;
use crate::coupling::routes::Routes;
use crate::coupling::vectors::{Members, Vectors};
use crate::kernels::pairs::Member;
use crate::layout::Expansion;
use crate::{Complex64, Params, Preconditioner, Scene};
use blocks::Blocks;
use hessenberg::Hessenberg;
use krylov::Krylov;
use scicube_core::{Limits, Precision, Real, Result, Watch};

pub(crate) const MOST_RESTART: usize = 150;
pub(crate) const LEAST_RESTART: usize = 4;
pub(crate) const MOST_MEMBERS: usize = 1024;
/// The vectors of a solve besides its basis, on the device and on the host.
pub(crate) const OTHER_VECTORS: usize = 16;
/// A CPU gains nothing from a batch whose newest vectors leave its caches.
const CPU_BATCH_BYTES: usize = 1 << 20;
/// A cycle that leaves more of the residual than this has stalled.
const STALLED: f64 = 0.98;
/// One pass of Gram–Schmidt takes GMRES to about the root of the rounding error.
const LEAST_ONE_PASS_TOLERANCE: f64 = 5e-7;
/// A cycle in f32 is asked to leave no less of its residual than this.
pub(crate) const NARROW_TOLERANCE: f64 = 5e-6;
/// f32 cannot hold a system if a cycle leaves more of the residual than this, and over ten times its own estimate.
const MOST_NARROW_SHARE: f64 = 1e-2;
/// A product with fewer multiply-adds takes under a millisecond, and does not repay further kernels.
const LEAST_REFINED_OPERATIONS: f64 = 4e6;

/// It depends on the cluster and its orders alone, so no solve depends on the others of its batch.
pub(crate) fn pays_to_refine(routes: &Routes) -> bool {
    let of = |own: &Vec<Expansion>| (own.len() as f64).powi(2) * pairs::operations(own[0].order);
    routes.paired.iter().map(of).sum::<f64>() >= LEAST_REFINED_OPERATIONS
}

/// The iterations between restarts and the groups in a batch, in the memory allowed. A group's vector has these `bytes`.
pub(crate) fn budget(limits: &Limits, memory: usize, bytes: usize) -> (usize, usize) {
    let in_all = memory.min(limits.memory_bytes / 4) / bytes;
    let in_basis = limits.buffer_bytes / bytes;
    let restart = (in_all
        .saturating_sub(OTHER_VECTORS)
        .min(in_basis)
        .saturating_sub(1))
    .clamp(LEAST_RESTART, MOST_RESTART);
    let useful = if limits.cooperative {
        MOST_MEMBERS
    } else {
        (limits.units * CPU_BATCH_BYTES / bytes).min(MOST_MEMBERS)
    };
    let groups = (in_all / (restart + 1 + OTHER_VECTORS)).min(in_basis / (restart + 1));
    (restart, groups.min(useful).max(1))
}

/// One solve's result.
#[derive(Clone, Default)]
pub(crate) struct Solved {
    /// u, and W·u.
    pub solution: Vec<Complex64>,
    pub coupled: Vec<Complex64>,
    pub iterations: usize,
    /// The true residual over the right side's scale.
    pub residual: f64,
    /// The most that the last cycle can have left, unless f32 is too short for it.
    most_residual: Option<f64>,
}

impl Solved {
    fn needs_digits(&self, tolerance: f64) -> bool {
        (self.most_residual)
            .is_some_and(|most| self.residual.is_nan() || self.residual > most.max(tolerance))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Solver<'a, F: Real> {
    pub coupler: &'a Coupler<'a, F>,
    /// The same in f32, for the cycles.
    pub narrow: Option<&'a Coupler<'a, f32>>,
    pub scenes: &'a [&'a Scene],
    pub params: &'a Params,
    pub restart: usize,
}

/// A group with a wave that has not converged.
struct Going {
    member: Member,
    /// `None` for a wave that has.
    hessenbergs: Vec<Option<Hessenberg>>,
}

/// The weights of the basis vectors, for each wave.
fn steps(going: &[Going]) -> Vec<Vec<Complex64>> {
    let hessenbergs = going.iter().flat_map(|own| &own.hessenbergs);
    (hessenbergs.map(|own| own.as_ref().map_or(Vec::new(), Hessenberg::least_squares))).collect()
}

impl<F: Real> Solver<'_, F> {
    /// The right sides come in equal groups, one for each of `scene_of`. Each is solved to the tolerance times its scale.
    pub fn solve(
        &self,
        right_sides: &[Vec<Complex64>],
        scales: &[f64],
        scene_of: &[usize],
        watch: &Watch,
    ) -> Result<Vec<Solved>> {
        let mut solved = self.iterate(right_sides, scales, scene_of, watch)?;
        let waves = right_sides.len() / scene_of.len();
        let tolerance = self.params.tolerance_in(F::PRECISION);
        let places = |group: usize| group * waves..(group + 1) * waves;
        let is_unfinished = |&group: &usize| {
            solved[places(group)]
                .iter()
                .any(|own| own.needs_digits(tolerance))
        };
        let groups = Vec::from_iter((0..scene_of.len()).filter(is_unfinished));
        if !groups.is_empty() {
            let places = || groups.iter().flat_map(|&group| places(group));
            let again = Self {
                narrow: None,
                ..*self
            }
            .iterate(
                &Vec::from_iter(places().map(|place| right_sides[place].clone())),
                &Vec::from_iter(places().map(|place| scales[place])),
                &Vec::from_iter(groups.iter().map(|&group| scene_of[group])),
                watch,
            )?;
            (places().zip(again)).for_each(|(place, own)| solved[place] = own);
        }
        Ok(solved)
    }

    /// The residual at which a cycle ends. In f32, the way is cut into equal steps.
    fn aim(&self, residual: f64) -> f64 {
        // A little under, so that rounding seldom leaves the true residual just above.
        let last = 0.9 * self.params.tolerance_in(F::PRECISION);
        match (last / residual).log(NARROW_TOLERANCE).ceil() {
            cycles if self.narrow.is_some() && cycles > 1.0 => {
                residual * (last / residual).powf(cycles.recip())
            }
            _ => last,
        }
    }

    fn iterate(
        &self,
        right_sides: &[Vec<Complex64>],
        scales: &[f64],
        scene_of: &[usize],
        watch: &Watch,
    ) -> Result<Vec<Solved>> {
        let Self {
            coupler, params, ..
        } = self;
        let (device, layout, waves) = (
            coupler.device,
            coupler.layout,
            right_sides.len() / scene_of.len(),
        );
        let tolerance = params.tolerance_in(F::PRECISION);
        let right = Vectors::upload(device, right_sides, scales, waves, layout.padded_slots())?;
        let mut coupled = Vectors::zeros(device, right.shape, right.lanes)?;
        let reorthogonalises =
            F::PRECISION != Precision::F64 || tolerance < LEAST_ONE_PASS_TOLERANCE;
        let in_f32 = |coupler| {
            let unused = Vectors::zeros(device, right.shape, right.lanes)?;
            Krylov::new(coupler, self.scenes, unused, self.restart, true)
        };
        let narrow = self.narrow.map(in_f32).transpose()?;
        let restart = if narrow.is_some() { 0 } else { self.restart };
        let krylov = Krylov::new(coupler, self.scenes, right, restart, reorthogonalises)?;
        let unsolved = Solved {
            residual: f64::INFINITY,
            ..Solved::default()
        };
        let mut solved = vec![unsolved; right_sides.len()];
        let mut members = Members::all(device, scene_of.iter().copied())?;
        let (mut blocks, mut narrow_blocks) = (None, None);
        let mut may_precondition = params.preconditioner != Preconditioner::None;
        loop {
            krylov.residuals(&members, &coupled)?;
            let mut residuals = krylov.orthonormalise(&members, 0)?.into_iter();
            let mut going = Vec::new();
            for &member in &members.list {
                let start = |(solve, residual): (&mut Solved, Vec<Complex64>)| {
                    let residual = residual[0].re;
                    let has_stalled = residual > STALLED * solve.residual && !may_precondition;
                    solve.residual = residual;
                    let goes_on = residual > tolerance
                        && solve.iterations < params.max_iterations
                        && !has_stalled
                        && !solve.needs_digits(tolerance);
                    goes_on.then(|| Hessenberg::new(residual, self.aim(residual)))
                };
                let own = solved[member.place * waves..][..waves].iter_mut();
                let hessenbergs = Vec::from_iter(own.zip(&mut residuals).map(start));
                going.extend(hessenbergs.iter().any(Option::is_some).then_some(Going {
                    member,
                    hessenbergs,
                }));
            }
            if going.len() < members.len() {
                let places = || {
                    members
                        .list
                        .iter()
                        .flat_map(|member| member.place * waves..(member.place + 1) * waves)
                };
                let found = coupled.download(
                    &Vec::from_iter(places().map(|place| scales[place])),
                    layout.slots,
                )?;
                places()
                    .zip(found)
                    .for_each(|(place, own)| solved[place].coupled = own);
            }
            if going.is_empty() {
                break;
            }
            let has_struggled = solved.iter().any(|solve| {
                solve.residual > tolerance && solve.iterations >= self.restart.min(MOST_RESTART / 2)
            });
            if may_precondition
                && (has_struggled || params.preconditioner == Preconditioner::Blocks)
            {
                match self.narrow {
                    Some(coupler) => {
                        narrow_blocks =
                            Blocks::new(coupler, self.scenes, waves, params.memory, watch)?
                    }
                    None => {
                        blocks = Blocks::new(coupler, self.scenes, waves, params.memory, watch)?
                    }
                }
                may_precondition = false;
            }
            members = Members::new(device, going.iter().map(|own| own.member).collect())?;
            let (going, solutions) = (&mut going[..], &krylov.solutions);
            match &narrow {
                Some(narrow) => {
                    narrow.start_from(&members, &krylov)?;
                    let blocks = narrow_blocks.as_ref();
                    self.cycle(narrow, blocks, going, &mut solved, watch)?;
                    narrow.advance(solutions, &members, &steps(going), blocks)?;
                }
                None => {
                    self.cycle(&krylov, blocks.as_ref(), going, &mut solved, watch)?;
                    krylov.advance(solutions, &members, &steps(going), blocks.as_ref())?;
                }
            }
            coupled = coupler.product(&members, &krylov.solutions, &watch.standstill())?;
        }
        for (solve, own) in solved
            .iter_mut()
            .zip(krylov.solutions.download(scales, layout.slots)?)
        {
            solve.solution = own;
        }
        Ok(solved)
    }

    /// Extends each basis until its solves have converged or it is full.
    fn cycle<G: Real>(
        &self,
        krylov: &Krylov<G>,
        blocks: Option<&Blocks<G>>,
        going: &mut [Going],
        solved: &mut [Solved],
        watch: &Watch,
    ) -> Result<()> {
        let tolerance = self.params.tolerance_in(F::PRECISION);
        let waves = going[0].hessenbergs.len();
        let mut active = Vec::from_iter(going.iter_mut());
        let members_of = |active: &[&mut Going]| {
            Members::new(
                self.coupler.device,
                active.iter().map(|own| own.member).collect(),
            )
        };
        let mut members = members_of(&active)?;
        for row in 0..self.restart {
            if members.len() > active.len() {
                members = members_of(&active)?;
            }
            let hessenbergs = active
                .iter()
                .flat_map(|own| own.hessenbergs.iter().flatten());
            let worst = hessenbergs.map(Hessenberg::residual).fold(0.0, f64::max);
            let done = (worst.ln() / tolerance.ln()).clamp(0.0, 1.0);
            watch.remark(|| {
                format!(
                    "iteration {}, residual {worst:.1e}",
                    solved[active[0].member.place * waves].iterations
                )
            });
            krylov.extend(&members, row, blocks, &watch.stage(done, done))?;
            let mut columns = krylov.orthonormalise(&members, row + 1)?.into_iter();
            active.retain_mut(|own| {
                let mut goes_on = false;
                let solves = &mut solved[own.member.place * waves..];
                for ((hessenberg, solve), column) in
                    own.hessenbergs.iter_mut().zip(solves).zip(&mut columns)
                {
                    let is_open = |own: &Hessenberg, solve: &Solved| {
                        own.residual() > own.aim && solve.iterations < self.params.max_iterations
                    };
                    if let Some(hessenberg) = hessenberg.as_mut().filter(|own| is_open(own, solve))
                    {
                        hessenberg.push(column);
                        solve.iterations += 1;
                        solve.most_residual = (G::PRECISION < F::PRECISION).then(|| {
                            (10.0 * hessenberg.residual()).max(MOST_NARROW_SHARE * solve.residual)
                        });
                        goes_on |= is_open(hessenberg, solve);
                    }
                }
                goes_on
            });
            if active.is_empty() {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::basis::norm;
    use crate::coupling::{Options, Scaling};
    use crate::incidence::Incidences;
    use crate::layout::Layout;
    use crate::riccati::Waves;
    use crate::solution::first_scattering;
    use crate::{Method, Optics, sample};
    use scicube_core::{DeviceKind, testing};

    /// The cycles of the second scene are given the first one's matrix, as if f32 had lost all its digits.
    #[test]
    fn only_a_solve_that_f32_cannot_advance_is_done_again_in_f64() -> Result<()> {
        let Some(device) = testing::device(DeviceKind::Cpu, Precision::F64) else {
            return Ok(());
        };
        let spheres = sample::packing(12, 100.0, 0);
        let scene =
            |wavelength| Scene::new(&spheres, &Optics::new(wavelength, 1.0, vec![2.0.into()]), 2);
        let (first, second) = (scene(500.0)?, scene(800.0)?);
        let (scenes, layout) = ([&first, &second], Layout::new(&first));
        let options = Options {
            waves: Waves::Outgoing,
            scaling: Scaling::Balanced,
            method: Method::Direct,
            tolerance: 1e-8,
            solves: 2,
        };
        let routes = Routes::new::<f64>(&device, &first, &layout, &options)?;
        let coupler = Coupler::<f64>::new(&device, &scenes, &layout, &routes, &options)?;
        let narrow = Coupler::new(&device, &[&first; 2], &layout, &routes, &options)?;
        let params = Params::default();
        let wave = Incidences::new(&params, 0.0, 2)?
            .of(0, &params)
            .next()
            .unwrap();
        let right_side = |scene: &&Scene| {
            Ok(first_scattering(
                scene,
                &layout,
                &scene.times_sigma(&scene.incident(&wave)?),
            ))
        };
        let right_sides = scenes.iter().map(right_side).collect::<Result<Vec<_>>>()?;
        let scales = Vec::from_iter(right_sides.iter().map(|own| norm(own)));
        let solve = |narrow| {
            let solver = Solver {
                coupler: &coupler,
                narrow,
                scenes: &scenes,
                params: &params,
                restart: 50,
            };
            solver.solve(&right_sides, &scales, &[0, 1], &Watch::default())
        };
        let (mixed, plain) = (solve(Some(&narrow))?, solve(None)?);
        for (mixed, plain) in mixed.iter().zip(&plain) {
            let gaps = Vec::from_iter(
                mixed
                    .solution
                    .iter()
                    .zip(&plain.solution)
                    .map(|(a, b)| a - b),
            );
            assert!(mixed.residual <= 1e-8 && norm(&gaps) < 1e-6 * norm(&plain.solution));
        }
        assert_eq!(
            [0, 1].map(|place| mixed[place].most_residual.is_some()),
            [true, false]
        );
        Ok(())
    }
}
