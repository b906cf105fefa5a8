//! `match-place`

use crate::grid::Grid;
use crate::place::Points;
use crate::{
    Band, Binary, Noise, Params, Placement, Plan, Region, Stage, TemplateMatch, Waveforms, engine,
    limits, reference, sample, screen,
};
#[cfg(feature = "cli")]
use scicube_cli::values::positive;
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Verdict,
    Watch,
};
use serde::{Deserialize, Serialize};

/// Stochastic placement of a bank, as an [`Algorithm`]. A run goes on from the placement that it is given.
pub struct Place;

/// A user's options for a placement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Placing {
    /// A proposal that matches a template this well is dropped.
    #[cfg_attr(feature = "cli", arg(long, alias = "match-min", value_name = "M", value_parser = positive))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().minimal_match))]
    pub minimal_match: f64,
    /// Stop when the last ten templates took this many proposals each.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = positive))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().convergence_threshold))]
    pub convergence_threshold: f64,
    /// The seed of the proposals.
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", default_value_t))]
    pub seed: u64,
    /// Whether to move templates to where they cover the most, which gives a smaller bank.
    #[cfg_attr(feature = "cli", arg(long = "no-nudge", action = clap::ArgAction::SetFalse))]
    #[cfg_attr(
        feature = "cli",
        arg(help = "Keep templates where they were proposed, which gives a larger bank")
    )]
    pub nudge: bool,
    /// Match each proposal with every template, with no screen and no nudging.
    #[cfg_attr(feature = "cli", arg(long))]
    pub exhaustive: bool,
}

impl Default for Placing {
    fn default() -> Self {
        Self {
            minimal_match: 0.97,
            convergence_threshold: 1000.0,
            seed: 0,
            nudge: true,
            exhaustive: false,
        }
    }
}

impl Placing {
    /// The case that grows a bank from `seeds`, in the band that suits the proposals. The default noise is Advanced LIGO's in O4.
    pub fn case(
        &self,
        band: &Band,
        noise: Option<Noise>,
        proposals: Proposals,
        seeds: Vec<Binary>,
    ) -> Case<Place> {
        let noise = noise.unwrap_or_else(Noise::aligo_o4);
        let params = PlaceParams {
            band: Params {
                exhaustive: self.exhaustive,
                ..band.for_binaries(&proposals.longest(), &noise)
            },
            convergence_threshold: self.convergence_threshold,
            seed: self.seed,
        };
        let growth = Growth {
            placement: match (self.nudge, &proposals) {
                (true, Proposals::Region(_)) => Placement::nudged(self.minimal_match, seeds),
                _ => Placement::new(self.minimal_match, seeds),
            },
            pause_at: None,
        };
        Case::new(params, ProposalsInNoise { proposals, noise }, growth)
    }
}

/// The options of [`Place`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlaceParams {
    /// Where waveforms are matched.
    pub band: Params,
    /// The [`Placement::convergence`] at which to stop.
    pub convergence_threshold: f64,
    /// Of a region's proposals.
    pub seed: u64,
}

/// Where templates come from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Proposals {
    /// At random, until the bank converges.
    Region(Region),
    /// All of these, in order.
    List(Vec<Binary>),
}

impl Proposals {
    /// Binaries among which is the longest signal.
    pub fn longest(&self) -> Vec<Binary> {
        match self {
            Self::Region(region) => {
                let masses = region.masses.map(|range| range[0]);
                vec![Binary::new(region.approximant, masses, [0.0; 2])]
            }
            Self::List(binaries) => binaries.clone(),
        }
    }
}

/// What [`Place`] keeps between runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposalsInNoise {
    /// The templates to try.
    pub proposals: Proposals,
    /// The detector's noise.
    pub noise: Noise,
}

/// What one run of [`Place`] is to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Growth {
    /// The bank so far.
    pub placement: Placement,
    /// Return after the batch that reaches this many proposals in all, even if the bank has not converged.
    pub pause_at: Option<u64>,
}

/// What one run of [`Place`] has done.
#[derive(Clone, Debug, Serialize)]
pub struct Placed {
    /// The bank so far.
    pub placement: Placement,
    /// Whether it is finished.
    pub converged: bool,
}

/// [`Place`]'s band on a device.
pub struct PlacePlan<F: Real> {
    plan: Plan<F>,
    params: PlaceParams,
    proposals: Proposals,
    points: Points,
}

impl Algorithm for Place {
    const NAME: &'static str = "match-place";
    const SUMMARY: &'static str = "Place a bank over a region of masses and spins, at random";
    const LEAST_PRECISION: Option<(Precision, &str)> = TemplateMatch::LEAST_PRECISION;

    type Params = PlaceParams;
    type Setup = ProposalsInNoise;
    type Input = Growth;
    type Output = Placed;
    type Plan<F: Real> = PlacePlan<F>;

    scicube_core::compile_here!();

    fn plan<F: Real>(
        device: &Device,
        params: &PlaceParams,
        setup: &ProposalsInNoise,
    ) -> Result<Self::Plan<F>> {
        Ok(PlacePlan {
            plan: Plan::new(device, &setup.noise, &params.band)?,
            params: *params,
            proposals: setup.proposals.clone(),
            points: Points::default(),
        })
    }

    fn run<F: Real>(
        PlacePlan {
            plan,
            params,
            proposals,
            points,
        }: &mut Self::Plan<F>,
        growth: &Growth,
        watch: &Watch,
    ) -> Result<Placed> {
        let mut placement = growth.placement.clone();
        let threshold = params.convergence_threshold;
        let converged = match proposals {
            Proposals::List(list) => plan.propose(&mut placement, list).map(|()| true)?,
            Proposals::Region(region) => loop {
                let rule = (params.seed, threshold);
                if plan.grow_with(points, &mut placement, region, rule, &watch.standstill())? {
                    break true;
                }
                let Placement {
                    templates,
                    proposals,
                    ..
                } = &placement;
                watch
                    .remark(|| format!("{} templates from {proposals} proposals", templates.len()));
                watch.report(placement.progress(threshold))?;
                if growth.pause_at.is_some_and(|count| *proposals >= count) {
                    break false;
                }
            },
        };
        Ok(Placed {
            placement,
            converged,
        })
    }

    /// It never pauses, nudges or tests the bank.
    fn reference(
        Case {
            params,
            setup,
            input,
        }: &Case<Self>,
    ) -> Result<Placed> {
        if matches!(input.placement.stage, Stage::Nudging { .. }) {
            return Err(Error::NoReference);
        }
        let grid = Grid::new(&setup.noise, &params.band)?;
        let whitened = |binaries| reference::whitened(&grid, &Waveforms::Binaries(binaries));
        let mut placement = input.placement.clone();
        let mut bank = whitened(placement.templates.clone());
        for number in 0.. {
            let proposal = match &setup.proposals {
                Proposals::List(list) if number < list.len() => list[number],
                Proposals::Region(region)
                    if let Some(measure) = placement.next_measure(params.convergence_threshold) =>
                {
                    region.draw(measure, params.seed, placement.proposals)?
                }
                _ => break,
            };
            let own = whitened(vec![proposal]).remove(0);
            let mut matches = (bank.iter())
                .map(|template| reference::best(template, &own, grid.delta_f, params.band.maximum));
            let covers = |found: &Result<crate::Match>| !matches!(found, Ok(found) if found.value < placement.minimal_match);
            if matches.find(covers).transpose()?.is_none() {
                bank.push(own);
                placement.templates.push(proposal);
                placement.kept.push(placement.proposals);
            }
            placement.proposals += 1;
        }
        Ok(Placed {
            placement,
            converged: true,
        })
    }

    /// Black holes, beside one template that is there from the start. The two smaller sizes are lists.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let heavy = Region {
            masses: [[30.0, 42.0]; 2],
            spin: [-0.2, 0.2],
            ..sample::region()
        };
        let listed = |count| {
            Proposals::List(
                (0..count)
                    .flat_map(|number| heavy.proposal(0, number))
                    .collect(),
            )
        };
        let narrow = Params::new(30.0, 256.0, 1.0);
        let (proposals, band, convergence_threshold) = match size {
            SampleSize::Tiny => (listed(3), narrow, 1.0),
            SampleSize::Small => (listed(6), narrow, 1.0),
            SampleSize::Medium => (Proposals::Region(heavy.clone()), narrow, 10.0),
            SampleSize::Large => (
                Proposals::Region(sample::region()),
                Params::new(30.0, 1024.0, 0.25),
                100.0,
            ),
        };
        let placement = match size {
            SampleSize::Large => Placement::nudged(0.97, sample::black_holes(1, seed)),
            _ => Placement::new(0.97, sample::black_holes(1, seed)),
        };
        Case::new(
            PlaceParams {
                band,
                convergence_threshold,
                seed: 0,
            },
            ProposalsInNoise {
                proposals,
                noise: Noise::aligo_o4(),
            },
            Growth {
                placement,
                pause_at: None,
            },
        )
    }

    /// A region's proposals are counted for the last ten templates, since their whole number is not known beforehand.
    fn cost(
        Case {
            params,
            setup,
            input,
        }: &Case<Self>,
        precision: Precision,
    ) -> Cost {
        let bins = ((params.band.f_high - params.band.f_low) / params.band.delta_f) as usize;
        let (items, [bank, batch]) = match &setup.proposals {
            Proposals::List(list) => {
                // A proposal meets the seeds and the proposals before it, or its own batch.
                let bank = input.placement.templates.len().saturating_sub(1) + list.len();
                (list.len(), [bank, list.len()])
            }
            Proposals::Region(_) => (
                (10.0 * params.convergence_threshold) as usize,
                [1 << 20, 1 << 13],
            ),
        };
        let bytes = engine::peak_bytes(
            bins.min(limits::MOST_BINS),
            [bank, batch],
            precision.bytes(),
        );
        Cost::new(items as u64, bytes + screen::peak_bytes(bank, batch))
    }

    /// A match within rounding of the minimal one may go either way, and change those after it.
    fn compare(_: &Case<Self>, got: &Placed, want: &Placed, _: Precision) -> Verdict {
        let [got, want] = [got, want].map(|placed| &placed.placement.kept);
        let shared = got
            .iter()
            .filter(|number| want.binary_search(number).is_ok())
            .count();
        let most = got.len().max(want.len()).max(1);
        Verdict::within(
            "the share of templates that differ",
            (most - shared) as f64 / most as f64,
            0.05,
        )
    }

    fn quantities(placed: &Placed) -> Vec<Vec<f64>> {
        vec![vec![placed.placement.templates.len() as f64]]
    }

    fn findings(size: SampleSize, seed: u64, placed: &Placed) -> Vec<Finding> {
        let truth = (size != SampleSize::Large).then(|| Self::reference(&Self::sample(size, seed)));
        let count = |placed: &Placed| placed.placement.templates.len() as f64;
        let beside =
            |truth| Finding::new("templates, by brute force", count(&truth), count(placed));
        let covered = placed
            .placement
            .coverage()
            .filter(|_| size == SampleSize::Large);
        let covered = covered.map(|own| {
            Finding::new("share of fresh signals covered", 1.0, own.by_masses).within(0.03)
        });
        truth
            .into_iter()
            .flatten()
            .map(beside)
            .chain(covered)
            .collect()
    }
}
