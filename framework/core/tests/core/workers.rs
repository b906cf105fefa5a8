use scicube_core::{Error, Watch, Workers};
use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Barrier, Mutex};

#[test]
fn all_workers_take_part_and_the_results_keep_their_order() {
    let (start, latest) = (Barrier::new(3), Arc::new(Mutex::new(0.0f64)));
    let heard = latest.clone();
    let watch = Watch::new(move |done| {
        let mut latest = heard.lock().unwrap();
        *latest = latest.max(done);
        ControlFlow::Continue(())
    });
    let work = |(name, has_begun): &mut (char, bool), part: Range<usize>, watch: &Watch| {
        if !std::mem::replace(has_begun, true) {
            start.wait();
        }
        watch.report(1.0)?;
        Ok(Vec::from_iter(part.map(|member| (member, *name))))
    };
    let mut workers = Workers::new(Vec::from(['a', 'b', 'c'].map(|name| (name, false))));
    let (members, names): (Vec<_>, String) = workers
        .share(500, &watch, work)
        .unwrap()
        .into_iter()
        .unzip();
    assert_eq!(members, Vec::from_iter(0..500));
    assert!("abc".chars().all(|name| names.contains(name)));
    assert_eq!(*latest.lock().unwrap(), 1.0);
}

#[test]
fn a_part_that_one_device_refuses_goes_to_another() {
    let share = |most: [usize; 2]| {
        let work = |most: &mut usize, part: Range<usize>, _: &Watch| match part.end <= *most {
            true => Ok(Vec::from_iter(part)),
            false => Err(Error::Device("too large".into())),
        };
        Workers::new(most.into()).share(100, &Watch::default(), work)
    };
    for most in [[0, 100], [100, 0], [30, 100]] {
        assert_eq!(share(most), Ok(Vec::from_iter(0..100)));
    }
    assert_eq!(share([0, 99]), Err(Error::Device("too large".into())));
}

#[test]
fn a_cancellation_ends_all_work() {
    let work = |(): &mut (), part: Range<usize>, _: &Watch| match part.contains(&7) {
        true => Err(Error::Cancelled),
        false => Ok(Vec::from_iter(part)),
    };
    let found = Workers::new(vec![(); 2]).share(100, &Watch::default(), work);
    assert_eq!(found, Err(Error::Cancelled));
}
