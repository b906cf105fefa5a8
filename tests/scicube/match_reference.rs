//! Waveforms and matches against the numbers of LALSimulation, PyCBC and sbank.

use crate::support::*;
use scicube::matching::files::{self as formats, read_waveforms};
use scicube::matching::*;
use scicube::{Case, Device, Precision, Real, Watch, device_tests, testing};
use serde_json::Value;
use std::path::Path;

device_tests!(
    waveforms,
    whitened_pairs,
    match_matrix,
    fitting_factor,
    placement,
    gw150914_snr
);

fn expected(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap()
}

fn tolerance<F: Real>(expected: &Value) -> f64 {
    number(&expected["tolerance"][F::PRECISION.to_string()])
}

fn binaries(path: &Path, expected: &Value) -> Vec<Binary> {
    let formats::Waveforms::Binaries(table) = read_waveforms(path).unwrap() else {
        panic!("not a table")
    };
    let binary = |row: &formats::Parameters| {
        let mut binary = Binary::new(
            expected["approximant"].as_str().unwrap().parse().unwrap(),
            row.masses,
            row.spins,
        );
        (binary.lambdas, binary.f_lower) = (row.lambdas, row.f_lower);
        binary
    };
    table.rows.iter().map(binary).collect()
}

fn plan<F: Real>(device: &Device, expected: &Value, maximum: Maximum) -> Plan<F> {
    let mut params = Params::new(
        number(&expected["f_low"]),
        number(&expected["f_high"]),
        number(&expected["delta_f"]),
    );
    params.maximum = maximum;
    Plan::new(device, &Noise::aligo_o4(), &params).unwrap()
}

fn waveforms<F: Real>(device: &Device) {
    for (name, tolerances) in [
        ("taylorf2", [1e-5, 1e-9]),
        ("phenomd", [1e-4, 1e-8]),
        ("phenomx", [1e-3, 1e-8]),
    ] {
        let folder = test_data(&format!("match/{name}"));
        let (expected, samples) = (expected(&folder), csv_rows(&folder.join("samples.csv")));
        let delta_f = number(&expected["delta_f"]);
        for (row, binary) in binaries(&folder.join("params.csv"), &expected)
            .iter()
            .enumerate()
        {
            let got = waveform::<F>(device, binary, number(&expected["f_lower"]), delta_f).unwrap();
            let is_heard = |value: &Complex64| *value != Complex64::ZERO;
            assert_eq!(
                serde_json::json!([
                    got.iter().position(is_heard),
                    got.iter().rposition(is_heard)
                ]),
                expected["first_last_nonzero_bin"][row]
            );
            for sample in samples.iter().filter(|sample| sample[0] == row as f64) {
                let error = (got[(sample[1] / delta_f) as usize]
                    / Complex64::new(sample[2], sample[3])
                    - 1.0)
                    .norm();
                assert!(
                    error < tolerances[usize::from(F::PRECISION == Precision::F64)],
                    "{name} {row} at {} Hz is off by {error:e}",
                    sample[1]
                );
            }
        }
    }
}

fn whitened_pairs<F: Real>(device: &Device) {
    let folder = test_data("match/whitened_pairs");
    let expected = expected(&folder);
    let spectrum = |name: &Value| match read_waveforms(
        &folder.join(format!("{}.npy", name.as_str().unwrap())),
    )
    .unwrap()
    {
        formats::Waveforms::Spectra(spectra) => Waveforms::Spectra {
            delta_f: 0.125,
            rows: spectra.rows,
        },
        _ => panic!("not spectra"),
    };
    for (key, maximum) in [
        ("continuous", Maximum::Continuous),
        ("grid", Maximum::Grid),
        ("parabola", Maximum::Parabola),
        ("sbank", Maximum::Sbank),
    ] {
        let mut params = Params::new(30.0, 1024.0, 0.125);
        params.maximum = maximum;
        let plan = Plan::<F>::new(device, &Noise::white(), &params).unwrap();
        for want in expected["pairs"].as_array().unwrap() {
            let got = plan
                .pairs(
                    &spectrum(&want["first"]),
                    &spectrum(&want["second"]),
                    &Watch::default(),
                )
                .unwrap()[0][0];
            assert_near(
                got.value,
                number(&want[key]),
                if key == "sbank" {
                    2e-6
                } else {
                    tolerance::<F>(&expected)
                },
            );
            if key == "continuous" {
                assert_near(got.delay, number(&want["continuous_delay_s"]), 1e-6);
            } else if key == "grid" && want["second"] != "a_late_100p5" {
                assert_eq!(
                    (got.delay * 2048.0).rem_euclid(16384.0),
                    number(&want["grid_index"])
                );
                assert_near(got.phase, number(&want["grid_phase"]), 1e-5);
            }
        }
    }
}

fn match_matrix<F: Real>(device: &Device) {
    let folder = test_data("match/match_matrix");
    let expected = expected(&folder);
    let set = binaries(&folder.join("params.csv"), &expected);
    let tolerance = tolerance::<F>(&expected);
    for (frequency, want) in expected["psd_samples"].as_object().unwrap() {
        assert_close(
            Noise::aligo_o4().psd(frequency.parse().unwrap()),
            number(want),
            1e-12,
        );
    }
    for (name, maximum) in [
        ("continuous", Maximum::Continuous),
        ("grid", Maximum::Grid),
        ("parabola", Maximum::Parabola),
    ] {
        let plan = plan::<F>(device, &expected, maximum);
        let all = Waveforms::Binaries(set.clone());
        assert_close(
            plan.sigma(&set[9]).unwrap(),
            number(&expected["sigma_at_1_mpc"][9]),
            tolerance,
        );
        let text = std::fs::read_to_string(folder.join(format!("{name}.csv"))).unwrap();
        let want = text
            .split([',', '\n'])
            .filter_map(|cell| cell.trim().parse::<f64>().ok());
        for (got, want) in plan
            .pairs(&all, &all, &Watch::default())
            .unwrap()
            .concat()
            .iter()
            .zip(want)
        {
            // The peer found only a local maximum of the far pairs.
            let above = if name == "continuous" && want < 0.5 {
                1e-3
            } else {
                tolerance
            };
            assert!(
                (want - tolerance..want + above).contains(&got.value),
                "{name}: {} for {want}",
                got.value
            );
        }
    }
}

fn fitting_factor<F: Real>(device: &Device) {
    let Some(folder) = testing::data("reference/match/fitting_factor") else {
        return;
    };
    let expected = expected(&folder);
    let bank = Waveforms::Binaries(binaries(
        &testing::data(expected["bank"].as_str().unwrap()).unwrap(),
        &expected,
    ));
    let signals = binaries(&folder.join("signals.csv"), &expected);
    assert_eq!(
        (bank.len(), &signals),
        (2477, &binaries(&folder.join("signals.xml"), &expected))
    );
    for (name, maximum) in [("grid", Maximum::Grid), ("continuous", Maximum::Continuous)] {
        let fits = plan::<F>(device, &expected, maximum)
            .fitting_factors(
                &Waveforms::Binaries(signals.clone()),
                &bank,
                &Watch::default(),
            )
            .unwrap();
        assert_eq!(
            serde_json::json!(Vec::from_iter(fits.iter().map(|fit| fit.template))),
            expected[format!("{name}_template")]
        );
        for (signal, fit) in fits.iter().enumerate() {
            assert_near(
                fit.fitting_factor,
                number(&expected[name][signal]),
                tolerance::<F>(&expected),
            );
            assert_close(
                fit.sigma,
                number(&expected["sigma_at_1_mpc"][signal]),
                tolerance::<F>(&expected),
            );
        }
        if name == "continuous" {
            assert_near(
                Fit::effective(&fits, &[]),
                number(&expected["effective_fitting_factor"]),
                tolerance::<F>(&expected),
            );
        }
    }
}

fn placement<F: Real>(device: &Device) {
    let folder = test_data("match/placement");
    let expected = expected(&folder);
    let plan = plan::<F>(device, &expected, Maximum::Continuous);
    let proposals = binaries(&folder.join("proposals.csv"), &expected);
    for batch in [300, 37] {
        let mut placement = Placement::new(number(&expected["minimal_match"]), Vec::new());
        proposals
            .chunks(batch)
            .for_each(|batch| plan.propose(&mut placement, batch).unwrap());
        assert_eq!(serde_json::json!(placement.kept), expected["accepted"]);
    }
}

fn gw150914_snr<F: Real>(device: &Device) {
    let Some(folder) = testing::data("reference/match/gw150914_snr") else {
        return;
    };
    let expected = expected(&folder);
    let template = binaries(&folder.join("template.csv"), &expected);
    // The peer's transform wraps around, and ours is padded. That changes how far the noise's lines ring.
    let tolerance = 1e-3;
    for (name, want) in expected["detectors"].as_object().unwrap() {
        let formats::Waveforms::Series(mut series) =
            read_waveforms(&testing::data(want["strain"].as_str().unwrap()).unwrap()).unwrap()
        else {
            panic!("not strain")
        };
        let strain = Strain::new(
            series.rows.remove(0),
            series.sample_rate.unwrap(),
            series.start,
        )
        .unwrap();
        let noise = strain.noise().unwrap();
        want["welch_psd"]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(frequency, want)| {
                assert_close(noise.psd(frequency.parse().unwrap()), number(want), 1e-7)
            });
        let params = SnrParams {
            keep_series: true,
            ..SnrParams::default()
        };
        let case = Case::<Snr>::new(params, Waveforms::Binaries(template.clone()), strain);
        let found = case.solve::<F>(device).unwrap();
        let got = found.best.trigger;
        assert_close(got.snr, number(&want["snr"]), tolerance);
        assert_near(got.phase, number(&want["phase"]), 5.0 * tolerance);
        assert_eq!(got.time, number(&want["gps"]));
        let around = (found.series.into_iter())
            .filter(|(time, _)| (time - got.time).abs() <= 256.0 / 4096.0);
        assert_same_array(
            "ρ",
            &Vec::from_iter(around.map(|point| point.1)),
            &complex_array(&folder.join(format!("{name}_snr_around_peak.npy"))).1,
            5.0 * tolerance,
        );
    }
}
