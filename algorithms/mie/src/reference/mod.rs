//! The definition: the coupling matrices entry by entry, a dense solve with every surface among the
//! unknowns, and the fields term by term. It suits a few spheres at a fixed order of up to 31, and
//! leaves out the pattern, the forces and the T-matrix.

mod fields;
mod system;
mod translation;

pub(crate) use fields::{far, near};
pub(crate) use system::Solved;

use crate::cluster::dot;
use crate::incidence::Incidences;
use crate::light::Frame;
use crate::pattern::{Angular, degree, ratio};
use crate::response::Tally;
use crate::tables::gauss_legendre;
use crate::{Complex64, Optics, Order, Params, Response, Scene, Sphere};
use scicube_core::{Error, Precision, Result, Verdict};
use std::f64::consts::TAU;
use system::System;

const MOST_ORDER: usize = 31;
const I: Complex64 = Complex64::I;

type Matrix = Vec<Vec<Complex64>>;

/// ∫I·cos θ, ∫I over the backward hemisphere, and ∫I over all, up to one factor. θ is from the light's direction.
fn moments(solved: &Solved<'_>) -> Result<[f64; 3]> {
    let scene = &solved.system.scene;
    let rings = degree(scene.wavenumber * scene.cluster.reach, scene.order())? + 1;
    let axes = solved.wave.frame.axes();
    let mut sums = [0.0; 3];
    for ((node, weight), middle) in gauss_legendre(rings)
        .into_iter()
        .flat_map(|own| [(own, -0.5), (own, 0.5)])
    {
        let cosine = middle + 0.5 * node;
        for step in 0..2 * rings {
            let across = Complex64::from_polar(
                (1.0 - cosine * cosine).sqrt(),
                TAU * step as f64 / (2 * rings) as f64,
            );
            let outward = [0, 1, 2]
                .map(|axis| dot(axes.map(|own| own[axis]), [across.re, across.im, cosine]));
            let [theta, phi] = far(solved, Frame::along(outward));
            let intensity = weight * (theta.norm_sqr() + phi.norm_sqr());
            (sums.iter_mut().zip([cosine, f64::from(cosine < 0.0), 1.0]))
                .for_each(|(sum, factor)| *sum += factor * intensity);
        }
    }
    Ok(sums)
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
    params
        .beam
        .map_or(Ok(()), |beam| beam.check(optics.wavenumber()))?;
    let system = System::new(Scene::new(spheres, optics, order)?, optics)?;
    let scene = &system.scene;
    let incidences = Incidences::new(params, scene.wavenumber * scene.cluster.reach, order)?;
    let plain = Params {
        asymmetry: false,
        angles: 0,
        beam: None,
        ..params.clone()
    };
    let (mut tally, mut sums) = (Tally::new(Angular::new(scene, &plain, false)?), [0.0; 3]);
    tally.is_sampled = incidences.is_sampled;
    for (direction, &(_, weight)) in incidences.directions.iter().enumerate() {
        let mut powers = Vec::new();
        for wave in incidences.of(direction, params) {
            let solved = system.solve(wave)?;
            powers.push(solved.powers());
            if params.asymmetry || params.beam.is_some() {
                sums.iter_mut()
                    .zip(moments(&solved)?)
                    .for_each(|(sum, own)| *sum += weight * own);
            }
            visit(solved)?;
        }
        tally.add_direction(&powers, weight);
    }
    let response = tally.response(scene, optics.wavelength, &plain, 0.0);
    let back = response.c_sca * ratio(sums[1], sums[2]);
    Ok(Response {
        g: params.asymmetry.then(|| ratio(sums[0], sums[2])),
        beam: params.beam.map(|beam| {
            beam.powers(
                scene.wavenumber,
                [response.c_abs, back, response.c_sca - back],
            )
        }),
        ..response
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
    Verdict::within("a cross-section", want.cross_section_change(got), tolerance)
        .and(Verdict::within(
            "a sphere's absorption",
            ratio(per_sphere.max_by(f64::total_cmp).unwrap_or(0.0), want.c_ext),
            tolerance,
        ))
        .and(Verdict::within(
            "the share of a beam that is reflected",
            got.beam
                .zip(want.beam)
                .map_or(0.0, |(got, want)| (got.reflected - want.reflected).abs()),
            tolerance,
        ))
        .and(Verdict::within(
            "g",
            (got.g.unwrap_or(0.0) - want.g.unwrap_or(0.0)).abs(),
            tolerance,
        ))
}
