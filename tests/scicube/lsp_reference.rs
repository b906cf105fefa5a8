//! The periodogram against astropy's and SciPy's numbers.

use crate::support::*;
use scicube::formats::light_curve;
use scicube::lsp::*;
use scicube::{Device, Precision, Real, Watch, device_tests, testing};
use serde_json::Value;
use std::path::PathBuf;

device_tests!(
    culsp_classic,
    linear_gls,
    multiterm,
    multiband,
    bootstrap,
    own_generator,
    long_baseline,
    even_sampling,
    ragged_batch
);

struct Reference {
    folder: PathBuf,
    expected: Value,
    tolerance: f64,
}

impl Reference {
    fn open<F: Real>(folder: PathBuf) -> Self {
        let expected: Value =
            serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let tolerance =
            number(&expected["tolerance"]["standard_power_abs"][F::PRECISION.to_string()]);
        Self {
            folder,
            expected,
            tolerance,
        }
    }

    fn simulated<F: Real>(name: &str) -> Self {
        Self::open::<F>(test_data(&format!("lsp/{name}")))
    }

    fn real<F: Real>(name: &str) -> Option<Self> {
        testing::data(&format!("reference/lsp/{name}")).map(Self::open::<F>)
    }

    fn all_series(&self, file: &str) -> Vec<(light_curve::LightCurve, Series)> {
        let curves = light_curve::read(&self.folder.join(file), &Default::default())
            .unwrap()
            .curves;
        let pair = |curve: light_curve::LightCurve| {
            let mut series =
                Series::new(curve.time.clone(), curve.value.clone(), curve.error.clone());
            series.band = curve.band.clone();
            (curve, series)
        };
        curves.into_iter().map(pair).collect()
    }

    fn series(&self) -> Series {
        self.all_series("input.csv").remove(0).1
    }

    fn frequencies(&self) -> Frequencies {
        let grid = &self.expected["grid"];
        let Some(highest) = grid["maximum_frequency"].as_f64() else {
            return Frequencies::Regular {
                first: number(&grid["f0"]),
                step: number(&grid["df"]),
                count: number(&grid["nf"]) as usize,
            };
        };
        let mut automatic = Automatic::up_to(highest);
        automatic.nyquist_factor = Some(5.0);
        automatic.min_frequency = grid["minimum_frequency"].as_f64();
        Frequencies::Automatic(automatic)
    }

    fn solve<F: Real>(
        &self,
        device: &Device,
        series: &Series,
        change: impl FnOnce(&mut Params),
    ) -> Periodogram {
        let mut params = Params::default();
        change(&mut params);
        let found = periodogram::<F>(device, series, &self.frequencies(), &params).unwrap();
        assert_eq!(found.grid.count(), self.expected["grid"]["nf"]);
        assert_close(
            found.grid.step(),
            number(&self.expected["grid"]["df"]),
            1e-15,
        );
        assert_close(
            found.grid.min_frequency(),
            number(&self.expected["grid"]["f0"]),
            1e-15,
        );
        found
    }

    /// Compares a column of `power.csv`, on the scale that `standard` converts to.
    #[track_caller]
    fn assert_powers(&self, power: &[f64], column: usize, standard: impl Fn(f64) -> f64) {
        for row in csv_rows(&self.folder.join("power.csv")) {
            let (got, want) = (standard(power[row[0] as usize]), standard(row[column]));
            assert!(
                (got - want).abs() <= self.tolerance,
                "column {column} at f = {}: {got}, not {want}",
                row[1]
            );
        }
    }

    #[track_caller]
    fn assert_peaks(&self, got: &[Peak], want: &[Value]) {
        assert_eq!(got.len(), want.len());
        for (got, want) in got.iter().zip(want) {
            assert_eq!(got.index, want["k"]);
            assert_close(got.frequency, number(&want["frequency"]), 1e-14);
            assert_near(got.power, number(&want["power"]), self.tolerance);
        }
    }
}

const METHODS: [Method; 2] = [Method::Direct, Method::Nufft];

fn culsp_classic<F: Real>(device: &Device) {
    let case = Reference::simulated::<F>("culsp_classic");
    let series = case.all_series("input.txt").remove(0).1;
    let grid = culsp::Grid::of(&series.time, &series.value, 4.0, 2.0).unwrap();
    assert_eq!(grid.count, case.expected["nf"]);
    assert_close(grid.step, number(&case.expected["df"]), 1e-15);
    let power = culsp::periodogram::<F>(device, &series.time, &series.value, &grid).unwrap();
    case.assert_powers(&power, 2, |power| power / 349.5);

    // An offset of 100 steps, and a count that is no multiple of 256.
    let shifted = culsp::Grid::new(100.0 * grid.step, grid.step, 2001);
    let part = culsp::periodogram::<F>(device, &series.time, &series.value, &shifted).unwrap();
    assert_eq!(part.len(), 2001);
    part.iter()
        .zip(&power[100..])
        .for_each(|(&got, &want)| assert_near(got, want, 349.5 * case.tolerance));
}

fn linear_gls<F: Real>(device: &Device) {
    let Some(case) = Reference::real::<F>("linear_gls") else {
        return;
    };
    let series = case.series();
    let first = &csv_rows(&case.folder.join("power.csv"))[0];
    let scales: [(_, _, &dyn Fn(f64) -> f64); 4] = [
        ("standard", Normalization::Standard, &|z| z),
        ("model", Normalization::Model, &|z| z / (1.0 + z)),
        ("log", Normalization::Log, &|z| 1.0 - (-z).exp()),
        ("psd", Normalization::Psd, &|z| z * first[2] / first[5]),
    ];
    for (column, (name, normalization, standard)) in (2..).zip(scales) {
        let found = case.solve::<F>(device, &series, |params| {
            params.normalization = normalization
        });
        case.assert_powers(&found.power, column, standard);
        assert_false_alarms(
            &found.false_alarm.unwrap(),
            &case.expected["false_alarm"][name],
        );
    }
    let plain = Series::new(series.time.clone(), series.value.clone(), None);
    case.assert_powers(&case.solve::<F>(device, &plain, |_| ()).power, 6, |z| z);
    case.assert_powers(
        &case
            .solve::<F>(device, &series, |params| params.model.fit_mean = false)
            .power,
        7,
        |z| z,
    );
    let window = case.solve::<F>(device, &Series::window(series.time.clone()), |params| {
        params.model = Model::window()
    });
    case.assert_powers(&window.power, 8, |z| z);

    let found = case.solve::<F>(device, &series, |params| params.keep_power = false);
    case.assert_peaks(&found.peaks, case.expected["peaks"].as_array().unwrap());
    assert_eq!(
        Vec::from_iter(found.peaks[..4].iter().map(|peak| peak.alias_of.is_some())),
        [false, true, true, true]
    );
    let wave = &found.fit.waves[0];
    for (name, got) in [
        ("offset", wave.offset),
        ("sin", wave.sin[0]),
        ("cos", wave.cos[0]),
        ("amplitude", wave.amplitude),
    ] {
        assert_close(got, number(&case.expected["best_fit"][name]), 1e-8);
    }
    let astropys = Automatic {
        nyquist_factor: Some(5.0),
        ..Automatic::default()
    };
    let default = periodogram::<F>(
        device,
        &series,
        &Frequencies::Automatic(astropys),
        &Params::default(),
    )
    .unwrap();
    assert_eq!(default.grid.count(), case.expected["default_grid_nf"]);
}

fn assert_false_alarms(formulas: &FalseAlarm, expected: &Value) {
    for (name, formula) in [
        ("single", Formula::Single),
        ("naive", Formula::Naive),
        ("davies", Formula::Davies),
        ("baluev", Formula::Baluev),
    ] {
        for (power, want) in numbers(&expected["power"])
            .into_iter()
            .zip(numbers(&expected[name]))
        {
            assert_close(formulas.probability(formula, power), want, 1e-7);
            assert_near(
                formulas.log10_probability(formula, power),
                want.log10(),
                1e-7,
            );
        }
    }
    for (probability, want) in expected["baluev_level"].as_object().unwrap() {
        assert_close(
            formulas.level(Formula::Baluev, probability.parse().unwrap()),
            number(want),
            1e-7,
        );
    }
}

fn multiterm<F: Real>(device: &Device) {
    let Some(case) = Reference::real::<F>("multiterm") else {
        return;
    };
    let series = case.series();
    for (column, harmonics) in (2..).zip([1, 2, 3, 6]) {
        let found = case.solve::<F>(device, &series, |params| {
            params.model = Model::harmonics(harmonics)
        });
        case.assert_powers(&found.power, column, |z| z);
        case.assert_peaks(
            &found.peaks[..1],
            std::slice::from_ref(&case.expected["peaks"][format!("nterms{harmonics}")]),
        );
    }
    let rows = csv_rows(&case.folder.join("power_list.csv"));
    let list = Frequencies::List(rows.iter().map(|row| row[0]).collect());
    for (column, harmonics) in [(1, 1), (2, 3)] {
        let params = Params {
            model: Model::harmonics(harmonics),
            ..Default::default()
        };
        let found = periodogram::<F>(device, &series, &list, &params).unwrap();
        assert_eq!(found.power.len(), rows.len());
        found
            .power
            .iter()
            .zip(&rows)
            .for_each(|(&got, row)| assert_near(got, row[column], case.tolerance));
        assert_eq!(found.peaks[0].power, found.power[found.peaks[0].index]);
    }
}

fn multiband<F: Real>(device: &Device) {
    let Some(case) = Reference::real::<F>("multiband") else {
        return;
    };
    for (column, model) in (2..).zip([
        Model::flexible(1, 0),
        Model::flexible(1, 1),
        Model::flexible(2, 1),
        Model::default(),
    ]) {
        for method in METHODS {
            let found = case.solve::<F>(device, &case.series(), |params| {
                (params.model, params.method) = (model, method)
            });
            case.assert_powers(&found.power, column, |z| z);
            assert_eq!(found.peaks[0].index, case.expected["peak_k"]["independent"]);
            assert_near(found.fit.explained, found.peaks[0].power, case.tolerance);
        }
    }
}

fn bootstrap<F: Real>(device: &Device) {
    let case = Reference::simulated::<F>("bootstrap");
    let text = std::fs::read_to_string(case.folder.join("indices.csv")).unwrap();
    let given = Bootstrap::Given(
        text.lines()
            .map(|line| line.split(',').map(|row| row.parse().unwrap()).collect())
            .collect(),
    );
    let (weighted, maxima) = (case.series(), csv_rows(&case.folder.join("maxima.csv")));
    let unweighted = Series::new(weighted.time.clone(), weighted.value.clone(), None);
    for (column, series) in [weighted, unweighted].iter().enumerate() {
        for method in METHODS {
            let found = case.solve::<F>(device, series, |params| {
                (params.bootstrap, params.method) = (Some(given.clone()), method)
            });
            let draws = found.bootstrap.unwrap();
            assert_eq!(draws.maxima.len(), maxima.len());
            draws
                .maxima
                .iter()
                .zip(&maxima)
                .for_each(|(&got, want)| assert_near(got, want[column], case.tolerance));
            if column == 0 {
                assert_near(
                    found.peaks[0].power,
                    number(&case.expected["observed_max"]),
                    case.tolerance,
                );
                assert_eq!(
                    draws.probability(found.peaks[0].power),
                    number(&case.expected["draws_reaching_observed"]) / 200.0
                );
            }
        }
    }
}

fn own_generator<F: Real>(device: &Device) {
    let case = Reference::simulated::<F>("bootstrap");
    let found = case.solve::<F>(device, &case.series(), |params| {
        params.bootstrap = Some(Bootstrap::Seeded {
            draws: 5000,
            seed: 7,
        })
    });
    let (draws, theirs) = (found.bootstrap.unwrap(), &case.expected["own_generator"]);
    for (level, share) in numbers(&theirs["weighted_levels"])
        .into_iter()
        .zip(numbers(&theirs["fap_at_levels"]))
    {
        assert_near(
            draws.probability(level),
            share,
            4.0 * (share * (1.0 - share) * 2.0 / 5000.0).sqrt(),
        );
        assert_near(draws.probability(draws.level(share)), share, 1.5 / 5000.0);
    }
}

fn long_baseline<F: Real>(device: &Device) {
    let case = Reference::simulated::<F>("long_baseline");
    let found = case.solve::<F>(device, &case.series(), |_| ());
    case.assert_powers(&found.power, 2, |z| z);
    case.assert_peaks(&found.peaks, case.expected["peaks"].as_array().unwrap());

    let rows = csv_rows(&case.folder.join("power.csv"));
    let list = Frequencies::List(rows.iter().map(|row| row[1]).collect());
    let direct = periodogram::<F>(device, &case.series(), &list, &Params::default()).unwrap();
    let tolerance = if F::PRECISION == Precision::F32 {
        2e-6
    } else {
        case.tolerance
    };
    direct
        .power
        .iter()
        .zip(&rows)
        .for_each(|(&got, row)| assert_near(got, row[2], tolerance));
}

fn even_sampling<F: Real>(device: &Device) {
    let case = Reference::simulated::<F>("even_sampling");
    for method in METHODS {
        case.assert_powers(
            &case
                .solve::<F>(device, &case.series(), |params| params.method = method)
                .power,
            2,
            |z| z,
        );
    }
}

fn ragged_batch<F: Real>(device: &Device) {
    let case = Reference::simulated::<F>("ragged_batch");
    let (curves, series): (Vec<_>, Vec<_>) = case.all_series("input.csv").into_iter().unzip();
    let mut params = Params::default();
    (params.peaks, params.keep_power) = (3, false);
    let found = Plan::<F>::new(device, &case.frequencies(), &params)
        .unwrap()
        .run(&series, &Watch::default())
        .unwrap();
    assert_eq!(found.len(), 31);
    for (curve, found) in curves.iter().zip(found) {
        let want = &case.expected["objects"][&curve.id];
        assert_eq!(curve.dropped.total(), want["n_dropped"]);
        match found {
            Ok(found) => {
                assert_eq!(found.points, want["n_used"]);
                case.assert_peaks(&found.peaks, want["peaks"].as_array().unwrap());
            }
            Err(error) => assert!(
                error
                    .to_string()
                    .starts_with(want["status"].as_str().unwrap()),
                "{error}"
            ),
        }
    }
}
