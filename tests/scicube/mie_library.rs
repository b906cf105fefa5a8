//! What the scattering library promises beyond the peers' cases.

use crate::support::*;
use scicube::mie::*;
use scicube::{Algorithm, Case, Device, DeviceKind, Precision, Real, Watch, device_tests, testing};
use std::f64::consts::{PI, TAU};

device_tests!(
    order_thirty,
    the_preconditioner_saves_iterations,
    little_memory_changes_nothing,
    tangential_fields_are_continuous,
    distant_spheres_keep_their_phase,
    a_large_cluster_keeps_all_its_digits
);

fn cpu() -> Device {
    testing::device(DeviceKind::Cpu, scicube::Precision::F64).unwrap()
}

fn at_order(order: usize) -> Params {
    let mut params = Params::default();
    (params.order, params.angles, params.asymmetry) = (Order::Fixed(order), 0, false);
    params
}

fn glass(wavelength: f64) -> Optics {
    Optics::new(wavelength, 1.0, vec![Complex64::new(1.5, 0.02)])
}

fn gold() -> Optics {
    Optics::new(580.0, 1.33, vec![Complex64::new(0.3, 2.85)])
}

fn pair(radius: f64, apart: f64) -> Vec<Sphere> {
    [-0.5, 0.5]
        .map(|side| Sphere::new([0.48, 0.6, 0.64].map(|part| part * side * apart), radius, 0))
        .to_vec()
}

fn assert_as_defined<F: Real>(
    device: &Device,
    spheres: Vec<Sphere>,
    optics: Optics,
    params: Params,
) {
    let case = Case::<Mie> {
        params,
        setup: spheres,
        input: vec![optics],
    };
    let got = solve::<F>(device, &case.setup, &case.input[0], &case.params).unwrap();
    let want = Mie::reference(&case).unwrap().remove(0);
    let tolerance = if F::PRECISION == Precision::F64 {
        1e-7
    } else {
        1e-4
    };
    assert!(got.converged, "the residual is {}", got.residual);
    assert_close(got.c_ext, want.c_ext, tolerance);
    assert_close(got.c_sca, want.c_sca, tolerance);
}

/// Against the same pair on the z axis with the light turned to match, and in f64 on the CPU.
fn order_thirty<F: Real>(device: &Device) {
    for (radius, apart, optics) in [(20.0, 41.0, gold()), (900.0, 1800.0, glass(500.0))] {
        let mut params = at_order(30);
        let got = solve::<F>(device, &pair(radius, apart), &optics, &params).unwrap();
        params.direction.theta = 0.64f64.acos();
        let upright = [-0.5, 0.5].map(|side| Sphere::new([0.0, 0.0, side * apart], radius, 0));
        let want = solve::<f64>(&cpu(), &upright, &optics, &params).unwrap();
        assert!(got.converged && want.energy_balance.abs() < 1e-7, "{got:?}");
        assert_close(
            got.c_ext,
            want.c_ext,
            if F::PRECISION == Precision::F64 {
                1e-7
            } else {
                1e-4
            },
        );
    }
}

#[test]
fn high_orders_equal_the_definition() {
    let case = Case::<Mie>::new(at_order(14), pair(900.0, 1800.0), vec![glass(500.0)]);
    let want = Mie::reference(&case).unwrap().remove(0);
    // Two spheres are coupled by links, unless the method is direct.
    for method in [Method::Auto, Method::Direct] {
        let got = solve::<f64>(
            &cpu(),
            &case.setup,
            &case.input[0],
            &Params {
                method,
                ..at_order(14)
            },
        )
        .unwrap();
        assert_close(got.c_ext, want.c_ext, 1e-7);
        assert_close(got.c_sca, want.c_sca, 1e-7);
    }
}

fn distant_spheres_keep_their_phase<F: Real>(device: &Device) {
    let mut spheres = pair(100.0, 2e5);
    spheres.push(Sphere::new(
        [
            spheres[1].centre[0] + 201.0,
            spheres[1].centre[1],
            spheres[1].centre[2],
        ],
        100.0,
        0,
    ));
    spheres
        .iter_mut()
        .for_each(|sphere| sphere.centre[2] += 1e9);
    assert_as_defined::<F>(device, spheres, glass(500.0), at_order(3));
}

fn the_preconditioner_saves_iterations<F: Real>(device: &Device) {
    let lattice = Vec::from_iter((0..20).map(|n| {
        Sphere::new(
            [n % 2, n / 2 % 2, n / 4].map(|step| 41.0 * f64::from(step)),
            20.0,
            0,
        )
    }));
    let [plain, blocks] = [Preconditioner::None, Preconditioner::Blocks].map(|preconditioner| {
        let mut params = at_order(3);
        params.preconditioner = preconditioner;
        params.direction = Direction::degrees(50.0, 20.0);
        solve::<F>(device, &lattice, &gold(), &params).unwrap()
    });
    assert!(
        plain.converged && blocks.converged && 3 * blocks.iterations < 2 * plain.iterations,
        "{} and {}",
        plain.iterations,
        blocks.iterations
    );
    assert_close(blocks.c_ext, plain.c_ext, 1e-4);
}

fn little_memory_changes_nothing<F: Real>(device: &Device) {
    let spheres = sample::packing(11, 80.0, 1);
    let optics = [400.0, 550.0, 900.0].map(glass);
    let [roomy, tight] = [512 << 20, 1].map(|memory| {
        let mut params = at_order(3);
        params.memory = memory;
        Plan::<F>::new(device, &spheres, &params)
            .unwrap()
            .run(&optics, &Watch::default())
            .unwrap()
    });
    for (roomy, tight) in roomy.iter().zip(&tight) {
        assert!(tight.converged && tight.wavelength == roomy.wavelength);
        assert_close(tight.c_ext, roomy.c_ext, 1e-4);
    }
}

fn tangential_fields_are_continuous<F: Real>(device: &Device) {
    let spheres = [
        Sphere::new([0.0; 3], 60.0, 0),
        Sphere::new([100.0, 200.0, 90.0], 50.0, 0),
    ];
    let response = solve::<F>(device, &spheres, &gold(), &at_order(10)).unwrap();
    let points = [[0.0, 0.0, 60.0 - 1e-6], [0.0, 0.0, 60.0 + 1e-6], [0.0; 3]];
    let field = |part| {
        near_field::<F>(
            device,
            &response.solutions[1],
            &points,
            part,
            &Watch::default(),
        )
        .unwrap()
    };
    let total = field(Part::Total);
    let scattered = field(Part::Scattered);
    let internal = field(Part::Internal);
    let continuous = |field: &Field| [&field.e[..2], &field.h[..]].concat();
    assert_same_array(
        "the field at the surface",
        &continuous(&total[0]),
        &continuous(&total[1]),
        1e-4,
    );
    assert_eq!(
        (scattered[0], internal[1], internal[2]),
        (Field::default(), Field::default(), total[2])
    );
    assert_near((total[1].e[1] - scattered[1].e[1]).norm(), 1.0, 1e-12);
    assert!(total[2].e[1].norm() > 0.1);
}

#[test]
fn a_sphere_beside_an_invisible_one_is_a_lone_sphere() {
    let (index, mut params) = (Complex64::new(1.6, 0.05), at_order(10));
    (params.angles, params.asymmetry, params.direction) =
        (19, true, Direction::degrees(70.0, -20.0));
    let spheres = [
        Sphere::new([30.0, -40.0, 50.0], 150.0, 0),
        Sphere::new([400.0, 0.0, 0.0], 50.0, 1),
    ];
    let optics = Optics::new(600.0, 1.2, vec![index * 1.2, 1.2.into()]);
    let lone = LoneSphere::new(TAU * 1.2 * 150.0 / 600.0, index).unwrap();
    let want = lone.efficiencies();
    let [one, two] =
        [1, 2].map(|count| solve::<f64>(&cpu(), &spheres[..count], &optics, &params).unwrap());
    for got in [&one, &two] {
        assert_close(got.c_ext, want.q_ext * PI * 150.0 * 150.0, 1e-8);
        assert_close(got.g.unwrap(), want.g, 1e-8);
        let pattern = got.pattern.as_ref().unwrap();
        for (angle, m) in pattern.angle.iter().zip(&pattern.mueller) {
            let [s1, s2] = lone.amplitudes(angle.to_radians().cos());
            let (sum, mixed) = (0.5 * (s1.norm_sqr() + s2.norm_sqr()), s2 * s1.conj());
            assert_close(
                m[0][0],
                4.0 * sum / (want.q_sca * (TAU * 0.3).powi(2)),
                1e-6,
            );
            let entries = [
                (m[0][1], s2.norm_sqr() - sum),
                (m[1][1], sum),
                (m[2][2], mixed.re),
                (m[2][3], mixed.im),
                (m[3][2], -mixed.im),
                (m[3][3], mixed.re),
                (m[0][3], 0.0),
            ];
            entries
                .into_iter()
                .for_each(|(got, want)| assert_near(got / m[0][0], want / sum, 1e-6));
        }
    }
    let directions = [
        Direction::degrees(70.0, -20.0),
        Direction::degrees(10.0, 100.0),
        Direction::degrees(180.0, 0.0),
    ];
    let [one, two] = [one, two]
        .map(|response| far_field::<f64>(&cpu(), &response.solutions[1], &directions).unwrap());
    assert_same_array(
        "the far field",
        one.as_flattened(),
        two.as_flattened(),
        1e-7,
    );
}

#[test]
fn a_cluster_of_one_may_be_huge() {
    let got = solve::<f32>(
        &cpu(),
        &[Sphere::new([0.0; 3], 1e4, 0)],
        &glass(TAU),
        &Params::default(),
    )
    .unwrap();
    assert_close(
        got.q_ext,
        LoneSphere::new(1e4, Complex64::new(1.5, 0.02))
            .unwrap()
            .efficiencies()
            .q_ext,
        1e-12,
    );
}

#[test]
fn the_automatic_order_rises_for_close_metal() {
    let mut params = at_order(20);
    let best = solve::<f64>(&cpu(), &pair(20.0, 42.0), &gold(), &params).unwrap();
    params.order = Order::Automatic;
    let got = solve::<f64>(&cpu(), &pair(20.0, 42.0), &gold(), &params).unwrap();
    assert!(got.order > 6 && got.order_change.unwrap() < 1e-3);
    assert_close(got.c_ext, best.c_ext, 1e-3);
    params.order = Order::Checked(4);
    assert!(
        solve::<f64>(&cpu(), &pair(20.0, 42.0), &gold(), &params)
            .unwrap()
            .order_change
            .unwrap()
            > 0.02
    );
}

#[test]
fn a_random_orientation_forgets_how_the_cluster_lay() {
    let mut params = at_order(3);
    (params.orientation, params.angles, params.asymmetry) = (Orientation::Random, 5, true);
    let upright = [-1.0, 1.0].map(|side| Sphere::new([0.0, 0.0, 80.0 * side], 80.0, 0));
    let [a, b] = [&pair(80.0, 160.0)[..], &upright]
        .map(|spheres| solve::<f64>(&cpu(), spheres, &glass(500.0), &params).unwrap());
    assert_close(a.c_ext, b.c_ext, 1e-7);
    assert_close(a.g.unwrap(), b.g.unwrap(), 1e-7);
    let [a, b] = [a, b].map(|response| response.pattern.unwrap().mueller);
    a.as_flattened()
        .as_flattened()
        .iter()
        .zip(b.as_flattened().as_flattened())
        .for_each(|(a, b)| assert_near(*a, *b, 1e-5));
    assert!(a[2][1][1] < 0.9999 * a[2][0][0], "a pair depolarises");
}

#[test]
fn no_contrast_scatters_nothing() {
    let params = Params {
        order: Order::Fixed(3),
        ..Default::default()
    };
    let got = solve::<f32>(
        &cpu(),
        &pair(50.0, 100.0),
        &Optics::new(500.0, 1.5, vec![1.5.into()]),
        &params,
    )
    .unwrap();
    assert!(
        got.converged && got.c_ext.abs() < 1e-20 && got.g.unwrap().is_finite(),
        "{got:?}"
    );
}

/// In f64 its cycles are in f32. A sphere far off is past the reach of f32's phases.
fn a_large_cluster_keeps_all_its_digits<F: Real>(device: &Device) {
    let (mut spheres, mut params) = (sample::packing(280, 60.0, 1), at_order(1));
    if F::PRECISION == Precision::F64 {
        params.tolerance = Some(1e-12);
        spheres.push(Sphere::new([3e6, 0.0, 0.0], 60.0, 0));
    }
    params.polarization = Polarization::Tm;
    let case = Case::<Mie>::new(params, spheres, vec![glass(500.0), glass(700.0)]);
    let found = case.solve::<F>(device).unwrap();
    // Light that is taken from the wave is scattered or absorbed, to the accuracy of the solution.
    let most = if F::PRECISION == Precision::F64 {
        1e-10
    } else {
        1e-4
    };
    assert!(
        found
            .iter()
            .all(|own| own.converged && own.energy_balance.abs() < most),
        "{:e}",
        found[0].energy_balance
    );
}

/// The preconditioner of a solve in f64 is in f32, like its cycles, however far the cluster reaches.
#[test]
fn a_cluster_too_wide_for_f32_is_preconditioned_in_f64() {
    let (mut spheres, mut params) = (sample::packing(280, 60.0, 1), at_order(1));
    spheres.push(Sphere::new([3e6, 0.0, 0.0], 60.0, 0));
    let plain = solve::<f64>(&cpu(), &spheres, &glass(500.0), &params).unwrap();
    params.preconditioner = Preconditioner::Blocks;
    let found = solve::<f64>(&cpu(), &spheres, &glass(500.0), &params).unwrap();
    assert!(found.converged);
    assert_close(found.c_ext, plain.c_ext, 1e-7);
}
