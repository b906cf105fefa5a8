//! From spheres and indices to responses whose orders have converged.

use crate::batches::{self, finest};
use crate::cluster::Cluster;
use crate::incidence::Incidences;
use crate::limits::MOST_LONE_ORDER;
use crate::lone::full_order;
use crate::orders::{Orders, check_fixed};
use crate::pattern::{Angular, ratio};
use crate::response::{Powers, Tally};
use crate::scene::check_orders;
use crate::{
    Fields, LoneSphere, Mie, Optics, Order, Orientation, Params, Response, Scene, Solution, Sphere,
};
use rayon::prelude::*;
use scicube_core::{Algorithm, Device, Error, Real, Result, Watch, check_count};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

const MOST_WAVELENGTHS: usize = 100_000;
/// A change within the tolerance is taken for chance while the highest degrees hold this many times as much.
const MOST_TAIL: f64 = 10.0;
/// Spheres keep their orders while their highest degrees hold this share of the tolerance.
const NEGLIGIBLE_TAIL: f64 = 0.01;
/// Of the solver, as a share of the order's.
const FIRST_ROUND_TOLERANCE: f64 = 0.01;
const LEAST_COMPARED_ANGLES: usize = 18;

/// Checked spheres and options, for runs in `F` on one device.
pub struct Plan<F: Real> {
    device: Device,
    cluster: Arc<Cluster>,
    params: Params,
    precision: PhantomData<F>,
}

/// What is made of each response, and is to converge with it.
pub(crate) struct Probe<'a> {
    pub fields: &'a dyn Fn(Response, &Watch) -> Result<Fields>,
    /// Whether those depend on each degree's waves, and not only on their squares.
    pub is_linear: bool,
}

const RESPONSE_ONLY: Probe<'static> = Probe {
    fields: &|response, _| Ok(Fields::from(response)),
    is_linear: false,
};

impl<F: Real> Plan<F> {
    /// Checks the options, and that no two surfaces cut each other by over a thousandth of their centres' distance.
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
    ///
    /// Automatic orders suit what the response holds. For orders that suit the field at given points
    /// too, run [`MieFields`](crate::MieFields).
    pub fn run(&self, optics: &[Optics], watch: &Watch) -> Result<Vec<Response>> {
        let all = self.probe(optics, &RESPONSE_ONLY, watch)?;
        Ok(all.into_iter().map(|own| own.response).collect())
    }

    fn with(&self, params: Params, watch: &Watch) -> Self {
        Self {
            device: self.device.cancelled_by(watch),
            cluster: self.cluster.clone(),
            params,
            precision: PhantomData,
        }
    }

    pub(crate) fn probe(
        &self,
        optics: &[Optics],
        probe: &Probe<'_>,
        watch: &Watch,
    ) -> Result<Vec<Fields>> {
        check_count(
            "the number of wavelengths",
            optics.len(),
            1..=MOST_WAVELENGTHS,
        )?;
        let params = self.params.clone();
        for optics in optics {
            watch.check_cancelled()?;
            optics.check(&self.cluster)?;
            params
                .beam
                .map_or(Ok(()), |beam| beam.check(optics.wavenumber()))?;
        }
        let optics = &Vec::from_iter(optics);
        if !params.tmatrix || params.orientation != Orientation::Fixed {
            return self.with(params, watch).at_any_order(optics, probe, watch);
        }
        // A T-matrix serves every direction, so its orders are those of their mean.
        let of_matrix = Params {
            orientation: Orientation::Random,
            beam: None,
            forces: false,
            asymmetry: false,
            angles: 0,
            ..params
        };
        let means = self.with(of_matrix, watch).at_any_order(
            optics,
            &RESPONSE_ONLY,
            &watch.stage(0.0, 0.8),
        )?;
        let mut all = self
            .with(
                Params {
                    tmatrix: false,
                    ..params
                },
                watch,
            )
            .at_any_order(optics, probe, &watch.stage(0.8, 1.0))?;
        for (Fields { response, .. }, Fields { response: mean, .. }) in all.iter_mut().zip(means) {
            if response.converged && !mean.converged {
                *response = mean;
            } else {
                (response.tmatrix, response.tmatrix_order) = (mean.tmatrix, mean.tmatrix_order);
            }
        }
        Ok(all)
    }

    fn at_any_order(
        &self,
        optics: &[&Optics],
        probe: &Probe<'_>,
        watch: &Watch,
    ) -> Result<Vec<Fields>> {
        let Self {
            cluster, params, ..
        } = self;
        if let Order::Fixed(order) | Order::Checked(order) = params.order {
            check_fixed(order, finest(optics).wavenumber() * cluster.largest)?;
        }
        if let Some(sphere) = cluster
            .lone()
            .filter(|_| params.beam.is_none() && !params.tmatrix)
        {
            let responses = optics.iter().map(|optics| self.lone(sphere, optics));
            return self.each(responses, probe, watch);
        }
        let uniform = |order: usize| Arc::from(vec![order; cluster.len()]);
        let order = match params.order {
            Order::Automatic => return self.automatic(optics, probe, watch),
            Order::Fixed(order) => return self.at_orders(&uniform(order), optics, probe, watch),
            Order::Checked(order) => order,
        };
        let higher = uniform(order.saturating_add(2));
        check_orders(&higher)?;
        let mut all = self.at_orders(&uniform(order), optics, probe, &watch.stage(0.0, 0.3))?;
        for (own, higher) in
            all.iter_mut()
                .zip(self.at_orders(&higher, optics, probe, &watch.stage(0.3, 1.0))?)
        {
            own.response.order_change = higher.response.converged.then(|| higher.change_from(own));
        }
        Ok(all)
    }

    fn each(
        &self,
        responses: impl ExactSizeIterator<Item = Result<Response>>,
        probe: &Probe<'_>,
        watch: &Watch,
    ) -> Result<Vec<Fields>> {
        let count = responses.len() as f64;
        let each = (0u32..).map(f64::from).zip(responses);
        each.map(|(done, response)| {
            (probe.fields)(response?, &watch.stage(done / count, (done + 1.0) / count))
        })
        .collect()
    }

    fn at_orders(
        &self,
        orders: &Arc<[usize]>,
        optics: &[&Optics],
        probe: &Probe<'_>,
        watch: &Watch,
    ) -> Result<Vec<Fields>> {
        let share = if probe.is_linear { 0.7 } else { 1.0 };
        let responses = batches::responses::<F>(
            &self.device,
            &self.cluster,
            orders,
            optics,
            &self.params,
            &watch.stage(0.0, share),
        )?;
        self.each(
            responses.into_iter().map(Ok),
            probe,
            &watch.stage(share, 1.0),
        )
    }

    /// Each wavelength has orders of its own, so that its result does not depend on the others.
    /// Those that have the same are one batch.
    fn automatic(
        &self,
        optics: &[&Optics],
        probe: &Probe<'_>,
        watch: &Watch,
    ) -> Result<Vec<Fields>> {
        let tolerance = self
            .params
            .order_tolerance
            .max(3.0 * self.params.tolerance_in(F::PRECISION));
        let negligible = NEGLIGIBLE_TAIL
            * if probe.is_linear {
                tolerance * tolerance
            } else {
                tolerance
            };
        let Self {
            device, cluster, ..
        } = self;
        let first = |optics: &&Optics| {
            device
                .check_cancelled()
                .and_then(|()| Orders::new(cluster, optics, tolerance))
        };
        let mut orders = optics.par_iter().map(first).collect::<Result<Vec<_>>>()?;
        let mut all: Vec<Option<Fields>> = vec![None; optics.len()];
        let mut unsettled = Vec::from_iter(0..optics.len());
        // Each round takes a third of the progress that is left.
        let mut done = 0.0;
        // The first round is never the last, so a looser solve and a few of the pattern's angles do for it.
        let steps = self.params.angles.saturating_sub(1);
        let stride = (1..=steps / LEAST_COMPARED_ANGLES)
            .rfind(|&own| steps.is_multiple_of(own))
            .unwrap_or(1);
        let coarse = self.with(
            Params {
                angles: self.params.angles.min(steps / stride + 1),
                tolerance: Some(
                    self.params
                        .tolerance_in(F::PRECISION)
                        .max(FIRST_ROUND_TOLERANCE * tolerance),
                ),
                ..self.params.clone()
            },
            watch,
        );
        let mut plan = &coarse;
        while !unsettled.is_empty() {
            let (mut batches, each) = (
                BTreeMap::<_, Vec<usize>>::new(),
                (1.0 - done) / 3.0 / unsettled.len() as f64,
            );
            unsettled.drain(..).for_each(|place| {
                batches
                    .entry(orders[place].each.clone())
                    .or_default()
                    .push(place)
            });
            for (own, places) in batches {
                let watch = watch.stage(done, done + each * places.len() as f64);
                done += each * places.len() as f64;
                let found = match plan.at_orders(
                    &own,
                    &Vec::from_iter(places.iter().map(|&place| optics[place])),
                    probe,
                    &watch,
                ) {
                    // The input was sound at lower orders, so these are past a limit.
                    Err(Error::Input(_)) if all[places[0]].is_some() => continue,
                    found => found?,
                };
                for (place, mut fields) in places.into_iter().zip(found) {
                    if fields.response.converged {
                        let change = all[place].as_ref().map(|lower| fields.change_from(lower));
                        let Response {
                            converged,
                            order_change,
                            tails,
                            ..
                        } = &mut fields.response;
                        *order_change = change;
                        *converged = change.is_some_and(|change| change <= tolerance)
                            && tails.iter().sum::<f64>() <= MOST_TAIL * tolerance;
                        unsettled.extend(
                            (!*converged && orders[place].raise(tails, negligible))
                                .then_some(place),
                        );
                    }
                    all[place] = Some(fields);
                }
            }
            plan = self;
        }
        let mut all = Vec::from_iter(all.into_iter().flatten());
        for Fields { response, .. } in &mut all {
            response
                .pattern
                .take_if(|own| own.angle.len() < self.params.angles);
        }
        Ok(all)
    }

    /// A homogeneous or layered sphere in a plane wave.
    fn lone(&self, sphere: usize, optics: &Optics) -> Result<Response> {
        let Self {
            cluster, params, ..
        } = self;
        self.device.check_cancelled()?;
        let x = optics.wavenumber() * cluster.largest;
        let order = match params.order {
            Order::Automatic => full_order(x),
            Order::Fixed(order) | Order::Checked(order) => order,
        };
        check_count("the order", order, 1..=MOST_LONE_ORDER)?;
        let scene_at =
            |order: usize| Scene::of(cluster, optics, &vec![order; cluster.len()].into());
        let scene = Arc::new(scene_at(order));
        let lone = LoneSphere::of(&scene.layers(sphere));
        let found = lone.efficiencies();
        let zeros = || vec![0.0; cluster.len()];
        let mut powers = Powers {
            scattered: found.q_sca * x * x,
            removed: zeros(),
            absorbed: zeros(),
            ..Powers::default()
        };
        powers.removed[sphere] = found.q_ext * x * x;
        cluster
            .layers(sphere)
            .zip(&lone.absorbed)
            .for_each(|(layer, &own)| powers.absorbed[layer] = own);

        let incidences = Incidences::new(params, 0.0, order)?;
        let solutions = Vec::from_iter(incidences.of(0, params).map(|wave| Solution {
            scene: scene.clone(),
            wave,
            solved: None,
        }));
        let mut tally = Tally::new(Angular::new(&scene, params, true)?);
        tally.add_direction(&[powers], 1.0);
        tally.angular.add::<F>(&self.device, &solutions, 1.0)?;
        // It takes the momentum of what it removes and does not send on, and the spin of what it absorbs.
        let spin = |[theta, phi]: &[crate::Complex64; 2]| {
            2.0 * (theta.conj() * phi).im / incidences.waves.len() as f64
        };
        let taken = [
            found.q_ext - found.g * found.q_sca,
            found.q_abs * incidences.waves.iter().map(spin).sum::<f64>(),
        ];
        let along = incidences.directions[0].0.axes()[2];
        tally.loads = params
            .forces
            .then(|| vec![taken.map(|own| along.map(|part| part * own * x * x))]);
        if params.keep_solutions && params.orientation == Orientation::Fixed {
            tally.solutions = solutions;
        }
        let mut response = tally.response(&scene, optics.wavelength, params, 0.0);
        response.g = params.asymmetry.then_some(found.g);
        if let Order::Checked(_) = params.order {
            let higher = LoneSphere::of(&scene_at(order + 2).layers(sphere)).efficiencies();
            response.order_change = Some(ratio((higher.q_ext - found.q_ext).abs(), higher.q_ext));
        }
        Ok(response)
    }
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
