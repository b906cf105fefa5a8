//! `scicube match place`

use super::inputs::{DERIVED, Inputs, mark_contact};
use super::plot;
use crate::files::{bank_bytes, check_bank, to_rows};
use crate::{Growth, Place, Placed, Placement, Placing, Proposals, Ranges};
use scicube_cli::batch::Resuming;
use scicube_cli::{Failure, Outcome, Session};
use serde_json::json;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The placement is saved this often, while that takes under a thirtieth of the time.
const SAVING_INTERVAL: Duration = Duration::from_millis(500);
const WORK_PER_SAVING: u32 = 30;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    ranges: Ranges,
    /// Try these in order, in place of random proposals
    #[arg(long, alias = "trial-waveforms", value_name = "FILE", conflicts_with_all = ["mass1", "mass2", "spin", "ns_spin", "ns_bh_boundary_mass", "total_mass", "chirp_mass", "mass_ratio", "max_proposals"])]
    proposals: Option<PathBuf>,
    #[command(flatten)]
    placing: Placing,
    /// Stop after the batch that passes this many; --resume goes on
    #[arg(long, value_name = "N")]
    max_proposals: Option<u64>,
    /// Start from this bank's templates
    #[arg(long, alias = "bank-seed", value_name = "FILE")]
    seed_bank: Option<PathBuf>,
    #[command(flatten)]
    resuming: Resuming,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(arguments: &Arguments, out: Option<PathBuf>, mut session: Session) -> Outcome {
    let out = out.ok_or_else(|| Failure::input("name the bank to write, as --out BANK.hdf"))?;
    check_bank(&out, &[])?;
    let Arguments {
        inputs, placing, ..
    } = arguments;
    let Placing {
        seed,
        minimal_match,
        convergence_threshold,
        ..
    } = placing;
    let model = match &arguments.proposals {
        Some(_) => None,
        None => inputs.models.of_templates()?,
    };
    let proposals = match &arguments.proposals {
        Some(path) => Proposals::List(inputs.templates(path, &session)?),
        None => Proposals::Region(arguments.ranges.region(model)?),
    };
    if model.is_none() && arguments.proposals.is_none() {
        session.note("the templates are IMRPhenomD; --approximant chooses another model");
    }
    let seeds = arguments
        .seed_bank
        .as_ref()
        .map(|path| inputs.templates(path, &session));
    let seeds = seeds.transpose()?.unwrap_or_default();
    let known = [proposals.longest(), seeds.clone()].concat();
    let case = placing.case(&inputs.band, inputs.noise()?, proposals, seeds);
    let params = case.params.band;
    let f_low = params.f_low;
    inputs.note_band(&params, &case.setup.noise, false, &session);
    check_bank(&out, &to_rows(&known, f_low))?;
    let sources = [
        ("proposals", &arguments.proposals),
        ("seed_bank", &arguments.seed_bank),
    ]
    .map(|(name, path)| (name, path.as_deref().unwrap_or(name.as_ref())));
    let blame = |error| inputs.blame(error, &sources);
    let mut solver = session
        .open::<Place>(&case.params, &case.setup)
        .map_err(blame)?;

    let region = match &case.setup.proposals {
        Proposals::Region(region) => Some(region),
        Proposals::List(_) => None,
    };
    let mut start = case.input.placement;
    let mut settings = json!({ "region": region, "seed": seed, "minimal_match": minimal_match, "band": params, "noise": case.setup.noise, "seed_bank": start.templates, "convergence_threshold": convergence_threshold });
    mark_contact(&mut settings, &known);
    if region.is_some() && placing.nudge {
        settings["method"] = "nudged".into();
    }
    let mut partial = arguments.resuming.beside(&out, settings, &session)?;
    partial.derived = DERIVED;
    partial.optional = &["precision", "convergence_threshold"];
    let save = |placement: &Placement| partial.start(json!({ "placement": placement }));
    if let Some((mut saved, _)) = partial.earlier(&session)? {
        start = serde_json::from_value(saved["placement"].take())
            .map_err(|error| partial.refusal(format!("is damaged: {error}")))?;
        session.note(format!(
            "going on from {}, after {} proposals",
            partial.path.display(),
            start.proposals
        ));
    }
    let watch = session.watch();
    let Placed {
        placement,
        converged: is_done,
    } = session.timed(|_| -> Outcome<_> {
        // It pauses after each batch.
        let mut growth = Growth {
            placement: start.clone(),
            pause_at: Some(0),
        };
        let mut due = Instant::now() + SAVING_INTERVAL;
        loop {
            let placed = solver.run(&growth, &watch).map_err(blame)?;
            let tried = placed.placement.proposals;
            if placed.converged || arguments.max_proposals.is_some_and(|most| tried >= most) {
                return Ok(placed);
            }
            growth.placement = placed.placement;
            let now = Instant::now();
            if now > due {
                save(&growth.placement)?;
                due = now + SAVING_INTERVAL.max(WORK_PER_SAVING * now.elapsed());
            }
        }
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
    if session.wants_plot() {
        session.draw(2, plot::bank(templates))?;
    }
    let coverage = placement.coverage();
    let mut text = format!(
        "{} templates in {}: {} kept of {proposals} proposals, at a minimal match of {minimal_match}\n",
        templates.len(),
        out.display(),
        kept.len()
    );
    if let Some(own) = coverage {
        text += &format!(
            "it covers {:.2}% of {} fresh signals that are uniform in the chirp times, and {:.2}% of as many uniform in the masses\n",
            100.0 * own.by_chirp_times,
            own.signals,
            100.0 * own.by_masses
        );
    }
    session.finish(json!({ "band": params, "templates": templates.len(), "proposals": proposals, "kept": kept, "converged": is_done, "coverage": coverage }), text)?;
    if is_done { partial.remove() } else { Ok(()) }
}
