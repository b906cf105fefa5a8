//! The kernels against the definition, in plain loops.

use super::*;
use crate::numbers::ln_sum;
use crate::{Fitting, Rule, reference, sample};
use scicube_core::{Device, Watch, device_tests};
use std::borrow::Cow;

device_tests!(kernels_give_the_definition);

fn definition(fingerprints: &[Fingerprint], noise: &NoiseModel, trial: &[(usize, f64)]) -> f64 {
    let (mut sum, mut heard) = (0.0, Vec::new());
    let mut residuals = vec![0.0; fingerprints.len()];
    for &(sensor, level) in trial.iter().filter(|own| !own.1.is_nan()) {
        let chance = fingerprints[sensor].chance.clamp(0.01, 0.99);
        sum -= 2.0
            * if level.is_finite() {
                chance
            } else {
                1.0 - chance
            }
            .ln();
        if level.is_finite() {
            residuals[sensor] = (level - fingerprints[sensor].level) / noise.deviations[sensor];
            heard.push(sensor);
        }
    }
    let map = crate::RadioMap::new(Default::default(), noise.correlations.clone());
    let whitened = reference::whitened(&map, &heard, [&residuals[..]].into_iter()).unwrap();
    let huber = |z: &f64| {
        if z.abs() < 3.0 {
            z * z
        } else {
            6.0 * z.abs() - 9.0
        }
    };
    sum + whitened[0].iter().map(huber).sum::<f64>()
}

fn kernels_give_the_definition<F: Real>(device: &Device) {
    let (mut truth, watch) = (sample::building(13, 7, 1), Watch::default());
    truth.floor = Some(-78.0);
    let fitting = Fitting {
        shrinkage: Some(0.2),
        ..Fitting::default()
    };
    // So few steps divide every long loop into passes.
    let device = &device.with_limits(|limits| limits.steps_per_unit = 400);
    let mut map = sample::visit(&truth, 2, 0)
        .fit::<F>(device, &fitting, &watch)
        .unwrap()
        .map;
    map.prior = Some((0..169).map(|own| f64::from(1 + own % 3)).collect());
    let (survey, sensors) = (map.survey.as_ref().unwrap(), [5, 0, 3, 6, 1, 2, 4]);
    let model = Model::new(device, Cow::Borrowed(&map), Rule::Ml).unwrap();
    let (fingerprints, noise) = survey.without::<F>(None, device, &watch).unwrap();
    let likelihood = |base| {
        Likelihood::<F>::new(
            &model,
            &fingerprints,
            noise.clone(),
            &sensors,
            Offset::default(),
            base,
        )
        .unwrap()
    };
    let samples = survey.tested(20);
    let mut trials = Vec::from_iter(samples.iter().map(|sample| sample.trial(&sensors)));
    trials[0][1].1 = -10.0;
    assert!(
        trials
            .iter()
            .flatten()
            .any(|own| own.1 == f64::NEG_INFINITY)
    );
    let scores = |trial: &[(usize, f64)], power: f64| {
        let rows = fingerprints.rows.iter().zip(model.penalties());
        Vec::from_iter(rows.map(|(row, penalty)| power * definition(row, &noise, trial) + penalty))
    };
    let least = |values: &[f64]| values.iter().copied().fold(f64::MAX, f64::min);
    let tolerance = 2000.0 * F::PRECISION.epsilon();

    for (trial, found) in trials
        .iter()
        .zip(likelihood(Base::Prior).likeliest(&trials).unwrap())
    {
        assert_eq!(found.len(), sensors.len());
        for (last, &location) in found.iter().enumerate() {
            let want = scores(&trial[..=last], 1.0);
            assert!(want[location as usize] - least(&want) <= tolerance);
        }
    }

    trials[1][2].1 = f64::NAN;
    let (truths, powers) = (
        Vec::from_iter(samples.iter().map(|own| own.location)),
        [1.0, 0.3],
    );
    let evidence = likelihood(Base::Silence)
        .evidence(&trials, &truths, &powers)
        .unwrap();
    for ((trial, truth), each) in trials.iter().zip(truths).zip(evidence) {
        for (power, got) in powers.into_iter().zip(each) {
            let want = scores(trial, power);
            let ln_total = ln_sum(&Vec::from_iter(want.iter().map(|own| -0.5 * own)));
            assert!((got.least - least(&want)).abs() <= tolerance);
            assert!((got.ln_truth + 0.5 * want[truth] + ln_total).abs() <= tolerance);
        }
    }
}
