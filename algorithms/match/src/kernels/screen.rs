//! A quick estimate of every template's match with every signal, which only ranks them.

use super::One;
use scicube_core::lanes::{any, larger, store};
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The cells of the band in a coarse waveform.
pub const CELLS: usize = 32;
/// The delays on either side of the likeliest at which a heterodyned signal is tried.
pub const DELAYS: usize = 6;

record! {
    /// One cell of `N` coarse waveforms. The phase is unwrapped.
    pub struct Cell<N: Size> {
        amplitude: Vector<f32, N>,
        phase: Vector<f32, N>,
    }
}

/// For each item, its best templates in order. The scores start out at their floor.
#[derive(CubeLaunch, CubeType)]
pub struct Ranking {
    pub scores: View2<f32>,
    pub templates: View2<u32>,
}

/// What signals that come as arrays have beside a coarse waveform, which is then that of a template near each.
#[derive(CubeLaunch, CubeType)]
pub struct Heterodyned {
    /// Each signal's overlap with that template in each cell, over the template's amplitude there.
    pub overlaps: View2<Complex<f32, One>>,
    /// e^(i·frequency·delay), by cell and delay.
    pub turns: View2<Complex<f32, One>>,
    #[cube(comptime)]
    pub is_used: bool,
}

/// Ranks one slice of the templates for one signal in each item. The long loop is over the slice's
/// `per_slice` vectors of templates; `frequencies` are those of the cells, on any linear scale.
#[cube(launch)]
pub fn screen<N: Size>(
    items: Items,
    signals: &View2<Cell<One>>,
    templates: &View2<Cell<N>>,
    frequencies: &Buffer<f32>,
    heterodyned: &Heterodyned,
    per_slice: usize,
    ranking: &mut Ranking,
) {
    let mut signal = View1::<Cell<One>>::private(CELLS);
    let mut lanes = Array::<f32>::new(N::value());
    for item in items.start()..items.end() {
        let (_, slice, member) = items.position(item);
        for cell in 0..CELLS {
            signal[cell] = signals[(member, cell)];
        }
        let (start, last) = (slice * per_slice, ranking.scores.shape(1) - 1);
        for tile in start + items.loop_start()..min(start + items.loop_end(), templates.len()) {
            let template = templates.row(tile);
            let line = fit_line::<N>(&signal, &template, frequencies);
            let scores = if comptime!(heterodyned.is_used) {
                coherent_estimate::<N>(&signal, &template, frequencies, line, heterodyned, member)
            } else {
                estimate::<N>(&signal, &template, frequencies, line)
            };
            if any::<N>(scores.greater_than(&Vector::new(ranking.scores[(item, last)]))) {
                store::<f32, N>(lanes.as_mut_slice(), 0usize, scores);
                for lane in 0..N::value() {
                    insert(ranking, item, lanes[lane], tile * N::value() + lane);
                }
            }
        }
    }
}

/// The weight u = a·b and the difference of the phases.
#[cube]
fn product<N: Size>(signal: Cell<One>, template: Cell<N>) -> (Vector<f32, N>, Vector<f32, N>) {
    (
        template.amplitude * Vector::cast_from(signal.amplitude),
        template.phase - Vector::cast_from(signal.phase),
    )
}

/// The slope and the intercept of the line in frequency that fits the difference of the phases, with weights u.
#[cube]
fn fit_line<N: Size>(
    signal: &View1<Cell<One>>,
    template: &View1<Cell<N>>,
    frequencies: &Buffer<f32>,
) -> (Vector<f32, N>, Vector<f32, N>) {
    let zero = constant::<f32, N>(0.0);
    let mut sum_u = zero;
    let mut sum_ux = zero;
    let mut sum_uxx = zero;
    let mut sum_uy = zero;
    let mut sum_uxy = zero;
    for cell in 0..CELLS {
        let (u, y) = product::<N>(signal[cell], template[cell]);
        let x = Vector::<f32, N>::new(frequencies[cell]);
        let ux = u * x;
        sum_u += u;
        sum_ux += ux;
        sum_uxx = fma(ux, x, sum_uxx);
        sum_uy = fma(u, y, sum_uy);
        sum_uxy = fma(ux, y, sum_uxy);
    }
    let per_weight = constant::<f32, N>(1.0) / larger::<f32, N>(sum_u, constant::<f32, N>(1e-20));
    let (mean_x, mean_y) = (sum_ux * per_weight, sum_uy * per_weight);
    let scatter = larger::<f32, N>(sum_uxx - sum_ux * mean_x, constant::<f32, N>(1e-6));
    let slope = (sum_uxy - sum_ux * mean_y) / scatter;
    (slope, mean_y - slope * mean_x)
}

/// Σ u·max(0, 1 − r²/4)², where r is what the `line` leaves of the difference of the phases.
/// It is like the match Σ u·cos r, but does not rise again at r = 2π.
#[cube]
fn estimate<N: Size>(
    signal: &View1<Cell<One>>,
    template: &View1<Cell<N>>,
    frequencies: &Buffer<f32>,
    line: (Vector<f32, N>, Vector<f32, N>),
) -> Vector<f32, N> {
    let (slope, intercept) = line;
    let zero = constant::<f32, N>(0.0);
    let mut sum = zero;
    for cell in 0..CELLS {
        let (u, y) = product::<N>(signal[cell], template[cell]);
        let r = y - fma(slope, Vector::new(frequencies[cell]), intercept);
        let root = larger::<f32, N>(fma(-r, r, constant::<f32, N>(4.0)), zero);
        sum = fma(u, root * root, sum);
    }
    sum * constant::<f32, N>(0.0625)
}

/// The highest |Σ a·B·e^(i·(r + frequency·delay))| among the delays, for the template's amplitude a and the
/// signal's overlap B with the `reference`. It is the match, as far as r is even within each cell
/// (relative binning: Zackay, Dai and Venumadhav 2018).
#[cube]
fn coherent_estimate<N: Size>(
    reference: &View1<Cell<One>>,
    template: &View1<Cell<N>>,
    frequencies: &Buffer<f32>,
    line: (Vector<f32, N>, Vector<f32, N>),
    heterodyned: &Heterodyned,
    member: usize,
) -> Vector<f32, N> {
    let (slope, intercept) = line;
    let mut centre = Complex::<f32, N>::zero();
    let mut even = View1::<Complex<f32, N>>::zeros(DELAYS);
    let mut odd = View1::<Complex<f32, N>>::zeros(DELAYS);
    for cell in 0..CELLS {
        let (_, y) = product::<N>(reference[cell], template[cell]);
        let r = y - fma(slope, Vector::new(frequencies[cell]), intercept);
        let overlap = heterodyned.overlaps[(member, cell)];
        let overlap =
            Complex::<f32, N>::new(Vector::cast_from(overlap.re), Vector::cast_from(overlap.im));
        let turns = r * constant::<f32, N>(comptime!(1.0 / std::f64::consts::TAU));
        let term = Complex::<f32, N>::unit_turns(turns).scale(template[cell].amplitude) * overlap;
        centre = centre + term;
        #[unroll]
        for delay in 0..DELAYS {
            let turn = heterodyned.turns[(cell, delay)];
            even[delay] = even[delay].add_scaled(term, Vector::cast_from(turn.re));
            odd[delay] = odd[delay].add_scaled(term, Vector::cast_from(turn.im));
        }
    }
    let mut top = centre.norm_sqr();
    #[unroll]
    for delay in 0..DELAYS {
        let (later, earlier) = (
            even[delay] + odd[delay].times_i(),
            even[delay] - odd[delay].times_i(),
        );
        top = larger::<f32, N>(top, larger::<f32, N>(later.norm_sqr(), earlier.norm_sqr()));
    }
    top.sqrt()
}

#[cube]
fn insert(ranking: &mut Ranking, item: usize, score: f32, template: usize) {
    let mut scores = ranking.scores.row(item);
    let mut templates = ranking.templates.row(item);
    let mut rank = scores.len() - 1;
    if score > scores[rank] {
        while rank > 0 && score > scores[max(rank, 1usize) - 1] {
            scores[rank] = scores[rank - 1];
            templates[rank] = templates[rank - 1];
            rank -= 1;
        }
        scores[rank] = score;
        templates[rank] = template as u32;
    }
}
