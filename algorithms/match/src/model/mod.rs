//! A binary's waveform as coefficients of fixed functions of x, the frequency over a unit.
//!
//! The waveform is `strength`·f^(−7/6)·B(x)·e^(−iΨ(x)).

mod envelope;
mod phenomd;
mod phenomx;
mod spline;
mod taylorf2;

pub(crate) use envelope::Envelope;

use crate::{Approximant, Binary};
use scicube_core::statistics::dot;
use std::f64::consts::{PI, TAU};

const LIGHT_SPEED: f64 = 299_792_458.0;
const MEGAPARSEC: f64 = 3.085_677_581_491_367e22;

/// The powers of x, in twelfths, that phases are made of. The terms named for a logarithm also have a factor ln x.
const TWELFTHS: [i32; TERMS] = [
    -20, -12, -8, -4, 0, 4, 4, 8, 0, 12, 16, 20, 24, 12, 28, 32, 36, -36, 9, -24,
];
pub(crate) const TERMS: usize = 20;
const INVERSE: usize = 1;
const LOG: usize = 4;
const ROOT_LOG: usize = 6;
const TWO_THIRDS: usize = 7;
const ONE: usize = 8;
const LINEAR: usize = 9;
const LINEAR_LOG: usize = 13;
const INVERSE_CUBE: usize = 17;
const THREE_QUARTERS: usize = 18;
const INVERSE_SQUARE: usize = 19;
/// The inspiral uses at most the first so many terms, and the later branches these.
pub(crate) const INSPIRAL_TERMS: usize = 17;
pub(crate) const LATER_TERMS: [[usize; LATER_COUNT]; 2] = [
    [ONE, LINEAR, LOG, INVERSE_CUBE, INVERSE, INVERSE_SQUARE],
    [
        ONE,
        LINEAR,
        INVERSE,
        THREE_QUARTERS,
        TWO_THIRDS,
        INVERSE_CUBE,
    ],
];
pub(crate) const LATER_COUNT: usize = 6;
/// IMRPhenomD has only the first so many of those.
pub(crate) const PHENOMD_LATER_COUNT: usize = 4;

pub(crate) type Terms = [f64; TERMS];

/// The terms at one x.
pub(crate) struct Node {
    pub x: f64,
    pub root: f64,
    pub terms: Terms,
}

impl Node {
    pub fn new(x: f64) -> Self {
        let root = x.cbrt();
        // From x⁻³ to x³, in thirds.
        let (mut powers, inverse) = ([1.0; 19], root.recip());
        for third in 0..9 {
            powers[10 + third] = powers[9 + third] * root;
            powers[8 - third] = powers[9 - third] * inverse;
        }
        let mut terms = [0.0; TERMS];
        for (term, twelfths) in terms.iter_mut().zip(TWELFTHS) {
            *term = powers[(twelfths / 4 + 9) as usize];
        }
        terms[THREE_QUARTERS] = (x * x.sqrt()).sqrt();
        terms[LOG] = x.ln();
        terms[ROOT_LOG] *= terms[LOG];
        terms[LINEAR_LOG] *= terms[LOG];
        Self { x, root, terms }
    }
}

/// Ψ in one range of x: the terms, and `ringdown[0]`·atan((x − `ringdown[1]`)·`ringdown[2]`).
#[derive(Clone, Copy, Default)]
pub(crate) struct Branch {
    pub factors: Terms,
    pub ringdown: [f64; 3],
}

impl Branch {
    fn value(&self, node: &Node) -> f64 {
        let [height, centre, sharpness] = self.ringdown;
        let ringdown = if height == 0.0 {
            0.0
        } else {
            height * ((node.x - centre) * sharpness).atan()
        };
        ringdown + dot(&self.factors, &node.terms)
    }

    /// dΨ/dx
    fn slope(&self, node: &Node) -> f64 {
        let [height, centre, sharpness] = self.ringdown;
        let powers: f64 = (0..TERMS)
            .map(|term| self.factors[term] * node.terms[term] * f64::from(TWELFTHS[term]))
            .sum();
        (powers / 12.0 + self.factors[LOG] + self.factors[ROOT_LOG] * node.root) / node.x
            + self.factors[LINEAR_LOG]
            + height * sharpness / (1.0 + ((node.x - centre) * sharpness).powi(2))
    }

    /// Adds the line with this value and slope at x.
    fn add_line(&mut self, x: f64, value: f64, slope: f64) {
        self.factors[ONE] += value - slope * x;
        self.factors[LINEAR] += slope;
    }
}

fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients
        .iter()
        .rfold(0.0, |sum, coefficient| sum * x + coefficient)
}

pub(crate) struct Model {
    pub branches: [Branch; 3],
    /// The x at which the second and the third branch start.
    pub joins: [f64; 2],
    pub envelope: Option<Envelope>,
}

impl Model {
    /// `unit` and `f_low` are in Hz.
    pub fn new(binary: &Binary, unit: f64, f_low: f64) -> Self {
        let f_ref = f_low.max(binary.f_lower).max(unit);
        match binary.approximant {
            Approximant::TaylorF2 => {
                let mut inspiral = taylorf2::inspiral(binary, unit, true);
                inspiral.factors[ONE] += 0.75 * PI;
                Self {
                    branches: [inspiral, Branch::default(), Branch::default()],
                    joins: [f64::INFINITY; 2],
                    envelope: None,
                }
            }
            Approximant::ImrPhenomD => phenomd::model(binary, unit, f_ref),
            Approximant::ImrPhenomXas => phenomx::model(binary, unit, f_ref),
        }
    }

    /// Adds a line to each later branch, so that the phase and its slope are continuous.
    fn joined(mut branches: [Branch; 3], joins: [f64; 2], envelope: Envelope) -> Self {
        for (before, node) in joins.map(Node::new).iter().enumerate() {
            let (left, right) = (branches[before], &mut branches[before + 1]);
            right.add_line(
                node.x,
                left.value(node) - right.value(node),
                left.slope(node) - right.slope(node),
            );
        }
        Self {
            branches,
            joins,
            envelope: Some(envelope),
        }
    }

    /// Adds the line of this `slope` that gives the phase this `value` at x.
    fn refer(&mut self, x: f64, value: f64, slope: f64) {
        let lacking = value - self.phase(&Node::new(x));
        (self.branches.iter_mut()).for_each(|branch| branch.add_line(x, lacking, slope));
    }

    fn branch(&self, x: f64) -> &Branch {
        &self.branches[if x < self.joins[0] {
            0
        } else if x < self.joins[1] {
            1
        } else {
            2
        }]
    }

    /// Ψ
    pub fn phase(&self, node: &Node) -> f64 {
        self.branch(node.x).value(node)
    }

    /// When this frequency arrives, in cycles of the unit.
    pub fn arrival(&self, node: &Node) -> f64 {
        self.branch(node.x).slope(node) / TAU
    }

    /// B
    pub fn amplitude(&self, node: &Node) -> f64 {
        self.envelope
            .as_ref()
            .map_or(1.0, |envelope| envelope.value(node))
    }
}

/// The amplitude of h₊·cos 2ψ − h×·sin 2ψ at 1 Hz, for the polarisation ψ.
pub(crate) fn strength(binary: &Binary) -> f64 {
    let (facing, (sine, cosine)) = (
        binary.inclination.cos(),
        (2.0 * binary.polarization).sin_cos(),
    );
    (5.0 / 24.0 * binary.eta()).sqrt()
        * PI.powf(-2.0 / 3.0)
        * binary.seconds().powf(5.0 / 6.0)
        * LIGHT_SPEED
        / (MEGAPARSEC * binary.distance)
        * ((0.5 + 0.5 * facing * facing) * cosine).hypot(facing * sine)
}
