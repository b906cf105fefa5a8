//! `scicube ot score`

use super::map::Source;
use crate::{Judging, Objective, ScoreParams, Scoring};
use scicube_cli::{Failure, Outcome, Session};
use serde_json::json;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The sensors, by name or number [default: all]
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    subset: Option<Vec<String>>,
    /// Write this objective's term for every pair of locations to --out, in place of each location's accuracy
    #[arg(long, value_name = "OBJECTIVE")]
    matrix: Option<Objective>,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    source: Source,
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    if arguments.matrix.is_some() && !session.wants_table() {
        return Err(Failure::input(
            "--matrix needs --out, the file to write it to",
        ));
    }
    let given = arguments.source.read(&mut session)?;
    let params = ScoreParams {
        subset: arguments
            .subset
            .as_ref()
            .map(|own| given.columns.find(own))
            .transpose()?,
        judging: arguments.judging,
        goal: None,
        matrix: arguments.matrix,
    };
    let mut solver = session.open::<Scoring>(&params, &())?;
    let (map, watch) = (&given.surveyed.map, session.watch());
    let report = session
        .timed(|_| solver.run(map, &watch))
        .map_err(|error| given.blame(error, None))?;
    let errors = report.simulation.error_by_location.clone();
    let locations = 0..map.means.len();
    let columns: Vec<(String, Vec<f64>)> = match &report.matrix {
        Some(matrix) => locations
            .map(|column| {
                (
                    format!("location_{column}"),
                    matrix.iter().map(|row| row[column]).collect(),
                )
            })
            .collect(),
        None => vec![
            (
                "location".to_owned(),
                locations.map(|location| location as f64).collect(),
            ),
            ("accuracy".to_owned(), report.simulation.by_location.clone()),
        ]
        .into_iter()
        .chain(errors.map(|own| ("error_distance".to_owned(), own)))
        .collect(),
    };
    session.set_numbers(&columns)?;
    report.set_plot(&given, &mut session)?;
    let mut fields = json!({ "subset": report.sensors });
    report.add_fields(&mut fields);
    session.finish(fields, report.text(&given))
}
