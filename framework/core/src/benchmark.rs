//! Times of any algorithm.

use crate::{Device, Precision, Prepared, Result, Watch, Workload};
use std::time::{Duration, Instant};

/// Unless told how many, warm runs go on for this long, within [`RUNS`].
const PATIENCE: Duration = Duration::from_secs(1);
const RUNS: std::ops::Range<usize> = 3..100;

/// How long a [`Workload`] takes, from arrays on the host to its output on the host.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The median of the warm runs of one plan.
    pub seconds: f64,
    /// How much longer the first plan and run took than a second plan and run. Kernels that the
    /// process had already compiled add nothing.
    pub compile_seconds: f64,
}

impl Workload {
    /// Times `runs` warm runs, or by default a second's worth, and returns their plan too.
    pub fn time(
        &self,
        device: &Device,
        precision: Precision,
        runs: Option<usize>,
    ) -> Result<(Timing, Prepared<'_>)> {
        let watch = Watch::default();
        let afresh = || -> Result<_> {
            let start = Instant::now();
            let mut prepared = self.plan(device, precision)?;
            prepared.run(&watch)?;
            Ok((start.elapsed(), prepared))
        };
        let cold = afresh()?.0;
        let (again, mut prepared) = afresh()?;
        let runs = runs.map_or(RUNS, |runs| runs.max(1)..runs);
        let mut times: Vec<Duration> = Vec::new();
        while times.len() < runs.start
            || times.len() < runs.end && times.iter().sum::<Duration>() < PATIENCE
        {
            let start = Instant::now();
            prepared.run(&watch)?;
            times.push(start.elapsed());
        }
        times.sort();
        let timing = Timing {
            seconds: times[times.len() / 2].as_secs_f64(),
            compile_seconds: cold.saturating_sub(again).as_secs_f64(),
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
