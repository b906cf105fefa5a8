//! `scicube ot locate` and `scicube ot next`

use super::map::{Given, Source};
use super::plot;
use crate::files::read_readings;
use crate::{Fix, Locate, Located, Locating, Readings, Waking};
use scicube_cli::{Outcome, Session, Table, rounded};
use scicube_core::Matrix;
use scicube_formats::output::Column;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MOST_PRINTED: usize = 20;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// A row for each transmission and a column for each sensor; an empty cell did not report, or was not heard if the survey has such cells
    #[arg(long, value_name = "FILE")]
    readings: PathBuf,
    #[command(flatten)]
    locating: Locating,
    #[command(flatten)]
    source: Source,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, mut_arg("top", |top| top.hide(true)))]
pub struct NextArguments {
    /// A row for each transmission and a column for each sensor; an empty cell is yet to be asked
    #[arg(long, value_name = "FILE")]
    readings: Option<PathBuf>,
    #[command(flatten)]
    locating: Locating,
    #[command(flatten)]
    waking: Waking,
    #[command(flatten)]
    source: Source,
}

/// With no file, nothing has been heard yet.
fn locate(
    given: &Given,
    path: Option<&Path>,
    params: Locating,
    session: &mut Session,
) -> Outcome<Located> {
    let params = Locating {
        keep_posterior: session.wants_plot(),
        ..params
    };
    let blame = |error| given.blame(error, path);
    let mut solver = session
        .open::<Locate>(&params, &given.surveyed)
        .map_err(blame)?;
    let readings = match path {
        Some(path) => read_readings(path, &given.columns, &params.subset)?,
        None => Readings {
            rows: Matrix::from_iter([vec![f64::NAN; given.surveyed.map.covariance.len()]]),
            ..Readings::default()
        },
    };
    let watch = session.watch();
    let found = session
        .timed(|_| solver.run(&readings, &watch))
        .map_err(blame)?;
    if let Some((row, sensor, value)) = found.outliers.first() {
        session.note(format!("{} readings lie far outside their sensor's levels, such as {value} from sensor {sensor} in row {row}. If that means \"not heard\", give --missing {value}", found.outliers.len()));
    }
    if let Some((used, logs)) = &found.ln_posterior {
        let marked = found
            .next
            .first()
            .map_or(&used[..], |next| next.sensor.as_slice());
        let shares = Vec::from_iter(logs.iter().map(|log| log.exp()));
        session.draw(
            1,
            vec![plot::over_locations(
                &given.surveyed.map,
                &shares,
                "probability",
                marked,
            )],
        )?;
    }
    Ok(found)
}

fn place_name(given: &Given, location: usize) -> String {
    given
        .labels
        .get(location)
        .map_or(location.to_string(), |label| {
            format!("{location} ({label})")
        })
}

fn fix_object(given: &Given, fix: &Fix) -> Value {
    let place = |&(location, probability): &(usize, f64)| json!({ "location": location, "label": given.labels.get(location), "position": given.surveyed.map.locations.as_ref().map(|places| places[location]), "probability": probability });
    let mut object = place(&fix.best[0]);
    object["mean"] = json!(fix.mean);
    object["misfit"] = json!(fix.misfit);
    object["top"] = fix.best.iter().map(place).collect();
    object
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let given = arguments.source.read(&session)?;
    let fixes = locate(
        &given,
        Some(&arguments.readings),
        arguments.locating.clone(),
        &mut session,
    )?
    .fixes;
    let column = |value: &dyn Fn(&Fix) -> f64| Vec::from_iter(fixes.iter().map(value));
    let mut numbers = vec![
        ("location", column(&|fix| fix.best[0].0 as f64)),
        ("probability", column(&|fix| fix.best[0].1)),
        ("misfit", column(&|fix| fix.misfit)),
    ];
    if let Some(places) = &given.surveyed.map.locations {
        numbers.extend(
            (0..)
                .zip(["x", "y", "z"])
                .map(|(axis, name)| (name, column(&|fix| places[fix.best[0].0][axis]))),
        );
        numbers.extend(
            (0..)
                .zip(["mean_x", "mean_y", "mean_z"])
                .map(|(axis, name)| {
                    (
                        name,
                        column(&|fix| fix.mean.map_or(f64::NAN, |mean| mean[axis])),
                    )
                }),
        );
    }
    let labels: Option<Vec<_>> = fixes
        .iter()
        .map(|fix| given.labels.get(fix.best[0].0).cloned())
        .collect();
    session.set_table(&Vec::from_iter(
        numbers
            .iter()
            .map(|(name, values)| (*name, Column::Numbers(values)))
            .chain(
                labels
                    .as_ref()
                    .map(|labels| ("label", Column::Text(labels))),
            ),
    ))?;

    let mut table = Table::new(&[
        "row",
        "location",
        "probability",
        "mean position",
        "misfit",
        "runners-up",
    ]);
    for (row, fix) in fixes.iter().enumerate().take(MOST_PRINTED) {
        let mean = fix.mean.map_or("-".to_owned(), |mean| {
            Vec::from_iter(
                mean.iter()
                    .take(if mean[2] == 0.0 { 2 } else { 3 })
                    .map(|&value| rounded(value, 5)),
            )
            .join(", ")
        });
        let others = Vec::from_iter(fix.best[1..].iter().map(|&(location, probability)| {
            format!("{}: {probability:.3}", place_name(&given, location))
        }));
        table.push([
            row.to_string(),
            place_name(&given, fix.best[0].0),
            format!("{:.4}", fix.best[0].1),
            mean,
            rounded(fix.misfit, 3),
            others.join(", "),
        ]);
    }
    let more = if fixes.len() > MOST_PRINTED {
        format!(
            "and {} more rows; --out or --json gives them all\n",
            fixes.len() - MOST_PRINTED
        )
    } else {
        String::new()
    };
    session.finish(
        json!({ "results": Vec::from_iter(fixes.iter().map(|fix| fix_object(&given, fix))) }),
        format!("{table}{more}"),
    )
}

pub fn next(arguments: &NextArguments, mut session: Session) -> Outcome {
    let given = arguments.source.read(&session)?;
    let params = Locating {
        waking: Some(arguments.waking.clone()),
        ..arguments.locating.clone()
    };
    let Located { fixes, next, .. } =
        locate(&given, arguments.readings.as_deref(), params, &mut session)?;
    if let Some(row) = next.iter().position(|own| own.sensor.is_none()) {
        session.note(format!(
            "for row {row}, no further sensor would tell anything"
        ));
    }
    let sensors = next
        .iter()
        .map(|own| own.sensor.map_or(f64::NAN, |sensor| sensor as f64));
    session.set_numbers(&[
        ("sensor", Vec::from_iter(sensors)),
        ("bits", next.iter().map(|own| own.bits).collect()),
    ])?;
    let mut table = Table::new(&["row", "wake", "bits", "likeliest so far", "probability"]);
    let mut results = Vec::new();
    for (row, (fix, next)) in fixes.iter().zip(&next).enumerate() {
        let (location, probability) = fix.best[0];
        let mut result = json!(next);
        result["location"] = location.into();
        result["probability"] = probability.into();
        results.push(result);
        table.push([
            row.to_string(),
            next.sensor
                .map_or("none".to_owned(), |sensor| given.sensor_name(sensor)),
            format!("{:.4}", next.bits),
            place_name(&given, location),
            format!("{probability:.4}"),
        ]);
    }
    session.finish(json!({ "results": results }), table)
}
