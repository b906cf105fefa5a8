//! A binary's waveform as coefficients of fixed functions of x, the frequency over a unit.
//!
//! The waveform is `strength`·f^(−7/6)·B(x)·e^(−iΨ(x)).

mod phenomd;
mod spline;
mod taylorf2;

use crate::{Approximant, Binary};
use std::f64::consts::{PI, TAU};

const LIGHT_SPEED: f64 = 299_792_458.0;
const MEGAPARSEC: f64 = 3.085_677_581_491_367e22;

/// The powers of x, in twelfths, that phases are made of. Terms [`LOG`] and [`ROOT_LOG`] also have a factor ln x.
const TWELFTHS: [i32; TERMS] = [
    -20, -12, -8, -4, 0, 4, 4, 8, 0, 12, 16, 20, 24, 28, 32, 36, -36, 9,
];
pub(crate) const TERMS: usize = 18;
const INVERSE: usize = 1;
const LOG: usize = 4;
const ROOT_LOG: usize = 6;
const ONE: usize = 8;
const LINEAR: usize = 9;
const INVERSE_CUBE: usize = 16;
const THREE_QUARTERS: usize = 17;
/// The inspiral uses at most the first so many terms, and the later branches these.
pub(crate) const INSPIRAL_TERMS: usize = 16;
pub(crate) const LATER_TERMS: [[usize; 4]; 2] = [
    [ONE, LINEAR, LOG, INVERSE_CUBE],
    [ONE, LINEAR, INVERSE, THREE_QUARTERS],
];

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
        let mut terms = TWELFTHS.map(|twelfths| root.powi(twelfths / 4));
        terms[THREE_QUARTERS] = (x * x.sqrt()).sqrt();
        terms[LOG] = x.ln();
        terms[ROOT_LOG] *= terms[LOG];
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
        ringdown
            + self
                .factors
                .iter()
                .zip(&node.terms)
                .map(|(factor, term)| factor * term)
                .sum::<f64>()
    }

    /// dΨ/dx
    fn slope(&self, node: &Node) -> f64 {
        let [height, centre, sharpness] = self.ringdown;
        let powers: f64 = (0..TERMS)
            .map(|term| self.factors[term] * node.terms[term] * f64::from(TWELFTHS[term]))
            .sum();
        (powers / 12.0 + self.factors[LOG] + self.factors[ROOT_LOG] * node.root) / node.x
            + height * sharpness / (1.0 + ((node.x - centre) * sharpness).powi(2))
    }

    /// Adds the line with this value and slope at x.
    fn add_line(&mut self, x: f64, value: f64, slope: f64) {
        self.factors[ONE] += value - slope * x;
        self.factors[LINEAR] += slope;
    }
}

/// B(x) of a model with a merger.
#[derive(Clone, Copy, Default)]
pub(crate) struct Envelope {
    /// Where the middle branch starts and ends.
    pub joins: [f64; 2],
    /// Before: a polynomial in `speed`·∛x.
    pub speed: f64,
    pub early: [f64; 10],
    /// Between: one in the share of the way from join to join.
    pub middle: [f64; 5],
    /// After: `late[0]`·e^(−`late[3]`·y)/(1 + y²), with y = (x − `late[1]`)·`late[2]`.
    pub late: [f64; 4],
}

fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients
        .iter()
        .rfold(0.0, |sum, coefficient| sum * x + coefficient)
}

impl Envelope {
    fn value(&self, node: &Node) -> f64 {
        let ([start, end], [height, centre, sharpness, decay]) = (self.joins, self.late);
        if node.x < start {
            polynomial(&self.early, self.speed * node.root)
        } else if node.x < end {
            polynomial(&self.middle, (node.x - start) / (end - start))
        } else {
            let y = (node.x - centre) * sharpness;
            height * (-decay * y).exp() / (1.0 + y * y)
        }
    }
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
            Approximant::ImrPhenomD => {
                phenomd::model(binary, unit, f_low.max(binary.f_lower).max(unit))
            }
        }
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

/// The plus polarisation's amplitude at 1 Hz.
pub(crate) fn strength(binary: &Binary) -> f64 {
    (5.0 / 24.0 * binary.eta()).sqrt()
        * PI.powf(-2.0 / 3.0)
        * binary.seconds().powf(5.0 / 6.0)
        * LIGHT_SPEED
        / (MEGAPARSEC * binary.distance)
        * (0.5 + 0.5 * binary.inclination.cos().powi(2))
}
