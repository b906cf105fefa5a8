//! IMRPhenomXAS (Pratten et al. 2020), in which u is the frequency times the total mass.
//!
//! The fits give the phase's slope and the amplitude at a few frequencies, the collocation points.
//! Each branch's coefficients are those that pass through them.

use super::{
    Branch, Envelope, INVERSE, INVERSE_CUBE, INVERSE_SQUARE, LINEAR, LINEAR_LOG, LOG, Model, Node,
    TWO_THIRDS, polynomial, taylorf2,
};
use crate::linear::solve;
use crate::{Binary, embedded};
use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};
use std::sync::LazyLock;

/// The number of each fit in the table, or of the first of several.
const INSPIRAL_SLOPES: usize = 0;
const INTERMEDIATE_SLOPES: usize = 4;
const RINGDOWN_SLOPES: usize = 8;
const INSPIRAL_AMPLITUDES: usize = 13;
const LATER_AMPLITUDES: usize = 16;
const REMNANT: usize = 20;
const MECO: usize = 22;
const PEAK_TIME: usize = 23;
const RINGDOWN_FREQUENCIES: usize = 25;
const FIT_COUNT: usize = 27;

/// The first collocation point of the inspiral's phase.
const INSPIRAL_START: f64 = 0.0026;
/// Five Gauss-Chebyshev points from 0 to 1.
const CHEBYSHEV: [f64; 5] = [
    0.0,
    0.5 - 0.5 * FRAC_1_SQRT_2,
    0.5,
    0.5 + 0.5 * FRAC_1_SQRT_2,
    1.0,
];

/// The powers of η and of the spin, and the coefficient.
type Term = (usize, usize, f64);

/// Each fit's six polynomials.
static FITS: LazyLock<[[Vec<Term>; 6]; FIT_COUNT]> = LazyLock::new(|| {
    let mut fits: [[Vec<Term>; 6]; FIT_COUNT] = Default::default();
    for row in embedded::phenomx_fits() {
        fits[row[0] as usize][row[1] as usize].push((row[2] as usize, row[3] as usize, row[4]));
    }
    fits
});

/// The arguments of the fits, with one of the effective spins.
struct Arguments {
    etas: [f64; 8],
    spins: [f64; 8],
    /// δ·Δχ and Δχ²
    unequal: [f64; 2],
}

impl Arguments {
    fn new(binary: &Binary, spin: f64) -> Self {
        let powers = |base: f64| std::array::from_fn(|power| base.powi(power as i32));
        let ([x1, x2], gap) = (binary.shares(), binary.spins[0] - binary.spins[1]);
        Self {
            etas: powers(binary.eta()),
            spins: powers(spin),
            unequal: [(x1 - x2) * gap, gap * gap],
        }
    }

    /// So many fits from the `first`, each P₀/P₁ + P₂/P₃ + δΔχ·P₄ + Δχ²·P₅.
    fn fits<const N: usize>(&self, first: usize) -> [f64; N] {
        std::array::from_fn(|fit| {
            let term = |&(eta, spin, factor): &Term| factor * self.etas[eta] * self.spins[spin];
            let p = (FITS[first + fit].each_ref()).map(|own| own.iter().map(term).sum::<f64>());
            p[0] / p[1] + p[2] / p[3] + self.unequal[0] * p[4] + self.unequal[1] * p[5]
        })
    }
}

/// A binary's fits and its characteristic frequencies, as u.
struct Calibration<'a> {
    binary: &'a Binary,
    /// With the post-Newtonian effective spin, and with the total spin.
    early: Arguments,
    late: Arguments,
    /// The circular orbit of least energy.
    meco: f64,
    /// The remnant's last stable orbit.
    isco: f64,
    ring: f64,
    damping: f64,
}

/// Of a Kerr black hole (Bardeen, Press and Teukolsky 1972, eq. 2.21).
fn isco_frequency(spin: f64) -> f64 {
    let z1 = 1.0 + (1.0 - spin * spin).cbrt() * ((1.0 + spin).cbrt() + (1.0 - spin).cbrt());
    let z1 = z1.min(3.0);
    let z2 = (3.0 * spin * spin + z1 * z1).sqrt();
    let radius = 3.0 + z2 - ((3.0 - z1) * (3.0 + z1 + 2.0 * z2)).sqrt().copysign(spin);
    1.0 / (PI * (radius * radius.sqrt() + spin))
}

impl<'a> Calibration<'a> {
    fn new(binary: &'a Binary) -> Self {
        let (eta, total) = (binary.eta(), binary.both(|x, spin| x * x * spin));
        let leading = binary.both(|x, spin| (x - 38.0 / 113.0 * eta) * spin);
        let early = Arguments::new(binary, leading / (1.0 - 76.0 / 113.0 * eta));
        let late = Arguments::new(binary, total / binary.both(|x, _| x * x));
        let [orbital, radiated] = late.fits(REMNANT);
        let spin = (total + orbital).clamp(-1.0, 1.0);
        let of_remnant = Arguments::new(binary, spin).fits(RINGDOWN_FREQUENCIES);
        let [ring, damping] = of_remnant.map(|frequency| frequency / (1.0 - radiated));
        Self {
            binary,
            meco: early.fits::<1>(MECO)[0],
            isco: isco_frequency(spin),
            ring,
            damping,
            early,
            late,
        }
    }

    /// TaylorF2, its terms in the spins of higher order, and four fitted ones. `scale` is u at x = 1.
    fn inspiral(&self, unit: f64, scale: f64) -> Branch {
        let (binary, eta) = (self.binary, self.binary.eta());
        let ([s1, s2], v) = (binary.spins, (PI * scale).cbrt());
        let of_squares = 114.0 * binary.both(|x, spin| (x * spin).powi(2)) + 220.0 * eta * s1 * s2;
        let of_cubes = binary.both(|x, spin| {
            spin.powi(3) * (29170.0 * x - eta * (29170.0 + 29850.0 * x))
                + 84390.0 * eta * s1 * s2 * x * spin
                + 40.0 * eta * eta * spin * (17.0 * (s1 * s1 + s2 * s2) - 14.0 * s1 * s2)
        });
        let p7 = of_cubes / 48.0 - 5.0 * PI * of_squares;
        let tail = |x: f64| [2526282.0 * x, -1231084.0 - 714132.0 * x, 94344.0];
        let l8 = -5.0 * PI / 9072.0 * binary.both(|x, spin| spin * polynomial(&tail(x), eta));

        let span = 1.02 * self.meco - INSPIRAL_START;
        let roots = [0.0, 0.25, 0.75, 1.0].map(|share| (INSPIRAL_START + share * span).cbrt());
        let [first, second, third, fourth] = self.early.fits(INSPIRAL_SLOPES);
        let fitted = solve(
            roots.map(|root| [1.0, root, root * root, root.powi(3)]),
            [first + third, second + third, third, fourth + third],
        );

        let mut branch = taylorf2::inspiral(binary, unit, true);
        let factor = 3.0 / (128.0 * eta);
        branch.factors[TWO_THIRDS] += factor * p7 * v * v;
        branch.factors[LINEAR] += factor * l8 * v.powi(3) * (3.0 * v.ln() - 1.0);
        branch.factors[LINEAR_LOG] = factor * l8 * v.powi(3);
        let root = scale.cbrt();
        for (place, thirds) in (3..7).enumerate() {
            branch.factors[LINEAR + place] -= factor * 5.0 / f64::from(thirds) * fitted[place]
                / PI.powf(5.0 / 3.0)
                * root.powi(thirds);
        }
        branch
    }

    /// The fits are of Φ = −ηΨ, whose slope is a series in 1/u and a Lorentzian in both later branches.
    fn phase(&self, unit: f64, scale: f64) -> ([Branch; 3], [f64; 2]) {
        let (ring, damping, to_phase) = (self.ring, self.damping, -1.0 / self.binary.eta());
        let lorentzian = |u: f64, width: f64| 1.0 / (width * width + (u - ring).powi(2));
        let start = 0.6 * (0.5 * ring + self.isco);
        let mut points = CHEBYSHEV.map(|share| start + share * (ring + 1.25 * damping - start));
        points[3] = ring;
        let [d12, d24, d34, at_ring, d54] = self.late.fits(RINGDOWN_SLOPES);
        let slopes = [d12 + d24, d24, d34, 0.0, d54].map(|gap| at_ring + gap);
        let row = |u: f64| {
            let r = u.recip();
            [1.0, r.cbrt(), r * r, r.powi(4), lorentzian(u, damping)]
        };
        let [c0, c1, c2, c4, height] = solve(points.map(row), slopes).map(|own| own * to_phase);
        let mut merger = Branch::default();
        merger.factors[LINEAR] = c0 * scale;
        merger.factors[TWO_THIRDS] = 1.5 * c1 * (scale * scale).cbrt();
        merger.factors[INVERSE] = -c2 / scale;
        merger.factors[INVERSE_CUBE] = -c4 / (3.0 * scale.powi(3));
        merger.ringdown = [height / damping, ring / scale, scale / damping];

        let inspiral = self.inspiral(unit, scale);
        let margin = 0.03 * (start - self.meco);
        let joins = [self.meco - margin, start + 0.5 * margin];
        let points = CHEBYSHEV.map(|share| joins[0] + share * (joins[1] - joins[0]));
        let [d2, d3, second, d43] = self.late.fits(INTERMEDIATE_SLOPES);
        let slopes = [
            inspiral.slope(&Node::new(joins[0] / scale)) / scale,
            to_phase * (0.75 * (d2 + at_ring) + 0.25 * second),
            to_phase * (d3 + at_ring),
            to_phase * (d43 + d3 + at_ring),
            to_phase * slopes[0],
        ];
        let rest =
            |point: usize| slopes[point] - 4.0 * height * lorentzian(points[point], 2.0 * damping);
        let row = |u: f64| std::array::from_fn(|power| (ring / u).powi(power as i32));
        let [b0, b1, b2, b3, b4] = solve(points.map(row), std::array::from_fn(rest));
        let (mut intermediate, x) = (Branch::default(), ring / scale);
        intermediate.factors[LINEAR] = b0 * scale;
        intermediate.factors[LOG] = b1 * ring;
        intermediate.factors[INVERSE] = -b2 * ring * x;
        intermediate.factors[INVERSE_SQUARE] = -b3 * ring * x * x / 2.0;
        intermediate.factors[INVERSE_CUBE] = -b4 * ring * x.powi(3) / 3.0;
        intermediate.ringdown = [2.0 * height / damping, x, 0.5 * scale / damping];
        ([inspiral, intermediate, merger], joins.map(|u| u / scale))
    }

    fn envelope(&self, scale: f64) -> Envelope {
        let join = self.meco + 0.25 * (self.isco - self.meco);
        let speeds = [0.5, 0.75, 1.0].map(|share| (PI * share * join).cbrt());
        let row = |v: f64| [7, 8, 9].map(|power| v.powi(power));
        let fitted = solve(speeds.map(row), self.early.fits(INSPIRAL_AMPLITUDES));
        let mut early = taylorf2::amplitude(self.binary, fitted);
        let (eta, mutual) = (
            self.binary.eta(),
            self.binary.spins[0] * self.binary.spins[1],
        );
        early[5] +=
            (self.binary).both(|x, spin| x.powi(3) * spin * (1.0 + 3.0 * spin * spin)) / 8.0;
        let of_one_spin = |x: f64, spin: f64| {
            let squares = [-441351.0 * x, 441351.0 - 565436.0 * x, 652796.0];
            spin * (PI * (107520.0 * eta - 182784.0 * x) + spin * polynomial(&squares, eta))
        };
        let of_spins = self.binary.both(of_one_spin) - mutual * eta * (638642.0 + 1065992.0 * eta);
        early[6] = taylorf2::spinless_sixth(eta) + of_spins / 64512.0;

        let [midway, decay, widths, at_peak] = self.late.fits(LATER_AMPLITUDES);
        let (ring, width) = (self.ring, widths * self.damping);
        let peak = Envelope::peak(ring, width, decay);
        let y = (peak - ring) / width;
        let height = at_peak * (1.0 + y * y) * (decay * y).exp();
        let late = [height, ring / scale, scale / width, decay];
        Envelope::new([join, peak], scale, early, late, midway, true)
    }
}

/// The phase is LALSimulation's at `f_ref`, and the strain's peak arrives near time 0.
pub(super) fn model(binary: &Binary, unit: f64, f_ref: f64) -> Model {
    let (calibration, scale) = (Calibration::new(binary), binary.seconds() * unit);
    let (branches, joins) = calibration.phase(unit, scale);
    let mut model = Model::joined(branches, joins, calibration.envelope(scale));
    let node = Node::new((calibration.ring - calibration.damping) / scale);
    let [slope, delay] = calibration.late.fits(PEAK_TIME);
    let wanted = scale * (TAU * (500.0 + delay) - slope);
    let tilt = wanted - model.branch(node.x).slope(&node);
    model.refer(f_ref / unit, 0.75 * PI, tilt);
    model
}
