//! What a set of sensors achieves on samples that its map has never seen.

use super::folds::FOLDS;
use super::likelihood::{Base, Likelihood, Offset};
use super::samples::{FittedSurvey, Sample};
use super::selection::FOLD_TERMS;
use crate::baselines::at_equal_cost;
use crate::model::Model;
use crate::numbers::distance;
use crate::purse::Purse;
use crate::{Accuracy, Estimate, Goal, Method, Network, RadioMap, Simulation};
use scicube_core::{Real, Result, Watch};
use std::collections::BTreeMap;
use std::ops::Range;

/// The held-out samples that are used, by default.
const MOST_SAMPLES: usize = 10_000;

/// The sensors of one fold, and how many of them are used at each step that is reported.
struct Order {
    sensors: Vec<usize>,
    steps: Vec<usize>,
}

impl Order {
    fn whole(sensors: &[usize]) -> Self {
        Self {
            sensors: sensors.to_vec(),
            steps: (0..=sensors.len()).collect(),
        }
    }
}

/// A survey's fit without each fold, and the samples to try on those.
pub(crate) struct HeldOut<'a, F: Real> {
    model: &'a Model<'a>,
    samples: Vec<&'a Sample>,
    /// Each location's prior, over the number of its samples.
    weights: Vec<f64>,
    likelihoods: Vec<Likelihood<'a, F>>,
    /// The sensors that the goal leads to without each fold; none if the set was not chosen.
    chosen: Vec<Order>,
}

/// The samples of one location in one fold, whose errors are alike.
struct Cluster {
    samples: f64,
    /// At each step, the hits and the sum of the error distances.
    sums: Vec<[f64; 2]>,
}

impl<'a, F: Real> HeldOut<'a, F> {
    /// If `selected` was chosen for a goal, that choice is made again without each fold.
    pub fn new(
        network: &'a Network<'a, F>,
        survey: &'a FittedSurvey,
        selected: &[usize],
        goal: Option<&Goal>,
        most: Option<usize>,
        watch: &Watch,
    ) -> Result<Self> {
        let model = &network.model;
        let samples = survey.tested(most.unwrap_or(MOST_SAMPLES));
        let mut counts = vec![0.0; model.locations()];
        samples
            .iter()
            .for_each(|sample| counts[sample.location] += 1.0);
        let sensors = match goal {
            Some(_) => Vec::from_iter(0..model.sensors()),
            None => selected.to_vec(),
        };
        let (mut likelihoods, mut chosen) = (Vec::new(), Vec::new());
        for fold in 0..FOLDS {
            let watch = &watch.stage(fold as f64 / FOLDS as f64, (fold + 1) as f64 / FOLDS as f64);
            let (fingerprints, noise) = survey.without::<F>(Some(fold), &model.device, watch)?;
            if let Some(goal) = goal {
                chosen.push(choose_again(
                    network,
                    &noise.map(&fingerprints),
                    selected,
                    goal,
                    watch,
                )?);
            }
            let offset = Offset::default();
            likelihoods.push(Likelihood::new(
                model,
                &fingerprints,
                noise,
                &sensors,
                offset,
                Base::Prior,
            )?);
        }
        Ok(Self {
            model,
            samples,
            weights: model
                .prior
                .iter()
                .zip(counts)
                .map(|(prior, count)| prior / count)
                .collect(),
            likelihoods,
            chosen,
        })
    }

    pub fn len(&self) -> usize {
        self.samples.len()
    }

    /// Of the selected sensors or, if they were chosen for a goal, of each fold's own.
    pub fn of_selected(&self, selected: &[usize], watch: &Watch) -> Result<Simulation> {
        let given = Order::whole(selected);
        self.of_orders(
            &|fold| self.chosen.get(fold).unwrap_or(&given),
            0..self.len(),
            watch,
        )
    }

    /// On some of the samples, which start again after the last.
    pub fn of_set(
        &self,
        sensors: &[usize],
        samples: Range<usize>,
        watch: &Watch,
    ) -> Result<Simulation> {
        let order = Order::whole(sensors);
        self.of_orders(&|_| &order, samples, watch)
    }

    fn of_orders<'b>(
        &self,
        order: &dyn Fn(usize) -> &'b Order,
        samples: Range<usize>,
        watch: &Watch,
    ) -> Result<Simulation> {
        let model = self.model;
        let samples = samples
            .take(self.len())
            .map(|number| self.samples[number % self.len()]);
        let mut clusters = BTreeMap::new();
        for (fold, likelihood) in self.likelihoods.iter().enumerate() {
            watch.report(fold as f64 / FOLDS as f64)?;
            let Order { sensors, steps } = order(fold);
            let own = Vec::from_iter(samples.clone().filter(|sample| sample.fold == Some(fold)));
            let trials = Vec::from_iter(own.iter().map(|sample| sample.trial(sensors)));
            for (sample, found) in own.iter().zip(likelihood.likeliest(&trials)?) {
                let cluster = clusters
                    .entry((sample.location, fold))
                    .or_insert_with(|| Cluster {
                        samples: 0.0,
                        sums: vec![[0.0; 2]; steps.len()],
                    });
                cluster.samples += 1.0;
                for ([hits, errors], count) in cluster.sums.iter_mut().zip(steps) {
                    let found = count
                        .checked_sub(1)
                        .map_or(model.likeliest, |last| found[last] as usize);
                    *hits += f64::from(found == sample.location);
                    if let Some(positions) = &model.positions {
                        let truth = sample.position.unwrap_or(positions[sample.location]);
                        *errors += distance(&positions[found], &truth);
                    }
                }
            }
        }
        let steps = order(0).steps.len();
        let estimate = |step: usize, part: usize| {
            let each = clusters.iter().map(|(&(location, _), own)| {
                [own.samples, own.sums[step][part]].map(|sum| self.weights[location] * sum)
            });
            ratio(&Vec::from_iter(each))
        };
        let accuracy = |step| Accuracy {
            hit_rate: estimate(step, 0),
            error_distance: model.positions.is_some().then(|| estimate(step, 1)),
        };
        let mut places = vec![[0.0; 3]; model.locations()];
        for (&(location, _), own) in &clusters {
            let ([hits, errors], sums) = (own.sums[steps - 1], places[location]);
            places[location] = [sums[0] + own.samples, sums[1] + hits, sums[2] + errors];
        }
        Ok(Simulation::new(
            model,
            (0..steps).map(accuracy).collect(),
            &places,
        ))
    }
}

/// Σ sums / Σ weights over independent clusters, each given as its weight and its sum.
fn ratio(clusters: &[[f64; 2]]) -> Estimate {
    let [weight, sum] = [0, 1].map(|part| clusters.iter().map(|own| own[part]).sum::<f64>());
    let (count, mean) = (clusters.len() as f64, sum / weight.max(f64::MIN_POSITIVE));
    let squares: f64 = clusters
        .iter()
        .map(|own| (own[1] - mean * own[0]).powi(2))
        .sum();
    Estimate {
        mean,
        standard_error: (squares * count / (count - 1.0).max(1.0)).sqrt()
            / weight.max(f64::MIN_POSITIVE),
    }
}

/// Greedy selection on one fold's map, for what `selected` costs.
fn choose_again<F: Real>(
    network: &Network<'_, F>,
    fold: &RadioMap,
    selected: &[usize],
    goal: &Goal,
    watch: &Watch,
) -> Result<Order> {
    let purse = Purse::new(&network.model, goal)?;
    let mut sensors = Vec::new();
    if !selected.is_empty() {
        let goal = Goal {
            budget: purse.cost(selected),
            objective: goal.objective.on(&network.model.map),
            method: Method::Greedy,
            target: None,
            ..goal.clone()
        };
        sensors = network
            .select_thinned(fold, &goal, FOLD_TERMS, watch)?
            .sensors;
    }
    Ok(Order {
        steps: at_equal_cost(&purse, &sensors, selected),
        sensors,
    })
}
