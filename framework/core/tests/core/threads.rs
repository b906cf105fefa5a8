//! Arrays, plans and accumulators that cross threads.

use crate::accumulate::{Deal, DealLaunch};
use crate::support::*;
use scicube_core::accumulate::Accumulator;
use scicube_core::fft::{Direction, Fft};
use scicube_core::reduce::{Rows, scan};
use scicube_core::{DeviceKind, device_tests, prelude::*, testing};
use std::sync::Mutex;
use std::thread::scope;

device_tests!(
    a_read_waits_for_another_threads_launch,
    threads_share_an_accumulator,
    threads_share_a_transform,
);

/// x[i] += 1
#[cube(launch)]
fn increment<F: Real>(items: Items, x: &mut Buffer<F>) {
    for i in items.start()..items.end() {
        x[i] += F::from_int(1);
    }
}

fn a_read_waits_for_another_threads_launch<F: Real>(device: &Device) {
    let x = DeviceArray::<F>::zeros(device, 1000).unwrap();
    for round in 1..=20 {
        scope(|scope| {
            scope.spawn(|| launch!(Launch::items(1000), device, increment::<F>(x.arg())).unwrap());
        });
        assert_same(&download(&x), &[f64::from(round); 1000], round);
    }
}

fn threads_share_an_accumulator<F: Real>(device: &Device) {
    let sums = Mutex::new(Accumulator::<F>::new(device, 1).unwrap());
    scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let ones = upload::<F>(device, &vec![1.0; 200_000]);
                let inputs = || DealLaunch::new(ones.arg(), 1, 1);
                sums.lock()
                    .unwrap()
                    .add::<Deal<F>>(ones.len(), 2, inputs)
                    .unwrap();
            });
        }
    });
    let totals = sums.into_inner().unwrap().totals().unwrap();
    assert_eq!(download(&totals), [800_000.0]);
}

fn threads_share_a_transform<F: Real>(device: &Device) {
    let fft = Fft::<F>::new(device, 256).unwrap();
    let transform = |seed| {
        let data = upload::<F>(device, &noise(4096, seed));
        fft.transform(&data, Direction::Forward).unwrap()
    };
    let at_once = scope(|scope| {
        let threads = [0, 1, 2, 3].map(|seed| scope.spawn(move || transform(seed)));
        threads.map(|thread| thread.join().unwrap())
    });
    for (seed, got) in (0..).zip(at_once) {
        assert_same(&download(&got), &download(&transform(seed)), seed);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn short_threads_leave_no_memory_behind() {
    if !is_alone("threads::short_threads_leave_no_memory_behind", "") {
        return;
    }
    for kind in [DeviceKind::Cpu, DeviceKind::Wgpu] {
        let Some(device) = &testing::device(kind, Precision::F32) else {
            continue;
        };
        let scan_on_threads = |count| {
            for _ in 0..count {
                let work = || {
                    let ones = array(device, &vec![1u32; 1 << 19]);
                    let sums = scan(&ones, &Rows::whole(ones.len())).unwrap();
                    assert_eq!(sums.read(|sums| sums[sums.len() - 1]), Ok(1 << 19));
                };
                scope(|scope| scope.spawn(work).join().unwrap());
            }
            process_bytes("VmRSS")
        };
        // A pool for each thread would take 4 MiB or more.
        let before = scan_on_threads(5);
        let growth = scan_on_threads(40).saturating_sub(before);
        assert!(growth < 40 << 20, "{device}: {growth} bytes");
    }
}

#[test]
#[cfg(unix)]
fn a_config_file_does_not_part_the_threads() {
    let config = r#"printf '[streaming]\nmax_streams = 16\npolicy = "per-thread"\n' > cubecl.toml"#;
    if is_alone("threads::a_config_file_does_not_part_the_threads", config)
        && let Some(device) = &testing::device(DeviceKind::Cpu, Precision::F32)
    {
        a_read_waits_for_another_threads_launch::<f32>(device);
        threads_share_an_accumulator::<f32>(device);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_cpu_sleeps() {
    if !is_alone("threads::an_idle_cpu_sleeps", "") {
        return;
    }
    let Some(device) = &testing::device(DeviceKind::Cpu, Precision::F32) else {
        return;
    };
    a_read_waits_for_another_threads_launch::<f32>(device);
    // SAFETY: zeros are a valid `rusage`, and the call fills it.
    let sleeps = || unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_nvcsw
    };
    let (before, start) = (sleeps(), std::time::Instant::now());
    std::thread::sleep(std::time::Duration::from_millis(500));
    // A timer with slack still fires at the ticks of a busy core, at most 1000 a second.
    let per_second = (sleeps() - before) as f64 / start.elapsed().as_secs_f64();
    assert!(per_second < 2000.0, "{per_second}");
}
