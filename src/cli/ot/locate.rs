//! `scicube ot locate` and `scicube ot next`

use super::map::{Given, Source};
use super::plot;
use scicube_cli::{Failure, Outcome, Session, Table, figure, rounded};
use scicube_core::Real;
use scicube_formats::output::Column;
use scicube_formats::radio::read_readings;
use scicube_ot::{Fix, Rule};
use serde_json::{Value, json};
use std::path::PathBuf;

const MOST_PRINTED: usize = 20;
/// A reading this many deviations outside a sensor's levels is pointed out.
const WILD: f64 = 10.0;
/// Less than this many bits is rounding.
const LEAST_BITS: f64 = 1e-5;

#[derive(clap::Args)]
struct Readings {
    /// A row for each transmission and a column for each sensor; an empty cell did not report, or for locate was not heard if the survey has such cells
    #[arg(long, value_name = "FILE")]
    readings: PathBuf,
    /// Use only these sensors' readings
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    subset: Vec<usize>,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    readings: Readings,
    /// The likeliest locations listed for each row
    #[arg(long, default_value_t = 3, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    #[command(flatten)]
    source: Source,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, mut_arg("readings", |arg| arg.required(false)))]
pub struct NextArguments {
    #[command(flatten)]
    readings: Option<Readings>,
    /// Sensors that cannot be woken
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    exclude: Vec<usize>,
    #[command(flatten)]
    source: Source,
}

fn check_sensors(given: &Given, sensors: &[usize]) -> Outcome {
    match sensors
        .iter()
        .find(|&&sensor| sensor >= given.map.covariance.len())
    {
        Some(sensor) => Err(Failure::input(format!(
            "there is no sensor {sensor}: the map has {}, numbered from 0",
            given.map.covariance.len()
        ))),
        None => Ok(()),
    }
}

impl Readings {
    /// The map must have passed its checks. If the readings are not `complete`, an empty cell is yet to be asked.
    fn read(&self, given: &Given, complete: bool, session: &Session) -> Outcome<Vec<Vec<f64>>> {
        check_sensors(given, &self.subset)?;
        let map = &given.map;
        let file = read_readings(&self.readings, &given.columns, &self.subset)?;
        let mut rows = file.rows;
        let is_asked = Vec::from_iter(
            file.is_listed
                .iter()
                .map(|&is_listed| is_listed && complete),
        );
        given.not_heard.fill(map, &mut rows, &is_asked);
        let (floor, mut wild) = (map.floor.unwrap_or(f64::MIN), Vec::new());
        for (sensor, covariances) in map.covariance.iter().enumerate() {
            let [low, high] = map
                .means
                .iter()
                .map(|row| row[sensor].max(floor))
                .fold([f64::MAX, f64::MIN], |[low, high], level| {
                    [low.min(level), high.max(level)]
                });
            let (slack, is_used) = (
                WILD * covariances[sensor].sqrt(),
                self.subset.is_empty() || self.subset.contains(&sensor),
            );
            for (number, row) in rows.iter_mut().enumerate() {
                if !is_used {
                    row[sensor] = f64::NAN;
                } else if !row[sensor].is_nan()
                    && !(low - slack..=high + slack).contains(&row[sensor].max(floor))
                {
                    wild.push((number, sensor, row[sensor]));
                }
            }
        }
        if let Some((row, sensor, value)) = wild.first() {
            session.note(format!("{} readings lie far outside their sensor's levels, such as {value} from sensor {sensor} in row {row}. If that means \"not heard\", give --missing {value}", wild.len()));
        }
        Ok(rows)
    }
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
    let place = |&(location, probability): &(usize, f64)| json!({ "location": location, "label": given.labels.get(location), "position": given.map.locations.as_ref().map(|places| places[location]), "probability": probability });
    let mut object = place(&fix.best[0]);
    (object["mean"], object["misfit"], object["top"]) = (
        json!(fix.mean),
        json!(fix.misfit),
        fix.best.iter().map(place).collect(),
    );
    object
}

fn set_plot(
    given: &Given,
    ln_posterior: &[f64],
    sensors: &[usize],
    session: &mut Session,
) -> Outcome {
    if let Some(path) = session.plot_path() {
        let panel = plot::over_locations(
            &given.map,
            &Vec::from_iter(ln_posterior.iter().map(|log| log.exp())),
            "probability",
            sensors,
        );
        let image = figure::render(path, 1, vec![panel])?;
        session.set_plot(image);
    }
    Ok(())
}

pub fn run<F: Real>(arguments: &Arguments, mut session: Session) -> Outcome {
    let (given, watch) = (arguments.source.read(&session)?, session.watch());
    let network = given.network::<F>(session.device(), Rule::Ml)?;
    let rows = arguments.readings.read(&given, true, &session)?;
    let fixes = session
        .timed(|_| network.locate(&rows, arguments.top as usize, &watch))
        .map_err(|error| given.advise(error.into()))?;
    if let Some(first) = rows.first().filter(|_| session.plot_path().is_some()) {
        set_plot(
            &given,
            &network.ln_posterior(first)?,
            &Vec::from_iter((0..first.len()).filter(|&sensor| !first[sensor].is_nan())),
            &mut session,
        )?;
    }
    let column = |value: &dyn Fn(&Fix) -> f64| Vec::from_iter(fixes.iter().map(value));
    let mut numbers = vec![
        ("location", column(&|fix| fix.best[0].0 as f64)),
        ("probability", column(&|fix| fix.best[0].1)),
        ("misfit", column(&|fix| fix.misfit)),
    ];
    if let Some(places) = &given.map.locations {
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

pub fn next<F: Real>(arguments: &NextArguments, mut session: Session) -> Outcome {
    let (given, watch) = (arguments.source.read(&session)?, session.watch());
    let network = given.network::<F>(session.device(), Rule::Ml)?;
    check_sensors(&given, &arguments.exclude)?;
    let rows = match &arguments.readings {
        Some(readings) => readings.read(&given, false, &session)?,
        None => vec![vec![f64::NAN; given.map.covariance.len()]],
    };
    let computed = session.timed(|_| {
        let informed = |(number, row): (usize, &Vec<f64>)| {
            watch
                .report(number as f64 / rows.len() as f64)
                .and_then(|()| network.information(row))
        };
        Ok::<_, scicube_core::Error>((
            network.locate(&rows, 1, &watch.standstill())?,
            rows.iter()
                .enumerate()
                .map(informed)
                .collect::<Result<Vec<_>, _>>()?,
        ))
    });
    let (fixes, information) = computed.map_err(|error| given.advise(error.into()))?;
    let best = |bits: &Vec<Option<f64>>| {
        let open = bits
            .iter()
            .enumerate()
            .filter_map(|(sensor, bits)| Some((sensor, (*bits)?)))
            .filter(|(sensor, bits)| *bits > LEAST_BITS && !arguments.exclude.contains(sensor));
        open.min_by(|a, b| b.1.total_cmp(&a.1))
    };
    let choices = Vec::from_iter(information.iter().map(best));
    if let Some(row) = choices.iter().position(Option::is_none) {
        session.note(format!(
            "for row {row}, no further sensor would tell anything"
        ));
    }
    if let Some(first) = rows.first().filter(|_| session.plot_path().is_some()) {
        set_plot(
            &given,
            &network.ln_posterior(first)?,
            &Vec::from_iter(choices[0].map(|choice| choice.0)),
            &mut session,
        )?;
    }
    let (sensors, bits): (Vec<_>, Vec<_>) = choices
        .iter()
        .map(|choice| choice.map_or((f64::NAN, 0.0), |(sensor, bits)| (sensor as f64, bits)))
        .unzip();
    session.set_table(&[
        ("sensor", Column::Numbers(&sensors)),
        ("bits", Column::Numbers(&bits)),
    ])?;
    let (mut table, mut results) = (
        Table::new(&["row", "wake", "bits", "likeliest so far", "probability"]),
        Vec::new(),
    );
    for (row, ((fix, choice), information)) in
        fixes.iter().zip(&choices).zip(&information).enumerate()
    {
        results.push(json!({ "sensor": choice.map(|own| own.0), "bits": bits[row], "information_bits": information, "location": fix.best[0].0, "probability": fix.best[0].1 }));
        table.push([
            row.to_string(),
            choice.map_or("none".to_owned(), |own| given.sensor_name(own.0)),
            format!("{:.4}", bits[row]),
            place_name(&given, fix.best[0].0),
            format!("{:.4}", fix.best[0].1),
        ]);
    }
    session.finish(json!({ "results": results }), table)
}
