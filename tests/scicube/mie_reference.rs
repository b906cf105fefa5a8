//! Scattering against the numbers of treams, miepy and miepython.

use crate::support::*;
use scicube::mie::files::{Unit, read_directions, read_indices, read_points, read_spheres};
use scicube::mie::*;
use scicube::{Device, DeviceKind, Precision, Real, Watch, device_tests, testing};
use serde_json::Value;
use std::path::PathBuf;

device_tests!(
    one_sphere_field,
    three_spheres,
    three_inside,
    gold_dimer,
    axial_chain,
    tiny_lossless,
    soot_aggregate
);

struct Reference {
    folder: PathBuf,
    expected: Value,
    spheres: Vec<Sphere>,
    optics: Vec<Optics>,
    params: Params,
    /// For one product, for cross-sections and g, and for fields.
    tolerances: [f64; 3],
}

fn expected(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(test_data(&format!("mie/{name}/expected.json"))).unwrap())
        .unwrap()
}

fn complex(pair: &Value) -> Complex64 {
    Complex64::new(number(&pair[0]), number(&pair[1]))
}

impl Reference {
    fn open<F: Real>(name: &str) -> Self {
        let folder = test_data(&format!("mie/{name}"));
        let expected = expected(name);
        let is_f64 = F::PRECISION == Precision::F64;
        let list = read_spheres(&folder.join("spheres.csv"), None, Unit::NANOMETRE).unwrap();
        let rows = read_indices(&folder.join("materials.csv"), Unit::NANOMETRE).unwrap();
        let params = Params {
            order: Order::Fixed(number(&expected["lmax"]) as usize),
            direction: Direction::degrees(
                number(&expected["beta_deg"]),
                number(&expected["alpha_deg"]),
            ),
            tolerance: Some(if is_f64 { 1e-12 } else { 1e-5 }),
            angles: 0,
            ..Default::default()
        };
        Self {
            spheres: (0..list.radii.len())
                .map(|row| Sphere::new(list.centres[row], list.radii[row], list.materials[row]))
                .collect(),
            optics: rows
                .into_iter()
                .map(|row| Optics::new(row.wavelength, row.host.unwrap(), row.materials))
                .collect(),
            tolerances: if is_f64 {
                [1e-9; 3]
            } else {
                [1e-5, 1e-4, 1e-3]
            },
            folder,
            expected,
            params,
        }
    }

    fn array(&self, name: &str) -> Vec<Complex64> {
        complex_array(&self.folder.join(format!("{name}.npy"))).1
    }

    fn directions(&self) -> Vec<Direction> {
        read_directions(&self.folder.join("directions.csv"))
            .unwrap()
            .iter()
            .map(|&[theta, phi]| Direction::degrees(theta, phi))
            .collect()
    }

    /// Checks the cross-sections and the fields, and returns the responses in the order of the results.
    fn check<F: Real>(&self, device: &Device) -> Vec<Response> {
        let watch = Watch::default();
        let mut params = self.params.clone();
        let results = self.expected["results"].as_array().unwrap();
        let solve = |jones: &Value| {
            params.polarization =
                Polarization::Jones([complex(&jones["e_theta"]), complex(&jones["e_phi"])]);
            Plan::<F>::new(device, &self.spheres, &params)
                .unwrap()
                .run(&self.optics, &watch)
                .unwrap()
        };
        let by_wave = Vec::from_iter(self.expected["jones"].as_array().unwrap().iter().map(solve));
        let responses = Vec::from_iter(
            (0..results.len())
                .map(|place| by_wave[place % by_wave.len()][place / by_wave.len()].clone()),
        );
        for (got, want) in responses.iter().zip(results) {
            assert!(got.converged, "the residual is {}", got.residual);
            let tolerance = self.tolerances[1] * number(&want["c_ext"]);
            for (got, key) in [
                (got.c_ext, "c_ext"),
                (got.c_sca, "c_sca"),
                (got.c_abs, "c_abs"),
            ] {
                assert_near(got, number(&want[key]), tolerance);
            }
            if let Some(g) = want["g"].as_f64() {
                assert_near(got.g.unwrap(), g, self.tolerances[1]);
            }
        }
        let points = read_points(&self.folder.join("points.csv"), Unit::NANOMETRE).unwrap();
        let solutions = || responses.iter().map(|response| &response.solutions[0]);
        let near = Vec::from_iter(solutions().flat_map(|solution| {
            near_field::<F>(device, solution, &points, Part::Total, &watch).unwrap()
        }));
        assert_same_array(
            "E",
            &Vec::from_iter(near.iter().flat_map(|field| field.e)),
            &self.array("near_e"),
            self.tolerances[2],
        );
        if self.folder.join("near_h.npy").exists() {
            assert_same_array(
                "H",
                &Vec::from_iter(near.iter().flat_map(|field| field.h)),
                &self.array("near_h"),
                self.tolerances[2],
            );
        }
        if self.folder.join("far.npy").exists() {
            let far = Vec::from_iter(solutions().flat_map(|solution| {
                far_field::<F>(device, solution, &self.directions()).unwrap()
            }));
            assert_same_array(
                "the far field",
                far.as_flattened(),
                &self.array("far"),
                self.tolerances[2],
            );
        }
        responses
    }
}

#[test]
fn one_sphere() {
    let expected = expected("one_sphere");
    for want in expected["results"].as_array().unwrap() {
        let x = number(&want["x"]);
        let sphere = LoneSphere::new(x, complex(&want["m"])).unwrap();
        // The peer approximates the smallest spheres.
        let (got, tolerance) = (sphere.efficiencies(), if x < 0.11 { 1e-5 } else { 1e-9 });
        assert_close(got.q_ext, number(&want["q_ext"]), tolerance);
        assert_near(got.q_sca, number(&want["q_sca"]), tolerance * got.q_ext);
        assert_near(got.g, number(&want["g"]), tolerance);
        assert_close(got.q_back, number(&want["q_back"]), 1e-5);
        for (which, key) in ["s1_abs2", "s2_abs2"].into_iter().enumerate() {
            let square = |angle: &f64| {
                sphere.amplitudes(angle.to_radians().cos())[which]
                    .norm_sqr()
                    .into()
            };
            let want = Vec::from_iter(numbers(&want[key]).into_iter().map(Complex64::from));
            assert_same_array(
                key,
                &Vec::from_iter(numbers(&expected["angles_deg"]).iter().map(square)),
                &want,
                1e-5,
            );
        }
    }
}

fn one_sphere_field<F: Real>(device: &Device) {
    let mut reference = Reference::open::<F>("one_sphere_field");
    reference.tolerances = reference.tolerances.map(|tolerance| tolerance.max(1e-6));
    reference.check::<F>(device);
}

fn three_spheres<F: Real>(device: &Device) {
    let reference = Reference::open::<F>("three_spheres");
    let [product, section, field] = reference.tolerances;
    let response = reference.check::<F>(device).remove(0);
    let solution = &response.solutions[0];
    let x = reference.array("x");
    let directions = reference.directions();
    assert_same_array(
        "a",
        &solution.incident().unwrap(),
        &reference.array("incident"),
        1e-12,
    );
    assert_same_array(
        "f",
        &solution.scattered().unwrap(),
        &reference.array("scattered"),
        section,
    );
    assert_same_array(
        "W·x",
        &coupling::<F>(device, solution.scene(), &x).unwrap(),
        &reference.array("w_x"),
        product,
    );
    assert_same_array(
        "J·x",
        &regular_coupling::<F>(device, solution.scene(), &x).unwrap(),
        &reference.array("j_x"),
        product,
    );
    let c_sca =
        scattering_cross_section::<F>(device, solution.scene(), &reference.array("scattered"))
            .unwrap();
    assert_close(
        c_sca,
        number(&reference.expected["results"][0]["c_sca"]),
        product,
    );

    let far = reference.array("far").as_chunks().0.to_vec();
    let in_space = |(&[theta, phi], direction): (&[Complex64; 2], &Direction)| {
        let (sine, cosine) = direction.theta.sin_cos();
        let (across, along) = direction.phi.sin_cos();
        [
            theta * cosine * along - phi * across,
            theta * cosine * across + phi * along,
            -theta * sine,
        ]
    };
    let want = Vec::from_iter(far.iter().zip(&directions).flat_map(in_space));
    assert_same_array(
        "the Cartesian far field",
        far_field_cartesian::<F>(device, solution, &directions)
            .unwrap()
            .as_flattened(),
        &want,
        field,
    );

    let light = stokes::<F>(device, &[far]).unwrap();
    for (got, want) in light
        .iter()
        .zip(csv_rows(&reference.folder.join("stokes.csv")))
    {
        [got.i, got.q, got.u, got.v]
            .iter()
            .zip(&want)
            .for_each(|(got, part)| assert_near(*got, *part, product * want[0]));
        let degrees = [
            (got.degree, want[0]),
            (got.linear, want[1].hypot(want[2])),
            (got.signed_linear, -want[1]),
            (got.diagonal, want[2]),
            (got.circular, want[3]),
        ];
        degrees
            .into_iter()
            .for_each(|(got, part)| assert_near(got, part / want[0], product));
    }
}

fn three_inside<F: Real>(device: &Device) {
    let reference = Reference::open::<F>("three_inside");
    let response = reference.check::<F>(device).remove(0);
    for (sphere, want) in numbers(&reference.expected["results"][0]["c_abs_per_sphere"])
        .into_iter()
        .enumerate()
    {
        assert_near(
            response.c_abs_per_sphere[sphere],
            want,
            reference.tolerances[1] * response.c_ext,
        );
    }
}

fn gold_dimer<F: Real>(device: &Device) {
    Reference::open::<F>("gold_dimer").check::<F>(device);
}

fn axial_chain<F: Real>(device: &Device) {
    let responses = Reference::open::<F>("axial_chain").check::<F>(device);
    assert!(responses.iter().all(|response| response.c_abs == 0.0));
}

fn tiny_lossless<F: Real>(device: &Device) {
    Reference::open::<F>("tiny_lossless").check::<F>(device);
}

fn soot_aggregate<F: Real>(device: &Device) {
    Reference::open::<F>("soot_aggregate").check::<F>(device);
}

/// Hundreds of solves, which take a software driver minutes.
fn orientation_average<F: Real>(kind: DeviceKind) {
    let Some(device) = &testing::device(kind, F::PRECISION) else {
        return;
    };
    let mut reference = Reference::open::<F>("soot_aggregate");
    (reference.params.orientation, reference.params.asymmetry) = (Orientation::Random, false);
    let got = solve::<F>(
        device,
        &reference.spheres,
        &reference.optics[0],
        &reference.params,
    )
    .unwrap();
    let want = &reference.expected["orientation_average"];
    assert_close(got.c_ext, number(&want["c_ext"]), reference.tolerances[1]);
    assert_near(
        got.c_sca,
        number(&want["c_sca"]),
        reference.tolerances[1] * got.c_ext,
    );
}

#[test]
fn orientation_average_on_cpu() {
    orientation_average::<f32>(DeviceKind::Cpu);
    orientation_average::<f64>(DeviceKind::Cpu);
}

#[test]
#[ignore = "slow on a software driver"]
fn orientation_average_on_gpus() {
    orientation_average::<f32>(DeviceKind::Wgpu);
    orientation_average::<f64>(DeviceKind::Cuda);
}
