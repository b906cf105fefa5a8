//! Gaussian beams, in the localised approximation of Gouesbet, Maheu and Gréhan 1988 (J. Opt. Soc. Am. A
//! 5, 1427): about the focus, the plane wave's coefficients of degree l times gₗ = e^(−((l + ½)/kw)²).
//! That solves Maxwell's equations exactly, and tends to the paraxial beam as 1/(kw)².

use crate::Complex64;
use crate::basis::{from_helicities, mode, modes};
use crate::cluster::{difference, distance, dot};
use crate::coupling::axial::Axial;
use crate::light::{Frame, Wave};
use crate::limits::MOST_BEAM_ORDER;
use crate::riccati::Waves;
use crate::wigner::{from_frame, signed, wigner_d};
use scicube_core::{Error, Result, check_finite};
use serde::{Deserialize, Serialize};
use std::f64::consts::{PI, SQRT_2};
use std::ops::RangeInclusive;

/// Of k times the waist. No lens makes a tighter focus.
const WIDTHS: RangeInclusive<f64> = 2.0..=1e6;
/// Past this many times kw, gₗ is under 10⁻¹³.
const LAST_DEGREE: f64 = 5.5;

/// A Gaussian beam, along the light's direction and with its polarisation. Its amplitude is 1 at the
/// focus of the paraxial beam that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Beam {
    /// The distance from the focus at which the amplitude is 1/e.
    pub waist: f64,
    /// x, y and z.
    #[serde(default)]
    pub focus: [f64; 3],
}

/// What becomes of a beam.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BeamPowers {
    /// The power that it carries, as a cross-section.
    pub power: f64,
    /// The share of that which is scattered into the backward hemisphere.
    pub reflected: f64,
    /// The share that goes on, scattered or not.
    pub transmitted: f64,
    /// The rest.
    pub absorbed: f64,
    /// The shares as MSTM gives them.
    pub paraxial: ParaxialShares,
}

/// Cross-sections over the paraxial beam's power. A tight beam carries less than that, by about 2/(kw)².
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ParaxialShares {
    /// πw²/2
    pub power: f64,
    /// The sum of the others.
    pub extinction: f64,
    /// Absorption.
    pub absorbed: f64,
    /// Into the backward hemisphere.
    pub scattered_back: f64,
    /// Into the forward one.
    pub scattered_forward: f64,
}

impl Beam {
    pub(crate) fn check(&self, wavenumber: f64) -> Result<()> {
        check_finite("the focus", &self.focus)?;
        if WIDTHS.contains(&(wavenumber * self.waist)) {
            return Ok(());
        }
        Err(Error::input(format!(
            "a beam's waist must be from {:.4e} to {:.4e}, which is {} to {:e} over the wavenumber, not {}",
            WIDTHS.start() / wavenumber,
            WIDTHS.end() / wavenumber,
            WIDTHS.start(),
            WIDTHS.end(),
            self.waist
        )))
    }

    /// ln gₗ from l = 1, as far as it matters within this many radians of the focus.
    pub(crate) fn ln_weights(&self, wavenumber: f64, reach: f64) -> Vec<f64> {
        let width = wavenumber * self.waist;
        let last = (LAST_DEGREE * width).min(reach + 9.0 * reach.cbrt() + 10.0) as usize;
        (1..=last)
            .map(|l| -((l as f64 + 0.5) / width).powi(2))
            .collect()
    }

    /// The packed coefficients about a point.
    pub(crate) fn coefficients(
        &self,
        wave: &Wave,
        wavenumber: f64,
        point: [f64; 3],
        order: usize,
    ) -> Result<Vec<Complex64>> {
        let phase = wavenumber * distance(point, self.focus);
        let weights = self.ln_weights(wavenumber, phase + order as f64);
        if weights.len() > MOST_BEAM_ORDER || phase > 1e9 {
            return Err(Error::input(format!(
                "a sphere lies {phase:.0} radians from the focus of a beam {:.0} radians wide, which takes an order over the limit of {MOST_BEAM_ORDER}",
                wavenumber * self.waist
            )));
        }
        let axial = Axial::new(Waves::Regular, phase.into(), &vec![0.0; order], &weights);
        let link = Frame::along(
            wave.frame
                .axes()
                .map(|axis| dot(axis, difference(point, self.focus))),
        );
        // Along its own axis, the wave of helicity h has only m = h.
        let [theta, phi] = wave.jones;
        let (highest, mut moved) = (
            axial.highest_m,
            vec![[Complex64::ZERO; 2]; modes(order) / 2],
        );
        for (place, h) in [1, -1].into_iter().enumerate() {
            let amplitude =
                SQRT_2 * (Complex64::I * theta + h as f64 * phi) * link.azimuth.powi(h as i32);
            let source = Vec::from_iter(signed(highest).map(|m| {
                let mut own = vec![Complex64::ZERO; weights.len() + 1];
                wigner_d(link.polar, [h, m], weights.len(), |n, d| {
                    own[n] = amplitude
                        * Complex64::I.powu(n as u32 % 4)
                        * (d * ((2 * n + 1) as f64).sqrt());
                });
                own
            }));
            let mut values = axial.values.iter().copied();
            axial.places().for_each(|(m, l, n)| {
                let [a, b] = values.next().unwrap_or_default();
                moved[mode(l, m as isize)][place] += (a + h as f64 * b) * source[highest + m][n];
                if m > 0 {
                    moved[mode(l, -(m as isize))][place] +=
                        (a - h as f64 * b) * source[highest - m][n];
                }
            });
        }
        Ok(from_helicities(
            &from_frame(&from_frame(&moved, link, order), wave.frame, order),
            order,
        ))
    }

    /// From the cross-sections for absorption, and for scattering back and forward.
    pub(crate) fn powers(
        &self,
        wavenumber: f64,
        [absorbed, back, forward]: [f64; 3],
    ) -> BeamPowers {
        let degrees = (1u32..).zip(self.ln_weights(wavenumber, f64::INFINITY));
        let power = PI / wavenumber.powi(2)
            * degrees
                .map(|(l, ln)| f64::from(2 * l + 1) * (2.0 * ln).exp())
                .sum::<f64>();
        let paraxial = 0.5 * PI * self.waist * self.waist;
        BeamPowers {
            power,
            reflected: back / power,
            transmitted: 1.0 - (back + absorbed) / power,
            absorbed: absorbed / power,
            paraxial: ParaxialShares {
                power: paraxial,
                extinction: (absorbed + back + forward) / paraxial,
                absorbed: absorbed / paraxial,
                scattered_back: back / paraxial,
                scattered_forward: forward / paraxial,
            },
        }
    }
}
