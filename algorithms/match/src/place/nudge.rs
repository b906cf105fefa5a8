//! Moves a template's masses and spins so that its waveform changes in a wanted way.
//!
//! Near a waveform, the mismatch is half the square of a Euclidean distance: that of the amplitudes,
//! and of the phases weighted by them, in the screen's cells.

use super::Region;
use crate::Binary;
use crate::grid::Grid;
use crate::kernels::screen::CELLS;
use crate::linear::solve;
use crate::screen::{CoarseWaveform, Screen};
use scicube_core::statistics::dot;

/// A displacement from one waveform.
pub(super) type Offset = [f32; 2 * CELLS];
/// ln of the chirp mass, η, and the two spins.
type Coordinates = [f64; 4];

/// The squared distance that a unit step in each coordinate is charged. Waveforms hardly change in some
/// directions, and a long step along those would leave the linear range.
const DAMPING: Coordinates = [1e-3, 1.0, 0.02, 0.02];
/// The most steps of Gauss and Newton's method, all with the first derivatives.
const STEPS: usize = 3;

/// From one waveform to another, at their best delay and phase.
pub(super) fn offset(screen: &Screen, from: &CoarseWaveform, to: &CoarseWaveform) -> Offset {
    let (positions, gap) = (screen.positions(), |at: usize| to[at] - from[at]);
    let mut sums = [0.0f32; 5];
    for (cell, &x) in positions.iter().enumerate() {
        let (u, x, y) = (from[2 * cell] * to[2 * cell], x as f32, gap(2 * cell + 1));
        sums = [
            sums[0] + u,
            sums[1] + u * x,
            sums[2] + u * x * x,
            sums[3] + u * y,
            sums[4] + u * x * y,
        ];
    }
    let [_, x, xx, y, xy] = sums.map(|sum| sum / sums[0].max(1e-20));
    let slope = (xy - x * y) / (xx - x * x).max(1e-6);
    let mut offset = [0.0; 2 * CELLS];
    for ((cell, own), &position) in offset.chunks_exact_mut(2).enumerate().zip(positions) {
        let amplitude = (from[2 * cell] * to[2 * cell]).abs().sqrt();
        own[0] = gap(2 * cell);
        own[1] = amplitude * (gap(2 * cell + 1) - y - slope * (position as f32 - x));
    }
    offset
}

fn binary_at(like: &Binary, [log_chirp, eta, first, second]: Coordinates) -> Binary {
    let (total, gap) = (
        log_chirp.exp() * eta.powf(-0.6),
        (1.0 - 4.0 * eta).max(0.0).sqrt(),
    );
    Binary {
        masses: [0.5 * total * (1.0 + gap), 0.5 * total * (1.0 - gap)],
        spins: [first, second],
        ..*like
    }
}

/// A binary in the region whose waveform is nearer the `wanted` offset from this one's, if one is found.
pub(super) fn nudged(
    (screen, grid, region): (&Screen, &Grid, &Region),
    (binary, coarse): (&Binary, &CoarseWaveform),
    wanted: &Offset,
) -> Option<(Binary, CoarseWaveform)> {
    let mut at = [
        binary.chirp_mass().ln(),
        binary.eta(),
        binary.spins[0],
        binary.spins[1],
    ];
    let spins = binary.masses.map(|mass| region.spin_range(mass));
    let ranges = [
        [f64::MIN, f64::MAX],
        [0.5 * at[1], 0.25],
        spins[0],
        spins[1],
    ];
    // Differences of a twentieth of a radian stand clear of f32's rounding.
    let radians = coarse
        .chunks(2)
        .map(|cell| (cell[0] * cell[1]).powi(2))
        .sum::<f32>()
        .sqrt();
    let step = 0.05 / (f64::from(radians) + 10.0);
    let slopes: [Offset; 4] = std::array::from_fn(|axis| {
        if ranges[axis][0] == ranges[axis][1] {
            return [0.0; 2 * CELLS];
        }
        let (mut near, step) = (
            at,
            [
                step,
                -step * at[1],
                -step.copysign(at[2]) * 4.0,
                -step.copysign(at[3]) * 4.0,
            ][axis],
        );
        near[axis] += step;
        let there = screen.coarse_waveform(grid, &binary_at(binary, near));
        offset(screen, coarse, &there).map(|own| own / step as f32)
    });
    let products: [[f64; 4]; 4] = slopes
        .each_ref()
        .map(|a| slopes.each_ref().map(|b| dot(a, b).into()));

    let (mut lacking, mut share) = (*wanted, 1.0);
    for _ in 0..STEPS {
        let pulls = slopes
            .each_ref()
            .map(|slope| share * f64::from(dot(slope, &lacking)));
        // A coordinate that leaves its range is held at its end, and the others are solved for again.
        let (mut next, mut is_held) = (at, [false; 4]);
        for _ in 0..2 {
            let row = |axis: usize| match is_held[axis] {
                true => std::array::from_fn(|other| f64::from(other == axis)),
                false => std::array::from_fn(|other| {
                    products[axis][other] + f64::from(other == axis) * DAMPING[axis]
                }),
            };
            let value = |axis: usize| {
                if is_held[axis] {
                    next[axis] - at[axis]
                } else {
                    pulls[axis]
                }
            };
            let steps: Coordinates = solve(std::array::from_fn(row), std::array::from_fn(value));
            next = std::array::from_fn(|axis| {
                (at[axis] + steps[axis]).clamp(ranges[axis][0], ranges[axis][1])
            });
            is_held = std::array::from_fn(|axis| ranges[axis].contains(&next[axis]));
        }
        let moved = binary_at(binary, next);
        if !region.contains(&moved) || grid.support(&moved).is_empty() {
            share *= 0.4;
            continue;
        }
        let waveform = screen.coarse_waveform(grid, &moved);
        let reached = offset(screen, coarse, &waveform);
        (at, lacking) = (
            next,
            std::array::from_fn(|place| wanted[place] - reached[place]),
        );
        if dot(&lacking, &lacking) < dot(wanted, wanted) {
            return Some((moved, waveform));
        }
    }
    None
}
