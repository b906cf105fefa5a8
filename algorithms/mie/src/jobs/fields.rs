//! `mie-fields`

use super::responses::{beam, nest};
use crate::plan::Probe;
use crate::response::relative_change;
use crate::sample::Workload;
use crate::{
    Complex64, Direction, Field, Method, Mie, Optics, Order, Orientation, Params, Part, Plan,
    Polarization, Preconditioner, Response, Sphere, Stokes, cost, far_field, near_field, reference,
    stokes,
};
use scicube_core::{
    Algorithm, Batch, Case, Cost, Device, Error, Finding, Members, Precision, Real, Result,
    SampleSize, Variant, Verdict, Watch,
};
use serde::{Deserialize, Serialize};

/// Solves times points and directions.
const MOST_VALUES: usize = 20_000_000;

/// A near field is held to its tolerance as if it were at least this, for an incident one of 1.
const FAINTEST_FIELD: f64 = 1e-3;

/// The near and far fields of one cluster at several wavelengths, as an [`Algorithm`].
pub struct MieFields;

/// The wavelengths, and where fields are wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Places {
    /// One for each wavelength.
    pub optics: Vec<Optics>,
    /// For the near field.
    pub points: Vec<[f64; 3]>,
    /// Which near field.
    pub part: Part,
    /// For the far field.
    pub directions: Vec<Direction>,
    /// Whether to find the far field's Stokes vectors too.
    pub stokes: bool,
    /// Whether to return the spheres' scattered coefficients.
    pub coefficients: bool,
}

impl Members for Places {
    fn count(&self) -> usize {
        self.optics.len()
    }

    fn select(&self, members: std::ops::Range<usize>) -> Self {
        Self {
            optics: self.optics.select(members),
            ..self.clone()
        }
    }
}

/// The fields at one wavelength. There are none if its solve did not converge.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fields {
    /// The cross-sections, and how the solve went.
    pub response: Response,
    /// At each point, for each wave: TM and TE of unpolarised light.
    pub near: Vec<Vec<Field>>,
    /// (F_θ, F_φ) in each direction, for each wave.
    pub far: Vec<Vec<[Complex64; 2]>>,
    /// In each direction.
    pub stokes: Vec<Stokes>,
    /// For each wave, in the order that [`Scene`](crate::Scene) describes.
    pub coefficients: Vec<Vec<Complex64>>,
}

impl From<Response> for Fields {
    fn from(response: Response) -> Self {
        Self {
            response,
            near: Vec::new(),
            far: Vec::new(),
            stokes: Vec::new(),
            coefficients: Vec::new(),
        }
    }
}

fn parts<'a>(values: impl Iterator<Item = &'a Complex64>) -> Vec<f64> {
    values.flat_map(|value| [value.re, value.im]).collect()
}

impl Fields {
    /// The real numbers of E, of H and of the far field.
    fn parts(&self) -> [Vec<f64>; 3] {
        let near = || self.near.iter().flatten();
        [
            parts(near().flat_map(|field| &field.e)),
            parts(near().flat_map(|field| &field.h)),
            parts(self.far.iter().flatten().flatten()),
        ]
    }

    /// The largest relative difference of what both have. A field's is the root mean square over its places.
    pub(crate) fn change_from(&self, other: &Self) -> f64 {
        let faintest_far = FAINTEST_FIELD * self.response.c_sca.sqrt() / self.response.wavelength;
        let both = self.parts().into_iter().zip(other.parts()).zip([
            FAINTEST_FIELD,
            FAINTEST_FIELD,
            faintest_far,
        ]);
        let changes =
            both.map(|((new, old), floor)| relative_change(new.into_iter().zip(old), floor));
        changes
            .chain([self.response.change_from(&other.response)])
            .max_by(f64::total_cmp)
            .unwrap_or(0.0)
    }
}

impl Params {
    /// The solves at each wavelength, for a fixed orientation.
    pub fn waves(&self) -> usize {
        if self.polarization == Polarization::Unpolarized {
            2
        } else {
            1
        }
    }

    /// Refuses fields at so many wavelengths and places, if they are past the limit or have no meaning.
    pub fn check_fields(&self, wavelengths: usize, places: usize) -> Result<()> {
        let solves = wavelengths * self.waves();
        if places > 0 && self.orientation != Orientation::Fixed {
            Err(Error::input("fields need a fixed orientation"))
        } else if solves.saturating_mul(places) > MOST_VALUES {
            Err(Error::input(format!(
                "{solves} solves at {places} places are over the limit of {MOST_VALUES} values: ask for fewer places or wavelengths"
            )))
        } else {
            Ok(())
        }
    }
}

impl Algorithm for MieFields {
    const NAME: &'static str = "mie-fields";
    const SUMMARY: &'static str = "The near and far fields of a cluster of spheres";
    const LEAST_PRECISION: Option<(Precision, &str)> = Mie::LEAST_PRECISION;
    const BATCH: Option<Batch<Self>> = Batch::OF_MEMBERS;

    type Params = Params;
    type Setup = Vec<Sphere>;
    type Input = Places;
    type Output = Vec<Fields>;
    type Plan<F: Real> = (Device, Params, Plan<F>);

    scicube_core::compile_here!();

    fn plan<F: Real>(
        device: &Device,
        params: &Params,
        spheres: &Vec<Sphere>,
    ) -> Result<Self::Plan<F>> {
        let params = Params {
            keep_solutions: true,
            ..params.clone()
        };
        let plan = Plan::new(device, spheres, &params)?;
        Ok((device.clone(), params, plan))
    }

    fn run<F: Real>(
        (device, params, plan): &mut Self::Plan<F>,
        places: &Places,
        watch: &Watch,
    ) -> Result<Vec<Fields>> {
        let Places {
            optics,
            points,
            directions,
            ..
        } = places;
        params.check_fields(optics.len(), points.len() + directions.len())?;
        if places.coefficients && params.orientation != Orientation::Fixed {
            return Err(Error::input("coefficients need a fixed orientation"));
        }
        let fields = |mut response: Response, watch: &Watch| {
            let solutions = std::mem::take(&mut response.solutions);
            let mut fields = Fields::from(response);
            for solution in solutions.iter().filter(|_| fields.response.converged) {
                if !points.is_empty() {
                    fields.near.push(near_field::<F>(
                        device,
                        solution,
                        points,
                        places.part,
                        watch,
                    )?);
                }
                if !directions.is_empty() {
                    fields
                        .far
                        .push(far_field::<F>(device, solution, directions)?);
                }
                if places.coefficients {
                    fields.coefficients.push(solution.scattered()?);
                }
            }
            Ok(fields)
        };
        let probe = Probe {
            fields: &fields,
            is_linear: !points.is_empty(),
        };
        let finish = |mut own: Fields| {
            if !own.response.converged {
                return Ok(own.response.into());
            }
            if places.stokes {
                own.stokes = stokes::<F>(device, &own.far)?;
            }
            Ok(own)
        };
        plan.probe(optics, &probe, watch)?
            .into_iter()
            .map(finish)
            .collect()
    }

    /// It leaves the Stokes vectors and the coefficients out.
    fn reference(
        Case {
            params,
            setup,
            input,
        }: &Case<Self>,
    ) -> Result<Vec<Fields>> {
        params.check()?;
        let fields = |optics| {
            let (mut near, mut far) = (Vec::new(), Vec::new());
            let response = reference::response(setup, optics, params, &mut |solved| {
                let at = |&point| reference::near(&solved, point, input.part);
                near.extend(
                    (!input.points.is_empty()).then(|| input.points.iter().map(at).collect()),
                );
                let towards =
                    |direction: &Direction| Ok(reference::far(&solved, direction.frame()?));
                let amplitudes = input
                    .directions
                    .iter()
                    .map(towards)
                    .collect::<Result<Vec<_>>>()?;
                far.extend((!amplitudes.is_empty()).then_some(amplitudes));
                Ok(())
            })?;
            Ok(Fields {
                near,
                far,
                ..Fields::from(response)
            })
        };
        input.optics.iter().map(fields).collect()
    }

    /// The points lie on a line through the first sphere, so some are inside it.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let Case {
            params,
            mut setup,
            input: optics,
        } = Mie::sample(size, seed);
        setup.truncate([2, 4, 20, 200][size as usize]);
        let count = [2, 40, 400, 100_000][size as usize];
        let shares = || (0..count).map(|step| (f64::from(step) + 0.1) / f64::from(count));
        let [x, y, z] = setup[0].centre;
        let input = Places {
            optics,
            points: shares()
                .map(|share| [x + 500.0 * share, y - 300.0 * share, z + 200.0 * share])
                .collect(),
            part: Part::Total,
            directions: shares()
                .map(|share| Direction::degrees(180.0 * share, 700.0 * share))
                .collect(),
            stokes: true,
            coefficients: false,
        };
        Case::new(
            Params {
                asymmetry: false,
                angles: 0,
                ..params
            },
            setup,
            input,
        )
    }

    fn cost(
        Case {
            params,
            setup,
            input,
        }: &Case<Self>,
        precision: Precision,
    ) -> Cost {
        let places = input.points.len() + input.directions.len();
        let solving = cost::peak_bytes(setup, &input.optics, params, precision.bytes());
        let items = setup.len() * places * input.optics.len() * params.waves();
        Cost::new(
            items as u64,
            solving + cost::field_bytes(places, setup.len(), params, precision.bytes()),
        )
    }

    fn compare(
        case: &Case<Self>,
        got: &Vec<Fields>,
        want: &Vec<Fields>,
        precision: Precision,
    ) -> Verdict {
        let tolerance = reference::tolerance(&case.params, precision);
        Verdict::each("wavelengths", got, want, |got, want| {
            let [got, want] = [got, want].map(|own| {
                let [e, h, far] = own.parts();
                ([e, h].concat(), far)
            });
            Verdict::close("the near field", &got.0, &want.0, tolerance).and(Verdict::close(
                "the far field",
                &got.1,
                &want.1,
                tolerance,
            ))
        })
    }

    fn quantities(all: &Vec<Fields>) -> Vec<Vec<f64>> {
        all.iter().flat_map(Fields::parts).collect()
    }

    fn at_tolerance_of(params: &Params, precision: Precision) -> Option<Params> {
        Mie::at_tolerance_of(params, precision)
    }

    fn findings(size: SampleSize, seed: u64, all: &Vec<Fields>) -> Vec<Finding> {
        let mut case = Self::sample(size, seed);
        case.input.optics.truncate(1);
        let truth = (size != SampleSize::Large).then(|| Self::reference(&case));
        let strongest = |all: &[Fields]| {
            let squares = all[0]
                .near
                .iter()
                .flatten()
                .map(|field| field.e.iter().map(Complex64::norm_sqr).sum());
            squares.fold(0.0, f64::max).sqrt()
        };
        let truth = truth
            .and_then(Result::ok)
            .map_or(f64::NAN, |own| strongest(&own));
        vec![Finding::new(
            "the strongest |E|, by direct sums",
            truth,
            strongest(all),
        )]
    }

    fn variants() -> Vec<Variant<Self>> {
        let of_order = |order| {
            Variant::new(format!("order {order}"), move || {
                let mut case = Self::sample(SampleSize::Tiny, 0);
                case.params.order = Order::Fixed(order);
                case.params.method = Method::Direct;
                case.params.preconditioner = Preconditioner::None;
                case.params.tolerance = Some(1e-2);
                case
            })
        };
        let nested = Variant::new("nested, in a beam", || {
            let (mut case, mut nested) = (
                Self::sample(SampleSize::Tiny, 0),
                Mie::sample(SampleSize::Tiny, 0),
            );
            nest(&mut nested);
            // In each sphere's own material, and outside all.
            let within = |sphere: &Sphere| {
                [0, 1, 2].map(|axis| sphere.centre[axis] + sphere.radius * [0.5, 0.6, 0.45][axis])
            };
            case.input.points = nested
                .setup
                .iter()
                .map(within)
                .chain([[-90.0, 60.0, 70.0]])
                .collect();
            case.params.beam = Some(beam(&nested.input[0]));
            (case.setup, case.input.optics) = (nested.setup, nested.input);
            case
        });
        [1, 2, 3, 4, 5, 10]
            .map(of_order)
            .into_iter()
            .chain([nested])
            .collect()
    }

    fn workloads() -> Vec<Variant<Self>> {
        vec![Variant::new("map", || {
            let map = Workload::FieldMap.simulate(0);
            let places = Places {
                optics: map.optics,
                points: map.points,
                ..Places::default()
            };
            Case::new(map.params, map.spheres, places)
        })]
    }
}
