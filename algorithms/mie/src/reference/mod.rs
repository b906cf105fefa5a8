//! The definition: the coupling matrices entry by entry from Wigner's 3j symbols, a dense solve,
//! and the far field term by term. It suits a few spheres at a fixed order of up to 31.

mod fields;

pub(crate) use fields::{Solved, far, near};

use crate::basis::modes;
use crate::cluster::{difference, distance, dot};
use crate::incidence::Incidences;
use crate::light::{Frame, PlaneWave};
use crate::pattern::{Angular, degree, ratio};
use crate::response::{Powers, Tally};
use crate::tables::gauss_legendre;
use crate::{Complex64, Optics, Order, Params, Response, Scene, Sphere, dense};
use scicube_core::{Error, Precision, Result, Verdict};
use std::f64::consts::TAU;

const MOST_ORDER: usize = 31;
const I: Complex64 = Complex64::I;

fn binomial(n: i32, k: i32) -> i128 {
    if k < 0 || k > n {
        0
    } else {
        (1..=i128::from(k)).fold(1, |product, step| {
            product * (i128::from(n - k) + step) / step
        })
    }
}

/// The sum cancels, so it is taken in integers.
fn wigner([a, b, c]: [i32; 3], [x, y, z]: [i32; 3]) -> f64 {
    if c < (a - b).abs() || c > a + b || x.abs() > a || y.abs() > b || z.abs() > c {
        return 0.0;
    }
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    let above: f64 = [a + x, a - x, b + y, b - y, c + z, c - z]
        .map(|n| factorial(n).sqrt())
        .iter()
        .product();
    let below: f64 = [a + b + c + 1, a + b - c, a - b + c, b + c - a]
        .map(|n| factorial(n).sqrt())
        .iter()
        .product();
    let term = |u: i32| {
        (-1i128).pow(u as u32)
            * binomial(a + b - c, u)
            * binomial(a - b + c, a - x - u)
            * binomial(b + c - a, b + y - u)
    };
    (-1f64).powi(a - b - z) * above / below * (0..=a + b - c).map(term).sum::<i128>() as f64
}

/// (t, l, m) in the standard order.
fn waves(order: usize) -> Vec<(usize, i32, i32)> {
    (0..2)
        .flat_map(|t| (1..=order as i32).flat_map(move |l| (-l..=l).map(move |m| (t, l, m))))
        .collect()
}

/// For a target's wave and a source's, each p with its factor of P·h·e^(i·Δm·φ).
fn factors(
    (t1, l1, m1): (usize, i32, i32),
    (t2, l2, m2): (usize, i32, i32),
) -> Vec<(usize, Complex64)> {
    let dm = m2 - m1;
    let factor = |p: i32| {
        let kind = match t1 == t2 {
            true => {
                f64::from(l1 * (l1 + 1) + l2 * (l2 + 1) - p * (p + 1)) * wigner([l2, l1, p], [0; 3])
            }
            false => {
                f64::from(((l1 + l2 + 1).pow(2) - p * p) * (p * p - (l1 - l2).pow(2))).sqrt()
                    * wigner([l2, l1, p - 1], [0; 3])
            }
        };
        let size = (f64::from((2 * l1 + 1) * (2 * l2 + 1) * (2 * p + 1))
            / f64::from(2 * l1 * (l1 + 1) * l2 * (l2 + 1)))
        .sqrt();
        (
            p as usize,
            I.powi(dm.abs() - m1.abs() - m2.abs() + l1 - l2 + p + 2 * dm)
                * size
                * wigner([l2, l1, p], [m2, -m1, -dm])
                * kind,
        )
    };
    (dm.abs().max((l1 - l2).abs())..=l1 + l2)
        .map(factor)
        .collect()
}

/// hₚ(z) for p up to `top`, with its real part jₚ by Miller's method.
fn hankel(z: f64, top: usize) -> Vec<Complex64> {
    let mut y = vec![-z.cos() / z, -z.cos() / (z * z) - z.sin() / z];
    (1..=top).for_each(|p| y.push((2 * p + 1) as f64 / z * y[p] - y[p - 1]));
    let (mut ratio, mut all) = (0.0, vec![Complex64::ZERO; top + 1]);
    for p in (0..top + 2 * z as usize + 40).rev() {
        ratio = z / ((2 * p + 3) as f64 - z * ratio);
        if p <= top {
            // From the Wronskian, jₚ₊₁·yₚ − jₚ·yₚ₊₁ = 1/z².
            all[p] = Complex64::new(1.0 / (z * z * (ratio * y[p] - y[p + 1])), y[p]);
        }
    }
    all
}

type Matrix = Vec<Vec<Complex64>>;

/// W and J.
fn matrices(scene: &Scene) -> [Matrix; 2] {
    let (spheres, waves, top) = (&scene.cluster.spheres, waves(scene.order), 2 * scene.order);
    let table = Vec::from_iter(
        waves
            .iter()
            .map(|&target| Vec::from_iter(waves.iter().map(|&source| factors(target, source)))),
    );
    let size = spheres.len() * waves.len();
    let [mut w, mut j] = [(); 2].map(|()| vec![vec![Complex64::ZERO; size]; size]);
    (0..size).for_each(|n| j[n][n] = Complex64::ONE);
    for (s1, s2) in (0..spheres.len())
        .flat_map(|s1| (0..spheres.len()).map(move |s2| (s1, s2)))
        .filter(|(s1, s2)| s1 != s2)
    {
        let (target, source) = (spheres[s1].centre, spheres[s2].centre);
        let frame = Frame::along(difference(target, source));
        let h = hankel(scene.wavenumber * distance(target, source), top);
        let legendre = Vec::from_iter((0..=top).map(|m| frame.legendre(top, m)));
        for (n1, n2) in (0..waves.len()).flat_map(|n1| (0..waves.len()).map(move |n2| (n1, n2))) {
            let dm = waves[n2].2 - waves[n1].2;
            let row = s1 * waves.len() + n1;
            let column = s2 * waves.len() + n2;
            for &(p, factor) in &table[n1][n2] {
                let term =
                    factor * frame.azimuth.powi(dm) * legendre[dm.unsigned_abs() as usize][p][0];
                w[row][column] += term * h[p];
                j[row][column] += term * h[p].re;
            }
        }
    }
    [w, j]
}

fn times(matrix: &Matrix, x: &[Complex64]) -> Vec<Complex64> {
    matrix
        .iter()
        .map(|row| row.iter().zip(x).map(|(a, b)| a * b).sum())
        .collect()
}

/// ∫I·e_r and ∫I over all directions, up to one factor.
fn moments(scene: &Scene, f: &[Complex64]) -> Result<([f64; 3], f64)> {
    let rings = degree(scene.wavenumber * scene.cluster.reach, scene.order)? + 1;
    let (mut flux, mut power) = ([0.0; 3], 0.0);
    for ((cosine, weight), step) in gauss_legendre(rings)
        .into_iter()
        .flat_map(|node| (0..2 * rings).map(move |step| (node, step)))
    {
        let frame = Frame {
            polar: Complex64::new(cosine, (1.0 - cosine * cosine).sqrt()),
            azimuth: Complex64::cis(TAU * step as f64 / (2 * rings) as f64),
        };
        let outward = frame.axes()[2];
        let [theta, phi] = far(scene, f, frame);
        let intensity = weight * (theta.norm_sqr() + phi.norm_sqr());
        flux = [0, 1, 2].map(|axis| flux[axis] + intensity * outward[axis]);
        power += intensity;
    }
    Ok((flux, power))
}

/// Shows each solve to `visit`.
pub(crate) fn response(
    spheres: &[Sphere],
    optics: &Optics,
    params: &Params,
    visit: &mut dyn FnMut(Solved<'_>) -> Result<()>,
) -> Result<Response> {
    let (Order::Fixed(order @ ..=MOST_ORDER) | Order::Checked(order @ ..=MOST_ORDER)) =
        params.order
    else {
        return Err(Error::input(format!(
            "the reference needs a fixed order of at most {MOST_ORDER}"
        )));
    };
    let scene = Scene::new(spheres, optics, order)?;
    let ([w, j], per_sphere) = (matrices(&scene), modes(order));
    let waves = waves(order);
    let own = Vec::from_iter(
        (0..spheres.len())
            .flat_map(|s| waves.iter().map(move |&(t, l, _)| (s, t, l)))
            .map(|(s, t, l)| (t, scene.sphere(s).orders[l as usize - 1])),
    );
    let balanced = |(row, (t, order)): (usize, &(usize, crate::lone::Order))| {
        Vec::from_iter(own.iter().enumerate().map(|(column, (_, source))| {
            f64::from(row == column)
                - order.response[*t] * order.sigma * w[row][column] * source.sigma
        }))
    };
    let inverse = dense::invert(own.iter().enumerate().map(balanced).collect(), || Ok(()))?;

    let incidences = Incidences::new(params, scene.wavenumber * scene.cluster.reach, order)?;
    let mut tally = Tally::new(&scene, Angular::new(&scene, 0, false)?);
    let mut forward = 0.0;
    let mut all = 0.0;
    for &(frame, weight) in &incidences.directions {
        let mut powers = Vec::new();
        for &jones in &incidences.waves {
            let wave = PlaneWave { frame, jones };
            let at_origin = wave.coefficients(order);
            let a = Vec::from_iter(spheres.iter().flat_map(|sphere| {
                at_origin
                    .iter()
                    .map(|a| a * wave.phase(scene.wavenumber, sphere.centre))
            }));
            let u = times(
                &inverse,
                &Vec::from_iter(
                    a.iter()
                        .zip(&own)
                        .map(|(a, (t, order))| a * order.response[*t] * order.sigma),
                ),
            );
            let f = Vec::from_iter(u.iter().zip(&own).map(|(u, (_, order))| u * order.sigma));
            let (coupled, overlap) = (times(&w, &f), times(&j, &f));
            let exciting = Vec::from_iter(a.iter().zip(&coupled).map(|(a, coupled)| a + coupled));
            visit(Solved {
                scene: &scene,
                wave,
                exciting: &exciting,
                scattered: &f,
            })?;
            let by_sphere = |term: &dyn Fn(usize) -> f64| {
                Vec::from_iter((0..spheres.len()).map(|s| {
                    (s * per_sphere..(s + 1) * per_sphere)
                        .map(term)
                        .sum::<f64>()
                }))
            };
            powers.push(Powers {
                scattered: by_sphere(&|n| (f[n].conj() * overlap[n]).re).iter().sum(),
                removed: by_sphere(&|n| -(a[n].conj() * f[n]).re),
                absorbed: by_sphere(&|n| {
                    (exciting[n] * own[n].1.sigma).norm_sqr() * own[n].1.absorption[own[n].0]
                }),
            });
            if params.asymmetry {
                let (flux, power) = moments(&scene, &f)?;
                forward += weight * dot(flux, frame.axes()[2]);
                all += weight * power;
            }
        }
        tally.add(&powers, weight);
    }
    Ok(Response {
        g: params.asymmetry.then(|| ratio(forward, all)),
        ..tally.response(&scene, optics.wavelength, 0.0, incidences.is_sampled)
    })
}

/// What the solver's own tolerance allows.
pub(crate) fn tolerance(params: &Params, precision: Precision) -> f64 {
    let least = if precision == Precision::F64 {
        1e-9
    } else {
        1e-4
    };
    (10.0 * params.tolerance_in(precision)).max(least)
}

/// Cross-sections relative to the extinction, and g, to what the solver's tolerance allows.
pub(crate) fn compare(
    got: &Response,
    want: &Response,
    params: &Params,
    precision: Precision,
) -> Verdict {
    if !got.converged {
        return Verdict::failed(format!(
            "the solve stopped at a residual of {:.1e}",
            got.residual
        ));
    }
    let tolerance = tolerance(params, precision);
    let per_sphere = got
        .c_abs_per_sphere
        .iter()
        .zip(&want.c_abs_per_sphere)
        .map(|(got, want)| (got - want).abs());
    Verdict::within("a cross-section", want.change_from(got), tolerance)
        .and(Verdict::within(
            "a sphere's absorption",
            ratio(per_sphere.max_by(f64::total_cmp).unwrap_or(0.0), want.c_ext),
            tolerance,
        ))
        .and(Verdict::within(
            "g",
            (got.g.unwrap_or(0.0) - want.g.unwrap_or(0.0)).abs(),
            tolerance,
        ))
}
