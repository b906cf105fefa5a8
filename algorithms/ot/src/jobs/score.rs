//! `ot-score`

use super::select::peak_bytes;
use crate::{
    Accuracy, Estimate, Goal, Judging, Network, Objective, RadioMap, Report, Rule, Scores,
    SensorSelection, Simulation, reference, sample, simulate,
};
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Variant,
    Verdict, Watch,
};
use serde::{Deserialize, Serialize};

/// Two simulated accuracies agree within this many standard errors of their difference.
const DEVIATIONS: f64 = 5.0;

/// The objectives and the accuracy of a set of sensors, as an [`Algorithm`].
pub struct Scoring;

/// The options of [`Scoring`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreParams {
    /// The sensors; all by default.
    pub subset: Option<Vec<usize>>,
    /// The rule and the simulation.
    pub judging: Judging,
    /// The goal that they were chosen for. Every prefix is then scored, beside the baselines.
    pub goal: Option<Goal>,
    /// An objective whose term is wanted for every pair of locations.
    pub matrix: Option<Objective>,
}

impl ScoreParams {
    fn sensors(&self, map: &RadioMap) -> Vec<usize> {
        self.subset
            .clone()
            .unwrap_or_else(|| (0..map.covariance.len()).collect())
    }
}

fn whole_set(report: &Report) -> (&Scores, Estimate) {
    let accuracy = report
        .simulation
        .prefixes
        .last()
        .copied()
        .unwrap_or_default();
    (&report.scores[report.scores.len() - 1], accuracy.hit_rate)
}

impl Algorithm for Scoring {
    const NAME: &'static str = "ot-score";
    const SUMMARY: &'static str = "The objectives and the accuracy of a set of sensors";
    const LEAST_PRECISION: Option<(Precision, &str)> = SensorSelection::LEAST_PRECISION;

    type Params = ScoreParams;
    type Setup = ();
    type Input = RadioMap;
    type Output = Report;
    type Plan<F: Real> = (Device, ScoreParams);

    scicube_core::compile_here!();

    fn plan<F: Real>(device: &Device, params: &ScoreParams, (): &()) -> Result<Self::Plan<F>> {
        Ok((device.clone(), params.clone()))
    }

    fn run<F: Real>(
        (device, params): &mut Self::Plan<F>,
        map: &RadioMap,
        watch: &Watch,
    ) -> Result<Report> {
        let network = Network::<F>::new(device, map, params.judging.rule)?;
        let sensors = params.sensors(map);
        Ok(Report {
            matrix: params
                .matrix
                .map(|objective| network.matrix(&sensors, objective))
                .transpose()?,
            ..network.report(&sensors, &params.judging, params.goal.as_ref(), watch)?
        })
    }

    /// It has the whole set's objectives and its share of hits, and no more.
    fn reference(
        Case {
            params, input: map, ..
        }: &Case<Self>,
    ) -> Result<Report> {
        map.check(|| Ok(()))?;
        if map.survey.is_some() {
            return Err(Error::input("the reference is for a map without a survey"));
        }
        let sensors = params.sensors(map);
        let trials = params.judging.trials_on(map);
        let score = |objective| reference::score(map, &sensors, objective, params.judging.rule);
        let report = || {
            let hits = reference::hit_rate(map, &sensors, trials)? * trials as f64;
            let accuracy = Accuracy {
                hit_rate: Estimate::from_sums(trials, hits, hits),
                error_distance: None,
            };
            Some(Report {
                scores: vec![Scores {
                    union: score(Objective::UnionError)?,
                    distance: score(Objective::DistanceError),
                    o_t: score(Objective::Ot)?,
                }],
                simulation: Simulation {
                    prefixes: vec![accuracy],
                    by_location: Vec::new(),
                    error_by_location: None,
                },
                sensors: sensors.clone(),
                trials,
                is_held_out: false,
                baselines: None,
                matrix: None,
            })
        };
        report()
            .ok_or_else(|| Error::input("the reference needs a covariance that is not singular"))
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (side, sensors, trials) = [
            (2, 2, 400),
            (7, 4, 4000),
            (16, 6, 20_000),
            (64, 40, 200_000),
        ][size as usize];
        let judging = Judging {
            trials: Some(trials),
            ..Judging::default()
        };
        let params = ScoreParams {
            judging,
            ..ScoreParams::default()
        };
        Case::new(params, (), sample::town(side, sensors, true, seed))
    }

    fn cost(
        Case {
            params, input: map, ..
        }: &Case<Self>,
        precision: Precision,
    ) -> Cost {
        let [locations, _] = map.shape();
        let sensors = params.sensors(map).len();
        let trials = params.judging.trials_on(map);
        // The noise, the least distances and the winners of a batch of trials, and the true locations.
        let simulation =
            4 * ((trials + 64) * (sensors + 1)).min(2 * simulate::BATCH) * precision.bytes();
        let matrix = params
            .matrix
            .map_or(0, |_| 8 * locations * (locations + 32));
        let items = locations * sensors as u64 * (trials as u64 + 3 * locations / 2);
        Cost::new(
            items,
            peak_bytes(map) + simulation as u64 + matrix + crate::survey::peak_bytes(map),
        )
    }

    fn compare(_: &Case<Self>, got: &Report, want: &Report, precision: Precision) -> Verdict {
        let [hits, true_hits] = [got, want].map(|own| whole_set(own).1);
        let scatter = hits
            .standard_error
            .hypot(true_hits.standard_error)
            .max(1.0 / got.trials as f64);
        let accuracy = Verdict::within(
            "the accuracy",
            (hits.mean - true_hits.mean).abs(),
            DEVIATIONS * scatter,
        );
        let objectives = Verdict::close(
            "an objective",
            &Self::quantities(got)[0],
            &Self::quantities(want)[0],
            reference::tolerance(precision),
        );
        // The accuracy's error is that of sampling, and says nothing of the precision.
        accuracy.fault.map_or(objectives, Verdict::failed)
    }

    fn quantities(report: &Report) -> Vec<Vec<f64>> {
        let scores = whole_set(report).0;
        let all = [Some(scores.union), scores.distance, Some(scores.o_t)];
        vec![all.iter().flatten().map(|score| score.ln_loss).collect()]
    }

    fn findings(size: SampleSize, seed: u64, report: &Report) -> Vec<Finding> {
        let truth = (size != SampleSize::Large).then(|| Self::reference(&Self::sample(size, seed)));
        let o_t = |report: &Report| whole_set(report).0.o_t.value;
        let truth = truth.and_then(Result::ok).map_or(f64::NAN, |own| o_t(&own));
        vec![Finding::new("O_T, by brute force", truth, o_t(report))]
    }

    fn variants() -> Vec<Variant<Self>> {
        let survey = || Case::new(ScoreParams::default(), (), crate::survey::sample_map());
        let mut variants = vec![Variant::new("a survey", survey)];
        for (name, rule) in [("equal odds", Rule::Ml), ("a prior", Rule::Map)] {
            // With so little noise, the sums must be rescaled.
            for (variance, sensors) in [(1.0, 2), (1e-4, 40)] {
                variants.push(Variant::new(name, move || {
                    let mut map = sample::town(9, 40, false, 0);
                    map.prior = Some(Vec::from_iter((1..=81).map(f64::from)));
                    map.covariance
                        .iter_mut()
                        .flatten()
                        .for_each(|entry| *entry *= variance);
                    let params = ScoreParams {
                        subset: Some((0..sensors).collect()),
                        judging: Judging {
                            rule,
                            trials: Some(10),
                            seed: 0,
                        },
                        goal: None,
                        matrix: Some(Objective::UnionError),
                    };
                    Case::new(params, (), map)
                }));
            }
        }
        variants
    }
}
