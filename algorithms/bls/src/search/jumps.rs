//! Sudden changes of level, as from a cosmic ray's damage or a change of pointing. A smooth trend would
//! leave a dip beside each.

use super::clean::Joined;
use super::sampling::Bins;
use crate::window::{SlidingWindow, upper_quantile};

/// A jump is the change from so many bins to the next as many.
const SIDE: usize = 4;
/// The star's own slope is the median change within so many bins.
const SLOPE_REACH: usize = 16;
const JUMP_SIGMAS: f64 = 6.0;
/// One change in so many is still usual for the star, as its transits' edges are. A jump is so many times that.
const USUAL: (usize, f64) = (40, 2.5);
/// A change is a transit's edge if an opposite one lies within so many days. That has so many σ, and from
/// and to these shares of its size: a spot's slope can make the two edges very unequal.
const OTHER_EDGE: (f64, f64, [f64; 2]) = (2.5, 4.0, [0.15, 0.4]);

/// The row after each jump.
pub(super) fn find(star: &Joined) -> Vec<usize> {
    if star.sampling.night.is_some() {
        return Vec::new();
    }
    let bins = Bins::new(star, &vec![false; star.curve.len()]);
    // The time of each change, and its size in units of its white noise.
    let mut changes: Vec<(f64, f64)> = Vec::new();
    for own in &bins.stretches {
        let sum = |bins: &[f64]| bins.iter().sum::<f64>();
        let plain = Vec::from_iter(
            bins.flux[own.clone()]
                .windows(2 * SIDE)
                .map(|own| sum(&own[SIDE..]) - sum(&own[..SIDE])),
        );
        let mut slope = SlidingWindow::new(&plain);
        changes.extend(plain.iter().enumerate().map(|(place, change)| {
            slope.move_to(
                place.saturating_sub(SLOPE_REACH)..plain.len().min(place + SLOPE_REACH + 1),
            );
            let after = own.start + place + SIDE;
            let variance: f64 = bins.weight[after - SIDE..after + SIDE]
                .iter()
                .map(|own| own.recip())
                .sum();
            (
                0.5 * (bins.time[after - 1] + bins.time[after]),
                (change - slope.median()) / variance.sqrt(),
            )
        }));
    }
    let sizes = Vec::from_iter(changes.iter().map(|own| own.1.abs()));
    let Some(usual) = upper_quantile(sizes, USUAL.0) else {
        return Vec::new();
    };
    let limit = JUMP_SIGMAS.max(USUAL.1 * usual);
    let is_jump = |&&(time, size): &&(f64, f64)| {
        let within = |days: f64| {
            let [start, end] =
                [-days, days].map(|side| changes.partition_point(|own| own.0 < time + side));
            changes[start..end].iter().map(|own| own.1 / size)
        };
        let (days, sigmas, [least, most]) = OTHER_EDGE;
        let other_edge = (sigmas / size.abs()).clamp(least, most);
        size.abs() > limit
            && within(SIDE as f64 * star.sampling.cadence.max(0.02)).all(|share| share <= 1.0)
            && within(days).all(|share| share > -other_edge)
    };
    let row = |&(time, _): &(f64, f64)| star.curve.time.partition_point(|&own| own < time);
    changes.iter().filter(is_jump).map(row).collect()
}
