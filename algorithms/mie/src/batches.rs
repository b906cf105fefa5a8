//! All the solves at one set of orders, as many at once as pays.

use crate::basis::{modes, norm, real_dot};
use crate::cluster::Cluster;
use crate::coupling::multipole::LEAST_SPHERES;
use crate::coupling::routes::Routes;
use crate::coupling::{Coupler, Options, Scaling};
use crate::incidence::Incidences;
use crate::kernels::quad::QUAD;
use crate::layout::Layout;
use crate::limits::MOST_TMATRIX_ORDER;
use crate::pattern::Angular;
use crate::response::{Powers, Tally};
use crate::riccati::Waves;
use crate::scene::check_orders;
use crate::solution::{Amplitudes, first_scattering};
use crate::solver::{NARROW_TOLERANCE, Solver, budget, pays_to_refine};
use crate::tmatrix::{COLUMN_WEIGHT, Columns, Correlations, Origin};
use crate::{Complex64, Method, Optics, Orientation, Params, Response, Scene, Solution, forces};
use rayon::prelude::*;
use scicube_core::{Device, Error, Precision, Real, Result, Watch};
use std::cell::OnceCell;
use std::sync::Arc;

/// The share of the scattering that a T-matrix may leave out, if it is to serve any one orientation.
/// The error is then the root of this.
const MOST_TMATRIX_TAIL: f64 = 1e-11;

pub(crate) struct Batches<'a> {
    device: &'a Device,
    params: &'a Params,
    /// That of the highest wavenumber.
    scene: Arc<Scene>,
    layout: Layout,
    tolerance: f64,
    /// For W, and for J.
    couplings: [(Options, Routes); 2],
    /// The waves in a group, the iterations between restarts, and the groups in a batch.
    waves: usize,
    restart: usize,
    groups: usize,
}

/// The systems of some scenes.
struct Systems<'a, F: Real> {
    batches: &'a Batches<'a>,
    scenes: Vec<&'a Scene>,
    outgoing: Coupler<'a, F>,
    /// The same in f32, if the iterations are to use that.
    narrow: Option<Coupler<'a, f32>>,
    /// It is made after the first solve, whose vectors are then gone.
    regular: OnceCell<Result<Coupler<'a, F>>>,
}

/// One finished solve.
struct Outcome {
    leaving: Vec<Complex64>,
    amplitudes: Amplitudes,
    powers: Powers,
    iterations: usize,
    residual: f64,
}

impl Outcome {
    fn count_in(&self, tally: &mut Tally) {
        tally.iterations = tally.iterations.max(self.iterations);
        tally.residual = if self.residual.is_nan() {
            f64::INFINITY
        } else {
            tally.residual.max(self.residual)
        };
    }
}

impl<'a, F: Real> Systems<'a, F> {
    fn new(batches: &'a Batches<'a>, scenes: &'a [Arc<Scene>]) -> Result<Self> {
        let scenes = Vec::from_iter(scenes.iter().map(|scene| &**scene));
        let (options, routes) = &batches.couplings[0];
        let Batches { device, layout, .. } = batches;
        let loose = Options {
            tolerance: options.tolerance.max(NARROW_TOLERANCE),
            ..*options
        };
        let narrow = (F::PRECISION == Precision::F64 && pays_to_refine(routes))
            .then(|| Coupler::approximate(device, &scenes, layout, routes, &loose));
        Ok(Self {
            narrow: narrow.transpose()?,
            outgoing: Coupler::new(device, &scenes, layout, routes, options)?,
            regular: OnceCell::new(),
            batches,
            scenes,
        })
    }

    /// Solves for balanced incident waves, in groups, one for each of `scene_of`. With `floor`, the
    /// tolerance is relative to the largest right side so far, and not to each one's own.
    fn solve(
        &self,
        incident: &[Vec<Complex64>],
        scene_of: &[usize],
        floor: Option<&mut f64>,
        watch: &Watch,
    ) -> Result<Vec<Outcome>> {
        let Batches {
            device,
            layout,
            params,
            waves,
            restart,
            couplings: [_, (options, routes)],
            ..
        } = self.batches;
        let scenes = &self.scenes;
        let scene = |wave: usize| scenes[scene_of[wave / waves]];
        let right_sides: Vec<_> = (incident.par_iter().enumerate())
            .map(|(wave, own)| first_scattering(scene(wave), layout, own))
            .collect();
        let mut scales = Vec::from_iter(right_sides.iter().map(|own| norm(own)));
        if let Some(floor) = floor {
            *floor = scales.iter().copied().fold(*floor, f64::max);
            scales.fill(*floor);
        }
        let solver = Solver {
            coupler: &self.outgoing,
            narrow: self.narrow.as_ref(),
            scenes: &self.scenes,
            params,
            restart: *restart,
        };
        let mut solved = solver.solve(&right_sides, &scales, scene_of, watch)?;
        let leaving = Vec::from_iter(
            solved
                .iter_mut()
                .map(|own| std::mem::take(&mut own.solution)),
        );
        let regular = self
            .regular
            .get_or_init(|| Coupler::new(device, scenes, layout, routes, options));
        let overlaps = regular
            .as_ref()
            .map_err(Clone::clone)?
            .products(&leaving, scene_of)?;
        let outcome = |(wave, leaving): (usize, Vec<Complex64>)| {
            let amplitudes = Amplitudes::new(
                scene(wave),
                layout,
                &incident[wave],
                [&leaving, &solved[wave].coupled],
            );
            let interference =
                real_dot(&leaving, &overlaps[wave]) * (2.0 * scene(wave).ln_largest_sigma).exp();
            Outcome {
                powers: Powers::new(scene(wave), &incident[wave], &amplitudes, interference),
                iterations: solved[wave].iterations,
                residual: solved[wave].residual,
                leaving,
                amplitudes,
            }
        };
        Ok(leaving.into_par_iter().enumerate().map(outcome).collect())
    }

    fn tally(&self, scene: &Scene) -> Result<Tally> {
        let mut tally = Tally::new(Angular::new(scene, self.batches.params, false)?);
        tally.method = self.outgoing.method();
        Ok(tally)
    }
}

/// The optics of the highest wavenumber, of at least one.
pub(crate) fn finest<'a>(optics: &[&'a Optics]) -> &'a Optics {
    optics.iter().fold(optics[0], |best, own| {
        if own.wavenumber() > best.wavenumber() {
            own
        } else {
            best
        }
    })
}

/// The response at each wavelength.
pub(crate) fn responses<F: Real>(
    device: &Device,
    cluster: &Arc<Cluster>,
    orders: &Arc<[usize]>,
    optics: &[&Optics],
    params: &Params,
    watch: &Watch,
) -> Result<Vec<Response>> {
    check_orders(orders)?;
    let scene = Arc::new(Scene::of(cluster, finest(optics), orders));
    let (layout, tolerance) = (Layout::new(&scene), params.tolerance_in(F::PRECISION));
    let is_fixed = params.orientation == Orientation::Fixed;
    let waves = if is_fixed { params.waves() } else { 2 };
    let coupling = |waves: Waves, scaling: Scaling| {
        let options = Options {
            waves,
            scaling,
            method: params.method,
            tolerance,
            solves: optics.len() * if is_fixed { params.waves() } else { modes(3) },
        };
        Routes::new::<F>(device, &scene, &layout, &options).map(|routes| (options, routes))
    };
    let couplings = [
        coupling(Waves::Outgoing, Scaling::Balanced)?,
        coupling(Waves::Regular, Scaling::Relative)?,
    ];
    let (restart, groups) = budget(
        device.limits(),
        params.memory,
        layout.padded_slots() * waves * QUAD * size_of::<F>(),
    );
    let routes = &couplings[0].1;
    let may_use_multipoles = match params.method {
        Method::Auto => routes
            .paired
            .iter()
            .any(|spheres| spheres.len() >= LEAST_SPHERES),
        method => method == Method::Multipole,
    };
    let at_once = if is_fixed && !may_use_multipoles {
        groups.min(device.limits().batch_len(2 * routes.bytes))
    } else {
        1
    };
    let batches = Batches {
        device,
        params,
        scene,
        layout,
        tolerance,
        couplings,
        waves,
        restart,
        groups,
    };
    let mut all = Vec::new();
    for own in optics.chunks(at_once) {
        let [from, to] = [0, own.len()].map(|more| (all.len() + more) as f64 / optics.len() as f64);
        all.extend(batches.responses::<F>(own, &watch.stage(from, to))?);
    }
    Ok(all)
}

impl Batches<'_> {
    /// There is one scene unless the orientation is fixed.
    fn responses<F: Real>(&self, optics: &[&Optics], watch: &Watch) -> Result<Vec<Response>> {
        let scene_of = |optics: &&Optics| {
            self.device.check_cancelled()?;
            Ok(Arc::new(Scene::of(
                &self.scene.cluster,
                optics,
                &self.scene.orders,
            )))
        };
        let scenes = optics
            .par_iter()
            .map(scene_of)
            .collect::<Result<Vec<_>>>()?;
        let origin = self.origin(&scenes[0])?;
        let systems = Systems::<F>::new(self, &scenes)?;
        match origin {
            Some(origin) => Ok(vec![self.by_tmatrix(&systems, origin, optics[0], watch)?]),
            None => self.by_directions(&systems, &scenes, optics, watch),
        }
    }

    /// That of the T-matrix, if it is asked for or gives a mean with fewer solves than directions do.
    fn origin(&self, scene: &Scene) -> Result<Option<Origin>> {
        let tail = 0.1 * self.tolerance;
        Ok(match self.params.orientation {
            Orientation::Fixed => None,
            _ if self.params.tmatrix => Some(Origin::new(scene, tail.min(MOST_TMATRIX_TAIL), MOST_TMATRIX_ORDER).ok_or_else(|| {
                Error::input(format!("the cluster is too large for a T-matrix, whose order would be over {MOST_TMATRIX_ORDER}"))
            })?),
            Orientation::Sampled(count) => Origin::new(scene, tail, (count + 1).isqrt() - 1),
            Orientation::Random => Origin::new(scene, tail, MOST_TMATRIX_ORDER),
        })
    }

    fn by_directions<F: Real>(
        &self,
        systems: &Systems<F>,
        scenes: &[Arc<Scene>],
        optics: &[&Optics],
        watch: &Watch,
    ) -> Result<Vec<Response>> {
        let Self { device, params, .. } = *self;
        let reach = scenes[0].wavenumber * scenes[0].cluster.reach;
        let incidences = Incidences::new(params, reach, scenes[0].order())?;
        let mut tallies = scenes
            .iter()
            .map(|scene| systems.tally(scene))
            .collect::<Result<Vec<_>>>()?;
        // A task is one incident direction in one scene.
        let (directions, tasks) = (
            incidences.directions.len(),
            scenes.len() * incidences.directions.len(),
        );
        for first in (0..tasks).step_by(self.groups) {
            let batch = first..tasks.min(first + self.groups);
            let lit = |task: usize| {
                incidences
                    .of(task % directions, params)
                    .map(move |wave| (&scenes[task / directions], wave))
            };
            let waves = Vec::from_iter(batch.clone().flat_map(lit));
            let incident = (waves.par_iter())
                .map(|(scene, wave)| Ok(scene.times_sigma(&scene.incident(wave)?)))
                .collect::<Result<Vec<_>>>()?;
            let scene_of = Vec::from_iter(batch.clone().map(|task| task / directions));
            let watch = watch.stage(
                batch.start as f64 / tasks as f64,
                batch.end as f64 / tasks as f64,
            );
            let mut outcomes = systems
                .solve(&incident, &scene_of, None, &watch)?
                .into_iter()
                .zip(waves);
            for task in batch {
                let (tally, weight) = (
                    &mut tallies[task / directions],
                    incidences.directions[task % directions].1,
                );
                let (mut powers, mut solutions) = (Vec::new(), Vec::new());
                for (outcome, (scene, wave)) in outcomes.by_ref().take(self.waves) {
                    outcome.count_in(tally);
                    powers.push(outcome.powers);
                    solutions.push(Solution {
                        scene: scene.clone(),
                        wave,
                        solved: Some(outcome.amplitudes),
                    });
                }
                tally.is_sampled = incidences.is_sampled;
                tally.add_direction(&powers, weight);
                tally.angular.add::<F>(device, &solutions, weight)?;
                if params.forces && tally.residual <= self.tolerance {
                    tally.loads = Some(forces::loads::<F>(
                        device,
                        optics[task / directions],
                        &solutions,
                        &self.couplings[0].0,
                    )?);
                }
                if params.keep_solutions && params.orientation == Orientation::Fixed {
                    tally.solutions = solutions;
                }
            }
        }
        let each = tallies.into_iter().zip(scenes).zip(optics);
        Ok(each
            .map(|((tally, scene), optics)| {
                tally.response(scene, optics.wavelength, params, self.tolerance)
            })
            .collect())
    }

    fn by_tmatrix<F: Real>(
        &self,
        systems: &Systems<F>,
        origin: Origin,
        optics: &Optics,
        watch: &Watch,
    ) -> Result<Response> {
        let (Self { device, params, .. }, scene, order) = (self, systems.scenes[0], origin.order);
        let mut columns = Columns::<F>::new(device, scene, &self.layout, origin)?;
        let (mut tally, mut floor, count) = (systems.tally(scene)?, 0.0, columns.len());
        let needs_matrix = params.tmatrix || !tally.angular.is_empty();
        for first in (0..count).step_by(2 * self.groups) {
            let batch = first..count.min(first + 2 * self.groups);
            let watch = watch.stage(
                batch.start as f64 / count as f64,
                batch.end as f64 / count as f64,
            );
            let incident = columns.incident(device, scene, &self.layout, batch.clone())?;
            let outcomes = systems.solve(
                &incident,
                &vec![0; batch.len() / 2],
                Some(&mut floor),
                &watch,
            )?;
            for outcome in &outcomes {
                outcome.count_in(&mut tally);
                tally.add(&outcome.powers, COLUMN_WEIGHT);
            }
            if needs_matrix {
                columns.add(
                    device,
                    &Vec::from_iter(outcomes.into_iter().map(|own| own.leaving)),
                )?;
            }
        }
        let matrix = (needs_matrix && tally.residual <= self.tolerance).then(|| columns.matrix());
        if let Some(matrix) = matrix.as_ref().filter(|_| !tally.angular.is_empty()) {
            let correlations = Correlations::new::<F>(device, matrix)?;
            tally.angular.set(|polar| correlations.coherency(polar));
        }
        Ok(Response {
            tmatrix_order: Some(order),
            tmatrix: matrix.filter(|_| params.tmatrix),
            ..tally.response(scene, optics.wavelength, params, self.tolerance)
        })
    }
}
