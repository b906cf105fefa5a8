//! Responses as text, JSON and tables. No number of a solve that did not converge is passed on.

use super::problem::Problem;
use crate::{Orientation, Response};
use scicube_cli::{Table, rounded};
use serde_json::{Value, json};

/// A change between orders that is worth a warning.
const NOTABLE_CHANGE: f64 = 0.01;
/// What still holds of a solve that did not converge.
const ABOUT_THE_SOLVE: [&str; 6] = [
    "wavelength",
    "order",
    "iterations",
    "residual",
    "converged",
    "incidences",
];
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

fn spectral_row(r: &Response) -> Vec<f64> {
    let found = [
        r.c_ext,
        r.c_sca,
        r.c_abs,
        r.q_ext,
        r.q_sca,
        r.q_abs,
        r.albedo,
        r.g.unwrap_or(f64::NAN),
    ];
    [
        &[r.wavelength][..],
        &if r.converged { found } else { [f64::NAN; 8] },
        &[r.order as f64, r.iterations as f64, r.residual],
    ]
    .concat()
}

pub fn spectra(responses: &[Response]) -> Columns {
    transposed(
        &SPECTRA,
        &Vec::from_iter(responses.iter().map(spectral_row)),
    )
}

pub fn patterns(responses: &[Response]) -> Columns {
    let mut names = Vec::from(
        [
            "wavelength",
            "angle",
            "phase_function",
            "linear_polarization",
            "circular_polarization",
        ]
        .map(String::from),
    );
    let mut rows = Vec::new();
    for response in responses.iter().filter(|response| response.converged) {
        let Some(pattern) = &response.pattern else {
            continue;
        };
        for (place, &angle) in pattern.angle.iter().enumerate() {
            let light = [
                response.wavelength,
                angle,
                pattern.phase_function[place],
                pattern.linear_polarization[place],
                pattern.circular_polarization[place],
            ];
            rows.push(
                [
                    &light[..],
                    pattern
                        .mueller
                        .get(place)
                        .map_or(&[][..], |matrix| matrix.as_flattened()),
                ]
                .concat(),
            );
        }
    }
    let entries = rows.first().map_or(0, |row| row.len() - names.len());
    names.extend((0..entries).map(|entry| format!("s{}{}", entry / 4 + 1, entry % 4 + 1)));
    transposed(&names, &rows)
}

pub fn json(problem: &Problem, responses: &[Response]) -> Value {
    let result = |response: &Response| {
        let mut object = json!(response);
        let fields = object.as_object_mut().into_iter().flatten();
        fields
            .filter(|(key, _)| !response.converged && !ABOUT_THE_SOLVE.contains(&key.as_str()))
            .for_each(|(_, value)| *value = Value::Null);
        object
    };
    json!({
        "unit": problem.unit.map(|unit| unit.to_string().replace('µ', "u")),
        "spheres": problem.spheres.len(),
        "volume_radius": problem.volume_radius(),
        "results": Vec::from_iter(responses.iter().map(result)),
    })
}

pub fn text(problem: &Problem, responses: &[Response]) -> String {
    let labels = [
        ("wavelength", ""),
        ("C_ext", "²"),
        ("C_sca", "²"),
        ("C_abs", "²"),
    ]
    .map(|(name, power)| problem.label(name, power));
    let others = [
        "Q_ext",
        "Q_sca",
        "Q_abs",
        "albedo",
        "g",
        "order",
        "iterations",
        "residual",
    ];
    let mut table = Table::new(&Vec::from_iter(
        labels.iter().map(String::as_str).chain(others),
    ));
    for response in responses {
        let found = spectral_row(response).into_iter().take(9).map(|number| {
            if number.is_nan() {
                "-".to_owned()
            } else {
                rounded(number, 6)
            }
        });
        let verdict = if response.converged {
            ""
        } else {
            " (not converged)"
        };
        table.push(found.chain([
            response.order.to_string(),
            response.iterations.to_string(),
            format!("{:.1e}{verdict}", response.residual),
        ]));
    }
    let unit = problem
        .unit
        .map_or("in the file's unit".to_owned(), |unit| unit.to_string());
    format!(
        "{table}\nQ is C/πa², where a = {} {unit} is the radius of one sphere with the volume of all {}.\n",
        rounded(problem.volume_radius(), 6),
        problem.spheres.len()
    )
}

pub fn notes(problem: &Problem, responses: &[Response]) -> Vec<String> {
    let largest = |value: &dyn Fn(&Response) -> Option<f64>| {
        let values = responses
            .iter()
            .filter(|response| response.converged)
            .filter_map(|response| Some((value(response)?, response)));
        values.max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let order = largest(&|response| response.order_change).map(|(change, response)| {
        let advice = if change > NOTABLE_CHANGE {
            format!(
                ", at the wavelength {}: raise --lmax",
                rounded(response.wavelength, 6)
            )
        } else {
            String::new()
        };
        format!(
            "two orders change the cross-sections by at most {}% of the extinction{advice}",
            rounded(100.0 * change, 2)
        )
    });
    let sampling = largest(&|response| Some(response.standard_error? / response.c_ext)).map(|(error, response)| {
        format!("{} incident directions sample the orientations, with a standard error under {}% of the extinction; --incidences takes more, or `exact`", response.incidences, rounded(100.0 * error, 2))
    });
    let is_polarized = problem.params.polarization != Default::default()
        && problem.params.orientation != Orientation::Fixed;
    order
        .into_iter()
        .chain(sampling)
        .chain(
            is_polarized.then(|| "the mean over orientations is for unpolarised light".to_owned()),
        )
        .collect()
}

pub fn unconverged(responses: &[Response]) -> Option<String> {
    let failed = Vec::from_iter(responses.iter().filter(|response| !response.converged));
    failed.first().map(|first| {
        format!(
            "the solve did not converge at {} of {} wavelengths; at {} the residual is {:.1e} after {} iterations. Raise --max-iterations, --memory or --tolerance, or use f64",
            failed.len(), responses.len(), rounded(first.wavelength, 6), first.residual, first.iterations
        )
    })
}
