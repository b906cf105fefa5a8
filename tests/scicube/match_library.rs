//! What the match library promises beyond the peers' cases.

use crate::support::*;
use scicube::matching::*;
use scicube::{Algorithm, Case, Device, DeviceKind, Precision, Real, Watch, device_tests, testing};

device_tests!(
    twin_peaks,
    noise_of_any_length,
    all_models_in_one_set,
    long_signals_keep_their_phase
);

pub fn plan(params: &Params) -> Plan<f32> {
    Plan::new(
        &testing::device(DeviceKind::Cpu, scicube::Precision::F32).unwrap(),
        &Noise::aligo_o4(),
        params,
    )
    .unwrap()
}

fn assert_as_defined<F: Real>(
    device: &Device,
    params: Params,
    setup: Noise,
    input: [Waveforms; 2],
) {
    let case = Case::<TemplateMatch> {
        params,
        setup,
        input,
    };
    let got = case.solve::<F>(device).unwrap();
    let want = TemplateMatch::reference(&case).unwrap();
    assert_eq!(
        TemplateMatch::compare(&case, &got, &want, F::PRECISION).fault,
        None,
        "{params:?}"
    );
    for (got, want) in got
        .concat()
        .iter()
        .zip(want.concat())
        .filter(|_| F::PRECISION == Precision::F64)
    {
        assert_near(
            (Complex64::cis(got.phase) - Complex64::cis(want.phase)).norm(),
            0.0,
            2e-3,
        );
    }
}

/// Noise has many peaks of nearly one height, and fills the band.
fn noise_of_any_length<F: Real>(device: &Device) {
    let rng = &mut fastrand::Rng::with_seed(1);
    for (bins, maximum) in [6, 100, 257, 701, 1025]
        .into_iter()
        .flat_map(|bins| [Maximum::Continuous, Maximum::Grid].map(|maximum| (bins, maximum)))
    {
        let mut row = |_| {
            Vec::from_iter(
                (0..bins).map(|_| Complex64::new(rng.f64() - 0.5, rng.f64() - 0.5) * 1e-30),
            )
        };
        let input = [(); 2].map(|()| Waveforms::Spectra {
            delta_f: 0.1,
            rows: (0..4).map(&mut row).collect(),
        });
        let mut params = Params::new(0.0, f64::from(bins - 1) * 0.1, 0.1);
        params.maximum = maximum;
        assert_as_defined::<F>(device, params, Noise::white(), input);
    }
}

/// The band's edge ripples the flat top of a poor match, and leaves twin peaks a lag or two apart.
/// The values are from LALSimulation's waveforms, transformed onto 2²¹ lags.
fn twin_peaks<F: Real>(device: &Device) {
    let sets = [0, 1].map(|seed| sample::neutron_stars(48, seed));
    for (first, second, want) in [
        (0, 9, 0.332_952_8),
        (3, 42, 0.394_662_3),
        (11, 0, 0.502_770_3),
    ] {
        for exhaustive in [false, true] {
            let mut params = Params::new(30.0, 1024.0, 1.0 / 64.0);
            params.exhaustive = exhaustive;
            let plan = Plan::<F>::new(device, &Noise::aligo_o4(), &params).unwrap();
            let [first, second] =
                [sets[0][first], sets[1][second]].map(|binary| Waveforms::Binaries(vec![binary]));
            assert_near(
                plan.pairs(&first, &second, &Watch::default()).unwrap()[0][0].value,
                want,
                2e-6,
            );
        }
    }
}

fn all_models_in_one_set<F: Real>(device: &Device) {
    let mut set = sample::black_holes(4, 3);
    set[3].approximant = Approximant::ImrPhenomXas;
    (set[0].approximant, set[1].f_lower, set[2].masses) =
        (Approximant::TaylorF2, 47.3, [4.0, 90.0]);
    assert_as_defined::<F>(
        device,
        Params::new(25.3, 700.0, 0.125),
        Noise::aligo_o4(),
        [(); 2].map(|()| Waveforms::Binaries(set.clone())),
    );
}

/// A million radians each.
fn long_signals_keep_their_phase<F: Real>(device: &Device) {
    let input = [0.2, 0.200_000_4].map(|mass| {
        Waveforms::Binaries(vec![Binary::new(
            Approximant::TaylorF2,
            [0.2, mass],
            [0.0; 2],
        )])
    });
    assert_as_defined::<F>(
        device,
        Params::new(10.5, 512.0, 0.125),
        Noise::aligo_o4(),
        input,
    );
}

#[test]
fn screening_finds_what_trying_everything_does() {
    let neutron_stars = (
        sample::neutron_stars(150, 1),
        sample::neutron_stars(12, 2),
        1.0 / 8.0,
    );
    let mut black_holes = (
        sample::black_holes(300, 1),
        sample::black_holes(60, 2),
        0.25,
    );
    black_holes
        .1
        .iter_mut()
        .step_by(3)
        .zip(1..)
        .for_each(|(signal, step)| {
            signal.masses = signal.masses.map(|mass| mass * 0.15 * f64::from(step))
        });
    for (bank, signals, delta_f) in [neutron_stars, black_holes] {
        let [screened, exhaustive] = [false, true].map(|exhaustive| {
            let mut params = Params::new(30.0, 1024.0, delta_f);
            params.exhaustive = exhaustive;
            plan(&params)
                .fitting_factors(
                    &Waveforms::Binaries(signals.clone()),
                    &Waveforms::Binaries(bank.clone()),
                    &Watch::default(),
                )
                .unwrap()
        });
        screened
            .iter()
            .zip(&exhaustive)
            .for_each(|(got, want)| assert_near(got.fitting_factor, want.fitting_factor, 2e-6));
    }
}

#[test]
fn waveforms_outside_the_band_fit_nothing() {
    let heavy = Waveforms::Binaries(vec![Binary::new(
        Approximant::TaylorF2,
        [90.0; 2],
        [0.0; 2],
    )]);
    let plan = plan(&Params::new(30.0, 1024.0, 0.25));
    let light = Waveforms::Binaries(sample::black_holes(2, 0));
    let watch = Watch::default();
    assert_eq!(
        plan.fitting_factors(&heavy, &light, &watch).unwrap(),
        [Fit::default()]
    );
    assert!(
        plan.pairs(&light, &heavy, &watch)
            .unwrap_err()
            .to_string()
            .contains("ends at 24.4 Hz")
    );
}
