//! From spheres and indices to responses: the choice of order, and batches of solves.

use crate::basis::values_per_sphere;
use crate::cluster::Cluster;
use crate::coupling::{Coupler, Tables, Waves};
use crate::incidence::Incidences;
use crate::light::PlaneWave;
use crate::limits::MOST_CLUSTER_ORDER;
use crate::lone::{full_order, usual_order};
use crate::pattern::Angular;
use crate::response::{Powers, Tally};
use crate::scene::{Amplitudes, check_order};
use crate::solver::{Solver, budget};
use crate::{Mie, Optics, Order, Orientation, Params, Response, Scene, Solution, Sphere};
use rayon::prelude::*;
use scicube_core::{Algorithm, Device, Error, Real, Result, Watch, check_count};
use std::marker::PhantomData;
use std::sync::Arc;

/// An automatic order stops rising when the cross-sections change by less than this.
const ORDER_TOLERANCE: f64 = 0.01;
const MOST_ADDED_ORDERS: usize = 12;
const MOST_WAVELENGTHS: usize = 100_000;

/// Checked spheres and options, for runs in `F` on one device.
pub struct Plan<F: Real> {
    device: Device,
    cluster: Arc<Cluster>,
    params: Params,
    precision: PhantomData<F>,
}

/// One solve of a batch, once it is done.
struct Member {
    solution: Solution,
    powers: Powers,
    iterations: usize,
    residual: f64,
}

impl<F: Real> Plan<F> {
    /// Checks the options, and that no spheres overlap by over a thousandth of their distance.
    pub fn new(device: &Device, spheres: &[Sphere], params: &Params) -> Result<Self> {
        Mie::require::<F>(device)?;
        params.check()?;
        Ok(Self {
            device: device.clone(),
            cluster: Arc::new(Cluster::new(spheres, || device.check_cancelled())?),
            params: params.clone(),
            precision: PhantomData,
        })
    }

    /// The response at each wavelength, all solved together as far as memory allows. A solve that
    /// does not converge is no error: see [`Response::converged`].
    pub fn run(&self, optics: &[Optics], watch: &Watch) -> Result<Vec<Response>> {
        check_count(
            "the number of wavelengths",
            optics.len(),
            1..=MOST_WAVELENGTHS,
        )?;
        let watched = Self {
            device: self.device.cancelled_by(watch),
            cluster: self.cluster.clone(),
            params: self.params.clone(),
            precision: PhantomData,
        };
        watched.responses(optics, watch)
    }

    fn responses(&self, optics: &[Optics], watch: &Watch) -> Result<Vec<Response>> {
        for optics in optics {
            self.device.check_cancelled()?;
            optics.check(&self.cluster)?;
        }
        let all = Vec::from_iter(optics);
        let order = match self.params.order {
            _ if self.cluster.len() == 1 => {
                return optics.iter().map(|optics| self.lone(optics)).collect();
            }
            Order::Automatic => return self.automatic(&all, watch),
            Order::Fixed(order) => return self.at_order(order, &all, &self.params, watch),
            Order::Checked(order) => order,
        };
        check_order(&self.cluster, order.saturating_add(2))?;
        let mut responses = self.at_order(order, &all, &self.params, &watch.stage(0.0, 0.3))?;
        let higher = self.at_order(
            order + 2,
            &all,
            &self.cross_sections_only(),
            &watch.stage(0.3, 1.0),
        )?;
        for (response, higher) in responses.iter_mut().zip(higher) {
            response.order_change = higher.converged.then(|| higher.change_from(response));
        }
        Ok(responses)
    }

    fn cross_sections_only(&self) -> Params {
        Params {
            asymmetry: false,
            angles: 0,
            keep_solutions: false,
            ..self.params.clone()
        }
    }

    fn automatic(&self, optics: &[&Optics], watch: &Watch) -> Result<Vec<Response>> {
        // One order for all wavelengths, because each order may be a kernel to compile.
        let x = optics
            .iter()
            .map(|optics| optics.wavenumber() * self.cluster.largest)
            .fold(0.0, f64::max);
        let first = usual_order(x);
        if first + 2 > MOST_CLUSTER_ORDER {
            return Err(Error::input(format!(
                "a size parameter of {x:.1} needs order {first} and a check above it, and a cluster's limit is {MOST_CLUSTER_ORDER}: check the unit of length"
            )));
        }
        let mut responses = self.at_order(
            first,
            optics,
            &self.cross_sections_only(),
            &watch.stage(0.0, 0.3),
        )?;
        let mut unsettled = Vec::from_iter(0..optics.len());
        for order in (first + 2..=MOST_CLUSTER_ORDER.min(first + MOST_ADDED_ORDERS)).step_by(2) {
            let again = self.at_order(
                order,
                &Vec::from_iter(unsettled.iter().map(|&place| optics[place])),
                &self.params,
                &watch.stage(0.3, 1.0),
            )?;
            for (&place, mut higher) in unsettled.iter().zip(again) {
                higher.order_change = Some(higher.change_from(&responses[place]));
                responses[place] = higher;
            }
            unsettled.retain(|&place| {
                responses[place].converged && responses[place].order_change > Some(ORDER_TOLERANCE)
            });
            if unsettled.is_empty() {
                break;
            }
        }
        Ok(responses)
    }

    fn lone(&self, optics: &Optics) -> Result<Response> {
        self.device.check_cancelled()?;
        let x = optics.wavenumber() * self.cluster.largest;
        let order = match self.params.order {
            Order::Automatic => full_order(x),
            Order::Fixed(order) | Order::Checked(order) => order,
        };
        check_order(&self.cluster, order)?;
        let scene = Arc::new(Scene::of(&self.cluster, optics, order));
        let found = scene.kinds[0].efficiencies();
        let incidences = Incidences::new(&self.params, 0.0, order)?;
        let member = |&jones| Member {
            solution: Solution {
                scene: scene.clone(),
                wave: PlaneWave {
                    frame: incidences.directions[0].0,
                    jones,
                },
                solved: None,
            },
            powers: Powers {
                scattered: found.q_sca * x * x,
                removed: vec![found.q_ext * x * x],
                absorbed: vec![found.q_abs * x * x],
            },
            iterations: 0,
            residual: 0.0,
        };
        let mut tally = Tally::new(&scene, Angular::new(&scene, self.params.angles, false)?);
        self.count(
            &mut tally,
            incidences.waves.iter().map(member).collect(),
            1.0,
            &self.params,
        )?;
        let mut response = tally.response(&scene, optics.wavelength, 0.0, false);
        response.g = self.params.asymmetry.then_some(found.g);
        if let Order::Checked(_) = self.params.order {
            let higher = Scene::of(&self.cluster, optics, order + 2).kinds[0].efficiencies();
            response.order_change = Some(crate::pattern::ratio(
                (higher.q_ext - found.q_ext).abs(),
                higher.q_ext,
            ));
        }
        Ok(response)
    }

    /// Adds the solves of one incident direction.
    fn count(
        &self,
        tally: &mut Tally,
        members: Vec<Member>,
        weight: f64,
        params: &Params,
    ) -> Result<()> {
        for member in &members {
            tally.iterations = tally.iterations.max(member.iterations);
            tally.residual = if member.residual.is_nan() {
                f64::INFINITY
            } else {
                tally.residual.max(member.residual)
            };
        }
        let (solutions, powers): (Vec<_>, Vec<_>) = members
            .into_iter()
            .map(|member| (member.solution, member.powers))
            .unzip();
        tally.add(&powers, weight);
        tally.angular.add::<F>(&self.device, &solutions, weight)?;
        if params.keep_solutions && params.orientation == Orientation::Fixed {
            tally.solutions = solutions;
        }
        Ok(())
    }

    fn at_order(
        &self,
        order: usize,
        optics: &[&Optics],
        params: &Params,
        watch: &Watch,
    ) -> Result<Vec<Response>> {
        let (cluster, limits) = (&self.cluster, self.device.limits());
        check_order(cluster, order)?;
        let highest = optics
            .iter()
            .map(|optics| optics.wavenumber())
            .fold(0.0, f64::max);
        let Incidences {
            directions,
            waves,
            is_sampled,
        } = Incidences::new(params, highest * cluster.reach, order)?;
        let values = cluster.len().next_multiple_of(limits.lanes::<F>()) * values_per_sphere(order);
        let (restart, members) = budget::<F>(limits, params.memory, values, waves.len());

        // A task is one incident direction at one wavelength.
        let (tasks, at_once) = (optics.len() * directions.len(), members / waves.len());
        let tables = Tables::<F>::new(&self.device, order, cluster.len(), tasks * waves.len())?;
        let (mut responses, mut open) = (Vec::new(), std::collections::VecDeque::new());
        for first in (0..tasks).step_by(at_once) {
            let (batch, finished) = (first..tasks.min(first + at_once), responses.len());
            let begin = |optics: &&Optics| {
                self.device.check_cancelled()?;
                let scene = Arc::new(Scene::of(cluster, optics, order));
                Ok((
                    Tally::new(
                        &scene,
                        Angular::new(&scene, params.angles, params.asymmetry)?,
                    ),
                    scene,
                ))
            };
            open.extend(
                optics[finished + open.len()..batch.end.div_ceil(directions.len())]
                    .par_iter()
                    .map(begin)
                    .collect::<Result<Vec<_>>>()?,
            );
            let scenes = Vec::from_iter(open.iter().map(|(_, scene)| scene.clone()));
            let lit = |task: usize| {
                let scene = task / directions.len() - finished;
                let frame = directions[task % directions.len()].0;
                waves
                    .iter()
                    .map(move |&jones| (scene, PlaneWave { frame, jones }))
            };
            let watch = watch.stage(
                batch.start as f64 / tasks as f64,
                batch.end as f64 / tasks as f64,
            );
            let mut solved = solve_batch(
                &tables,
                &scenes,
                &Vec::from_iter(batch.clone().flat_map(lit)),
                params,
                restart,
                &watch,
            )?
            .into_iter();
            for task in batch {
                self.count(
                    &mut open[0].0,
                    solved.by_ref().take(waves.len()).collect(),
                    directions[task % directions.len()].1,
                    params,
                )?;
                if let Some((tally, scene)) =
                    open.pop_front_if(|(tally, _)| tally.incidences() == directions.len())
                {
                    responses.push(tally.response(
                        &scene,
                        optics[responses.len()].wavelength,
                        params.tolerance_in(F::PRECISION),
                        is_sampled,
                    ));
                }
            }
        }
        Ok(responses)
    }
}

/// Solves each wave in its scene.
fn solve_batch<F: Real>(
    tables: &Tables<F>,
    scenes: &[Arc<Scene>],
    waves: &[(usize, PlaneWave)],
    params: &Params,
    restart: usize,
    watch: &Watch,
) -> Result<Vec<Member>> {
    let borrowed = Vec::from_iter(scenes.iter().map(|scene| &**scene));
    let coupler = Coupler::new(
        tables,
        &borrowed,
        &Vec::from_iter(0..scenes[0].cluster.len()),
    )?;
    let scene_of = Vec::from_iter(waves.iter().map(|wave| wave.0));
    let illuminate = |&(scene, wave): &(usize, PlaneWave)| {
        let (scene, incident) = (&scenes[scene], scenes[scene].incident(&wave));
        (
            scene.times(&incident, |order| {
                order.response.map(|factor| factor * order.sigma)
            }),
            incident,
        )
    };
    let (right_sides, incident): (Vec<_>, Vec<_>) = waves.par_iter().map(illuminate).unzip();
    let solved = Solver {
        coupler: &coupler,
        scenes: &borrowed,
        params,
        restart,
    }
    .solve(&right_sides, &scene_of, watch)?;
    let scattered = Vec::from_iter(
        solved
            .iter()
            .zip(&scene_of)
            .map(|(solved, &scene)| scenes[scene].times_sigma(&solved.solution)),
    );
    let overlaps = coupler.products(&scattered, &scene_of, Waves::Regular)?;
    let member = |(place, solved): (usize, crate::solver::Solved)| {
        let (scene, wave) = (&scenes[scene_of[place]], waves[place].1);
        let exciting = scene
            .times_sigma(&incident[place])
            .iter()
            .zip(&solved.coupled)
            .map(|(a, coupled)| a + coupled)
            .collect();
        let amplitudes = Amplitudes {
            scattered: solved.solution,
            exciting,
        };
        Member {
            powers: Powers::new(
                scene,
                &incident[place],
                &scattered[place],
                &overlaps[place],
                &amplitudes,
            ),
            solution: Solution {
                scene: scene.clone(),
                wave,
                solved: Some(amplitudes),
            },
            iterations: solved.iterations,
            residual: solved.residual,
        }
    };
    Ok(solved.into_par_iter().enumerate().map(member).collect())
}

/// The response at one wavelength, computed in `F`.
pub fn solve<F: Real>(
    device: &Device,
    spheres: &[Sphere],
    optics: &Optics,
    params: &Params,
) -> Result<Response> {
    Ok(Plan::<F>::new(device, spheres, params)?
        .run(std::slice::from_ref(optics), &Watch::default())?
        .remove(0))
}
