//! `scicube ot locate` and `scicube ot next`

use super::map::{Given, Source};
use super::plot::{self, Layer};
use crate::files::read_readings;
use crate::{Fix, Locate, Located, Locating, Readings, Validation, Waking};
use scicube_cli::{Outcome, Session, Table, rounded};
use scicube_core::Matrix;
use scicube_formats::output::Column;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MOST_PRINTED: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
struct Options {
    /// Use only the readings of these sensors, by name or number
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    subset: Vec<String>,
    #[command(flatten)]
    locating: Locating,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// A row for each transmission and a column for each sensor; an empty cell did not report, or was not heard if the survey has such cells
    #[arg(long, value_name = "FILE")]
    readings: PathBuf,
    #[command(flatten)]
    options: Options,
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
    options: Options,
    /// Sensors, by name or number, that cannot be woken
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    exclude: Vec<String>,
    #[command(flatten)]
    source: Source,
}

/// With no file, nothing has been heard yet.
fn locate(
    given: &Given,
    path: Option<&Path>,
    options: &Options,
    waking: Option<Waking>,
    session: &mut Session,
) -> Outcome<Located> {
    let params = Locating {
        keep_posterior: session.wants_plot(),
        subset: given.columns.find(&options.subset)?,
        waking,
        ..options.locating.clone()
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
    if let Some(own) = found.calibration.filter(|own| own.offset != 0.0) {
        let scatter = match own.offset_scatter {
            0.0 => String::new(),
            scatter => format!(" ± {} from row to row", rounded(scatter, 2)),
        };
        session.note(format!(
            "the readings differ from the survey's levels by {}{scatter}, which is allowed for",
            rounded(own.offset, 2)
        ));
    }
    if let Some((used, logs)) = &found.ln_posterior {
        let marked = found
            .next
            .first()
            .map_or(&used[..], |next| next.sensor.as_slice());
        let shares = Vec::from_iter(logs.iter().map(|log| log.exp()));
        let (map, winner) = (&given.surveyed.map, found.fixes[0].best[0].0);
        let truth = readings
            .truths
            .first()
            .copied()
            .flatten()
            .zip(map.locations.as_ref());
        let layer = Layer {
            name: "probability".to_owned(),
            values: &shares,
            sensors: marked,
            winner: Some(winner),
            truth: truth.and_then(|(truth, places)| match truth.position {
                Some([x, y, z]) if z.is_nan() => Some([x, y, places[winner][2]]),
                position => position.or(truth.location.map(|own| places[own])),
            }),
        };
        let panels = plot::over_locations(map, &layer);
        session.draw(panels.len().min(2), panels)?;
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

fn validation_text(own: &Validation, unit: &str) -> String {
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let mut text = format!(
        "\nOf {} rows with a true place, {} are right, at a mean probability of {:.3}.\n",
        own.rows,
        percent(own.accuracy),
        own.mean_probability
    );
    if let Some(share) = own.confident_accuracy {
        text += &format!(
            "Of the {} with a probability over 0.9, {} are right.\n",
            own.confident_rows,
            percent(share)
        );
    }
    let distances = [
        own.error_distance,
        own.median_error_distance,
        own.error_distance_of_mean,
    ];
    if let [Some(mean), Some(median), Some(of_mean)] =
        distances.map(|own| own.map(|own| rounded(own, 3)))
    {
        text += &format!(
            "The mean error is {mean}{unit} (median {median}{unit}), and that of the mean position {of_mean}{unit}.\n"
        );
    }
    if let Some(share) = own.floor_accuracy {
        text += &format!("{} are on the right floor.\n", percent(share));
    }
    text
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let given = arguments.source.read(&mut session)?;
    let Located {
        fixes,
        calibration,
        validation,
        ..
    } = locate(
        &given,
        Some(&arguments.readings),
        &arguments.options,
        None,
        &mut session,
    )?;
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
    let errors = validation.iter().filter(|own| own.error_distance.is_some());
    let errors = errors
        .map(|own| Vec::from_iter(own.errors.iter().map(|own| own.unwrap_or(f64::NAN))))
        .next();
    session.set_table(&Vec::from_iter(
        numbers
            .iter()
            .map(|(name, values)| (*name, Column::Numbers(values)))
            .chain(
                labels
                    .as_ref()
                    .map(|labels| ("label", Column::Text(labels))),
            )
            .chain(
                errors
                    .as_ref()
                    .map(|own| ("error_distance", Column::Numbers(own))),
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
        // Degrees and projected coordinates need their digits.
        let is_far = fix
            .mean
            .is_some_and(|mean| mean[0].abs().max(mean[1].abs()) > 1e3);
        let digits = if given.surveyed.map.in_degrees || is_far {
            8
        } else {
            5
        };
        let mean = fix.mean.map_or("-".to_owned(), |mean| {
            Vec::from_iter(
                mean.iter()
                    .take(if mean[2] == 0.0 { 2 } else { 3 })
                    .map(|&value| rounded(value, digits)),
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
    let mut fields =
        json!({ "results": Vec::from_iter(fixes.iter().map(|fix| fix_object(&given, fix))) });
    let mut text = format!("{table}{more}");
    if let Some(own) = calibration {
        fields["calibration"] = json!(own);
    }
    if let Some(own) = validation {
        text += &validation_text(&own, given.unit());
        fields["validation"] = json!(own);
    }
    session.finish(fields, text)
}

pub fn next(arguments: &NextArguments, mut session: Session) -> Outcome {
    let given = arguments.source.read(&mut session)?;
    let waking = Waking {
        exclude: given.columns.find(&arguments.exclude)?,
    };
    let path = arguments.readings.as_deref();
    let Located { fixes, next, .. } =
        locate(&given, path, &arguments.options, Some(waking), &mut session)?;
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
