//! `scicube match place`

use super::band::Band;
use super::inputs::{mark_contact, read_binaries};
use super::plot;
use crate::binaries::to_rows;
use crate::cli::batch::{Partial, Resuming};
use clap::ArgAction::Set;
use scicube_cli::{Failure, Outcome, Session, figure, values};
use scicube_core::Real;
use scicube_formats::gravitational::{bank_bytes, check_bank};
use scicube_match::{Approximant, Binary, Noise, Params, Placement, Plan, Region};
use serde_json::json;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The placement is saved this often, while that takes under a thirtieth of the time.
const SAVING_INTERVAL: Duration = Duration::from_millis(500);
const WORK_PER_SAVING: u32 = 30;

/// A flag's two numbers.
fn ends(flag: &str, range: &[f64]) -> Outcome<[f64; 2]> {
    range
        .try_into()
        .map_err(|_| Failure::input(format!("{flag}: a range is MIN,MAX")))
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// In solar masses
    #[arg(long, value_name = "MIN,MAX", value_delimiter = ',', action = Set, value_parser = values::finite, required_unless_present = "proposals")]
    mass1: Option<Vec<f64>>,
    /// [default: as --mass1]
    #[arg(long, value_name = "MIN,MAX", value_delimiter = ',', action = Set, value_parser = values::finite, requires = "mass1")]
    mass2: Option<Vec<f64>>,
    /// Of both bodies, along the orbit's axis
    #[arg(long, default_value = "0,0", value_name = "MIN,MAX", allow_hyphen_values = true, value_delimiter = ',', action = Set, value_parser = values::finite)]
    spin: Vec<f64>,
    /// In place of --spin, for bodies below --ns-bh-boundary-mass
    #[arg(long, value_name = "MIN,MAX", allow_hyphen_values = true, value_delimiter = ',', action = Set, value_parser = values::finite)]
    ns_spin: Option<Vec<f64>>,
    /// See --ns-spin
    #[arg(long, default_value_t = 3.0, value_name = "M", requires = "ns_spin", value_parser = values::positive)]
    ns_bh_boundary_mass: f64,
    /// A further limit
    #[arg(long, value_name = "MIN,MAX", value_delimiter = ',', action = Set, value_parser = values::finite)]
    total_mass: Option<Vec<f64>>,
    /// A further limit
    #[arg(long, value_name = "MIN,MAX", value_delimiter = ',', action = Set, value_parser = values::finite)]
    chirp_mass: Option<Vec<f64>>,
    /// A further limit, on the heavier mass over the lighter
    #[arg(long, value_name = "MIN,MAX", value_delimiter = ',', action = Set, value_parser = values::finite)]
    mass_ratio: Option<Vec<f64>>,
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
        let optional = |flag, range: &Option<Vec<f64>>| {
            range.as_ref().map(|range| ends(flag, range)).transpose()
        };
        let Some(mass1) = optional("--mass1", &self.mass1)? else {
            return Ok(None);
        };
        let [models, _] = self.band.models();
        let model = models.forced.or(models.default);
        if model.is_none() {
            session.note("the templates are IMRPhenomD; --approximant chooses another model");
        }
        let mut region = Region::new(
            model.unwrap_or(Approximant::ImrPhenomD),
            [mass1, optional("--mass2", &self.mass2)?.unwrap_or(mass1)],
            ends("--spin", &self.spin)?,
        );
        region.light_spin =
            optional("--ns-spin", &self.ns_spin)?.map(|spin| (self.ns_bh_boundary_mass, spin));
        region.total_mass = optional("--total-mass", &self.total_mass)?;
        region.chirp_mass = optional("--chirp-mass", &self.chirp_mass)?;
        region.mass_ratio = optional("--mass-ratio", &self.mass_ratio)?;
        region.check()?;
        Ok(Some(region))
    }
}

pub fn run<F: Real>(arguments: &Arguments, out: Option<PathBuf>, mut session: Session) -> Outcome {
    let out = out.ok_or_else(|| Failure::input("name the bank to write, as --out BANK.hdf"))?;
    check_bank(&out, &[])?;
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
    let lightest = region.as_ref().map(|region| {
        Binary::new(
            region.approximant,
            region.masses.map(|range| range[0]),
            [0.0; 2],
        )
    });
    let proposed = Vec::from_iter(lightest.into_iter().chain(listed.iter().copied()));
    let noise = band.file_noise()?.unwrap_or_else(Noise::aligo_o4);
    let f_low = band
        .f_low
        .unwrap_or_else(|| Params::f_low_for(&proposed, &noise));
    let delta_f = band
        .delta_f
        .unwrap_or_else(|| Params::delta_f_for(&proposed, f_low));
    let f_high = band
        .f_high
        .unwrap_or_else(|| Params::f_high_for(&proposed, &noise, f_low, delta_f));
    let mut params = Params::new(f_low, f_high, delta_f);
    params.exhaustive = arguments.exhaustive;
    band.settle(&mut params, &noise, false, &session)?;
    let known = [&proposed[..], &seeds].concat();
    check_bank(&out, &to_rows(&known, f_low))?;
    let (plan, watch) = (
        Plan::<F>::new(session.device(), &noise, &params)?,
        session.watch(),
    );

    let mut settings = json!({ "region": region, "seed": seed, "minimal_match": minimal_match, "band": params, "noise": noise, "seed_bank": seeds, "convergence_threshold": threshold });
    mark_contact(&mut settings, &known);
    let partial = arguments.resuming.beside(&out, settings, &session)?;
    let save = |placement: &Placement| partial.start(json!({ "placement": placement }));
    let resumed = partial.earlier(&session)?.map(|(mut saved, _)| {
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
    session.add_file(out.clone(), bank_bytes(&out, &to_rows(templates, f_low))?);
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
