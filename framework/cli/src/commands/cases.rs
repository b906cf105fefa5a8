//! `demo`, `sample` and `run`.

use super::finish_with_table;
use crate::{Failure, Outcome, Session, Table, rounded};
use scicube_core::{Entry, Error, Prepared, SampleSize, Workload};
use serde_json::json;
use std::path::Path;

fn solve<'a>(workload: &'a Workload, session: &mut Session) -> Outcome<Prepared<'a>> {
    // A case's arguments are keys, not flags.
    let as_keys = |error| match error {
        Error::Input(error) => Failure::input(error.to_string()),
        other => other.into(),
    };
    let (selector, precision) = (session.selector().clone(), session.precision());
    let watch = session.watch();
    let solved = selector.compute(precision, |device| {
        let mut plan = workload.plan(device, precision)?;
        session.timed(|_| plan.run(&watch)).map(|_| plan)
    });
    solved.map_err(as_keys)
}

pub fn demo(entries: &[Entry], mut session: Session) -> Outcome {
    let mut table = Table::new(&["algorithm", "quantity", "put in", "found"]);
    let mut demos = Vec::new();
    for entry in entries {
        entry.require_sample()?;
        let workload = entry.sample(SampleSize::Medium, 0);
        let plan = solve(&workload, &mut session).map_err(|failure| failure.about(entry.name))?;
        let findings = plan.findings()?;
        if findings.is_empty() {
            session.note(format!(
                "{} has no findings to show: try `check`",
                entry.name
            ));
        }
        for finding in &findings {
            table.push([
                entry.name.into(),
                finding.quantity.clone(),
                rounded(finding.truth, 5),
                rounded(finding.found, 5),
            ]);
        }
        demos.push(json!({ "algorithm": entry.name, "findings": findings }));
    }
    session.note(format!(
        "solved on {} in {}",
        session.device(),
        session.precision()
    ));
    finish_with_table(session, json!({ "demos": demos }), &table, "")
}

pub fn sample(entry: &Entry, size: SampleSize, seed: u64, session: Session) -> Outcome {
    entry.require_sample()?;
    let case = entry.sample(size, seed).to_json()?;
    let text = format!("{case:#}\n");
    session.finish(case, text)
}

pub fn run(entry: &Entry, path: &Path, mut session: Session) -> Outcome {
    let in_file = |failure: Failure| failure.about(path.display());
    let text = scicube_formats::read_text(path)?;
    let workload = entry.parse(&text).map_err(|error| in_file(error.into()))?;
    let output = solve(&workload, &mut session).map_err(in_file)?.output()?;
    let text = format!("{output:#}\n");
    session.finish(json!({ "algorithm": entry.name, "output": output }), text)
}
