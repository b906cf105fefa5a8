//! Small problems that between them launch every kernel, in each variant that users commonly meet.

use crate::{Outcome, Recorder};
use scicube::accumulate::{Accumulator, Bins, Scatter, Strategy, histogram};
use scicube::fft::{Direction, Fft};
use scicube::formula::{self, Pairs};
use scicube::prelude::*;
use scicube::reduce::{self, Rows};
use scicube::{Element, Peak, bf16, f16};

pub fn everything(recorder: &mut Recorder) -> Outcome {
    arrays::<f32>(recorder)?;
    formulas::<f32>(recorder)?;
    plugins(recorder)?;
    arrays::<f64>(recorder)?;
    formulas::<f64>(recorder)?;
    plugins(recorder)?;
    recorder.run("peak", |device| {
        Peak::measure(
            &device.with_limits(|limits| (limits.buffer_bytes, limits.busy_units) = (1 << 24, 256)),
        )
    })?;
    arrays::<f16>(recorder)?;
    arrays::<bf16>(recorder)
}

fn plugins(recorder: &mut Recorder) -> Outcome {
    let precision = recorder.precision;
    for entry in scicube::registry().entries() {
        for case in entry.variants() {
            recorder.run(&case.name, |device| {
                let workload = case.workload();
                workload
                    .plan(&case.limited(device), precision)?
                    .run(&Watch::default())
            })?;
        }
    }
    Ok(())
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

/// CubeCL's own versions of these methods would need libdevice.
#[cube]
fn methods<F: Real>(i: usize, j: usize, x: &Buffer<F>) -> (F, F) {
    let (a, b) = (x[i], x[j]);
    (a.hypot(b).ln() + a.tan(), a.powf(b).erf() + b.asinh())
}

#[cube]
fn decay<F: Real>(i: usize, x: &Buffer<F>) -> F {
    (-x[i]).exp()
}

fn formulas<F: Real>(recorder: &mut Recorder) -> Outcome {
    const LEN: usize = 1 << 10;
    let x = DeviceArray::<F>::uninit(&recorder.device, LEN)?;
    recorder.compile("one index", |device| {
        formula::map(device, [LEN], formula!(decay::<F>(x.arg())))?;
        formula::sum(device, [LEN], formula!(decay::<F>(x.arg())))?;
        formula::max(device, [LEN], formula!(decay::<F>(x.arg())))
    })?;
    recorder.compile("pairs", |device| {
        let pairs = Pairs::Within(LEN);
        formula::pair_sums(device, pairs, formula!(methods::<F>(x.arg())))?;
        formula::pair_histogram(device, pairs, 20, formula!(methods::<F>(x.arg())))
    })
}
