//! Nested spheres, beams, forces, T-matrices and fast multipoles, against their definitions and the conservation laws.

use crate::support::*;
use scicube::mie::*;
use scicube::{Case, Device, DeviceKind, Precision, Real, Watch, device_tests, testing};
use std::f64::consts::{PI, TAU};

device_tests!(
    every_variant_equals_its_reference,
    forces_equal_those_of_the_stress_tensor,
    the_pattern_is_the_mean_of_the_far_field_on_each_ring
);

const I: Complex64 = Complex64::I;

fn cpu() -> Device {
    testing::device(DeviceKind::Cpu, Precision::F64).unwrap()
}

fn at_order(order: usize) -> Params {
    Params {
        order: Order::Fixed(order),
        angles: 0,
        ..Params::default()
    }
}

fn droplet_optics() -> Optics {
    let indices = [(0.3, 2.9), (1.5, 0.0), (1.9, 0.3)];
    Optics::new(
        600.0,
        1.2,
        indices.map(|(n, k)| Complex64::new(n, k)).to_vec(),
    )
}

fn check_variants(device: &Device, precision: Precision) {
    for entry in registry().entries() {
        // The orders above are there to be compiled, and slow in the reference.
        for case in entry
            .variants()
            .into_iter()
            .filter(|case| !["order 4", "order 5", "order 10"].contains(&case.name.as_str()))
        {
            let workload = case.workload();
            let mut plan = workload.plan(device, precision).unwrap();
            plan.run(&Watch::default())
                .unwrap_or_else(|error| panic!("{}: {error}", case.name));
            assert_eq!(plan.verdict().unwrap().fault, None, "{}", case.name);
            if case.name == "multipoles" {
                assert_eq!(plan.output().unwrap()[0]["method"], "multipole");
            }
        }
    }
}

fn every_variant_equals_its_reference<F: Real>(device: &Device) {
    check_variants(device, F::PRECISION);
}

#[test]
fn every_variant_is_sound_in_checked_mode() {
    for as_gpu in [false, true] {
        check_variants(&Device::checked(as_gpu).unwrap(), Precision::F64);
    }
}

/// Maxwell's stress tensor, over a sphere round each of two bodies in a tilted, elliptically polarised beam.
fn forces_equal_those_of_the_stress_tensor<F: Real>(device: &Device) {
    let optics = droplet_optics();
    let mut spheres = sample::nested();
    spheres[4..]
        .iter_mut()
        .for_each(|sphere| sphere.centre = [240.0, 180.0, -120.0]);
    let params = Params {
        direction: Direction::degrees(50.0, 110.0),
        polarization: Polarization::Jones([1.0.into(), Complex64::new(0.3, 0.8)]),
        beam: Some(Beam {
            waist: 400.0,
            focus: [50.0, 20.0, -80.0],
        }),
        forces: true,
        ..at_order(6)
    };
    let response = solve::<F>(device, &spheres, &optics, &params).unwrap();
    let (forces, torques) = (
        response.force_per_sphere.unwrap(),
        response.torque_per_sphere.unwrap(),
    );
    assert_eq!(forces[1], [0.0; 3]);
    // Fejér's first rule in cos θ.
    let rings = 24;
    let ring = |step: u32| {
        let theta = PI * (f64::from(step) + 0.5) / f64::from(rings);
        let terms = (1..=rings / 2)
            .map(f64::from)
            .map(|k| (2.0 * k * theta).cos() / (4.0 * k * k - 1.0));
        let weight = (2.0 - 4.0 * terms.sum::<f64>()) / f64::from(rings) * TAU / f64::from(rings);
        (0..rings).map(move |step| {
            let across =
                Complex64::from_polar(theta.sin(), TAU * f64::from(step) / f64::from(rings));
            ([across.re, across.im, theta.cos()], weight)
        })
    };
    let normals = Vec::from_iter((0..rings).flat_map(ring));
    for sphere in [0, 4] {
        let (centre, radius) = (spheres[sphere].centre, 1.2 * spheres[sphere].radius);
        let points = Vec::from_iter(
            normals
                .iter()
                .map(|(n, _)| [0, 1, 2].map(|axis| centre[axis] + radius * n[axis])),
        );
        let fields = near_field::<F>(
            device,
            &response.solutions[0],
            &points,
            Part::Total,
            &Watch::default(),
        )
        .unwrap();
        let (mut force, mut torque) = ([0.0; 3], [0.0; 3]);
        for ((n, weight), field) in normals.iter().zip(fields) {
            let traction = |axis: usize| {
                let of = |v: [Complex64; 3]| {
                    let normal: Complex64 = (0..3).map(|k| v[k].conj() * n[k]).sum();
                    (v[axis] * normal).re
                        - 0.5 * n[axis] * v.iter().map(Complex64::norm_sqr).sum::<f64>()
                };
                (of(field.e) + of(field.h.map(|part| part / optics.host)))
                    * weight
                    * radius
                    * radius
            };
            for (axis, a, b) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
                force[axis] += traction(axis);
                torque[axis] += radius * (n[a] * traction(b) - n[b] * traction(a));
            }
        }
        let tolerance = response.c_ext
            * if F::PRECISION == Precision::F64 {
                1e-7
            } else {
                1e-4
            };
        for axis in 0..3 {
            assert_near(forces[sphere][axis], force[axis], tolerance);
            assert_near(torques[sphere][axis], torque[axis], tolerance * radius);
            assert!(torque[axis].abs() > 1e-4 * response.c_ext * radius);
        }
    }
}

/// A beam sends a lone sphere the general way, and a wide one is a plane wave.
#[test]
fn a_lone_sphere_s_formulas_equal_the_general_method() {
    let spheres = [(50.0, 0), (100.0, 1), (80.0, 2)]
        .map(|(radius, material)| Sphere::new([10.0, 20.0, 0.0], radius, material));
    let points =
        Vec::from_iter([0.0, 30.0, 60.0, 90.0, 150.0].map(|r| [10.0 + 0.6 * r, 20.0, 0.8 * r]));
    let [lone, general] = [
        None,
        Some(Beam {
            waist: 1e7,
            focus: [0.0; 3],
        }),
    ]
    .map(|beam| {
        let params = Params {
            beam,
            forces: true,
            polarization: Polarization::Right,
            direction: Direction::degrees(30.0, 70.0),
            ..at_order(12)
        };
        let response = solve::<f64>(&cpu(), &spheres, &droplet_optics(), &params).unwrap();
        let fields = near_field::<f64>(
            &cpu(),
            &response.solutions[0],
            &points,
            Part::Total,
            &Watch::default(),
        )
        .unwrap();
        let loads = [&response.force_per_sphere, &response.torque_per_sphere]
            .map(|own| own.as_ref().unwrap()[1].to_vec());
        let numbers = [
            &response.c_abs_per_sphere,
            &response.c_ext_per_sphere,
            &loads[0],
            &loads[1],
            &vec![response.g.unwrap()],
        ];
        let mut all = Vec::from(numbers.map(|own| Vec::from_iter(own.iter().map(Complex64::from))));
        all.push(
            fields
                .iter()
                .flat_map(|field| [field.e, field.h])
                .flatten()
                .collect(),
        );
        all
    });
    lone.iter()
        .zip(&general)
        .for_each(|(lone, general)| assert_same_array("a result", lone, general, 1e-7));
}

/// The numbers are scattnlay 2.4's.
#[test]
fn a_large_layered_sphere_has_its_field_in_every_layer() {
    let spheres = [
        Sphere::new([0.0; 3], 500.0, 0),
        Sphere::new([0.0; 3], 600.0, 1),
    ];
    let optics = Optics::new(TAU, 1.0, vec![1.33.into(), Complex64::new(1.5, 1e-3)]);
    let places = Places {
        optics: vec![optics],
        points: vec![
            [100.0, 50.0, 300.0],
            [300.0, 200.0, 400.0],
            [10.0, 5.0, 700.0],
        ],
        ..Places::default()
    };
    let params = Params {
        polarization: Polarization::Tm,
        ..Params::default()
    };
    let found = Case::<MieFields>::new(params, spheres.to_vec(), places)
        .solve::<f32>(&cpu())
        .unwrap()
        .remove(0);
    assert_close(found.response.q_ext, 2.014390899730, 1e-9);
    assert_close(found.response.q_abs, 0.365388262334, 1e-9);
    for (field, want) in found.near[0]
        .iter()
        .zip([1.2254746233, 0.0480331171, 2.6090603730])
    {
        assert_close(field.e[0].norm(), want, 1e-7);
    }
}

/// Their translations are where recurrences in the degrees lose all digits.
#[test]
fn two_large_spheres_keep_the_energy() {
    let spheres = [-111.0, 111.0].map(|x| Sphere::new([0.6 * x, 0.0, 0.8 * x], 110.0, 0));
    let params = Params {
        asymmetry: false,
        polarization: Polarization::Tm,
        ..at_order(130)
    };
    let response = solve::<f64>(
        &cpu(),
        &spheres,
        &Optics::new(TAU, 1.0, vec![Complex64::new(1.33, 0.01)]),
        &params,
    )
    .unwrap();
    assert!(
        response.converged && response.energy_balance.abs() < 1e-8,
        "{}",
        response.energy_balance
    );
}

#[test]
fn a_speck_just_under_a_large_surface_is_inside() {
    let optics = Optics::new(1e5, 1.0, vec![Complex64::new(1.5, 0.1)]);
    let with_speck = |depth: f64| {
        let spheres = [
            Sphere::new([0.0; 3], 1e4, 0),
            Sphere::new([1e4 - depth, 0.0, 0.0], 2.0, 0),
        ];
        solve::<f64>(&cpu(), &spheres, &optics, &at_order(3))
    };
    assert_eq!(with_speck(3.0).unwrap().c_sca_per_sphere[1], 0.0);
    assert!(with_speck(0.0).is_err());
}

#[test]
fn a_host_of_the_medium_s_own_index_changes_nothing() {
    let optics = Optics::new(600.0, 1.2, vec![Complex64::new(1.8, 0.2), 1.2.into()]);
    // So many are coupled as pairs, in the host too.
    let mut spheres = sample::packing(17, 20.0, 0);
    let free = solve::<f64>(&cpu(), &spheres, &optics, &at_order(9)).unwrap();
    spheres.push(Sphere::new([5.0, 0.0, 0.0], 130.0, 1));
    let held = solve::<f64>(&cpu(), &spheres, &optics, &at_order(9)).unwrap();
    assert_close(held.c_sca, free.c_sca, 1e-7);
    assert_close(held.c_abs_per_sphere[3], free.c_abs_per_sphere[3], 1e-7);
    assert_eq!(
        (held.c_abs_per_sphere[17], held.volume_radius),
        (0.0, 130.0)
    );
}

/// What the wave loses must turn up in the materials or far away, whichever way the inclusions are coupled.
#[test]
fn many_inclusions_in_an_absorbing_droplet_keep_the_energy() {
    let optics = Optics::new(
        600.0,
        1.0,
        vec![Complex64::new(1.95, 0.8), Complex64::new(1.4, 0.1)],
    );
    let mut spheres = sample::packing(150, 15.0, 0);
    spheres.push(Sphere::new([0.0; 3], 180.0, 1));
    let [direct, multipole] = [Method::Direct, Method::Multipole].map(|method| {
        let params = Params {
            method,
            tolerance: Some(1e-6),
            ..at_order(4)
        };
        let response = solve::<f64>(&cpu(), &spheres, &optics, &params).unwrap();
        assert!(
            response.method == method && response.energy_balance.abs() < 1e-5,
            "{response:?}"
        );
        response.c_abs_per_sphere
    });
    direct
        .iter()
        .zip(multipole)
        .for_each(|(want, got)| assert_close(got, *want, 1e-5));
    spheres.drain(3..150);
    let case = Case::<Mie>::new(
        Params {
            method: Method::Direct,
            ..at_order(4)
        },
        spheres,
        vec![optics],
    );
    let want = <Mie as scicube::Algorithm>::reference(&case)
        .unwrap()
        .remove(0);
    assert_close(
        case.solve::<f64>(&cpu()).unwrap()[0].c_abs_per_sphere[1],
        want.c_abs_per_sphere[1],
        1e-7,
    );
}

#[test]
fn the_multipoles_error_follows_the_tolerance() {
    // Spheres of about a wavelength's third, and of a hundredth.
    for (wavelength, index) in [
        (600.0, Complex64::new(1.6, 0.01)),
        (2e4, Complex64::new(1.75, 0.6)),
    ] {
        let (spheres, optics) = (
            sample::packing(200, 100.0, 0),
            Optics::new(wavelength, 1.0, vec![index]),
        );
        let coefficients = |method: Method, tolerance: f64| {
            let params = Params {
                method,
                tolerance: Some(tolerance),
                asymmetry: false,
                polarization: Polarization::Tm,
                ..at_order(2)
            };
            let response = solve::<f64>(&cpu(), &spheres, &optics, &params).unwrap();
            assert!(
                response.converged && response.method == method,
                "{method:?} to {tolerance}"
            );
            (response.c_sca, response.solutions[0].scattered().unwrap())
        };
        let want = coefficients(Method::Direct, 1e-11);
        for tolerance in [1e-3, 1e-5, 1e-8] {
            let got = coefficients(Method::Multipole, tolerance);
            assert_close(got.0, want.0, 3.0 * tolerance);
            assert_same_array("the coefficients", &got.1, &want.1, 5.0 * tolerance);
        }
    }
}

fn the_pattern_is_the_mean_of_the_far_field_on_each_ring<F: Real>(device: &Device) {
    let spheres = [
        Sphere::new([0.0; 3], 9.0, 0),
        Sphere::new([6.0, -7.0, 5.0], 1.0, 0),
    ];
    let optics = Optics::new(TAU, 1.0, vec![Complex64::new(1.5, 0.05)]);
    let (beta, alpha, azimuths) = (2.2_f64, 0.7_f64, 72);
    let params = Params {
        direction: Direction {
            theta: beta,
            phi: alpha,
        },
        polarization: Polarization::Tm,
        angles: 7,
        ..Params::default()
    };
    let response = solve::<F>(device, &spheres, &optics, &params).unwrap();
    let pattern = response.pattern.as_ref().unwrap();
    for (angle, got) in pattern.angle.iter().zip(&pattern.phase_function) {
        let (sine, cosine) = angle.to_radians().sin_cos();
        let ring = Vec::from_iter((0..azimuths).map(|step| {
            let turn = Complex64::cis(TAU * f64::from(step) / f64::from(azimuths)) * sine;
            let tilted = Complex64::new(cosine, turn.re) * Complex64::cis(beta);
            Direction {
                theta: tilted.im.hypot(turn.im).atan2(tilted.re),
                phi: alpha + turn.im.atan2(tilted.im),
            }
        }));
        let fields = far_field::<F>(device, &response.solutions[0], &ring).unwrap();
        let sum: f64 = fields.as_flattened().iter().map(Complex64::norm_sqr).sum();
        let want = 4.0 * PI * sum / f64::from(azimuths) / response.c_sca;
        let is_double = F::PRECISION == Precision::F64;
        assert_close(*got, want, if is_double { 1e-10 } else { 1e-3 });
    }
}

/// The pattern of a mean from the T-matrix, against a quadrature of the patterns of fixed directions.
#[test]
fn the_mean_mueller_matrix_is_that_of_all_directions() {
    let (spheres, optics) = (sample::nested(), droplet_optics());
    let params = Params {
        angles: 7,
        ..at_order(3)
    };
    let mean = solve::<f64>(
        &cpu(),
        &spheres,
        &optics,
        &Params {
            orientation: Orientation::Random,
            ..params.clone()
        },
    )
    .unwrap();
    assert!(mean.incidences == 0 && mean.tmatrix_order.is_some());
    let (rings, mut sums) = (13, [[0.0; 16]; 7]);
    for (ring, step) in
        (0..rings).flat_map(|ring| (0..rings).map(move |step| (f64::from(ring), f64::from(step))))
    {
        let theta = PI * (ring + 0.5) / f64::from(rings);
        let terms = (1..=rings / 2)
            .map(f64::from)
            .map(|k| (2.0 * k * theta).cos() / (4.0 * k * k - 1.0));
        let weight = (1.0 - 2.0 * terms.sum::<f64>()) / f64::from(rings * rings);
        let direction = Direction {
            theta,
            phi: TAU * step / f64::from(rings),
        };
        let one = solve::<f64>(
            &cpu(),
            &spheres,
            &optics,
            &Params {
                direction,
                ..params.clone()
            },
        )
        .unwrap();
        for (sum, own) in sums
            .as_flattened_mut()
            .iter_mut()
            .zip(one.pattern.unwrap().mueller.as_flattened().as_flattened())
        {
            *sum += weight * own * one.c_sca / mean.c_sca;
        }
    }
    let got = mean.pattern.unwrap().mueller;
    assert!(got[3][0][3].abs() > 1e-5, "the cluster is chiral");
    (got.as_flattened()
        .as_flattened()
        .iter()
        .zip(sums.as_flattened()))
    .for_each(|(got, want)| assert_near(*got, *want, 1e-6));
}

#[test]
fn the_t_matrix_gives_any_one_direction_s_scattering() {
    let (spheres, optics) = (sample::nested(), droplet_optics());
    let params = Params {
        tmatrix: true,
        direction: Direction::degrees(40.0, 25.0),
        polarization: Polarization::Jones([1.0.into(), 0.5 * I]),
        ..at_order(4)
    };
    let response = solve::<f64>(&cpu(), &spheres, &optics, &params).unwrap();
    let matrix = response.tmatrix.unwrap();
    let probe = Params {
        tmatrix: false,
        order: Order::Fixed(matrix.order),
        ..params
    };
    let probe = solve::<f64>(
        &cpu(),
        &[Sphere::new(matrix.origin, 1.0, 0)],
        &optics,
        &probe,
    )
    .unwrap();
    let a = probe.solutions[0].incident().unwrap();
    let f = Vec::from_iter(
        matrix
            .entries
            .chunks(a.len())
            .map(|row| row.iter().zip(&a).map(|(t, a)| t * a).sum::<Complex64>()),
    );
    let unit = PI / (TAU * optics.host / optics.wavelength).powi(2);
    assert_close(
        unit * f.iter().map(Complex64::norm_sqr).sum::<f64>(),
        response.c_sca,
        1e-6,
    );
    assert_close(
        -unit
            * f.iter()
                .zip(&a)
                .map(|(f, a)| (a.conj() * f).re)
                .sum::<f64>(),
        response.c_ext,
        1e-6,
    );
}

#[test]
fn directions_are_sampled_where_a_t_matrix_would_take_more_solves() {
    let optics = Optics::new(600.0, 1.0, vec![Complex64::new(1.5, 0.01)]);
    let [few, many] = [20, 400].map(|count| {
        let params = Params {
            orientation: Orientation::Sampled(count),
            ..at_order(3)
        };
        solve::<f64>(&cpu(), &sample::packing(5, 100.0, 0), &optics, &params).unwrap()
    });
    assert_eq!(
        (few.incidences, many.incidences, many.standard_error),
        (20, 0, None)
    );
    assert_near(few.c_ext, many.c_ext, few.standard_error.unwrap());
}

/// The flux of Poynting's vector through the focal plane, which lies across x.
#[test]
fn a_beam_has_its_waist_and_carries_its_power() {
    let (waist, step) = (20.0, 2.5);
    let params = Params {
        beam: Some(Beam {
            waist,
            focus: [3.0, 0.0, 0.0],
        }),
        direction: Direction::degrees(90.0, 0.0),
        polarization: Polarization::Te,
        ..at_order(2)
    };
    let response = solve::<f64>(
        &cpu(),
        &[Sphere::new([0.0; 3], 0.1, 0)],
        &Optics::new(TAU, 1.0, vec![1.0.into()]),
        &params,
    )
    .unwrap();
    let points = Vec::from_iter((0..61 * 61).map(|place| {
        [
            3.0,
            step * f64::from(place % 61 - 30),
            step * f64::from(place / 61 - 30),
        ]
    }));
    let fields = near_field::<f64>(
        &cpu(),
        &response.solutions[0],
        &points,
        Part::Total,
        &Watch::default(),
    )
    .unwrap();
    assert_close(fields[30 * 61 + 38].e[1].norm(), (-1f64).exp(), 0.01);
    let flux: f64 = fields
        .iter()
        .map(|own| (own.e[1] * own.h[2].conj() - own.e[2] * own.h[1].conj()).re * step * step)
        .sum();
    let beam = response.beam.unwrap();
    assert_close(flux, beam.paraxial.power, 0.01);
    assert_close(
        beam.power,
        beam.paraxial.power * (1.0 - 11.0 / 6.0 / (waist * waist)),
        1e-5,
    );
}

#[test]
fn a_wavelength_s_orders_do_not_depend_on_the_others() {
    let spheres = [
        Sphere::new([0.0; 3], 400.0, 0),
        Sphere::new([500.0, 0.0, 0.0], 30.0, 0),
    ];
    let optics = [400.0, 1600.0]
        .map(|wavelength| Optics::new(wavelength, 1.0, vec![Complex64::new(1.5, 0.02)]));
    let plan = Plan::<f64>::new(&cpu(), &spheres, &Params::default()).unwrap();
    let (both, one) = (
        plan.run(&optics, &Watch::default()).unwrap(),
        plan.run(&optics[1..], &Watch::default()).unwrap(),
    );
    assert!(both[0].order > both[1].order && both[0].order_per_sphere[1] < 6);
    assert_eq!(
        (both[1].c_ext, &both[1].pattern),
        (one[0].c_ext, &one[0].pattern)
    );
}
