//! Times and errors of any algorithm.

mod errors;
mod peak;

pub use errors::Errors;
pub use peak::Peak;

use crate::{Device, Precision, Prepared, Profile, Result, Watch, Workload};
use std::time::Instant;

/// Unless told how many, warm runs go on for this many seconds, within [`RUNS`].
const PATIENCE: f64 = 0.3;
const RUNS: std::ops::Range<usize> = 3..100;
/// Of up to so many profiled runs, the one with the quickest kernels is kept.
const PROFILES: usize = 3;

/// How long a [`Workload`] takes, from arrays on the host to its output on the host.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The median of the warm runs of one plan.
    pub seconds: f64,
    /// The distance between their quartiles, over the median.
    pub spread: f64,
    /// Their number.
    pub runs: usize,
    /// How much longer the first plan and run took than a second plan and run. Kernels that the
    /// process had already compiled add nothing.
    pub compile_seconds: f64,
    /// That of a further warm run.
    pub profile: Profile,
}

impl Timing {
    /// The part of a warm run that is transfers. In a profile each is waited for, so that short
    /// ones seem longer: they are given no more than the kernels leave.
    pub fn transfer_seconds(&self) -> f64 {
        self.profile.transfer_seconds.min(self.beside_kernels())
    }

    /// The part that is neither kernels nor transfers.
    pub fn host_seconds(&self) -> f64 {
        self.beside_kernels() - self.transfer_seconds()
    }

    fn beside_kernels(&self) -> f64 {
        (self.seconds - self.profile.kernel_seconds()).max(0.0)
    }
}

impl Prepared<'_> {
    /// The seconds of `runs` runs, or by default of 0.3 s of them and at least 3, the quickest first.
    pub fn time(&mut self, runs: Option<usize>) -> Result<Vec<f64>> {
        let runs = runs.map_or(RUNS, |runs| runs.max(1)..runs);
        let mut times = Vec::new();
        while times.len() < runs.start
            || times.len() < runs.end && times.iter().sum::<f64>() < PATIENCE
        {
            let start = Instant::now();
            self.run(&Watch::default())?;
            times.push(start.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        Ok(times)
    }
}

impl Workload {
    /// Times warm runs, as [`Prepared::time`] does, and returns their plan too.
    pub fn time(
        &self,
        device: &Device,
        precision: Precision,
        runs: Option<usize>,
    ) -> Result<(Timing, Prepared<'_>)> {
        let (watch, (device, profiler)) = (Watch::default(), device.profiled());
        let afresh = || -> Result<_> {
            let start = Instant::now();
            let mut prepared = self.plan(&device, precision)?;
            prepared.run(&watch)?;
            Ok((start.elapsed(), prepared))
        };
        let cold = afresh()?.0;
        let (again, mut prepared) = afresh()?;
        let times = prepared.time(runs)?;
        let quartile = |number: usize| times[number * times.len() / 4];
        let mut profile = profiler.during(|| prepared.run(&watch))?;
        for _ in 1..PROFILES.min((PATIENCE / quartile(2)) as usize) {
            let other = profiler.during(|| prepared.run(&watch))?;
            if other.kernel_seconds() < profile.kernel_seconds() {
                profile = other;
            }
        }
        let timing = Timing {
            seconds: quartile(2),
            spread: (quartile(3) - quartile(1)) / quartile(2),
            runs: times.len(),
            compile_seconds: cold.saturating_sub(again).as_secs_f64(),
            profile,
        };
        Ok((timing, prepared))
    }
}

/// Makes the `main` of a criterion benchmark, which needs `harness = false` and `criterion` among
/// the dev-dependencies.
///
/// It takes algorithms, or `in` and a [`Registry`](crate::Registry). Each algorithm is a group, which
/// times its [`workloads`](crate::Algorithm::workloads) on every device but a software driver, in
/// each precision that both allow: `name/medium/cpu:0/f32`.
#[macro_export]
macro_rules! benchmarks {
    (in $registry:expr) => {
        fn main() {
            let mut criterion = ::criterion::Criterion::default().sample_size(10).configure_from_args();
            let (devices, watch) = ($crate::Device::all(), $crate::Watch::default());
            for entry in $registry.entries() {
                let mut group = criterion.benchmark_group(entry.name);
                for case in entry.workloads() {
                    let workload = case.workload();
                    for device in devices.iter().filter(|device| !device.is_software()) {
                        for precision in entry.precisions() {
                            let name = format!("{}/{}:{}/{precision}", case.name, device.kind(), device.number());
                            match workload.plan(device, precision) {
                                Err(error) => eprintln!("{}/{name}: {error}", entry.name),
                                Ok(mut plan) => {
                                    group.throughput(::criterion::Throughput::Elements(workload.cost(precision).items));
                                    group.bench_function(name, |bencher| {
                                        // The first run compiles the kernels.
                                        plan.run(&watch).expect("the case runs");
                                        bencher.iter(|| plan.run(&watch).expect("the case runs"));
                                    });
                                }
                            }
                        }
                    }
                }
            }
            criterion.final_summary();
        }
    };
    ($($algorithm:ty),+ $(,)?) => {
        $crate::benchmarks!(in $crate::Registry::new()$(.with::<$algorithm>())+);
    };
}
