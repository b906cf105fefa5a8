//! Results as text, JSON and tables. No number of one that did not converge is passed on.

use super::sweep::{Row, Sweep};
use crate::files::Problem;
use crate::{Orientation, Response};
use scicube_cli::{Table, rounded};
use serde_json::{Value, json};

/// A change between orders that is worth a warning.
const NOTABLE_CHANGE: f64 = 0.01;
const SPECTRA: [&str; 12] = [
    "wavelength",
    "c_ext",
    "c_sca",
    "c_abs",
    "q_ext",
    "q_sca",
    "q_abs",
    "albedo",
    "g",
    "order",
    "iterations",
    "residual",
];
const BEAM: [&str; 3] = ["reflected", "transmitted", "absorbed"];
const LIGHT: [&str; 5] = [
    "wavelength",
    "angle",
    "phase_function",
    "linear_polarization",
    "circular_polarization",
];
/// The text lists the forces on so many spheres.
const MOST_LISTED_FORCES: usize = 20;

pub type Columns = Vec<(String, Vec<f64>)>;

pub fn transposed(names: &[impl ToString], rows: &[impl AsRef<[f64]>]) -> Columns {
    names
        .iter()
        .enumerate()
        .map(|(column, name)| {
            (
                name.to_string(),
                rows.iter().map(|row| row.as_ref()[column]).collect(),
            )
        })
        .collect()
}

pub struct Report<'a> {
    /// The first run's.
    problem: &'a Problem,
    sweep: &'a Sweep<'a>,
    rows: &'a [Row],
}

fn shown(number: f64) -> String {
    if number.is_nan() {
        "-".to_owned()
    } else {
        rounded(number, 6)
    }
}

impl<'a> Report<'a> {
    pub fn new(problem: &'a Problem, sweep: &'a Sweep<'a>, rows: &'a [Row]) -> Self {
        Self {
            problem,
            sweep,
            rows,
        }
    }

    pub fn converged(&self) -> impl Iterator<Item = (&'a Row, &'a Response)> + use<'a> {
        self.rows
            .iter()
            .filter_map(|row| Some((row, row.converged()?)))
    }

    /// `name (nm²)`, for a `power` of `²`.
    pub fn label(&self, name: &str, power: &str) -> String {
        self.problem
            .unit
            .map_or(name.to_owned(), |unit| format!("{name} ({unit}{power})"))
    }

    /// The columns that tell the runs apart, if there are several.
    fn run_names(&self) -> Vec<String> {
        let names = ["run".to_owned()]
            .into_iter()
            .chain(self.sweep.varied.iter().cloned());
        names.filter(|_| self.sweep.runs > 1).collect()
    }

    fn run_values(&self, row: &Row) -> Vec<f64> {
        let value = |name: &String| {
            row.varied
                .iter()
                .find(|own| own.0 == *name)
                .map_or(f64::NAN, |own| own.1)
        };
        let values = [row.run as f64]
            .into_iter()
            .chain(self.sweep.varied.iter().map(value));
        values.filter(|_| self.sweep.runs > 1).collect()
    }

    /// What a plot has along x: the wavelength, the one keyword that changes, or else the run.
    pub fn abscissa(&self) -> (String, impl Fn(&Row) -> f64) {
        let columns = Vec::from_iter(self.rows.iter().map(|row| self.run_values(row)));
        let changes = |&column: &usize| columns.iter().any(|own| own[column] != columns[0][column]);
        let column = match Vec::from_iter((0..self.run_names().len()).filter(changes))[..] {
            [] => None,
            [_, column] if columns.iter().all(|own| !own[column].is_nan()) => Some(column),
            _ => Some(0),
        };
        let label = column.map_or(self.label("wavelength", ""), |column| {
            self.run_names().swap_remove(column)
        });
        (label, move |row: &Row| {
            column.map_or(row.optics.wavelength, |column| self.run_values(row)[column])
        })
    }

    /// For a legend or a message.
    pub fn name(&self, row: &Row) -> String {
        if self.sweep.runs > 1 {
            return format!("run {}", row.run);
        }
        let unit = self
            .problem
            .unit
            .map(|unit| format!(" {unit}"))
            .unwrap_or_default();
        format!("λ = {}{unit}", rounded(row.optics.wavelength, 5))
    }

    /// The numbers of [`SPECTRA`], and then of [`BEAM`] if any run has one.
    fn numbers(&self, row: &Row) -> Vec<f64> {
        let found = row.converged().map_or([f64::NAN; 8], |r| {
            [
                r.c_ext,
                r.c_sca,
                r.c_abs,
                r.q_ext,
                r.q_sca,
                r.q_abs,
                r.albedo,
                r.g.unwrap_or(f64::NAN),
            ]
        });
        let solve = row.response().map_or([f64::NAN; 3], |r| {
            [r.order as f64, r.iterations as f64, r.residual]
        });
        let beam = row
            .converged()
            .and_then(|r| r.beam)
            .map_or([f64::NAN; 3], |own| {
                [own.reflected, own.transmitted, own.absorbed]
            });
        [
            &[row.optics.wavelength][..],
            &found,
            &solve,
            &beam[..self.beam_names().len()],
        ]
        .concat()
    }

    fn beam_names(&self) -> &'static [&'static str] {
        if self.sweep.has_beam { &BEAM } else { &[] }
    }

    pub fn spectra(&self) -> Columns {
        let mut names = self.run_names();
        names.extend(
            SPECTRA
                .iter()
                .chain(self.beam_names())
                .map(|name| name.to_string()),
        );
        transposed(
            &names,
            &Vec::from_iter(
                self.rows
                    .iter()
                    .map(|row| [self.run_values(row), self.numbers(row)].concat()),
            ),
        )
    }

    pub fn patterns(&self) -> Columns {
        let mut names = self.run_names();
        names.extend(LIGHT.map(String::from));
        let mut lines = Vec::new();
        for (row, pattern) in self
            .converged()
            .filter_map(|(row, response)| Some((row, response.pattern.as_ref()?)))
        {
            for (place, &angle) in pattern.angle.iter().enumerate() {
                let light = [
                    row.optics.wavelength,
                    angle,
                    pattern.phase_function[place],
                    pattern.linear_polarization[place],
                    pattern.circular_polarization[place],
                ];
                let mueller = pattern
                    .mueller
                    .get(place)
                    .map_or(&[][..], |matrix| matrix.as_flattened());
                lines.push([&self.run_values(row), &light[..], mueller].concat());
            }
        }
        let entries = lines
            .iter()
            .map(|line| line.len() - names.len())
            .min()
            .unwrap_or(0);
        names.extend((0..entries).map(|entry| format!("s{}{}", entry / 4 + 1, entry % 4 + 1)));
        transposed(&names, &lines)
    }

    pub fn json(&self) -> Value {
        let result = |row: &Row| {
            let mut object = match row.response() {
                Some(response) => json!(Response {
                    tmatrix: None,
                    ..response.clone()
                }),
                None => {
                    json!({ "wavelength": row.optics.wavelength, "c_ext": null, "c_sca": null, "c_abs": null, "converged": false })
                }
            };
            let fields = object.as_object_mut().into_iter().flatten();
            fields
                .filter(|(key, _)| {
                    row.converged().is_none() && !Response::ABOUT_THE_SOLVE.contains(&key.as_str())
                })
                .for_each(|(_, value)| *value = Value::Null);
            object["status"] = row.fault.as_deref().unwrap_or("ok").into();
            if self.sweep.runs > 1 {
                object["run"] = row.run.into();
                object["varied"] = Value::from_iter(row.varied.iter().cloned());
            }
            object
        };
        json!({
            "unit": self.problem.unit.map(|unit| unit.to_string().replace('µ', "u")),
            "spheres": self.problem.spheres.len(),
            "volume_radius": self.rows.iter().find_map(Row::response).map(|own| own.volume_radius),
            "results": Vec::from_iter(self.rows.iter().map(result)),
        })
    }

    pub fn text(&self) -> String {
        let mut names = self.run_names();
        names.extend(
            [
                ("wavelength", ""),
                ("C_ext", "²"),
                ("C_sca", "²"),
                ("C_abs", "²"),
            ]
            .map(|(name, power)| self.label(name, power)),
        );
        let others = ["Q_ext", "Q_sca", "Q_abs", "albedo", "g"]
            .iter()
            .chain(self.beam_names());
        names.extend(others.chain(&SPECTRA[9..]).map(|name| name.to_string()));
        let mut table = Table::new(&Vec::from_iter(names.iter().map(String::as_str)));
        for row in self.rows {
            let (run, numbers) = (self.run_values(row), self.numbers(row));
            let run = run.iter().map(|own| {
                if own.is_nan() {
                    shown(*own)
                } else {
                    own.to_string()
                }
            });
            let verdict = if row.fault.is_some() {
                " (not converged)"
            } else {
                ""
            };
            let solve = row
                .response()
                .map_or(["-", "-", "(refused)"].map(String::from), |own| {
                    [
                        own.order.to_string(),
                        own.iterations.to_string(),
                        format!("{:.1e}{verdict}", own.residual),
                    ]
                });
            table.push(
                run.chain(
                    numbers[..9]
                        .iter()
                        .chain(&numbers[12..])
                        .copied()
                        .map(shown),
                )
                .chain(solve),
            );
        }
        let unit = self
            .problem
            .unit
            .map_or("in the file's unit".to_owned(), |unit| unit.to_string());
        let radius = self
            .rows
            .iter()
            .find_map(Row::response)
            .filter(|_| self.sweep.has_one_cluster);
        let radius = radius.map_or(String::new(), |own| {
            format!(" = {} {unit}", shown(own.volume_radius))
        });
        let mut text = format!(
            "{table}\nQ is C/πa², where a{radius} is the radius of one sphere with the volume of the cluster.\n"
        );
        if let [(_, response)] = Vec::from_iter(self.converged())[..] {
            text += &self.details(response);
        } else if self
            .converged()
            .any(|(_, own)| own.force_per_sphere.is_some())
        {
            text += "--json gives the forces and the torques.\n";
        }
        text
    }

    /// What is printed of a lone result only.
    fn details(&self, response: &Response) -> String {
        let mut text = String::new();
        if let Some(shares) = response.beam.map(|beam| beam.paraxial) {
            let [all, absorbed, back, forward] = [
                shares.extinction,
                shares.absorbed,
                shares.scattered_back,
                shares.scattered_forward,
            ]
            .map(shown);
            text += &format!(
                "Over the paraxial beam's power πw²/2, as in MSTM: extinction {all}, absorbed {absorbed}, scattered back {back} and forward {forward}.\n"
            );
        }
        if let Some((forces, torques)) = response
            .force_per_sphere
            .as_ref()
            .zip(response.torque_per_sphere.as_ref())
        {
            let labels = [("F", "²"), ("τ", "³")].map(|(name, power)| {
                ["x", "y", "z"].map(|axis| self.label(&format!("{name}_{axis}"), power))
            });
            let mut table = Table::new(&Vec::from_iter(
                ["sphere"]
                    .into_iter()
                    .chain(labels.iter().flatten().map(String::as_str)),
            ));
            for (sphere, (force, torque)) in forces
                .iter()
                .zip(torques)
                .enumerate()
                .take(MOST_LISTED_FORCES)
            {
                // Rounding leaves this much of what symmetry cancels.
                let floor = |unit: f64| {
                    move |&part: &f64| shown(if part.abs() < 1e-12 * unit { 0.0 } else { part })
                };
                let parts = force.iter().map(floor(response.c_ext)).chain(
                    torque
                        .iter()
                        .map(floor(response.c_ext * response.volume_radius)),
                );
                table.push([sphere.to_string()].into_iter().chain(parts));
            }
            let more = if forces.len() > MOST_LISTED_FORCES {
                " --json gives those of all spheres."
            } else {
                ""
            };
            text += &format!("\n{table}\nForces and torques are over I·n/c.{more}\n");
        }
        text
    }

    pub fn notes(&self) -> Vec<String> {
        let largest = |value: &dyn Fn(&Response) -> Option<f64>| {
            let values = self
                .converged()
                .filter_map(|(row, response)| Some((value(response)?, row, response)));
            values.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let order = largest(&|response| response.order_change).map(|(change, row, _)| {
            let advice = if change > NOTABLE_CHANGE {
                format!(", at {}: raise --lmax", self.name(row))
            } else {
                String::new()
            };
            format!(
                "the last rise of the orders changes the results by at most {}%{advice}",
                rounded(100.0 * change, 2)
            )
        });
        let sampling = largest(&|response| Some(response.standard_error? / response.c_ext)).map(|(error, _, response)| {
            format!("{} incident directions sample the orientations, with a standard error under {}% of the extinction; --incidences takes more, or `exact`", response.incidences, rounded(100.0 * error, 2))
        });
        let params = &self.problem.params;
        let is_polarized =
            params.polarization != Default::default() && params.orientation != Orientation::Fixed;
        let light =
            is_polarized.then(|| "the mean over orientations is for unpolarised light".to_owned());
        order.into_iter().chain(sampling).chain(light).collect()
    }

    pub fn failure(&self) -> Option<String> {
        let failed = Vec::from_iter(
            self.rows
                .iter()
                .filter_map(|row| Some((row, row.fault.as_ref()?))),
        );
        let items = if self.sweep.runs > 1 {
            "runs"
        } else {
            "wavelengths"
        };
        let (row, fault) = failed.first()?;
        let verdict = if row.fields.is_some() {
            "did not converge"
        } else {
            "failed"
        };
        Some(format!(
            "the solve {verdict} at {} of {} {items}; at {}, {fault}",
            failed.len(),
            self.rows.len(),
            self.name(row)
        ))
    }
}
