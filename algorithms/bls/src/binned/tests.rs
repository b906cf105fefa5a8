//! Each fold, forced, against the definition.

use super::*;
use crate::curve::Prepared;
use crate::{Method, reference, sample};
use scicube_core::device_tests;

device_tests!(
    exact_folds_equal_the_definition,
    rounded_rows_stay_close_at_every_period,
    a_batch_equals_its_members,
    small_limits_change_nothing,
    sizes_round_a_vector_and_a_cube,
);

fn forced<F: Real>(
    device: &Device,
    curve: &LightCurve,
    grid: &Grid,
    params: &Params,
    fold: Fold,
) -> Vec<Fit> {
    let curve = Prepared::<F>::new(curve).unwrap();
    let mut job = Job::new(device.limits(), &curve, grid.clone(), params).unwrap();
    job.fold = fold;
    job.row_bits = match fold {
        Fold::Points => 0,
        Fold::RoundedRows => 2,
        Fold::ExactRows => job.bits_that_separate_times().unwrap(),
    };
    best_fits(device, &[job], params.objective, &Watch::default())
        .unwrap()
        .remove(0)
}

fn assert_right<F: Real>(
    got: &[Fit],
    curve: &LightCurve,
    grid: &Grid,
    params: &Params,
    context: &str,
) {
    let want = reference::spectrum(curve, grid, params).unwrap().fits;
    let tolerance = if F::PRECISION == Precision::F64 {
        1e-9
    } else {
        1e-4
    };
    let same = |got: &Fit, want: &Fit| {
        let close = |got: f64, want: f64| got == want || (got / want - 1.0).abs() < tolerance;
        close(got.power, want.power)
            && close(got.depth, want.depth)
            && got.duration == want.duration
            && (got.transit_time - want.transit_time).abs() < 1e-6
    };
    let wrong: Vec<_> = got
        .iter()
        .zip(&want)
        .filter(|(got, want)| !same(got, want))
        .collect();
    // In f32 a point now and then falls on the other side of an edge.
    let allowed = if F::PRECISION == Precision::F64 {
        0
    } else {
        want.len() / 50
    };
    assert_eq!(got.len(), want.len());
    assert!(
        wrong.len() <= allowed,
        "{context}: {} wrong, such as {:?}",
        wrong.len(),
        wrong[0]
    );
}

fn exact_folds_equal_the_definition<F: Real>(device: &Device) {
    let mut star = sample::short(1500, 150, 3);
    // Repeated times, a period barely over the longest box, and periods past the span.
    star.curve.time[700] = star.curve.time[699];
    star.grid
        .periods
        .extend([0.3071, 0.4513, 11.93, 13.7, 47.3]);
    for method in [Method::Exact, Method::Astropy] {
        for (objective, oversample) in [
            (Objective::Snr, 10),
            (Objective::Likelihood, 7),
            (Objective::Snr, 1),
        ] {
            let params = Params {
                method,
                objective,
                oversample,
            };
            for fold in [Fold::Points, Fold::ExactRows] {
                let got = forced::<F>(device, &star.curve, &star.grid, &params, fold);
                assert_right::<F>(
                    &got,
                    &star.curve,
                    &star.grid,
                    &params,
                    &format!("{fold:?} {params:?}"),
                );
            }
        }
    }
}

fn rounded_rows_stay_close_at_every_period<F: Real>(device: &Device) {
    let star = sample::short(6000, 400, 5);
    let params = Params::new(Method::Fast);
    let got = forced::<F>(device, &star.curve, &star.grid, &params, Fold::RoundedRows);
    let want = reference::spectrum(&star.curve, &star.grid, &params).unwrap();
    let peak = want.best().unwrap().power;
    assert!(
        got.iter()
            .zip(&want.fits)
            .any(|(got, want)| (got.power / want.power - 1.0).abs() > 1e-4),
        "nothing was rounded"
    );
    for (got, want) in got.iter().zip(&want.fits) {
        assert!(
            (got.power - want.power).abs() < 0.02 * peak,
            "{got:?} against {want:?}"
        );
    }
}

fn a_batch_equals_its_members<F: Real>(device: &Device) {
    let stars = [(97, 40), (5000, 300), (311, 7), (7000, 350)]
        .map(|(points, periods)| sample::short(points, periods, points as u64));
    let problems: Vec<_> = stars.iter().map(|star| (&star.curve, &star.grid)).collect();
    for method in [Method::Exact, Method::Fast] {
        let params = Params::new(method);
        let together = crate::spectra::<F>(device, &problems, &params, &Watch::default()).unwrap();
        for (star, together) in stars.iter().zip(together) {
            assert_eq!(
                together,
                crate::spectrum::<F>(device, &star.curve, &star.grid, &params).unwrap()
            );
        }
    }
}

/// Many batches and launches; on a GPU also many stretches of phase, and spare cubes.
fn small_limits_change_nothing<F: Real>(device: &Device) {
    let small = device.with_limits(|limits| {
        limits.units = limits.units.min(32);
        limits.shared_bytes = 32 * limits.units + 100 * 2 * size_of::<F>();
        limits.buffer_bytes = 1 << 17;
        limits.cubes_per_axis = 9;
        limits.steps_per_launch = 1 << 20;
    });
    let star = sample::short(900, 1200, 8);
    for method in [Method::Exact, Method::Astropy] {
        for fold in [Fold::Points, Fold::ExactRows] {
            let fits =
                |device| forced::<F>(device, &star.curve, &star.grid, &Params::new(method), fold);
            assert!(fits(&small) == fits(device), "{method:?} {fold:?}");
        }
    }
}

fn sizes_round_a_vector_and_a_cube<F: Real>(device: &Device) {
    for (points, periods) in [(2, 1), (3, 2), (17, 17), (257, 257)] {
        let star = sample::short(points, periods, 1);
        let params = Params::default();
        let got = forced::<F>(device, &star.curve, &star.grid, &params, Fold::Points);
        assert_right::<F>(
            &got,
            &star.curve,
            &star.grid,
            &params,
            &format!("{points} points"),
        );
    }
}

#[test]
fn every_gpu_takes_a_survey_in_stretches_that_fit() {
    use sample::Survey;
    for (survey, fold, stretches) in [
        (Survey::Tess, Fold::RoundedRows, [1, 1, 3]),
        (Survey::Kepler, Fold::RoundedRows, [3, 3, 9]),
        (Survey::Ground, Fold::Points, [1, 1, 3]),
    ] {
        let star = survey.simulate(0);
        let curve = Prepared::<f32>::new(&star.curve).unwrap();
        for ((name, limits), stretches) in scicube_core::testing::gpus().into_iter().zip(stretches)
        {
            let job = Job::new(
                &limits,
                &curve,
                star.grid.clone(),
                &Params::new(Method::Fast),
            )
            .unwrap();
            let schedule = Schedule::of::<f32>(&limits);
            assert_eq!(
                (job.fold, schedule.stretches(&job, job.most_bins)),
                (fold, stretches),
                "{survey:?} on {name}"
            );
            let in_launch = limits.steps_per_launch / schedule.steps(&limits, &job);
            assert!(in_launch >= limits.busy_units, "{survey:?} on {name}");
        }
    }
}
