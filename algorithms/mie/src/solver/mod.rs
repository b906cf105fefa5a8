//! Restarted GMRES on a batch of balanced systems, u − (T/σ²)·σWσ·u = (T/σ)·a, with the vectors on
//! the device. The host sees only one column of each Hessenberg matrix an iteration.

mod blocks;
mod hessenberg;
mod krylov;

pub(crate) use blocks::{MOST_BLOCK_SPHERES, MOST_BLOCK_UNKNOWNS};

use crate::coupling::{Coupler, Waves};
use crate::{Complex64, Params, Preconditioner, Scene};
use blocks::Blocks;
use hessenberg::Hessenberg;
use krylov::{Krylov, Members};
use scicube_core::{Limits, Real, Result, Watch};

pub(crate) const MOST_RESTART: usize = 150;
pub(crate) const LEAST_RESTART: usize = 4;
pub(crate) const MOST_MEMBERS: usize = 1024;
/// The vectors of a solve besides its basis, on the device and on the host.
pub(crate) const OTHER_VECTORS: usize = 16;
/// A cycle that leaves more of the residual than this has stalled.
const STALLED: f64 = 0.98;

/// The iterations between restarts and the solves in a batch, in the memory allowed.
/// A batch has a multiple of `waves` solves.
pub(crate) fn budget<F: Real>(
    limits: &Limits,
    memory: usize,
    values: usize,
    waves: usize,
) -> (usize, usize) {
    let vectors = |bytes: usize| bytes / (values * size_of::<F>());
    let in_all = vectors(memory.min(limits.memory_bytes / 4));
    let in_basis = vectors(limits.buffer_bytes);
    let restart = (in_all / waves)
        .saturating_sub(OTHER_VECTORS)
        .min(in_basis / waves)
        .saturating_sub(1)
        .clamp(LEAST_RESTART, MOST_RESTART);
    let members = (in_all / (restart + 1 + OTHER_VECTORS))
        .min(in_basis / (restart + 1))
        .min(MOST_MEMBERS);
    (restart, (members / waves).max(1) * waves)
}

/// One solve's result.
#[derive(Clone, Default)]
pub(crate) struct Solved {
    /// u, and σWσ·u.
    pub solution: Vec<Complex64>,
    pub coupled: Vec<Complex64>,
    pub iterations: usize,
    /// The true residual over the right side's norm.
    pub residual: f64,
}

pub(crate) struct Solver<'a, F: Real> {
    pub coupler: &'a Coupler<'a, F>,
    pub scenes: &'a [&'a Scene],
    pub params: &'a Params,
    pub restart: usize,
}

impl<F: Real> Solver<'_, F> {
    /// Solves each right side in the scene of the same place in `scene_of`.
    pub fn solve(
        &self,
        right_sides: &[Vec<Complex64>],
        scene_of: &[usize],
        watch: &Watch,
    ) -> Result<Vec<Solved>> {
        let Self {
            coupler, params, ..
        } = self;
        let tolerance = params.tolerance_in(F::PRECISION);
        let (right, norms) = coupler.upload(right_sides)?;
        let krylov = Krylov::new(coupler, self.scenes, right, self.restart)?;
        let unsolved = Solved {
            residual: f64::INFINITY,
            ..Solved::default()
        };
        let mut solved = vec![unsolved; right_sides.len()];
        let mut members = Members::new(coupler.device(), (0..solved.len()).collect(), scene_of)?;
        let mut blocks = None;
        let mut may_precondition = params.preconditioner != Preconditioner::None;
        for cycle in 0.. {
            // The residual of u = 0 needs no product.
            let partial = (cycle > 0)
                .then(|| {
                    coupler.launch(
                        &members.array,
                        &krylov.solutions,
                        Waves::Outgoing,
                        &watch.standstill(),
                    )
                })
                .transpose()?;
            krylov.residuals(&members, partial.as_ref())?;
            let residuals = krylov.orthonormalise(&members, 0)?;
            let coupled = partial
                .map(|partial| partial.sums.to_vec())
                .transpose()?
                .unwrap_or_default();
            let per_member = coupled.len() / members.places.len();
            let mut going = Vec::new();
            for (member, (&place, residual)) in members.places.iter().zip(residuals).enumerate() {
                let (solve, residual) = (&mut solved[place], residual[0].re);
                let has_stalled = residual > STALLED * solve.residual && !may_precondition;
                solve.residual = residual;
                if residual > tolerance && solve.iterations < params.max_iterations && !has_stalled
                {
                    going.push((place, Hessenberg::new(residual)));
                } else {
                    solve.coupled =
                        coupler.add_up(&coupled[member * per_member..][..per_member], norms[place]);
                }
            }
            if going.is_empty() {
                break;
            }
            let has_struggled = going
                .iter()
                .any(|(place, _)| solved[*place].iterations >= self.restart.min(MOST_RESTART / 2));
            if may_precondition
                && (has_struggled || params.preconditioner == Preconditioner::Blocks)
            {
                blocks = Blocks::new(coupler.tables, self.scenes, params.memory, watch)?;
                may_precondition = false;
            }
            members = Members::new(
                coupler.device(),
                going.iter().map(|(place, _)| *place).collect(),
                scene_of,
            )?;
            self.cycle(
                &krylov,
                blocks.as_ref(),
                &mut going,
                scene_of,
                &mut solved,
                watch,
            )?;
            let steps = Vec::from_iter(
                going
                    .iter()
                    .map(|(_, hessenberg)| hessenberg.least_squares()),
            );
            krylov.advance(&members, &steps, blocks.as_ref())?;
        }
        krylov.solutions.read(|all| {
            for ((solve, own), norm) in solved
                .iter_mut()
                .zip(all.chunks_exact(coupler.values()))
                .zip(norms)
            {
                solve.solution = coupler.add_up(own, norm);
            }
        })?;
        Ok(solved)
    }

    /// Extends each basis until its solve has converged or it is full.
    fn cycle(
        &self,
        krylov: &Krylov<F>,
        blocks: Option<&Blocks<F>>,
        going: &mut [(usize, Hessenberg)],
        scene_of: &[usize],
        solved: &mut [Solved],
        watch: &Watch,
    ) -> Result<()> {
        // A little under, so that rounding seldom leaves the true residual just above.
        let aim = 0.9 * self.params.tolerance_in(F::PRECISION);
        let mut active = Vec::from_iter(going.iter_mut());
        let members_of = |active: &[&mut (usize, Hessenberg)]| {
            Members::new(
                self.coupler.device(),
                active.iter().map(|(place, _)| *place).collect(),
                scene_of,
            )
        };
        let mut members = members_of(&active)?;
        for row in 0..self.restart {
            if members.places.len() > active.len() {
                members = members_of(&active)?;
            }
            let worst = active
                .iter()
                .map(|(_, hessenberg)| hessenberg.residual())
                .fold(0.0, f64::max);
            let done = (worst.ln() / aim.ln()).clamp(0.0, 1.0);
            watch.remark(|| {
                format!(
                    "iteration {}, residual {worst:.1e}",
                    solved[active[0].0].iterations
                )
            });
            krylov.extend(&members, row, blocks, &watch.stage(done, done))?;
            for ((place, hessenberg), column) in active
                .iter_mut()
                .map(|pair| &mut **pair)
                .zip(krylov.orthonormalise(&members, row + 1)?)
            {
                hessenberg.push(column);
                solved[*place].iterations += 1;
            }
            active.retain(|(place, hessenberg)| {
                hessenberg.residual() > aim
                    && solved[*place].iterations < self.params.max_iterations
            });
            if active.is_empty() {
                break;
            }
        }
        Ok(())
    }
}
