//! The force and the torque on a sphere, from the momentum of the waves that reach it and leave it
//! (Farsund and Felderhof 1996, Physica A 227, 108).
//!
//! With e for the exciting waves and f for the scattered ones, what leaves less what arrives is
//! Re((e + f)ᴴ·O·f), where the operator O is the direction of travel K for the force, and the angular
//! momentum L for the torque. K couples l to l ± 1, so e is needed to one degree more than f.

use crate::basis::{degrees, mode, to_helicities};
use crate::coupling::routes::Routes;
use crate::coupling::{Coupler, Options};
use crate::layout::Layout;
use crate::solution::first_scattering;
use crate::surface::Surface;
use crate::{Complex64, Optics, Scene, Solution};
use rayon::prelude::*;
use scicube_core::{Device, Real, Result};

/// The force over I·n/c and the torque over I·n/(c·k), both in units of π/k².
pub(crate) type Load = [[f64; 3]; 2];

type Waves = Vec<[Complex64; 2]>;

/// L along x, y or z.
fn angular_momentum(waves: &Waves, axis: usize, order: usize) -> Waves {
    let own = |(l, m): (usize, isize)| {
        let neighbour = |step: isize, h: usize| match (m + step).unsigned_abs() <= l {
            true => {
                waves[mode(l, m + step)][h]
                    * ((l * (l + 1)) as f64 - (m * (m + step)) as f64).sqrt()
            }
            false => Complex64::ZERO,
        };
        [0, 1].map(|h| match axis {
            0 => 0.5 * (neighbour(-1, h) + neighbour(1, h)),
            1 => 0.5 * Complex64::I * (neighbour(1, h) - neighbour(-1, h)),
            _ => waves[mode(l, m)][h] * m as f64,
        })
    };
    degrees(order).map(own).collect()
}

/// σ⁻¹·K·σ along z.
fn momentum(waves: &Waves, surface: &Surface, order: usize) -> Waves {
    let own = |(l, m): (usize, isize)| {
        let between = |lower: usize| {
            let (l, m) = (lower as f64, m as f64);
            let square =
                l * (l + 2.0) * ((l + 1.0).powi(2) - m * m) / ((2.0 * l + 1.0) * (2.0 * l + 3.0));
            Complex64::new(0.0, square.sqrt() / (l + 1.0))
        };
        [(0, 1.0), (1, -1.0)].map(|(place, h)| {
            let mut sum = waves[mode(l, m)][place] * (h * m as f64 / (l * (l + 1)) as f64);
            if l > m.unsigned_abs().max(1) {
                sum += waves[mode(l - 1, m)][place] * between(l - 1)
                    / surface.outside.degrees[l].ratio;
            }
            if l < order {
                sum -= waves[mode(l + 1, m)][place]
                    * between(l)
                    * surface.outside.degrees[l + 1].ratio;
            }
            sum
        })
    };
    degrees(order).map(own).collect()
}

/// From a sphere's balanced waves.
fn load(exciting: Waves, scattered: Waves, surface: &Surface, order: usize) -> Load {
    let both = |(n, (l, _)): (usize, (usize, isize))| {
        [0, 1].map(|h| exciting[n][h] + scattered[n][h] * surface.degrees[l - 1].sigma.powi(2))
    };
    let both = Vec::from_iter(degrees(order).enumerate().map(both));
    let given = |waves: &Waves| -> Complex64 {
        let terms = both.as_flattened().iter().zip(waves.as_flattened());
        terms.map(|(left, right)| -left.conj() * right).sum()
    };
    let turned = [0, 1, 2].map(|axis| angular_momentum(&scattered, axis, order));
    let along_z = momentum(&scattered, surface, order);
    // [L_y, K_z] = i·K_x, and [L_x, K_z] = −i·K_y.
    let commutator = |axis: usize| {
        given(&angular_momentum(&along_z, axis, order))
            - given(&momentum(&turned[axis], surface, order))
    };
    [
        [commutator(1).im, -commutator(0).im, given(&along_z).re],
        [0, 1, 2].map(|axis| given(&turned[axis]).re),
    ]
}

/// The mean load on each outermost sphere, with what it holds, over the solutions of one scene.
pub(crate) fn loads<F: Real>(
    device: &Device,
    optics: &Optics,
    solutions: &[Solution],
    options: &Options,
) -> Result<Vec<Load>> {
    let scene = &solutions[0].scene;
    let cluster = &scene.cluster;
    let higher = Scene::of(
        cluster,
        optics,
        &scene.orders.iter().map(|order| order + 1).collect(),
    );
    let layout = Layout::of(&higher, cluster.outermost.iter().copied());
    let outer = Vec::from_iter(layout.expansions.iter().filter(|own| !own.is_internal));
    let padded = |solution: &Solution| {
        let mut vector = vec![Complex64::ZERO; 2 * layout.slots];
        for (own, solved) in outer
            .iter()
            .flat_map(|own| Some((own, solution.solved.as_ref()?)))
        {
            let scattered = &solved.scattered[scene.range(own.sphere)];
            vector[own.range()][..scattered.len()].copy_from_slice(scattered);
        }
        vector
    };
    let vectors = Vec::from_iter(solutions.iter().map(padded));
    let routes = Routes::new::<F>(device, &higher, &layout, options)?;
    let coupled = Coupler::<F>::new(device, &[&higher], &layout, &routes, options)?
        .products(&vectors, &[0])?;

    let mut means = vec![Load::default(); outer.len()];
    for ((solution, mut scattered), coupled) in solutions.iter().zip(vectors).zip(coupled) {
        let mut exciting = higher.times_sigma(&higher.incident(&solution.wave)?);
        for own in &outer {
            (exciting[higher.range(own.sphere)]
                .iter_mut()
                .zip(&coupled[own.range()]))
            .for_each(|(sum, term)| *sum += term);
        }
        // From the Mie coefficients again, in f64: Re(eᴴ·f) cancels for a small sphere.
        let exact = first_scattering(&higher, &layout, &exciting);
        for own in outer
            .iter()
            .filter(|own| !cluster.has_inclusions(own.sphere))
        {
            let range = own.range().start..own.range().start + scene.range(own.sphere).len();
            scattered[range.clone()].copy_from_slice(&exact[range]);
        }
        means.par_iter_mut().zip(&outer).for_each(|(mean, own)| {
            let [exciting, scattered] =
                [&exciting[higher.range(own.sphere)], &scattered[own.range()]]
                    .map(|packed| to_helicities(packed, own.order));
            let found = load(exciting, scattered, higher.surface(own.sphere), own.order);
            (mean.as_flattened_mut().iter_mut().zip(found.as_flattened()))
                .for_each(|(mean, part)| *mean += part / solutions.len() as f64);
        });
    }
    Ok(means)
}
