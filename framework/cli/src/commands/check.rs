//! `check`

use super::{finish_with_table, short_name};
use crate::{Failure, Outcome, Session, Table};
use scicube_core::Entry;
use serde_json::json;
use std::fmt::Write;

/// A precision that the build, the device or the algorithm's least precision rules out passes.
pub fn run(entries: &[Entry], session: Session) -> Outcome {
    let mut table = Table::new(&["algorithm", "device", "precision", "result"]);
    let (mut checks, mut details, mut failed) = (Vec::new(), String::new(), 0);
    let devices = session.devices()?;
    for entry in entries {
        for device in &devices {
            let name = short_name(device);
            session.note(format!("checking {} on {name}", entry.name));
            for precision in session.precisions() {
                let mut check = json!({ "algorithm": entry.name, "device": device.to_string(), "precision": precision, "passed": true });
                let result = match entry.check(device, precision) {
                    Ok(faults) if faults.is_empty() => "passed".into(),
                    Ok(faults) => {
                        failed += 1;
                        for fault in &faults {
                            let _ = writeln!(
                                details,
                                "{} on {name} in {precision}: {fault}",
                                entry.name
                            );
                        }
                        check["passed"] = false.into();
                        check["faults"] = faults.into();
                        "FAILED".into()
                    }
                    Err(refusal) => {
                        check["refused"] = true.into();
                        check["reason"] = refusal.to_string().into();
                        format!("refused: {refusal}")
                    }
                };
                table.push([
                    entry.name.into(),
                    name.clone(),
                    precision.to_string(),
                    result,
                ]);
                checks.push(check);
            }
        }
    }
    finish_with_table(session, json!({ "checks": checks }), &table, &details)?;
    match failed {
        0 => Ok(()),
        _ => Err(Failure::other(format!(
            "{failed} of {} checks failed",
            checks.len()
        ))),
    }
}
