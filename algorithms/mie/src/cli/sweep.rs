//! All the wavelengths of all the runs, in order: a shard's part of them, and resumed from `OUT.partial`.

use super::arguments::Outputs;
use super::fields::Asked;
use crate::files::Problem;
use crate::{Fields, Mie, MieFields, Optics, Places, Response};
use scicube_cli::batch::{Journal, Shard, fingerprint};
use scicube_cli::{Failure, Outcome, Session};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::HashSet;
use std::ops::Range;
use std::time::Instant;

/// Under `--out` a batch takes about this long, which is the most that an interruption loses.
const BATCH_SECONDS: f64 = 2.0;

/// One wavelength of one run. It is an entry of `OUT.partial`, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub struct Row {
    pub run: usize,
    pub varied: Vec<(String, f64)>,
    pub optics: Optics,
    /// `None` if the run was refused. Only the response is stored.
    #[serde(with = "response_only")]
    pub fields: Option<Fields>,
    /// Why it has no result.
    pub fault: Option<String>,
}

mod response_only {
    use super::{Deserialize, Fields, Response, Serialize};

    pub fn serialize<S: serde::Serializer>(
        fields: &Option<Fields>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        fields.as_ref().map(|own| &own.response).serialize(to)
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(
        from: D,
    ) -> Result<Option<Fields>, D::Error> {
        Ok(Option::<Response>::deserialize(from)?.map(Fields::from))
    }
}

impl Row {
    pub fn response(&self) -> Option<&Response> {
        self.fields.as_ref().map(|own| &own.response)
    }

    pub fn converged(&self) -> Option<&Response> {
        self.response().filter(|own| own.converged)
    }
}

pub struct Sweep<'a> {
    problem: &'a dyn Fn(usize) -> Outcome<Problem>,
    /// This shard's runs, each with its part of the wavelengths.
    parts: Vec<(usize, Range<usize>)>,
    /// Of this shard's problems.
    checksum: u32,
    pub has_one_cluster: bool,
    /// Of the whole sweep, so that all shards have the same columns.
    pub runs: usize,
    pub varied: Vec<String>,
    pub has_beam: bool,
}

impl<'a> Sweep<'a> {
    /// Reads every run, so that a fault in any is found before the work.
    pub fn new(
        runs: usize,
        problem: &'a dyn Fn(usize) -> Outcome<Problem>,
        shard: Shard,
        session: &Session,
    ) -> Outcome<Self> {
        let (mut parts, mut varied, mut has_beam) = (Vec::new(), Vec::new(), false);
        let (mut notes, mut clusters, mut checksum) = (HashSet::new(), HashSet::new(), 0);
        for run in 0..runs {
            let own = problem(run)?;
            own.notes
                .iter()
                .filter(|&note| notes.insert(note.clone()))
                .for_each(|note| session.note(note));
            for (name, _) in &own.varied {
                varied.extend((!varied.contains(name)).then(|| name.clone()));
            }
            has_beam |= own.params.beam.is_some();
            let wavelengths = shard.members(run, runs, own.optics.len());
            if !wavelengths.is_empty() {
                clusters.insert(fingerprint(&own.spheres));
                checksum = fingerprint(&(checksum, &own, &wavelengths));
                parts.push((run, wavelengths));
            }
        }
        if problem(0)?.optics.is_empty() {
            return Err(Failure::input("there are no wavelengths"));
        }
        Ok(Self {
            problem,
            parts,
            checksum,
            has_one_cluster: clusters.len() <= 1,
            runs,
            varied,
            has_beam,
        })
    }

    /// This shard's rows.
    pub fn len(&self) -> usize {
        self.parts
            .iter()
            .map(|(_, wavelengths)| wavelengths.len())
            .sum()
    }

    pub fn first_run(&self) -> usize {
        self.parts.first().map_or(0, |part| part.0)
    }

    /// The rows, and the journal to remove once they are written.
    pub fn solve(
        &self,
        asked: &Asked,
        outputs: &Outputs,
        session: &mut Session,
    ) -> Outcome<(Vec<Row>, Journal<Row>)> {
        let partial = outputs.resuming.beside_table(
            || json!({ "command": "mie", "problems": self.checksum, "method": "mixed precision" }),
            session,
        )?;
        // Fields are too large to keep twice, so a run that has them starts anew.
        let mut partial = partial.filter(|_| !asked.has_fields() && outputs.tmatrix.is_none());
        partial.iter_mut().for_each(|own| own.derived = &["method"]);
        let (mut rows, path) = (Vec::new(), partial.as_ref().map(|own| own.path.clone()));
        let mut journal = Journal::open(partial, session, |row| {
            rows.push(row);
            Ok(())
        })?;
        if let Some(path) = path.as_ref().filter(|_| !rows.is_empty()) {
            session.note(format!(
                "going on from {}, after {} results",
                path.display(),
                rows.len()
            ));
        }
        let (mut at_once, mut end, len) =
            (if path.is_some() { 1 } else { usize::MAX }, 0, self.len());
        for (run, wavelengths) in &self.parts {
            end += wavelengths.len();
            if rows.len() >= end {
                continue;
            }
            let problem = (self.problem)(*run)?;
            while rows.len() < end {
                let left = &problem.optics[wavelengths.end - (end - rows.len())..wavelengths.end];
                let (optics, begun, first) =
                    (&left[..left.len().min(at_once)], Instant::now(), rows.len());
                let shares = [first, first + optics.len()].map(|done| done as f64 / len as f64);
                let row = |optics: &Optics, fields: Option<Fields>, fault| Row {
                    run: *run,
                    varied: problem.varied.clone(),
                    optics: optics.clone(),
                    fields,
                    fault,
                };
                match solve(&problem, optics, asked, shares, session) {
                    Ok(all) => rows.extend(optics.iter().zip(all).map(|(optics, fields)| {
                        let fault = fields
                            .response
                            .fault(|name| format!("--{}", name.replace('_', "-")));
                        row(optics, Some(fields), fault)
                    })),
                    Err(refusal) if refusal.is_bad_input() && self.runs > 1 => {
                        rows.extend(
                            optics
                                .iter()
                                .map(|optics| row(optics, None, Some(refusal.to_string()))),
                        );
                    }
                    Err(refusal) if refusal.is_bad_input() => {
                        return journal.remove().and(Err(refusal));
                    }
                    Err(failure) => return Err(failure),
                }
                if path.is_some() && rows.len() < len {
                    journal.append(&rows[first..])?;
                    at_once = ((optics.len() as f64
                        * (BATCH_SECONDS / begun.elapsed().as_secs_f64()).min(8.0))
                        as usize)
                        .max(1);
                }
            }
        }
        match rows.first().and_then(|row| row.fault.clone()) {
            Some(fault)
                if outputs.sharding.shard.is_none()
                    && rows.iter().all(|row| row.fields.is_none()) =>
            {
                journal.remove().and(Err(Failure::input(fault)))
            }
            _ => Ok((rows, journal)),
        }
    }
}

/// `shares` are those of the sweep that are done before and after.
fn solve(
    problem: &Problem,
    optics: &[Optics],
    asked: &Asked,
    shares: [f64; 2],
    session: &mut Session,
) -> Outcome<Vec<Fields>> {
    let (optics, watch) = (optics.to_vec(), session.watch().stage(shares[0], shares[1]));
    if asked.has_fields() {
        let places = Places {
            optics,
            ..asked.places.clone()
        };
        let mut solver = session.open::<MieFields>(&problem.params, &problem.spheres)?;
        return Ok(session.timed(|_| solver.run(&places, &watch))?);
    }
    let mut solver = session.open::<Mie>(&problem.params, &problem.spheres)?;
    Ok(session
        .timed(|_| solver.run(&optics, &watch))?
        .into_iter()
        .map(Fields::from)
        .collect())
}
