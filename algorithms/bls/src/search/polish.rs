//! The period and mid-time from a trapezoid. A box's SNR jumps as single points cross its edges,
//! and is nearly flat while they are within ingress, so its maximum times a transit poorly.

use super::trials::Trials;
use crate::vet::depth_and_transits;
use crate::{Ephemeris, LightCurve};

/// The share of the best box's SNR that the box must keep when moved to the trapezoid's times.
const KEPT_SNR: f64 = 0.99;
/// The first and last steps of the search, in durations.
const STEPS: (f64, f64) = (0.05, 2e-4);
const MOST_ROUNDS: usize = 200;

/// A point near a transit.
struct Point {
    /// Its transit's place among those with data, from −1 to 1.
    lever: f64,
    /// The time since mid-transit, in durations.
    offset: f64,
    /// How far its flux is below the level out of transit.
    dip: f64,
    weight: f64,
}

/// In durations: the shift of the middle transit, the further shift of the last, the width at
/// half depth, and the length of ingress.
type Shape = [f64; 4];

/// The gain in χ² of a trapezoid of the best depth: (Σw·g·dip)² / Σw·g², with g its profile.
fn gain(points: &[Point], [shift, drift, width, ingress]: Shape) -> f64 {
    if shift.abs() + drift.abs() > 0.5
        || !(0.5..1.5).contains(&width)
        || !(0.05..=width).contains(&ingress)
    {
        return 0.0;
    }
    let (mut signal, mut norm) = (0.0, 0.0);
    for point in points {
        let distance = (point.offset - shift - drift * point.lever).abs();
        let profile = (0.5 + (0.5 * width - distance) / ingress).clamp(0.0, 1.0);
        signal += point.weight * profile * point.dip;
        norm += point.weight * profile * profile;
    }
    signal * signal.abs() / norm
}

/// The same box at the times of the best trapezoid, unless it fits clearly worse there.
pub(super) fn polish(curve: &LightCurve, best: Ephemeris, trials: &Trials) -> Ephemeris {
    let (depth, epochs) = depth_and_transits(curve, &best);
    let [first, .., last] = epochs[..] else {
        return best;
    };
    let (middle, reach) = (0.5 * (first + last) as f64, 0.5 * (last - first) as f64);

    let (mut points, mut level, mut outside) = (Vec::new(), 0.0, 0.0);
    for (row, &time) in curve.time.iter().enumerate() {
        let offset = best.offset(time) / best.duration;
        let weight = curve.error_at(row).powi(-2);
        if offset.abs() > 0.75 {
            level += weight * curve.flux[row];
            outside += weight;
        }
        if offset.abs() < 1.5 {
            points.push(Point {
                lever: (best.epoch(time) as f64 - middle) / reach,
                offset,
                dip: -curve.flux[row],
                weight,
            });
        }
    }
    points
        .iter_mut()
        .for_each(|point| point.dip += level / outside);

    let [shift, drift, ..] = climb(|shape| gain(&points, shape), [0.0, 0.0, 1.0, 0.2]);
    let per_transit = drift * best.duration / reach;
    let moved = Ephemeris::new(
        best.period + per_transit,
        best.duration,
        best.transit_time + shift * best.duration - middle * per_transit,
    );
    let acceptable = trials.allowed.contains(&moved.period)
        && depth_and_transits(curve, &moved).0.snr() >= KEPT_SNR * depth.snr();
    if acceptable { moved } else { best }
}

/// A compass search: steps along each axis while that gains, then halves the step.
fn climb(gain: impl Fn(Shape) -> f64, mut shape: Shape) -> Shape {
    let (mut best, mut step) = (gain(shape), STEPS.0);
    for _ in 0..MOST_ROUNDS {
        let before = best;
        for (axis, sign) in (0..shape.len()).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let mut moved = shape;
            moved[axis] += sign * step;
            let gained = gain(moved);
            if gained > best {
                (shape, best) = (moved, gained);
            }
        }
        if best == before {
            step /= 2.0;
        }
        if step < STEPS.1 {
            break;
        }
    }
    shape
}

/// Of all the durations that hold the same points, the middle one. They differ at long cadence.
pub(super) fn middle_duration(curve: &LightCurve, best: Ephemeris, trials: &Trials) -> Ephemeris {
    let (mut inside, mut outside) = (0.0f64, best.duration);
    for distance in curve.time.iter().map(|&time| best.offset(time).abs()) {
        if distance < 0.5 * best.duration {
            inside = inside.max(distance);
        } else {
            outside = outside.min(distance);
        }
    }
    let duration = inside + outside;
    if trials.durations.contains(&duration) && duration < best.period {
        Ephemeris { duration, ..best }
    } else {
        best
    }
}
