//! `scicube ot select`

use super::map::Source;
use super::report::error_text;
use crate::{Goal, Judging, Params, ScoreParams, Scoring, SensorSelection, Stop};
use scicube_cli::{Failure, Outcome, Session};
use serde_json::json;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    goal: Goal,
    /// Sensors, by name or number, that come first and count against the budget
    #[arg(
        id = "required",
        long = "require",
        value_name = "I,J",
        value_delimiter = ','
    )]
    required: Vec<String>,
    /// Sensors that are never chosen
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Give only the sensors and the objective's own value
    #[arg(long)]
    no_report: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    source: Source,
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    if arguments.no_report && session.wants_plot() {
        return Err(Failure::input(
            "--plot draws the report, so it does not go with --no-report",
        ));
    }
    let (given, judging) = (arguments.source.read(&mut session)?, &arguments.judging);
    let goal = &Goal {
        objective: arguments.goal.objective.on(&given.surveyed.map),
        required: given.columns.find(&arguments.required)?,
        excluded: given.columns.find(&arguments.exclude)?,
        ..arguments.goal.clone()
    };
    let map = &given.surveyed.map;
    let (precision, watch) = (session.precision(), session.watch());
    let share = if arguments.no_report { 1.0 } else { 0.6 };
    let params = Params {
        goal: goal.clone(),
        rule: judging.rule,
    };
    let mut selecting = session.open::<SensorSelection>(&params, &())?;
    let computed = session.timed(|selector| {
        let selection = selecting.run(map, &watch.stage(0.0, share))?;
        let params = ScoreParams {
            subset: Some(selection.sensors.clone()),
            judging: *judging,
            goal: Some(goal.clone()),
            matrix: None,
        };
        let report = || {
            selector
                .open::<Scoring>(precision, &params, &())?
                .run(map, &watch.stage(share, 1.0))
        };
        Ok((selection, (!arguments.no_report).then(report).transpose()?))
    });
    let (selection, report) = computed.map_err(|error| given.blame(error, None))?;
    let count = selection.sensors.len();
    match selection.stop {
        Stop::NoGain => session.note(format!("selection stopped at {count} sensors, within the budget: no other improves {}", goal.objective)),
        Stop::NoSensors => session.note(format!("selection stopped at {count} sensors, within the budget: there are no more to choose from")),
        Stop::Target => session.note(format!("the target is reached with {count} sensors")),
        _ if goal.target.is_some() => session.note("the budget ran out before the target was reached"),
        _ => {}
    }
    let mut fields = json!({ "selected": selection.sensors });
    fields[goal.objective.to_string()] = json!(selection.score.value);
    let names = Vec::from_iter(selection.sensors.iter().map(ToString::to_string)).join(",");
    let cost = if goal.use_costs {
        format!(
            ", for a cost of {}",
            scicube_cli::rounded(selection.cost, 6)
        )
    } else {
        String::new()
    };
    let mut text = format!(
        "selected {}{cost}: {} is {}\n",
        if count == 0 { "none" } else { &names },
        goal.objective,
        error_text(&selection.score)
    );
    match report {
        Some(report) => {
            fields["objective"] = json!(goal.objective);
            let names = selection
                .sensors
                .iter()
                .map(|&own| given.columns.names().get(own));
            fields["selected_names"] = json!(names.collect::<Option<Vec<_>>>());
            fields["cost"] = json!(selection.cost);
            fields["stop"] = json!(selection.stop);
            report.add_fields(&mut fields);
            report.set_steps_table(&mut session)?;
            report.set_plot(&given, &mut session)?;
            text += &format!("\n{}", report.text(&given));
        }
        None => {
            let sensors = selection.sensors.iter().map(|&sensor| sensor as f64);
            session.set_numbers(&[("sensor", Vec::from_iter(sensors))])?;
        }
    }
    session.finish(fields, text)
}
