//! Small problems that between them launch every kernel, in each variant that users commonly meet.

use crate::{Outcome, Recorder};
use scicube::accumulate::{Accumulator, Bins, Scatter, Strategy, histogram};
use scicube::fft::{Direction, Fft};
use scicube::prelude::*;
use scicube::reduce::{self, Rows};
use scicube::{Algorithm, Element, SampleSize, bf16, bls, f16, lsp, matching, mie, ot};

pub fn everything(recorder: &mut Recorder) -> Outcome {
    plugins::<f32>(recorder)?;
    plugins::<f64>(recorder)?;
    arrays::<f16>(recorder)?;
    arrays::<bf16>(recorder)
}

fn plugins<F: Real>(recorder: &mut Recorder) -> Outcome {
    arrays::<F>(recorder)?;
    transits::<F>(recorder)?;
    periodograms::<F>(recorder)?;
    matches::<F>(recorder)?;
    sensors::<F>(recorder)?;
    scattering::<F>(recorder)
}

/// bins[0] += 1
#[derive(CubeType, CubeLaunch)]
struct Ones {
    bin: usize,
}

#[cube]
impl<T: Element> Scatter<T> for Ones {
    fn scatter(this: &Self, _item: usize, bins: &mut Bins<T>) {
        bins.add(this.bin, T::from_int(1));
    }
}

fn accumulators<T: Element>(recorder: &mut Recorder) -> Outcome {
    for &strategy in Strategy::ALL {
        recorder.compile(&format!("{strategy} of {}", T::type_name()), |device| {
            let mut sums = Accumulator::<T>::with_strategy(device, 1, strategy)?;
            // A second call rescales what the first has added.
            for _ in 0..2 {
                sums.add::<Ones>(1, 1, || OnesLaunch::new(0))?;
            }
            sums.totals()
        })?;
    }
    Ok(())
}

fn arrays<F: Real>(recorder: &mut Recorder) -> Outcome {
    recorder.precision = F::PRECISION;
    const LEN: usize = 1 << 17;
    let values = DeviceArray::<F>::uninit(&recorder.device, LEN)?;
    recorder.compile("zeros", |device| DeviceArray::<F>::zeros(device, LEN))?;
    for (variant, rows) in [
        ("long rows", Rows::whole(LEN)),
        ("short rows", Rows::along(&[LEN / 8, 8], 1)?),
        ("columns", Rows::along(&[LEN / 8, 8], 0)?),
    ] {
        recorder.compile(variant, |_| {
            reduce::sum(&values, &rows)?;
            reduce::scan(&values, &rows)?;
            reduce::top_k(&values, &rows, 2)
        })?;
    }
    recorder.compile("histogram", |_| histogram(&values, 0.0..=1.0, 10))?;
    accumulators::<F>(recorder)?;
    accumulators::<Fixed<F>>(recorder)?;
    recorder.compile("fft", |device| {
        Fft::<F>::new(device, 1024)?.transform(&values, Direction::Forward)
    })
}

fn transits<F: Real>(recorder: &mut Recorder) -> Outcome {
    let case = bls::Bls::sample(SampleSize::Small, 0);
    for method in [bls::Method::Exact, bls::Method::Fast, bls::Method::Direct] {
        for objective in [bls::Objective::Snr, bls::Objective::Likelihood] {
            let mut params = bls::Params::new(method);
            params.objective = objective;
            // Which fold is quickest depends on the points in a bin.
            for (curve, oversample) in [(0, 10), (1, 10), (1, 3)] {
                params.oversample = oversample;
                recorder.compile(
                    &format!("{method:?} {objective:?}").to_lowercase(),
                    |device| bls::spectrum::<F>(device, &case.input[curve], &case.setup, &params),
                )?;
            }
        }
    }
    recorder.run("detrending", |device| {
        bls::detrend::Biweight::new(0.75).trend::<F>(device, &case.input[0])
    })
}

fn periodograms<F: Real>(recorder: &mut Recorder) -> Outcome {
    use lsp::{Method, Model};
    let mut case = lsp::Lsp::sample(SampleSize::Small, 0);
    case.params.keep_power = false;
    let long = &mut case.input[0];
    (long.time, long.value, long.error) = (long.time.repeat(8), long.value.repeat(8), None);
    for (variant, model) in [
        ("1 harmonic", Model::default()),
        ("no floating mean", Model::window()),
        ("2 harmonics", Model::harmonics(2)),
        ("5 harmonics", Model::harmonics(5)),
        ("flexible bands", Model::flexible(1, 1)),
    ] {
        for (method, steps) in [
            (Method::Direct, usize::MAX),
            (Method::Nufft, usize::MAX),
            (Method::Nufft, 2500),
        ] {
            (case.params.model, case.params.method) = (model, method);
            // With too few steps for a cube, a curve takes its rings in memory, as a long one would.
            let fewer = |limits: &mut scicube::Limits| {
                limits.steps_per_unit = limits.steps_per_unit.min(steps)
            };
            recorder.run(variant, |device| {
                case.solve::<F>(&device.with_limits(fewer))
            })?;
        }
    }
    Ok(())
}

fn matches<F: Real>(recorder: &mut Recorder) -> Outcome {
    use matching::{Noise, Params, Plan, Waveforms, sample};
    let watch = Watch::default();
    for (variant, binaries) in [
        ("TaylorF2", sample::neutron_stars(2, 0)),
        ("IMRPhenomD", sample::black_holes(40, 0)),
    ] {
        let [few, all] = [binaries[..2].to_vec(), binaries].map(Waveforms::Binaries);
        for exhaustive in [false, true] {
            let mut params = Params::new(30.0, 1024.0, 0.25);
            params.exhaustive = exhaustive;
            recorder.run(variant, |device| {
                Plan::<F>::new(device, &Noise::aligo_o4(), &params)?
                    .fitting_factors(&few, &all, &watch)
            })?;
        }
    }
    Ok(())
}

fn sensors<F: Real>(recorder: &mut Recorder) -> Outcome {
    use ot::{Network, Objective, Rule};
    let (mut map, watch) = (ot::sample::town(9, 40, false, 0), Watch::default());
    map.prior = Some(Vec::from_iter((1..=81).map(f64::from)));
    // So little noise that the sums must be rescaled.
    let mut quiet = map.clone();
    quiet
        .covariance
        .iter_mut()
        .flatten()
        .for_each(|entry| *entry *= 1e-4);
    let (mut readings, all) = (map.means[0].clone(), Vec::from_iter(0..40));
    readings[1..].fill(f64::NAN);
    for (variant, rule) in [("equal odds", Rule::Ml), ("a prior", Rule::Map)] {
        recorder.run(variant, |device| {
            let network = Network::<F>::new(device, &map, rule)?;
            network.score(&[0, 1], Objective::UnionError, &watch)?;
            network.score(&[0, 1], Objective::Ot, &watch)?;
            Network::<F>::new(device, &quiet, rule)?.score(&all, Objective::UnionError, &watch)?;
            network.matrix(&[0, 1], Objective::UnionError)?;
            network.information(&readings)?;
            network.simulate(&[0, 1], 10, 0, &watch)
        })?;
    }
    Ok(())
}

fn scattering<F: Real>(recorder: &mut Recorder) -> Outcome {
    let mut case = mie::Mie::sample(SampleSize::Medium, 0);
    case.input.truncate(1);
    case.params.preconditioner = mie::Preconditioner::Blocks;
    (case.params.keep_solutions, case.params.tolerance) = (true, Some(1e-2));
    for order in [1, 2, 3, 4, 5, 10] {
        case.params.order = mie::Order::Fixed(order);
        recorder.run(&format!("order {order}"), |device| {
            let response = case.solve::<F>(device)?.remove(0);
            let points = [case.setup[0].centre, [1e4; 3]];
            mie::near_field::<F>(
                device,
                &response.solutions[0],
                &points,
                mie::Part::Total,
                &Watch::default(),
            )?;
            mie::stokes::<F>(device, &[vec![[mie::Complex64::ONE; 2]; 2]])
        })?;
        case.setup.truncate(2);
        case.params.preconditioner = mie::Preconditioner::None;
    }
    Ok(())
}
