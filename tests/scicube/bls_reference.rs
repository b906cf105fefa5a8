//! BLS against the recorded answers of astropy, wotan and transitleastsquares.

use crate::support::*;
use scicube::bls::detrend::Biweight;
use scicube::bls::grid::{Automatic, Keplerian};
use scicube::bls::{
    Ephemeris, Fit, Grid, LightCurve, Method, Objective, Params, Spectrum, direct, spectrum, vet,
};
use scicube::{Device, Precision, Real, device_tests, testing};
use serde_json::Value;
use std::path::PathBuf;

device_tests!(
    tess_bjd,
    ground_mags,
    long_baseline,
    original_demo,
    seam,
    k2_3,
    single_boxes
);

struct Case {
    folder: PathBuf,
    expected: Value,
}

impl Case {
    fn at(folder: PathBuf) -> Self {
        Self {
            expected: serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap())
                .unwrap(),
            folder,
        }
    }

    fn named(name: &str) -> Self {
        Self::at(test_data("bls").join(name))
    }

    fn columns(&self) -> [Vec<f64>; 3] {
        let rows = csv_rows(&self.folder.join("lightcurve.csv"));
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column]).collect())
    }

    fn curve(&self) -> LightCurve {
        let [time, flux, error] = self.columns();
        LightCurve::new(time, flux, Some(error))
    }

    fn runs(&self) -> &[Value] {
        self.expected["runs"].as_array().unwrap()
    }

    fn search<F: Real>(
        &self,
        device: &Device,
        curve: &LightCurve,
        run: &Value,
        method: Method,
    ) -> (Spectrum, Vec<Vec<f64>>) {
        let want = npy_rows(&self.folder.join(run["spectrum"].as_str().unwrap()));
        let mut params = Params::new(method);
        params.oversample = number(&run["oversample"]) as usize;
        params.objective = if run["objective"] == "snr" {
            Objective::Snr
        } else {
            Objective::Likelihood
        };
        let grid = Grid::new(
            want.iter().map(|row| row[0]).collect(),
            numbers(&run["durations"]),
        );
        (spectrum::<F>(device, curve, &grid, &params).unwrap(), want)
    }

    /// The run's own method, at every period.
    fn check_spectrum<F: Real>(&self, device: &Device, curve: &LightCurve, run: &Value) {
        let method = if run["method"] == "slow" {
            Method::Direct
        } else {
            Method::Astropy
        };
        let (got, want) = self.search::<F>(device, curve, run, method);
        let misses = |same: &dyn Fn(&Fit, &[f64]) -> bool| {
            got.fits
                .iter()
                .zip(&want)
                .filter(|(got, want)| !same(got, want))
                .count()
        };
        assert_eq!(got.best_index(), Some(number(&run["best_index"]) as usize));
        assert_close(
            got.best().unwrap().power,
            number(&run["best"]["power"]),
            peak_tolerance::<F>(),
        );
        if F::PRECISION == Precision::F64 {
            let missed = misses(&|got, want| {
                let values = [
                    (got.power, 1),
                    (got.depth, 2),
                    (got.depth_err, 3),
                    (got.depth_snr, 6),
                    (got.log_likelihood, 7),
                ];
                values
                    .iter()
                    .all(|&(got, column)| is_close(got, want[column], 1e-8))
                    && got.duration == want[4]
                    && (got.transit_time - want[5]).abs() <= 1e-6
            });
            assert!(
                missed <= want.len() / 1000,
                "{missed} of {} periods differ",
                want.len()
            );
        } else {
            assert!(misses(&|got, want| is_close(got.power, want[1], 1e-4)) <= want.len() / 20);
            assert!(misses(&|got, want| is_close(got.power, want[1], 0.05)) <= want.len() / 200);
        }
    }

    /// Away from the seam, the ring and the fast fold have astropy's peak.
    fn check_other_folds<F: Real>(&self, device: &Device, curve: &LightCurve, run: &Value) {
        for method in [Method::Exact, Method::Fast] {
            let (got, _) = self.search::<F>(device, curve, run, method);
            assert_eq!(
                got.best_index(),
                Some(number(&run["best_index"]) as usize),
                "{method:?}"
            );
            assert_close(
                got.best().unwrap().power,
                number(&run["best"]["power"]),
                peak_tolerance::<F>(),
            );
        }
    }

    fn check_binned_run<F: Real>(&self, device: &Device, curve: &LightCurve, run: &Value) {
        self.check_spectrum::<F>(device, curve, run);
        self.check_other_folds::<F>(device, curve, run);
    }
}

fn peak_tolerance<F: Real>() -> f64 {
    if F::PRECISION == Precision::F64 {
        1e-8
    } else {
        1e-3
    }
}

fn ephemeris(at: &Value) -> Ephemeris {
    Ephemeris::new(
        number(&at["period"]),
        number(&at["duration"]),
        number(&at["transit_time"]),
    )
}

fn check_statistics(curve: &LightCurve, run: &Value) {
    let at = ephemeris(&run["stats_at"]);
    let (got, want) = (vet::statistics(curve, &at).unwrap(), &run["stats"]);
    for (got, name) in [
        (got.depth, "depth"),
        (got.depth_odd, "depth_odd"),
        (got.depth_even, "depth_even"),
        (got.depth_phased, "depth_phased"),
        (got.depth_half, "depth_half"),
    ] {
        assert_close(got.value, number(&want[name][0]), 1e-8);
        assert_close(got.error, number(&want[name][1]), 1e-8);
    }
    assert_close(
        got.harmonic_amplitude,
        number(&want["harmonic_amplitude"]),
        1e-8,
    );
    assert_close(
        got.harmonic_delta_log_likelihood,
        number(&want["harmonic_delta_log_likelihood"]),
        1e-8,
    );
    assert_close(got.flux_inside, number(&run["model_levels"]["y_in"]), 1e-12);
    assert_close(
        got.flux_outside,
        number(&run["model_levels"]["y_out"]),
        1e-12,
    );
    assert_eq!(
        curve.time.iter().filter(|&&time| at.contains(time)).count(),
        run["n_in_transit"]
    );
    assert_eq!(got.transits.len(), numbers(&want["transit_times"]).len());
    for (index, transit) in got.transits.iter().enumerate() {
        assert_near(transit.time, number(&want["transit_times"][index]), 1e-6);
        assert_eq!(transit.count, want["per_transit_count"][index]);
        assert_close(
            transit.log_likelihood,
            number(&want["per_transit_log_likelihood"][index]),
            1e-8,
        );
    }
}

fn tess_bjd<F: Real>(device: &Device) {
    let case = Case::named("tess_bjd");
    for run in case.runs() {
        case.check_binned_run::<F>(device, &case.curve(), run);
        check_statistics(&case.curve(), run);
    }
}

fn ground_mags<F: Real>(device: &Device) {
    let case = Case::named("ground_mags");
    let mut curve = case.curve();
    curve
        .flux
        .iter_mut()
        .for_each(|magnitude| *magnitude = -*magnitude);
    case.check_binned_run::<F>(device, &curve, &case.runs()[0]);
    check_statistics(&curve, &case.runs()[0]);
}

fn long_baseline<F: Real>(device: &Device) {
    let case = Case::named("long_baseline");
    case.check_binned_run::<F>(device, &case.curve(), &case.runs()[0]);
}

fn original_demo<F: Real>(device: &Device) {
    let case = Case::named("original_demo");
    case.check_spectrum::<F>(device, &case.curve(), &case.runs()[0]);
    check_statistics(&case.curve(), &case.runs()[0]);
}

fn single_boxes<F: Real>(device: &Device) {
    let case = Case::named("original_demo");
    let want = csv_rows(&case.folder.join("trials.csv"));
    let boxes: Vec<_> = want
        .iter()
        .map(|row| Ephemeris::new(row[0], row[1], row[2]))
        .collect();
    let got = direct::fit_boxes::<F>(device, &case.curve(), &boxes).unwrap();
    let (tolerance, allowed) = if F::PRECISION == Precision::F64 {
        (1e-8, 0)
    } else {
        (1e-4, want.len() / 20)
    };
    let same = |got: &Fit, want: &[f64]| {
        [got.depth, got.depth_err, got.power]
            .iter()
            .zip(&want[3..])
            .all(|(&got, &want)| is_close(got, want, tolerance))
    };
    assert_eq!(got.len(), 200);
    assert!(
        got.iter()
            .zip(&want)
            .filter(|(got, want)| !same(got, want))
            .count()
            <= allowed
    );
}

fn seam<F: Real>(device: &Device) {
    let case = Case::named("seam");
    for run in case.runs() {
        case.check_spectrum::<F>(device, &case.curve(), run);
        check_statistics(&case.curve(), run);
    }
    for method in [Method::Exact, Method::Fast] {
        let (ring, _) = case.search::<F>(device, &case.curve(), &case.runs()[0], method);
        assert_near(ring.best().unwrap().period, 3.1, 1e-12);
        assert_near(ring.best().unwrap().power, 26.64, 0.005);
    }
}

fn k2_3<F: Real>(device: &Device) {
    let Some(case) = testing::data("reference/bls/k2_3").map(Case::at) else {
        return;
    };
    let [mut time, flux, trend] = case.columns();
    let got = Biweight::new(0.75)
        .trend::<F>(device, &LightCurve::new(time.clone(), flux.clone(), None))
        .unwrap();
    got.iter()
        .zip(&trend)
        .for_each(|(&got, &want)| assert_close(got, want, 1e-8));

    let mut flat: Vec<f64> = flux
        .iter()
        .zip(&trend)
        .map(|(flux, trend)| flux / trend)
        .collect();
    for run in case.runs() {
        assert_eq!(time.len(), run["n_points"]);
        let curve = LightCurve::new(time.clone(), flat.clone(), None);
        case.check_binned_run::<F>(device, &curve, run);
        check_statistics(&curve, run);
        let mut mask = ephemeris(&run["best"]);
        mask.duration *= 2.0;
        (time, flat) = time
            .iter()
            .zip(&flat)
            .filter(|(time, _)| !mask.contains(**time))
            .unzip();
    }
}

#[test]
fn grids() {
    let check = |got: Vec<f64>, want: &Value| {
        assert_eq!(got.len(), want["count"]);
        let members = got[..3].iter().chain(&got[got.len() - 3..]);
        for (&got, want) in members.zip([numbers(&want["first"]), numbers(&want["last"])].concat())
        {
            assert_close(got, want, 1e-12);
        }
        assert_close(got[got.len() / 2], number(&want["middle"]), 1e-12);
        assert_close(got.iter().sum(), number(&want["sum"]), 1e-12);
    };
    let expected = Case::named("grids").expected;
    for case in expected["autoperiod"].as_array().unwrap() {
        let grid = Automatic {
            min_period: case["minimum_period"].as_f64(),
            max_period: case["maximum_period"].as_f64(),
            frequency_factor: case["frequency_factor"].as_f64().unwrap_or(1.0),
            min_transits: case["minimum_n_transit"].as_u64().unwrap_or(3) as usize,
        };
        check(
            grid.periods(number(&case["span"]), &numbers(&case["duration"]))
                .unwrap(),
            &case["expected"],
        );
    }
    for case in expected["keplerian"].as_array().unwrap() {
        let mut grid = Keplerian::default();
        (grid.min_period, grid.max_period) =
            (case["period_min"].as_f64(), case["period_max"].as_f64());
        grid.density = number(&case["M_star"]) / number(&case["R_star"]).powi(3);
        grid.oversample = number(&case["oversampling_factor"]);
        grid.min_transits = number(&case["n_transits_min"]) as usize;
        check(
            grid.periods(number(&case["time_span"])).unwrap(),
            &case["expected"],
        );
    }
}
