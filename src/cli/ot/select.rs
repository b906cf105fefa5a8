//! `scicube ot select`

use super::map::Source;
use super::report::{Judging, ObjectiveName, error_text};
use clap::ValueEnum;
use scicube_cli::{Failure, Outcome, Session, values};
use scicube_core::Real;
use scicube_formats::output::Column;
use scicube_ot::{Goal, Method, Stop};
use serde_json::json;

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    Best,
    Greedy,
    Exhaustive,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The number of sensors or, with --use-costs, their total cost
    #[arg(long, value_name = "B", value_parser = values::upper_end)]
    budget: f64,
    /// Count each sensor's cost against the budget
    #[arg(long)]
    use_costs: bool,
    /// What to optimise
    #[arg(long, default_value = "union_error")]
    objective: ObjectiveName,
    /// best is greedy selection on two objectives, followed by swaps
    #[arg(long, default_value = "best")]
    method: MethodName,
    /// Sensors that come first, and count against the budget
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    require: Vec<usize>,
    /// Sensors that are never chosen
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    exclude: Vec<usize>,
    /// Stop once the objective is this good
    #[arg(long, value_name = "VALUE", value_parser = values::finite)]
    target: Option<f64>,
    /// Give only the sensors and the objective's own value
    #[arg(long)]
    no_report: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    source: Source,
}

impl Arguments {
    fn goal(&self) -> Goal {
        let mut goal = Goal::new(self.budget);
        (goal.use_costs, goal.objective, goal.target) =
            (self.use_costs, self.objective.into(), self.target);
        (goal.required, goal.excluded) = (self.require.clone(), self.exclude.clone());
        goal.method = match self.method {
            MethodName::Best => Method::Best,
            MethodName::Greedy => Method::Greedy,
            MethodName::Exhaustive => Method::Exhaustive,
        };
        goal
    }
}

pub fn run<F: Real>(arguments: &Arguments, mut session: Session) -> Outcome {
    if arguments.no_report && session.plot_path().is_some() {
        return Err(Failure::input(
            "--plot draws the report, so it does not go with --no-report",
        ));
    }
    let (given, goal, watch) = (
        arguments.source.read(&session)?,
        arguments.goal(),
        session.watch(),
    );
    let share = if arguments.no_report { 1.0 } else { 0.6 };
    let computed = session.timed(|device| -> Outcome<_> {
        let network = given.network::<F>(device, arguments.judging.rule())?;
        let selection = network.select(&goal, &watch.stage(0.0, share))?;
        let report = (!arguments.no_report).then(|| {
            arguments.judging.report(
                &given,
                &network,
                &selection.sensors,
                Some(&goal),
                &watch.stage(share, 1.0),
            )
        });
        Ok((selection, report.transpose()?))
    });
    let (selection, report) = computed.map_err(|failure| given.advise(failure))?;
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
            (fields["objective"], fields["cost"], fields["stop"]) = (
                json!(goal.objective),
                json!(selection.cost),
                json!(selection.stop),
            );
            report.add_fields(&mut fields);
            report.set_steps_table(&mut session)?;
            report.set_plot(&given, &mut session)?;
            text += &format!("\n{}", report.text(&given));
        }
        None => session.set_table(&[(
            "sensor",
            Column::Numbers(&Vec::from_iter(
                selection.sensors.iter().map(|&sensor| sensor as f64),
            )),
        )])?,
    }
    session.finish(fields, text)
}
