//! The post-Newtonian phase, 3/(128η)·Σ (pₖ + lₖ·ln v)·v^(k−5) with v = ∛(πMf), and amplitude.

use super::{Branch, LOG, ONE, ROOT_LOG, TWO_THIRDS, polynomial};
use crate::Binary;
use std::f64::consts::{EULER_GAMMA, PI};

/// The quadrupole that spin raises, over a black hole's, by Yagi and Yunes's relation to Λ.
fn quadrupole(lambda: f64) -> f64 {
    if lambda < 1.0 {
        1.0
    } else {
        polynomial(&[0.194, 0.0936, 0.0474, -0.00421, 0.000123], lambda.ln()).exp()
    }
}

/// IMRPhenomD was fitted without the terms of the third order in two spins.
pub(super) fn inspiral(binary: &Binary, unit: f64, has_late_spin_spin: bool) -> Branch {
    let (eta, shares, spins) = (binary.eta(), binary.shares(), binary.spins);
    let in_eta = |coefficients: &[f64]| polynomial(coefficients, eta);
    let spin_orbit =
        |coefficients: [f64; 2]| binary.both(|x, spin| spin * x * polynomial(&coefficients, x));
    let self_spin = |factor: &dyn Fn(f64, f64) -> f64| {
        [0, 1]
            .map(|body| {
                (spins[body] * shares[body]).powi(2)
                    * factor(shares[body], quadrupole(binary.lambdas[body]))
            })
            .iter()
            .sum::<f64>()
    };
    let tide = |coefficients: &[f64]| {
        [0, 1]
            .map(|body| {
                binary.lambdas[body] * shares[body].powi(4) * polynomial(coefficients, shares[body])
            })
            .iter()
            .sum::<f64>()
    };
    let mutual = eta * spins[0] * spins[1];

    let p4 = in_eta(&[15293365.0 / 508032.0, 27145.0 / 504.0, 3085.0 / 72.0])
        - 395.0 / 4.0 * mutual
        - self_spin(&|_, q| 50.0 * q + 5.0 / 8.0);
    let p5 = PI * in_eta(&[38645.0 / 756.0, -65.0 / 9.0])
        - spin_orbit([
            in_eta(&[13915.0 / 84.0, -10.0 / 3.0]),
            in_eta(&[12760.0 / 81.0, 170.0 / 9.0]),
        ]);
    let l6 = -6848.0 / 21.0;
    let spin_spin = in_eta(&[32675.0 / 112.0, 5575.0 / 18.0]) * mutual
        + self_spin(&|x, q| {
            q * polynomial(&[47035.0 / 84.0, 2935.0 / 6.0, -120.0], x)
                + polynomial(&[-410825.0 / 672.0, -1085.0 / 12.0, 1255.0 / 36.0], x)
        });
    let p6 = in_eta(&[
        11583231236531.0 / 4694215680.0 - 640.0 / 3.0 * PI * PI,
        2255.0 / 12.0 * PI * PI - 15737765635.0 / 3048192.0,
        76055.0 / 1728.0,
        -127825.0 / 1296.0,
    ]) + l6 * (EULER_GAMMA + 4f64.ln())
        + PI * spin_orbit([1490.0 / 3.0, 260.0])
        + if has_late_spin_spin { spin_spin } else { 0.0 };
    let p7 = PI * in_eta(&[77096675.0 / 254016.0, 378515.0 / 1512.0, -74045.0 / 756.0])
        + spin_orbit([
            in_eta(&[-170978035.0 / 48384.0, 2876425.0 / 672.0, 4735.0 / 144.0]),
            in_eta(&[-7189233785.0 / 1524096.0, 458555.0 / 3024.0, -5345.0 / 72.0]),
        ]);

    let v = (PI * binary.seconds() * unit).cbrt();
    // Each term's place, its k and its coefficient.
    let series = [
        (0, 0, 1.0),
        (1, 2, in_eta(&[3715.0 / 756.0, 55.0 / 9.0])),
        (2, 3, spin_orbit([25.0, 38.0 / 3.0]) - 16.0 * PI),
        (3, 4, p4),
        (ONE, 5, p5 * (1.0 + 3.0 * v.ln())),
        (LOG, 5, p5),
        (5, 6, p6 + l6 * v.ln()),
        (ROOT_LOG, 6, l6 / 3.0),
        (TWO_THIRDS, 7, p7),
        (11, 10, tide(&[-288.0, 264.0])),
        (
            14,
            12,
            tide(&[-15895.0 / 28.0, 4595.0 / 28.0, 5715.0 / 14.0, -325.0 / 7.0]),
        ),
        (15, 13, 24.0 * PI * tide(&[12.0, -11.0])),
        (
            16,
            14,
            -5.0 * tide(&[
                193986935.0 / 571536.0,
                -14415613.0 / 381024.0,
                -57859.0 / 378.0,
                -209495.0 / 1512.0,
                965.0 / 54.0,
                -4.0,
            ]),
        ),
    ];
    let mut branch = Branch::default();
    for (term, k, coefficient) in series {
        branch.factors[term] = 3.0 / (128.0 * eta) * coefficient * v.powi(k - 5);
    }
    branch
}

/// The amplitude's coefficient of v⁶ for bodies that do not spin.
pub(super) fn spinless_sixth(eta: f64) -> f64 {
    let coefficients = [
        1242641879927.0,
        256617123840.0 * PI * PI - 6544617945468.0,
        1091613283152.0,
        -324322727232.0,
    ];
    -polynomial(&coefficients, eta) / 60085960704.0
}

/// The inspiral's amplitude, in powers of v, as IMRPhenomD has it, and a model's `fitted` coefficients of the next three.
pub(super) fn amplitude(binary: &Binary, fitted: [f64; 3]) -> [f64; 10] {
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
        spinless_sixth(eta)
            - (mutual * in_eta(&[-2117894131584.0, 1121999510016.0]) + binary.both(sixth))
                / 60085960704.0,
        fitted[0],
        fitted[1],
        fitted[2],
    ]
}
