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

/// The inspiral's amplitude, in powers of v = ∛(πu).
fn early_amplitude(binary: &Binary, rho: [f64; 3]) -> [f64; 10] {
    let eta = binary.eta();
    let mutual = binary.eta() * binary.spins[0] * binary.spins[1];
    let in_eta = |coefficients: &[f64]| polynomial(coefficients, eta);
    let sixth = |x: f64, spin: f64| {
        PI * spin * (70100287488.0 * eta - 155222065152.0 * x)
            + spin
                * spin
                * in_eta(&[
                    -1503796650048.0 * x,
                    1503796650048.0 + 1854896972544.0 * x,
                    -989074969344.0,
                ])
    };
    [
        1.0,
        0.0,
        in_eta(&[-969.0, 1804.0]) / 672.0,
        binary.both(|x, spin| spin * (162.0 * x - 44.0 * eta)) / 48.0,
        (in_eta(&[-27312085.0, -47401320.0, 35371056.0])
            - 23877504.0 * mutual
            - 20575296.0 * binary.both(|x, spin| (x * spin).powi(2)))
            / 8128512.0,
        (42840.0 * PI * (4.0 * eta - 1.0)
            + binary
                .both(|x, spin| spin * in_eta(&[570394.0 * x, -361292.0 - 12632.0 * x, -35632.0])))
            / 32256.0,
        -(in_eta(&[
            1242641879927.0,
            256617123840.0 * PI * PI - 6544617945468.0,
            1091613283152.0,
            -324322727232.0,
        ]) + mutual * in_eta(&[-2117894131584.0, 1121999510016.0])
            + binary.both(sixth))
            / 60085960704.0,
        rho[0] / PI.powf(7.0 / 3.0),
        rho[1] / PI.powf(8.0 / 3.0),
        rho[2] / PI.powi(3),
    ]
}

/// `scale` is u at x = 1. The quartic meets both neighbours in value and slope, and is `midway` halfway.
fn envelope(
    early: [f64; 10],
    midway: f64,
    gamma: [f64; 3],
    [ring, damping]: [f64; 2],
    scale: f64,
) -> Envelope {
    let width = gamma[2] * damping;
    let peak =
        (ring + width * ((1.0 - gamma[1] * gamma[1]).max(0.0).sqrt() - 1.0) / gamma[1]).abs();
    let span = peak - AMPLITUDE_JOIN;
    let v = (PI * AMPLITUDE_JOIN).cbrt();
    let y = (peak - ring) / width;
    let start = polynomial(&early, v);
    let start_slope = span / (3.0 * AMPLITUDE_JOIN)
        * polynomial(
            &std::array::from_fn::<_, 10, _>(|power| power as f64 * early[power]),
            v,
        );
    let end = gamma[0] / width * (-gamma[1] * y).exp() / (1.0 + y * y);
    let end_slope = -span / width * end * (gamma[1] + 2.0 * y / (1.0 + y * y));
    // Hermite's cubic, and as much of s²(1 − s)² as the middle lacks.
    let bump = 16.0 * (midway - 0.5 * (start + end) - (start_slope - end_slope) / 8.0);
    Envelope {
        joins: [AMPLITUDE_JOIN / scale, peak / scale],
        speed: (PI * scale).cbrt(),
        early,
        middle: [
            start,
            start_slope,
            3.0 * (end - start) - 2.0 * start_slope - end_slope + bump,
            2.0 * (start - end) + start_slope + end_slope - 2.0 * bump,
            bump,
        ],
        late: [gamma[0] / width, ring / scale, scale / width, gamma[1]],
    }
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
    let envelope = envelope(
        early_amplitude(binary, [rho1, rho2, rho3]),
        midway,
        [gamma1, gamma2, gamma3],
        [ring, damping],
        u,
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
    for (before, node) in joins.map(Node::new).iter().enumerate() {
        let (left, right) = (branches[before], &mut branches[before + 1]);
        right.add_line(
            node.x,
            left.value(node) - right.value(node),
            left.slope(node) - right.slope(node),
        );
    }
    let mut model = Model {
        branches,
        joins,
        envelope: Some(envelope),
    };
    let at_reference = model.phase(&Node::new(f_ref / unit));
    model
        .branches
        .iter_mut()
        .for_each(|branch| branch.add_line(f_ref / unit, -at_reference, -peak_slope));
    model
}
