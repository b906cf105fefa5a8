//! `scicube mie`

mod arguments;
mod fields;
mod plot;
mod report;
mod sphere;
mod sweep;
pub(crate) mod values;

use crate::Solving;
use crate::files::{Jobs, Problem, Unit, tmatrix_bytes};
use arguments::{Cluster, Outputs, Run};
use fields::Asked;
use report::Report;
use scicube_cli::{Command, CommonFlags, Failure, Outcome, Program, Session};
use scicube_formats::output::{number_columns, table_bytes};
use sweep::Sweep;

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
            Job::Cluster(own) => {
                let problem = own.problem()?;
                solve(
                    1,
                    &|_| Ok(problem.clone()),
                    &own.solving,
                    &own.outputs,
                    session,
                )
            }
            Job::Run(own) => {
                let (jobs, overrides) = (
                    Jobs::read(&own.config, own.spheres.as_deref())?,
                    own.media.overrides(),
                );
                let problem = |run: usize| Ok(jobs.get(run)?.problem(&overrides)?);
                solve(jobs.count(), &problem, &own.solving, &own.outputs, session)
            }
        }
    }
}

/// `read` gives the problem of each of the `runs`.
fn solve(
    runs: usize,
    read: &dyn Fn(usize) -> Outcome<Problem>,
    solving: &Solving,
    outputs: &Outputs,
    mut session: Session,
) -> Outcome {
    outputs.claim(&session)?;
    let wants_pattern =
        outputs.pattern.is_some() || (session.wants_plot() && outputs.plane.is_none());
    let problem = |run: usize| {
        let mut problem = read(run)?;
        problem.params = solving.over(problem.params)?;
        if outputs.no_report {
            problem.params.asymmetry = false;
            problem.params.angles *= usize::from(wants_pattern);
        }
        (problem.params.keep_solutions, problem.params.tmatrix) =
            (false, outputs.tmatrix.is_some());
        Ok(problem)
    };
    let sweep = Sweep::new(
        runs,
        &problem,
        outputs.sharding.shard.unwrap_or_default(),
        &session,
    )?;
    let first = problem(sweep.first_run())?;
    let asked = Asked::new(outputs, &first, &sweep, session.wants_plot())?;
    let (rows, journal) = sweep.solve(&asked, outputs, &mut session)?;
    let report = Report::new(&first, &sweep, &rows);

    report
        .notes()
        .into_iter()
        .for_each(|note| session.note(note));
    asked.write(&rows, first.params.waves(), outputs, &mut session)?;
    session.set_numbers(&report.spectra())?;
    if let Some(path) = &outputs.pattern {
        session.add_file(
            path.clone(),
            table_bytes(path, &number_columns(&report.patterns()))?,
        );
    }
    let matrices = Vec::from_iter(
        report
            .converged()
            .flat_map(|(row, response)| Some((&row.optics, response.tmatrix.as_ref()?))),
    );
    if let Some(path) = outputs.tmatrix.as_ref().filter(|_| !matrices.is_empty()) {
        if first.unit.is_none() {
            session.note("the input's lengths have no unit, and the T-matrix's file calls it nm");
        }
        session.add_file(
            path.clone(),
            tmatrix_bytes(
                &first.spheres,
                &matrices,
                first.unit.unwrap_or(Unit::NANOMETRE),
            )?,
        );
    }
    if session.wants_plot() {
        let panels = match &asked.plane {
            Some(plane) => plot::field_map(&report, plane, &problem)?,
            None => plot::overview(&report),
        };
        if !panels.is_empty() {
            session.draw(panels.len().min(2), panels)?;
        }
    }
    session.finish(report.json(), report.text())?;
    journal.remove()?;
    report
        .failure()
        .map_or(Ok(()), |message| Err(Failure::other(message)))
}
