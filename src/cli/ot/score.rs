//! `scicube ot score`

use super::map::Source;
use super::report::{Judging, ObjectiveName};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::Real;
use scicube_formats::output::Column;
use serde_json::json;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The sensors [default: all]
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    subset: Vec<usize>,
    /// Write this objective's term for every pair of locations to --out, in place of each location's accuracy
    #[arg(long, value_name = "OBJECTIVE")]
    matrix: Option<ObjectiveName>,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    source: Source,
}

pub fn run<F: Real>(arguments: &Arguments, mut session: Session) -> Outcome {
    if arguments.matrix.is_some() && !session.wants_table() {
        return Err(Failure::input(
            "--matrix needs --out, the file to write it to",
        ));
    }
    let (given, watch) = (arguments.source.read(&session)?, session.watch());
    let sensors = if arguments.subset.is_empty() {
        Vec::from_iter(0..given.map.covariance.len())
    } else {
        arguments.subset.clone()
    };
    let computed = session.timed(|device| -> Outcome<_> {
        let network = given.network::<F>(device, arguments.judging.rule())?;
        let matrix = arguments
            .matrix
            .map(|objective| network.matrix(&sensors, objective.into()))
            .transpose()?;
        Ok((
            matrix,
            arguments
                .judging
                .report(&given, &network, &sensors, None, &watch)?,
        ))
    });
    let (matrix, report) = computed.map_err(|failure| given.advise(failure))?;
    let locations = 0..given.map.means.len();
    let columns: Vec<(String, Vec<f64>)> = match matrix {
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
            ("accuracy".to_owned(), report.by_location().to_vec()),
        ],
    };
    session.set_table(&Vec::from_iter(
        columns
            .iter()
            .map(|(name, values)| (name.as_str(), Column::Numbers(values))),
    ))?;
    report.set_plot(&given, &mut session)?;
    let mut fields = json!({ "subset": sensors });
    report.add_fields(&mut fields);
    session.finish(fields, report.text(&given))
}
