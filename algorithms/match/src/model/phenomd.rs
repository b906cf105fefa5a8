//! IMRPhenomD (Husa et al. and Khan et al. 2016), in which u is the frequency times the total mass.

use super::spline::Spline;
use super::{
    Branch, Envelope, INVERSE, INVERSE_CUBE, LINEAR, LOG, Model, Node, THREE_QUARTERS, polynomial,
    taylorf2,
};
use crate::{Binary, embedded};
use std::f64::consts::PI;
use std::sync::LazyLock;

/// The u at which the inspiral's amplitude and phase end.
const AMPLITUDE_JOIN: f64 = 0.014;
const PHASE_JOIN: f64 = 0.018;

static FITS: LazyLock<Vec<Vec<f64>>> = LazyLock::new(embedded::phenomd_fits);
static RINGDOWN: LazyLock<[Spline; 2]> = LazyLock::new(|| {
    let rows = embedded::phenomd_ringdown();
    [1, 2].map(|column| Spline::new(rows.iter().map(|row| [row[0], row[column]])))
});

fn fits(binary: &Binary) -> [f64; 19] {
    let (eta, [x1, x2], [s1, s2]) = (binary.eta(), binary.shares(), binary.spins);
    let xi = 0.5 * ((s1 + s2) * (1.0 - 76.0 / 113.0 * eta) + (x1 - x2) * (s1 - s2)) - 1.0;
    std::array::from_fn(|fit| {
        polynomial(
            &[0..2, 2..5, 5..8, 8..11].map(|columns| polynomial(&FITS[fit][columns], eta)),
            xi,
        )
    })
}

/// The remnant's ringdown and damping frequencies, as u.
fn ringdown(binary: &Binary) -> [f64; 2] {
    let (eta, total) = (binary.eta(), binary.both(|x, spin| x * x * spin));
    let in_eta = |coefficients: &[f64]| polynomial(coefficients, eta);
    let by_spin = [
        in_eta(&[
            3.4641016151377544,
            -4.399247300629289,
            9.397292189321194,
            -13.180949901606242,
        ]),
        in_eta(&[-0.0850917821418767, -5.837029316602263]),
        in_eta(&[0.1014665242971878, -2.0967746996832157]),
        in_eta(&[-1.3546806617824356, 4.108962025369336]),
        in_eta(&[-0.8676969352555539, 2.064046835273906]),
    ];
    let spin = total + eta * polynomial(&by_spin, total);
    let mean = total / binary.both(|x, _| x * x);
    let radiated =
        eta * in_eta(&[
            0.055974469826360077,
            0.5809510763115132,
            -0.9606726679372312,
            3.352411249771192,
        ]) * (1.0
            + mean
                * in_eta(&[
                    -0.0030302335878845507,
                    -2.0066110851351073,
                    7.7050567802399215,
                ]))
            / (1.0 + mean * in_eta(&[-0.6714403054720589, -1.4756929437702908, 7.304676214885011]));
    [0, 1].map(|which| RINGDOWN[which].at(spin.clamp(-1.0, 1.0)) / (1.0 - radiated))
}

/// The phase is 0 at `f_ref`, and the amplitude's peak arrives near time 0.
pub(super) fn model(binary: &Binary, unit: f64, f_ref: f64) -> Model {
    let [
        rho1,
        rho2,
        rho3,
        midway,
        gamma1,
        gamma2,
        gamma3,
        sigma1,
        sigma2,
        sigma3,
        sigma4,
        beta1,
        beta2,
        beta3,
        alpha1,
        alpha2,
        alpha3,
        alpha4,
        alpha5,
    ] = fits(binary);
    let (eta, u, [ring, damping]) = (binary.eta(), binary.seconds() * unit, ringdown(binary));
    let fitted = [
        rho1 / PI.powf(7.0 / 3.0),
        rho2 / PI.powf(8.0 / 3.0),
        rho3 / PI.powi(3),
    ];
    let width = gamma3 * damping;
    let envelope = Envelope::new(
        [AMPLITUDE_JOIN, Envelope::peak(ring, width, gamma2)],
        u,
        taylorf2::amplitude(binary, fitted),
        [gamma1 / width, ring / u, u / width, gamma2],
        midway,
        false,
    );

    let mut branches = [
        taylorf2::inspiral(binary, unit, false),
        Branch::default(),
        Branch::default(),
    ];
    let root = u.cbrt();
    let fitted = [
        (0, LINEAR, sigma1 * u),
        (0, LINEAR + 1, 0.75 * sigma2 * u * root),
        (0, LINEAR + 2, 0.6 * sigma3 * u * root * root),
        (0, LINEAR + 3, 0.5 * sigma4 * u * u),
        (1, LINEAR, beta1 * u),
        (1, LOG, beta2),
        (1, INVERSE_CUBE, -beta3 / (3.0 * u.powi(3))),
        (2, LINEAR, alpha1 * u),
        (2, INVERSE, -alpha2 / u),
        (
            2,
            THREE_QUARTERS,
            4.0 / 3.0 * alpha3 * (u * u.sqrt()).sqrt(),
        ),
    ];
    fitted
        .into_iter()
        .for_each(|(branch, term, factor)| branches[branch].factors[term] = factor / eta);
    branches[2].ringdown = [alpha4 / eta, alpha5 * ring / u, u / damping];
    let peak_slope = branches[2].slope(&Node::new(envelope.joins[1]));

    let joins = [PHASE_JOIN / u, 0.5 * ring / u];
    let mut model = Model::joined(branches, joins, envelope);
    model.refer(f_ref / unit, 0.0, -peak_slope);
    model
}
