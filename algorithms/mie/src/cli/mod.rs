//! `scicube mie`

mod arguments;
mod fields;
mod plot;
mod problem;
mod report;
mod sphere;
pub(crate) mod values;

use crate::{Fields, MieFields};
use arguments::{Cluster, Outputs, Run};
use fields::Asked;
use problem::Problem;
use scicube_cli::{Command, CommonFlags, Failure, Outcome, Program, Session};
use scicube_formats::output::{number_columns, table_bytes};

/// This crate's algorithms and commands.
pub fn program() -> Program {
    Program::from(crate::registry()).with_command::<Mie>("mie")
}

/// Scatter light from spheres: spectra, phase functions and fields
#[derive(clap::Args)]
struct Mie {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// One sphere, from its size parameter and its relative index
    Sphere(sphere::Arguments),
    /// A file of spheres, at one wavelength or many
    Cluster(Box<Cluster>),
    /// A YASF config or an MSTM 4 input, which the flags override
    Run(Box<Run>),
}

impl Command for Mie {
    fn run(self, flags: CommonFlags) -> Outcome {
        let session = Session::start(flags)?;
        crate::registry()
            .get("mie")?
            .require(session.device(), session.precision())?;
        match &self.job {
            Job::Sphere(arguments) => sphere::run(arguments, session),
            Job::Cluster(own) => solve(Problem::of_flags(own, &session)?, &own.outputs, session),
            Job::Run(own) => solve(Problem::of_job(own, &session)?, &own.outputs, session),
        }
    }
}

fn solve(mut problem: Problem, outputs: &Outputs, mut session: Session) -> Outcome {
    outputs.claim(&session)?;
    let asked = Asked::new(outputs, &problem, session.wants_plot())?;
    let wants_pattern =
        outputs.pattern.is_some() || (session.wants_plot() && asked.plane.is_none());
    if outputs.no_report {
        problem.params.asymmetry = false;
        problem.params.angles *= usize::from(wants_pattern);
    }
    problem.params.keep_solutions = false;
    let (places, watch) = (&asked.places, session.watch());
    let fields = if places.points.is_empty() && places.directions.is_empty() {
        let mut solver = session.open::<crate::Mie>(&problem.params, &problem.spheres)?;
        let responses = session.timed(|_| solver.run(&places.optics, &watch))?;
        responses.into_iter().map(Fields::from).collect()
    } else {
        let mut solver = session.open::<MieFields>(&problem.params, &problem.spheres)?;
        session.timed(|_| solver.run(places, &watch))?
    };
    let responses = Vec::from_iter(fields.iter().map(|own| own.response.clone()));

    for note in report::notes(&problem, &responses) {
        session.note(note);
    }
    asked.write(&fields, problem.params.waves(), outputs, &mut session)?;
    session.set_numbers(&report::spectra(&responses))?;
    if let Some(path) = &outputs.pattern {
        let table = table_bytes(path, &number_columns(&report::patterns(&responses)))?;
        session.add_file(path.clone(), table);
    }
    if session.wants_plot() {
        let panels = match &asked.plane {
            Some(plane) => plot::field_map(&problem, &fields, plane),
            None => plot::overview(&problem, &responses),
        };
        if !panels.is_empty() {
            session.draw(panels.len().min(2), panels)?;
        }
    }
    session.finish(
        report::json(&problem, &responses),
        report::text(&problem, &responses),
    )?;
    report::unconverged(&responses).map_or(Ok(()), |message| Err(Failure::other(message)))
}
