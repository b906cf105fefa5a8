//! Gauss-Newton steps for many signals at once, at each of a grid of impact parameters.
//!
//! At a fixed impact the posterior is nearly Gaussian. Over the impact it is far from that, so the grid is summed.

use super::alternation::Alternation;
use super::data::Transits;
use super::posterior::summarise;
use super::{MOST_SAMPLES, Model, TransitFit, sweep};
use crate::kernels::transit::{BASELINES, COLUMNS, PRODUCTS, Point, normal_equations};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records};
use scicube_core::{Result, launch};
use std::f64::consts::PI;

/// The impact parameters of a grid.
pub(super) const NODES: usize = 16;
/// The shift of the middle transit and the further shift of the last, in periods; ln k; ln q; and u₁.
pub(super) const PARAMETERS: usize = 5;
/// The fields of the kernel's shape.
const FIELDS: usize = 6;
/// How well the linear limb darkening of a star is known.
const U1_ERROR: f64 = 0.1;
const MOST_ROUNDS: usize = 60;
const MOST_ROUNDS_ON_GRID: usize = 12;
/// A node has converged if a step would gain less in χ², and is of no account if it stays this far behind.
const SETTLED: f64 = 0.05;
const NEGLIGIBLE: f64 = 20.0;
/// The grid is narrowed while fewer nodes than this share the posterior.
const LEAST_NODES: f64 = 2.5;

type Parameters = [f64; PARAMETERS];
pub(super) type Products = [[f64; COLUMNS]; COLUMNS];

/// A signal's fit, and what else its residuals say.
pub(crate) struct Fitted {
    pub fit: TransitFit,
    pub model: Model,
    /// The flux of the curve for each unit of the model's.
    pub scale: f64,
    pub exposure: f64,
    pub snr: f64,
    pub alternation: Alternation,
}

impl Fitted {
    /// The change in flux against the time since mid-transit, from end to end of the transit.
    pub fn profile<F: Real>(&self, device: &Device) -> Result<Vec<(f64, f64)>> {
        let ephemeris = self.model.ephemeris;
        let exposure = self.exposure.min(0.5 * ephemeris.period);
        let offsets = Vec::from_iter(
            (-100..=100).map(|k| f64::from(k) / 200.0 * (ephemeris.duration + exposure)),
        );
        let times = Vec::from_iter(offsets.iter().map(|offset| ephemeris.transit_time + offset));
        let flux = self.model.flux::<F>(device, &times, exposure)?;
        Ok(offsets
            .into_iter()
            .zip(flux.iter().map(|flux| self.scale * (flux - 1.0)))
            .collect())
    }
}

/// The fit at one impact parameter.
#[derive(Clone, Default)]
pub(super) struct Node {
    /// β = b/(1 + k)
    pub impact: f64,
    /// The best parameters so far, with χ² there and the priors' share of it.
    pub at: Parameters,
    chi_sq: f64,
    /// The normal equations there, [swept](sweep).
    pub solved: [[f64; PARAMETERS + 1]; PARAMETERS + 1],
    pub log_determinant: f64,
    /// Each transit's own, unswept.
    pub products: Vec<Products>,
    step: Parameters,
}

impl Node {
    fn new(impact: f64, at: Parameters) -> Self {
        Self {
            impact,
            at,
            chi_sq: f64::INFINITY,
            ..Self::default()
        }
    }

    fn trial(&self) -> Parameters {
        std::array::from_fn(|i| self.at[i] + self.step[i])
    }

    pub fn chi_sq(&self) -> f64 {
        self.chi_sq
    }

    /// What the next step promises.
    fn gain(&self) -> f64 {
        (0..PARAMETERS)
            .map(|i| self.step[i].powi(2) / -self.solved[i][i])
            .fold(0.0, f64::max)
    }
}

pub(super) struct Problem<'a, F: Real> {
    pub data: &'a Transits<F>,
    pub limb_darkening: [f64; 2],
    /// The epochs of the middle of the transits, and from there to the last.
    pub middle: f64,
    pub reach: f64,
    pub nodes: Vec<Node>,
    /// The width of each node's share of β.
    pub spacing: f64,
    /// Wide Gaussian priors, which keep a fit to noise finite: their centres and widths.
    prior: [Parameters; 2],
    rounds_on_grid: usize,
    is_done: bool,
}

impl<'a, F: Real> Problem<'a, F> {
    fn new(data: &'a Transits<F>, limb_darkening: [f64; 2]) -> Self {
        let [u1, u2] = limb_darkening;
        let duty = data.start.duration / data.start.period;
        let depth = data.depth.clamp(1e-9, 0.9);
        // A box is as long as the transit at half its depth, and about as deep as its middle.
        let guess = |impact: f64| {
            let inward = 1.0 - (1.0 - (0.8 * impact * impact + 0.2)).sqrt();
            let brightness =
                (1.0 - u1 * inward - u2 * inward * inward) / (1.0 - u1 / 3.0 - u2 / 6.0);
            let k = (depth / brightness).sqrt();
            let contacts = duty * (1.0 + (k / (1.0 - impact * impact)).min(0.7));
            [0.0, 0.0, k.ln(), -(PI * contacts.min(0.4)).sin().ln(), u1]
        };
        let epochs = [0, data.transits.len() - 1].map(|end| data.transits[end].epoch as f64);
        let spacing = 1.0 / NODES as f64;
        let impacts = (0..NODES).map(|node| (node as f64 + 0.5) * spacing);
        Self {
            data,
            limb_darkening,
            middle: 0.5 * (epochs[0] + epochs[1]),
            reach: (0.5 * (epochs[1] - epochs[0])).max(0.5),
            nodes: impacts
                .map(|impact| Node::new(impact, guess(impact)))
                .collect(),
            spacing,
            prior: [guess(0.5), [0.5 * duty, 0.5 * duty, 0.7, 0.5, U1_ERROR]],
            rounds_on_grid: 0,
            is_done: false,
        }
    }

    pub fn lever(&self, epoch: i64) -> f64 {
        (epoch as f64 - self.middle) / self.reach
    }

    /// By (transit, field, node).
    fn write_shapes(&self, shapes: &mut Vec<F>) {
        let trials = Vec::from_iter(self.nodes.iter().map(Node::trial));
        let fields = Vec::from_iter((1..FIELDS).flat_map(|field| {
            self.nodes.iter().zip(&trials).map(move |(node, trial)| {
                F::narrow(
                    [
                        trial[2].exp(),
                        trial[3].exp(),
                        node.impact,
                        trial[4],
                        self.limb_darkening[1],
                    ][field - 1],
                )
            })
        }));
        for transit in &self.data.transits {
            let lever = self.lever(transit.epoch);
            shapes.extend(
                trials
                    .iter()
                    .map(|trial| F::narrow(trial[0] + lever * trial[1])),
            );
            shapes.extend(&fields);
        }
    }

    /// Takes each node's trial if it is better, and otherwise a shorter step. `products` is by (transit, product, node).
    fn advance(&mut self, products: &[F]) {
        let levers = Vec::from_iter(self.data.transits.iter().map(|own| self.lever(own.epoch)));
        let [centres, widths] = self.prior;
        for (number, node) in self.nodes.iter_mut().enumerate() {
            let trial = node.trial();
            let of_transit = |own: &[F]| -> Products {
                let product =
                    |i: usize, j: usize| own[(i * (i + 1) / 2 + j) * NODES + number].widen();
                std::array::from_fn(|i| std::array::from_fn(|j| product(i.max(j), i.min(j))))
            };
            let each = Vec::from_iter(products.chunks(PRODUCTS * NODES).map(of_transit));
            let mut matrix = [[0.0; PARAMETERS + 1]; PARAMETERS + 1];
            for (own, &lever) in each.iter().zip(&levers) {
                // The drift's column is the shift's, times the lever.
                let factor = |i: usize| if i == 1 { lever } else { 1.0 };
                for (i, row) in matrix.iter_mut().enumerate() {
                    for (j, sum) in row.iter_mut().enumerate() {
                        *sum +=
                            factor(i) * factor(j) * own[i.saturating_sub(1)][j.saturating_sub(1)];
                    }
                }
            }
            for i in 0..PARAMETERS {
                let (miss, weight) = (centres[i] - trial[i], widths[i].powi(-2));
                matrix[i][i] += weight;
                matrix[i][PARAMETERS] += weight * miss;
                matrix[PARAMETERS][i] += weight * miss;
                matrix[PARAMETERS][PARAMETERS] += weight * miss * miss;
            }
            let chi_sq = matrix[PARAMETERS][PARAMETERS];
            let log_determinant = sweep(&mut matrix, PARAMETERS);
            if chi_sq < node.chi_sq && log_determinant.is_finite() {
                let overshoot = (0..PARAMETERS)
                    .map(|i| 2.0 * matrix[i][PARAMETERS].abs() / widths[i])
                    .fold(1.0, f64::max);
                let mut step: Parameters =
                    std::array::from_fn(|i| matrix[i][PARAMETERS] / overshoot);
                // A transit lasts under half a period, and the limb is neither black nor much brightened.
                step[3] = step[3].max(0.01 - trial[3]);
                step[4] = step[4].clamp(-0.3 - trial[4], 1.2 - self.limb_darkening[1] - trial[4]);
                *node = Node {
                    impact: node.impact,
                    at: trial,
                    chi_sq,
                    solved: matrix,
                    log_determinant,
                    products: each,
                    step,
                };
            } else {
                node.step = node.step.map(|step| 0.3 * step);
            }
        }
        self.rounds_on_grid += 1;
        let least = self.best().chi_sq;
        let inflation = self.inflation();
        let is_settled = |node: &Node| {
            node.gain() < SETTLED * inflation
                || node.solved[PARAMETERS][PARAMETERS]
                    > least + NEGLIGIBLE * inflation + node.gain()
        };
        if self.rounds_on_grid == MOST_ROUNDS_ON_GRID || self.nodes.iter().all(is_settled) {
            self.is_done = true;
        }
    }

    pub fn best(&self) -> &Node {
        let best = self
            .nodes
            .iter()
            .min_by(|a, b| a.chi_sq.total_cmp(&b.chi_sq));
        best.expect("there are nodes")
    }

    /// The factor on all variances, if χ² is higher than chance would make it.
    pub fn inflation(&self) -> f64 {
        let freedom = self
            .data
            .transits
            .iter()
            .map(|own| own.freedom)
            .sum::<usize>() as f64;
        let reduced = self.best().chi_sq / freedom;
        if reduced > 1.0 + 2.0 * (2.0 / freedom).sqrt() {
            reduced
        } else {
            1.0
        }
    }

    /// Each node's share of the posterior, by Laplace's method. A transit's SNR goes as (1 − β²)^¼ and the stars
    /// of a disc that show it as SNR², which gives the prior of those that are found.
    pub fn shares(&self) -> Vec<f64> {
        let (best, inflation) = (self.best(), self.inflation());
        let evidence = |node: &Node| {
            let behind = (node.chi_sq - best.chi_sq) / inflation + node.log_determinant
                - best.log_determinant;
            (1.0 - node.impact * node.impact).sqrt() * (-0.5 * behind).exp()
        };
        let total: f64 = self.nodes.iter().map(evidence).sum();
        self.nodes
            .iter()
            .map(|node| evidence(node) / total)
            .collect()
    }

    /// Goes on with a finer grid, if the posterior is too narrow for this one.
    fn narrow(&mut self) {
        let sharing = self
            .shares()
            .iter()
            .map(|share| share * share)
            .sum::<f64>()
            .recip();
        if sharing >= LEAST_NODES || sharing.is_nan() {
            return;
        }
        let (centre, first) = (self.best().impact, self.nodes[0].impact);
        let low = (centre - 2.0 * self.spacing).max(0.0);
        let spacing = ((centre + 2.0 * self.spacing).min(1.0) - low) / NODES as f64;
        let node = |number: usize| {
            let impact = low + (number as f64 + 0.5) * spacing;
            let place = (impact - first) / self.spacing;
            let below = (place.max(0.0) as usize).min(NODES - 2);
            let [a, b] = [below, below + 1].map(|node| self.nodes[node].at);
            let share = (place - below as f64).clamp(0.0, 1.0);
            Node::new(
                impact,
                std::array::from_fn(|i| a[i] + share * (b[i] - a[i])),
            )
        };
        self.nodes = (0..NODES).map(node).collect();
        (self.spacing, self.rounds_on_grid, self.is_done) = (spacing, 0, false);
    }
}

/// The points of all signals, on the device.
struct Batch<F: Real> {
    points: Records<Point<F>>,
    baselines: DeviceArray<F>,
    longest: usize,
}

impl<F: Real> Batch<F> {
    /// By (transit, product, node), for these problems, each with the place of its first point.
    fn products(&self, problems: &[(usize, &mut Problem<'_, F>)]) -> Result<Vec<F>> {
        let device = self.baselines.device();
        let (mut transits, mut shapes) = (Vec::new(), Vec::new());
        for (first, problem) in problems {
            let rows = problem.data.transits.iter().map(|own| &own.rows);
            transits
                .extend(rows.map(|rows| ((first + rows.start) as u32, (first + rows.end) as u32)));
            problem.write_shapes(&mut shapes);
        }
        let lanes = device.limits().lanes::<F>();
        let (count, vectors) = (transits.len(), NODES / lanes);
        let transits = Records::new(device, &transits)?;
        let shapes = DeviceArray::from_slice(device, &shapes)?;
        let products = DeviceArray::<F>::uninit(device, count * PRODUCTS * NODES)?;
        launch!(
            Launch::grid([count, vectors]).steps(self.longest * (MOST_SAMPLES as usize + 2)),
            device,
            normal_equations::<F>[lanes](
                transits.view(),
                self.points.view(),
                self.baselines.view_as([self.points.len(), BASELINES]),
                shapes.view_as([count, FIELDS, vectors]),
                products.view_as([count, PRODUCTS, vectors]),
            )
        )?;
        products.to_vec()
    }
}

/// Fits each signal, all in the same launches. One whose data fix no model gets `None`.
pub(crate) fn fit_all<F: Real>(
    device: &Device,
    signals: &[&Transits<F>],
    limb_darkening: [f64; 2],
) -> Result<Vec<Option<Fitted>>> {
    let points = Vec::from_iter(signals.iter().flat_map(|own| own.points.iter().copied()));
    let baselines = Vec::from_iter(
        signals
            .iter()
            .flat_map(|own| own.baselines.as_flattened())
            .copied(),
    );
    let transits = signals.iter().flat_map(|own| &own.transits);
    let batch = Batch {
        points: Records::new(device, &points)?,
        baselines: DeviceArray::from_vec(device, baselines)?,
        longest: transits.map(|own| own.rows.len()).max().unwrap_or(0),
    };
    let mut problems = Vec::from_iter(
        signals
            .iter()
            .map(|data| Problem::new(data, limb_darkening)),
    );
    for round in 0..MOST_ROUNDS {
        let mut end = 0;
        let placed = problems.iter_mut().map(|problem| {
            end += problem.data.points.len();
            (end - problem.data.points.len(), problem)
        });
        let live = Vec::from_iter(placed.filter(|(_, problem)| !problem.is_done));
        if live.is_empty() {
            break;
        }
        let products = batch.products(&live)?;
        let mut rest = &products[..];
        let shared = Vec::from_iter(live.into_iter().map(|(_, problem)| {
            let own = rest.split_off(..problem.data.transits.len() * PRODUCTS * NODES);
            (problem, own.expect("products for each transit"))
        }));
        shared.into_par_iter().for_each(|(problem, products)| {
            problem.advance(products);
            if problem.is_done && round + MOST_ROUNDS_ON_GRID < MOST_ROUNDS {
                problem.narrow();
            }
        });
    }
    Ok(problems.par_iter().map(summarise).collect())
}
