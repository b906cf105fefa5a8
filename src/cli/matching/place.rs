//! `scicube match place`

use super::band::{Band, F_HIGH, F_LOW};
use super::inputs::read_binaries;
use super::plot;
use super::verify::parameter_columns;
use crate::cli::batch::{Partial, Resuming};
use scicube_cli::{Failure, Outcome, Session, figure, values};
use scicube_core::Real;
use scicube_formats::gravitational::{Parameters, bank_bytes};
use scicube_formats::output::{Column, check_destination, table_bytes};
use scicube_match::{Approximant, Binary, Params, Placement, Plan, Region};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The placement is saved this often, while that takes under a thirtieth of the time.
const SAVING_INTERVAL: Duration = Duration::from_millis(500);
const WORK_PER_SAVING: u32 = 30;

fn range(text: &str) -> Result<[f64; 2], &'static str> {
    match Vec::from_iter(text.split(',').map(|part| {
        part.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }))[..]
    {
        [Some(low), Some(high)] => Ok([low, high]),
        _ => Err("a range is MIN,MAX"),
    }
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// In solar masses
    #[arg(long, value_name = "MIN,MAX", value_parser = range, required_unless_present = "proposals")]
    mass1: Option<[f64; 2]>,
    /// [default: as --mass1]
    #[arg(long, value_name = "MIN,MAX", value_parser = range, requires = "mass1")]
    mass2: Option<[f64; 2]>,
    /// Of both bodies, along the orbit's axis
    #[arg(long, default_value = "0,0", value_name = "MIN,MAX", allow_hyphen_values = true, value_parser = range)]
    spin: [f64; 2],
    /// In place of --spin, for bodies below --ns-bh-boundary-mass
    #[arg(long, value_name = "MIN,MAX", allow_hyphen_values = true, value_parser = range)]
    ns_spin: Option<[f64; 2]>,
    /// See --ns-spin
    #[arg(long, default_value_t = 3.0, value_name = "M", requires = "ns_spin", value_parser = values::positive)]
    ns_bh_boundary_mass: f64,
    /// A further limit
    #[arg(long, value_name = "MIN,MAX", value_parser = range)]
    total_mass: Option<[f64; 2]>,
    /// A further limit
    #[arg(long, value_name = "MIN,MAX", value_parser = range)]
    chirp_mass: Option<[f64; 2]>,
    /// A further limit, on the heavier mass over the lighter
    #[arg(long, value_name = "MIN,MAX", value_parser = range)]
    mass_ratio: Option<[f64; 2]>,
    /// Try these in order, in place of random proposals
    #[arg(long, alias = "trial-waveforms", value_name = "FILE", conflicts_with_all = ["mass1", "spin", "ns_spin", "total_mass", "chirp_mass", "mass_ratio", "max_proposals"])]
    proposals: Option<PathBuf>,
    /// A proposal that matches a template this well is dropped
    #[arg(long, alias = "match-min", default_value_t = 0.97, value_name = "M", value_parser = values::positive)]
    minimal_match: f64,
    /// Stop when the last ten templates took this many proposals each
    #[arg(long, default_value_t = 1000.0, value_name = "N", value_parser = values::positive)]
    convergence_threshold: f64,
    /// Stop after the batch that passes this many; --resume goes on
    #[arg(long, value_name = "N")]
    max_proposals: Option<u64>,
    /// Of the proposals
    #[arg(long, default_value_t = 0, value_name = "S")]
    seed: u64,
    /// Start from this bank's templates
    #[arg(long, alias = "bank-seed", value_name = "FILE")]
    seed_bank: Option<PathBuf>,
    /// Match each proposal with every template, with no screen
    #[arg(long)]
    exhaustive: bool,
    #[command(flatten)]
    band: Band,
    #[command(flatten)]
    resuming: Resuming,
}

impl Arguments {
    fn region(&self, session: &Session) -> Outcome<Option<Region>> {
        let Some(mass1) = self.mass1 else {
            return Ok(None);
        };
        if self.band.approximant.is_none() {
            session.note("the templates are IMRPhenomD; --approximant chooses another model");
        }
        let mut region = Region::new(
            self.band.approximant.unwrap_or(Approximant::ImrPhenomD),
            [mass1, self.mass2.unwrap_or(mass1)],
            self.spin,
        );
        region.light_spin = self.ns_spin.map(|spin| (self.ns_bh_boundary_mass, spin));
        (region.total_mass, region.chirp_mass, region.mass_ratio) =
            (self.total_mass, self.chirp_mass, self.mass_ratio);
        region.check()?;
        Ok(Some(region))
    }
}

fn encode(path: &Path, templates: &[Binary], f_low: f64) -> Outcome<Vec<u8>> {
    let (starts, models): (Vec<_>, Vec<_>) = templates
        .iter()
        .map(|template| {
            (
                template.f_lower.max(f_low),
                template.approximant.to_string(),
            )
        })
        .unzip();
    if check_destination(path, &["csv", "npy"]).is_ok() {
        let mut numbers = parameter_columns(templates);
        numbers.extend([("lambda1", 0), ("lambda2", 1)].map(|(name, body)| {
            (
                name,
                templates
                    .iter()
                    .map(|template| template.lambdas[body])
                    .collect(),
            )
        }));
        let columns = numbers
            .iter()
            .map(|(name, numbers)| (*name, Column::Numbers(numbers)));
        return Ok(table_bytes(
            path,
            &Vec::from_iter(columns.chain([
                ("f_lower", Column::Numbers(&starts)),
                ("approximant", Column::Text(&models)),
            ])),
        )?);
    }
    let row = |((template, f_lower), model): ((&Binary, f64), String)| {
        let mut row = Parameters::default();
        (
            row.masses,
            row.spins,
            row.lambdas,
            row.f_lower,
            row.approximant,
        ) = (
            template.masses,
            template.spins,
            template.lambdas,
            f_lower,
            Some(model),
        );
        row
    };
    Ok(bank_bytes(&Vec::from_iter(
        templates.iter().zip(starts).zip(models).map(row),
    ))?)
}

pub fn run<F: Real>(arguments: &Arguments, out: Option<PathBuf>, mut session: Session) -> Outcome {
    let out = out.ok_or_else(|| Failure::input("name the bank to write, as --out BANK.hdf"))?;
    check_destination(&out, &["hdf", "h5", "hdf5", "csv", "npy"])?;
    let Arguments {
        band,
        seed,
        minimal_match,
        convergence_threshold: threshold,
        ..
    } = arguments;
    let read = |path: &Option<PathBuf>| {
        path.as_ref()
            .map_or(Ok(Vec::new()), |path| read_binaries(path, band, &session))
    };
    let (region, seeds, listed) = (
        arguments.region(&session)?,
        read(&arguments.seed_bank)?,
        read(&arguments.proposals)?,
    );
    let (f_low, lightest) = (
        band.f_low.unwrap_or(F_LOW),
        region.as_ref().map(|region| {
            Binary::new(
                region.approximant,
                region.masses.map(|range| range[0]),
                [0.0; 2],
            )
        }),
    );
    let mut params = Params::new(
        f_low,
        band.f_high.unwrap_or(F_HIGH),
        band.delta_f
            .unwrap_or_else(|| Params::delta_f_for(lightest.iter().chain(&listed), f_low)),
    );
    params.exhaustive = arguments.exhaustive;
    let noise = band.settle(&mut params, false, &session)?;
    let (plan, watch) = (
        Plan::<F>::new(session.device(), &noise, &params)?,
        session.watch(),
    );

    let settings = json!({ "region": region, "seed": seed, "minimal_match": minimal_match, "band": params, "noise": noise, "seed_bank": seeds, "convergence_threshold": threshold });
    let partial = arguments.resuming.beside(&out, settings, &session)?;
    let save = |placement: &Placement| partial.start(json!({ "placement": placement }));
    let resumed = partial.earlier()?.map(|(mut saved, _)| {
        for setting in Partial::unrecorded(&saved) {
            session.note(format!(
                "{} does not record its {}, which is taken to be this run's",
                partial.path.display(),
                setting.replace('_', " ")
            ));
        }
        serde_json::from_value::<Placement>(saved["placement"].take())
    });
    let resumed = resumed
        .transpose()
        .map_err(|error| partial.refusal(format!("is damaged: {error}")))?;
    if let Some(placement) = &resumed {
        session.note(format!(
            "going on from {}, after {} proposals",
            partial.path.display(),
            placement.proposals
        ));
    }
    let (placement, is_done) = session.timed(|_| -> Outcome<_> {
        let (mut placement, mut due) = (
            resumed
                .clone()
                .unwrap_or_else(|| Placement::new(*minimal_match, seeds.clone())),
            Instant::now() + SAVING_INTERVAL,
        );
        let Some(region) = &region else {
            plan.propose(&mut placement, &listed)?;
            return Ok((placement, true));
        };
        while !plan.grow(&mut placement, region, *seed, *threshold)? {
            if arguments
                .max_proposals
                .is_some_and(|most| placement.proposals >= most)
            {
                return Ok((placement, false));
            }
            watch.remark(|| {
                format!(
                    "{} templates from {} proposals",
                    placement.templates.len(),
                    placement.proposals
                )
            });
            watch.report(placement.convergence() / threshold)?;
            let now = Instant::now();
            if now > due {
                save(&placement)?;
                due = now + SAVING_INTERVAL.max(WORK_PER_SAVING * now.elapsed());
            }
        }
        Ok((placement, true))
    })?;
    if !is_done {
        save(&placement)?;
        session.note(format!(
            "the bank has not converged; --resume goes on from {}",
            partial.path.display()
        ));
    }

    let Placement {
        templates,
        kept,
        proposals,
        ..
    } = &placement;
    session.add_file(out.clone(), encode(&out, templates, f_low)?);
    if let Some(path) = session.plot_path() {
        let image = figure::render(path, 2, plot::bank(templates))?;
        session.set_plot(image);
    }
    let text = format!(
        "{} templates in {}: {} kept of {proposals} proposals, at a minimal match of {minimal_match}\n",
        templates.len(),
        out.display(),
        kept.len()
    );
    session.finish(json!({ "band": params, "templates": templates.len(), "proposals": proposals, "kept": kept, "converged": is_done }), text)?;
    if is_done { partial.remove() } else { Ok(()) }
}
