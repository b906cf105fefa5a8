//! `scicube mie`

mod arguments;
mod fields;
mod plot;
mod problem;
mod report;
mod sphere;
mod values;

use arguments::{Cluster, Outputs, Run};
use fields::Places;
use problem::Problem;
use scicube_cli::{CommonFlags, Failure, Outcome, Session, figure};
use scicube_core::{Real, with_precision};
use scicube_formats::output::table_bytes;
use scicube_mie::Plan;

#[derive(clap::Subcommand)]
pub enum Command {
    /// One sphere, from its size parameter and its relative index
    Sphere(sphere::Arguments),
    /// A file of spheres, at one wavelength or many
    Cluster(Box<Cluster>),
    /// A YASF config or an MSTM 4 input, which the flags override
    Run(Box<Run>),
}

impl Command {
    pub fn run(self, common: CommonFlags) -> Outcome {
        let session = Session::start(common)?;
        with_precision!(session.precision(), F for scicube_mie::Mie => match &self {
            Self::Sphere(arguments) => sphere::run(arguments, session),
            Self::Cluster(arguments) => solve::<F>(Problem::of_flags(arguments, &session)?, &arguments.outputs, session),
            Self::Run(arguments) => solve::<F>(Problem::of_job(arguments, &session)?, &arguments.outputs, session),
        })
    }
}

fn solve<F: Real>(mut problem: Problem, outputs: &Outputs, mut session: Session) -> Outcome {
    outputs.claim(&session)?;
    let places = Places::new(outputs, &problem, session.plot_path().is_some())?;
    let wants_pattern =
        outputs.pattern.is_some() || (session.plot_path().is_some() && places.plane.is_none());
    if outputs.no_report {
        problem.params.asymmetry = false;
        problem.params.angles *= usize::from(wants_pattern);
    }
    problem.params.keep_solutions = !places.is_empty();
    let (plan, watch) = (
        Plan::<F>::new(session.device(), &problem.spheres, &problem.params)?,
        session.watch(),
    );
    let solving = if places.is_empty() { 1.0 } else { 0.7 };
    let (responses, fields) = session.timed(|device| {
        let responses = plan.run(&problem.optics, &watch.stage(0.0, solving))?;
        places
            .fields::<F>(device, &responses, &watch.stage(solving, 1.0))
            .map(|fields| (responses, fields))
    })?;

    report::notes(&problem, &responses)
        .into_iter()
        .for_each(|note| session.note(note));
    places.write(&fields, outputs, &mut session)?;
    session.set_table(&report::borrowed(&report::spectra(&responses)))?;
    if let Some(path) = &outputs.pattern {
        session.add_file(
            path.clone(),
            table_bytes(path, &report::borrowed(&report::patterns(&responses)))?,
        );
    }
    if let Some(path) = session.plot_path() {
        let panels = match &places.plane {
            Some(plane) => plot::field_map(&problem, &responses, plane, &fields.near),
            None => plot::overview(&problem, &responses),
        };
        if !panels.is_empty() {
            let image = figure::render(path, panels.len().min(2), panels)?;
            session.set_plot(image);
        }
    }
    session.finish(
        report::json(&problem, &responses),
        report::text(&problem, &responses),
    )?;
    report::unconverged(&responses).map_or(Ok(()), |message| Err(Failure::other(message)))
}
