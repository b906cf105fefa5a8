//! The matched filter for transits in a star's own noise, and its scatter at each duration.
//!
//! For a profile g and fluxes y of covariance C, the filter is gᵀC⁻¹y. So it is a box search of u = C⁻¹y.

use crate::noise::Noise;
use crate::{Ephemeris, LightCurve};
use rayon::prelude::*;
use std::ops::Add;

const CELLS_PER_POINT: usize = 2;
/// A box is tried so many times in its own length.
const STEPS_PER_BOX: f64 = 3.0;
/// The scatter leaves out boxes beyond so many times itself, which takes 0.3% off a Gaussian's.
const CLIP: (f64, f64) = (3.5, 1.003);
/// The shortest duration whose scatter is measured, in days, and the ratio of one to the next.
const LADDER: (f64, f64) = (0.01, 1.5);
/// A duration with fewer independent boxes has no scatter of its own.
const LEAST_FREEDOM: f64 = 15.0;

/// The shape of a dip, of a given length at half its depth.
#[derive(Clone, Copy)]
pub(super) enum Profile {
    Box,
    /// In three steps, which come closer to a limb-darkened transit.
    Trapezoid,
}

impl Profile {
    /// Nested boxes, the longest first: each one's length, and its shares of g and of g².
    fn boxes(self) -> &'static [[f64; 3]] {
        const THIRD: f64 = 1.0 / 3.0;
        match self {
            Self::Box => &[[1.0; 3]],
            Self::Trapezoid => &[
                [1.25, THIRD, 1.0 / 9.0],
                [1.0, THIRD, THIRD],
                [0.75, THIRD, 5.0 / 9.0],
            ],
        }
    }
}

/// Sums over the points under a profile g.
#[derive(Clone, Copy, Default)]
pub(super) struct Response {
    /// −Σg·u
    pub filtered: f64,
    /// −Σg·w·y
    pub plain: f64,
    /// Σg²·w
    pub weight: f64,
}

impl Add for Response {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            filtered: self.filtered + other.filtered,
            plain: self.plain + other.plain,
            weight: self.weight + other.weight,
        }
    }
}

impl Response {
    /// The SNR, but for the [`Spread`] at this duration; 0 with no data.
    pub fn score(self) -> f64 {
        if self.weight > 0.0 {
            self.filtered / self.weight.sqrt()
        } else {
            0.0
        }
    }

    pub fn depth(self) -> f64 {
        self.plain / self.weight
    }
}

/// The standard deviation of scores where there is no transit.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub deviation: f64,
    /// The independent scores that it was measured from.
    pub freedom: f64,
}

impl Spread {
    /// Of scores of which so many share their points.
    pub fn of(scores: &[f64], overlap: f64) -> Self {
        let mut deviation = f64::INFINITY;
        for _ in 0..8 {
            let (mut squares, mut count) = (0.0, 0.0);
            for score in scores
                .iter()
                .filter(|score| score.abs() <= CLIP.0 * deviation)
            {
                squares += score * score;
                count += 1.0;
            }
            let before = std::mem::replace(&mut deviation, CLIP.1 * f64::sqrt(squares / count));
            if deviation > 0.98 * before || count == scores.len() as f64 && before.is_finite() {
                break;
            }
        }
        Self {
            // With no noise at all, the weights' own scale stands in.
            deviation: deviation.max(1e-4),
            // Boxes that overlap in part still add something.
            freedom: (1.3 * scores.len() as f64 / overlap).max(1.0),
        }
    }

    /// The Gaussian deviate that is as rare as this SNR, which is Student's since its scatter was measured.
    pub fn as_gaussian(self, snr: f64) -> f64 {
        (self.freedom * (snr * snr / self.freedom).ln_1p())
            .sqrt()
            .copysign(snr)
    }
}

/// The spread of boxes on a ladder of durations.
pub(super) struct Spreads(pub Vec<(f64, Spread)>);

impl Spreads {
    pub fn at(&self, duration: f64) -> Spread {
        let above = self.0.partition_point(|own| own.0 < duration);
        let [(short, a), (long, b)] =
            [above.saturating_sub(1), above.min(self.0.len() - 1)].map(|k| self.0[k]);
        let share = if long > short {
            (duration - short) / (long - short)
        } else {
            0.0
        };
        Spread {
            deviation: a.deviation + share * (b.deviation - a.deviation),
            freedom: a.freedom + share * (b.freedom - a.freedom),
        }
    }

    pub fn longest(&self) -> f64 {
        self.0[self.0.len() - 1].0
    }
}

/// A curve's running sums, which give any box at once.
#[derive(Clone)]
pub(super) struct Filter {
    pub time: Vec<f64>,
    /// Over the points before each, then over all.
    running: Vec<Response>,
    /// The points before each of some equal cells of time.
    cells: Vec<u32>,
    cells_per_day: f64,
}

impl Filter {
    /// Of at least one point (time, flux, weight), in time order.
    pub fn new(points: impl Iterator<Item = (f64, f64, f64)>, noise: Noise) -> Self {
        let room = points.size_hint().1.unwrap_or(0);
        let [mut time, mut flux, mut weight] = [(); 3].map(|()| Vec::with_capacity(room));
        for point in points {
            time.push(point.0);
            flux.push(point.1);
            weight.push(point.2);
        }
        let mut solved = flux.clone();
        noise.solve(&time, &weight, &mut solved);
        let mut running = Vec::with_capacity(time.len() + 1);
        let mut sum = Response::default();
        running.push(sum);
        let cells_per_day =
            (CELLS_PER_POINT * time.len()) as f64 / (time[time.len() - 1] - time[0]).max(1e-9);
        let mut cells = vec![0; CELLS_PER_POINT * time.len() + 2];
        for (row, &own) in time.iter().enumerate() {
            let term = Response {
                filtered: -solved[row] * noise.white,
                plain: -flux[row] * weight[row],
                weight: weight[row],
            };
            sum = sum + term;
            running.push(sum);
            cells[((own - time[0]) * cells_per_day) as u32 as usize + 1] += 1;
        }
        let mut before = 0;
        for count in &mut cells {
            before += *count;
            *count = before;
        }
        Self {
            time,
            running,
            cells,
            cells_per_day,
        }
    }

    /// A curve whose box search is this filter.
    pub fn to_curve(&self) -> LightCurve {
        let terms = self.running.windows(2).map(|pair| {
            let weight = pair[1].weight - pair[0].weight;
            (
                (pair[0].filtered - pair[1].filtered) / weight,
                weight.sqrt().recip(),
            )
        });
        let (flux, error) = terms.unzip();
        LightCurve::new(self.time.clone(), flux, Some(error))
    }

    /// The number of points before a time.
    #[inline(always)]
    pub fn before(&self, time: f64) -> usize {
        let cell = (((time - self.time[0]) * self.cells_per_day) as u32 as usize)
            .min(self.cells.len() - 2);
        let [first, end] = [cell, cell + 1].map(|cell| self.cells[cell] as usize);
        match self.time.get(first..first + 2) {
            // Most cells hold one point or two, and the points of later cells are later.
            Some(&[a, b]) if end <= first + 2 => {
                first + usize::from(a < time) + usize::from(b < time)
            }
            _ => first + self.time[first..end].partition_point(|&own| own < time),
        }
    }

    #[inline(always)]
    pub fn at(&self, profile: Profile, middle: f64, duration: f64) -> Response {
        let mut sum = Response::default();
        for [length, share, square] in profile.boxes() {
            let [start, end] = [-0.5, 0.5]
                .map(|side| self.running[self.before(middle + side * length * duration)]);
            sum.filtered += share * (end.filtered - start.filtered);
            sum.plain += share * (end.plain - start.plain);
            sum.weight += square * (end.weight - start.weight);
        }
        sum
    }

    /// The number and the response of each transit that has data.
    pub fn transits(
        &self,
        profile: Profile,
        ephemeris: Ephemeris,
    ) -> impl Iterator<Item = (i64, Response)> {
        let Ephemeris {
            period,
            duration,
            transit_time,
        } = ephemeris;
        let reach = 0.5 * profile.boxes()[0][0] * duration;
        let reaching = move |time: f64| ((time - reach - transit_time) / period).ceil() as i64;
        let mut next = reaching(self.time[0]);
        std::iter::from_fn(move || {
            loop {
                let (epoch, middle) = (next, transit_time + next as f64 * period);
                let response = self.at(profile, middle, duration);
                next += 1;
                if response.weight > 0.0 {
                    return Some((epoch, response));
                }
                next = next.max(reaching(*self.time.get(self.before(middle))?));
            }
        })
    }

    pub fn folded(&self, profile: Profile, ephemeris: Ephemeris) -> Response {
        self.transits(profile, ephemeris)
            .fold(Response::default(), |sum, own| sum + own.1)
    }

    /// The middle and the response of a dip of this duration, at each place that has data.
    pub fn slide(&self, profile: Profile, duration: f64) -> impl Iterator<Item = (f64, Response)> {
        let step = duration / STEPS_PER_BOX;
        // Off the even times, which would lie on a box's edge.
        let steps = Ephemeris::new(step, duration, self.time[0] + 0.437 * step);
        self.transits(profile, steps)
            .map(move |(k, response)| (steps.transit_time + k as f64 * step, response))
    }

    pub fn spread(&self, profile: Profile, duration: f64) -> Spread {
        let scores = Vec::from_iter(self.slide(profile, duration).map(|own| own.1.score()));
        // A box under a cadence holds its point for less than its length.
        let overlap = STEPS_PER_BOX.max(scores.len() as f64 / self.time.len() as f64);
        let spread = Spread::of(&scores, overlap);
        // A trend passes through a handful of points.
        let most = (0.5 * self.time.len() as f64 - 2.0).max(0.5);
        Spread {
            freedom: spread.freedom.min(most),
            ..spread
        }
    }

    /// From about a cadence to `longest`, or for as long as the data allow.
    pub fn spreads(&self, cadence: f64, longest: f64) -> Spreads {
        let shortest = cadence.clamp(LADDER.0, 2.0 * LADDER.0);
        let durations = std::iter::successors(Some(shortest), |&own| {
            (own < longest).then_some(own * LADDER.1)
        });
        let each = Vec::from_iter(durations)
            .into_par_iter()
            .map(|own| (own, self.spread(Profile::Box, own)));
        let mut ladder: Vec<_> = each.collect();
        ladder.truncate(
            1 + ladder[1..]
                .iter()
                .take_while(|own| own.1.freedom >= LEAST_FREEDOM)
                .count(),
        );
        Spreads(ladder)
    }
}
