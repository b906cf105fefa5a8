//! Long work on the host hears of a cancellation, and long steps report progress.

use scicube::{Device, Error, Watch, bls, lsp, matching, mie, ot};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

fn cpu() -> Device {
    Device::open("cpu".parse().unwrap()).unwrap()
}

/// Asks to stop once it has been asked so many times.
fn stopping_after(calls: usize) -> Watch {
    let asked = AtomicUsize::new(0);
    Watch::new(move |_| match asked.fetch_add(1, Relaxed) < calls {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    })
}

/// The device takes a few launches here, so only the host's refits ask so often.
#[test]
fn refits_of_ill_conditioned_powers_stop() {
    let time = Vec::from_iter((0..2000).map(|k| f64::from(k).powf(0.9)));
    let value = time.iter().map(|time| time.sin()).collect();
    let params = lsp::Params {
        model: lsp::Model::harmonics(6),
        ..Default::default()
    };
    let frequencies = lsp::Frequencies::Regular {
        first: 1e-7,
        step: 1e-8,
        count: 2000,
    };
    let mut plan = lsp::Plan::<f64>::new(&cpu(), &frequencies, &params).unwrap();
    let found = plan.run(&[lsp::Series::new(time, value, None)], &stopping_after(100));
    assert_eq!(found.err(), Some(Error::Cancelled));
}

#[test]
fn work_that_takes_no_watch_stops_through_its_device() {
    let stopped = cpu().cancelled_by(&stopping_after(0));
    let cancelled = Some(Error::Cancelled);
    let map = ot::sample::town(4, 5, true, 0);
    assert_eq!(
        ot::Network::<f64>::new(&stopped, &map, ot::Rule::Ml).err(),
        cancelled
    );
    let spheres = mie::sample::packing(9, 80.0, 0);
    assert_eq!(
        mie::Plan::<f64>::new(&stopped, &spheres, &Default::default()).err(),
        cancelled
    );
    let star = crate::support::quiet_star(0);
    assert_eq!(
        bls::detrend::Biweight::new(0.5)
            .trend::<f64>(&stopped, &star)
            .err(),
        cancelled
    );
    let band = matching::Params::new(30.0, 512.0, 0.25);
    let plan = matching::Plan::<f64>::new(&stopped, &matching::Noise::aligo_o4(), &band).unwrap();
    let proposals = matching::sample::black_holes(3, 0);
    assert_eq!(
        plan.propose(&mut matching::Placement::new(0.97, Vec::new()), &proposals)
            .err(),
        cancelled
    );
    let survey = ot::Survey {
        readings: [[1.0], [2.0], [4.0]].into_iter().collect(),
        locations: vec![0, 0, 1],
        ..Default::default()
    };
    assert_eq!(
        survey
            .fit::<f64>(&cpu(), &Default::default(), &stopping_after(0))
            .err(),
        cancelled
    );
}

#[test]
fn progress_moves_within_one_step_of_a_selection() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let watch = Watch::new(move |done| {
        record.lock().unwrap().push(done);
        ControlFlow::Continue(())
    });
    let map = ot::sample::town(16, 10, true, 0);
    let device = cpu().with_limits(|limits| limits.steps_per_launch = 1 << 12);
    let mut goal = ot::Goal::new(1.0);
    goal.method = ot::Method::Greedy;
    ot::Network::<f64>::new(&device, &map, ot::Rule::Ml)
        .unwrap()
        .select(&goal, &watch)
        .unwrap();
    let mut seen = seen.lock().unwrap();
    assert!(
        seen.windows(2).all(|pair| pair[0] <= pair[1] + 1e-12),
        "{seen:?}"
    );
    seen.dedup();
    assert!(
        seen.iter()
            .filter(|done| (0.02..1.0).contains(*done))
            .count()
            > 10,
        "{seen:?}"
    );
}
