//! The commands that know no algorithm in particular.

use crate::{CommonFlags, Failure, Outcome, Session, Table};
use scicube_core::{Device, Precision, Registry};
use scicube_formats::output::Column;
use serde_json::{Value, json};

/// A command that serves any [`Registry`].
#[derive(Clone, Debug, clap::Subcommand)]
#[non_exhaustive]
pub enum Command {
    /// List this machine's devices and their precisions
    Devices,
    /// List the algorithms
    List,
    /// Solve a simulated problem with each algorithm, and show the truth beside the answer
    Demo {
        /// Only this algorithm
        name: Option<String>,
    },
}

impl Command {
    /// Runs the command and prints its result.
    pub fn run(&self, registry: &Registry, flags: CommonFlags) -> Outcome {
        let mut session = Session::start(flags)?;
        if session.plot_path().is_some() {
            return Err(Failure::input(
                "this command draws nothing: leave out --plot",
            ));
        }
        let (fields, table) = match self {
            Self::Devices => devices(),
            Self::List => list(registry),
            Self::Demo { name } => demo(registry, name.as_deref(), &mut session)?,
        };
        let columns = table.columns();
        session.set_table(
            &columns
                .iter()
                .map(|(name, cells)| (*name, Column::Text(cells)))
                .collect::<Vec<_>>(),
        )?;
        session.finish(fields, table)
    }
}

fn listed(precisions: &[Precision]) -> String {
    precisions
        .iter()
        .map(Precision::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

fn devices() -> (Value, Table) {
    let mut table = Table::new(&["kind", "number", "precisions", "name"]);
    let mut devices = Vec::new();
    for device in Device::all() {
        let (name, kind, number, precisions) = (
            device.name(),
            device.kind(),
            device.number(),
            device.precisions(),
        );
        table.push([
            kind.to_string(),
            number.to_string(),
            listed(&precisions),
            name.into(),
        ]);
        devices.push(
            json!({ "name": name, "kind": kind, "number": number, "precisions": precisions }),
        );
    }
    (json!({ "devices": devices }), table)
}

fn list(registry: &Registry) -> (Value, Table) {
    let mut table = Table::new(&["name", "precisions", "summary"]);
    let mut algorithms = Vec::new();
    for entry in registry.entries() {
        table.push([
            entry.name.into(),
            listed(Precision::ALL),
            entry.summary.into(),
        ]);
        algorithms.push(
            json!({ "name": entry.name, "summary": entry.summary, "precisions": Precision::ALL }),
        );
    }
    (json!({ "algorithms": algorithms }), table)
}

fn demo(registry: &Registry, name: Option<&str>, session: &mut Session) -> Outcome<(Value, Table)> {
    let entries = match name {
        Some(name) => std::slice::from_ref(registry.get(name)?),
        None => registry.entries(),
    };
    let precision = session.precision();
    session.note(format!("solving on {} in {precision}", session.device()));
    let mut table = Table::new(&["algorithm", "quantity", "put in", "found"]);
    let mut demos = Vec::new();
    for entry in entries {
        let findings = session.timed(|device| entry.demo(device, precision))?;
        for finding in &findings {
            table.push([
                entry.name.into(),
                finding.quantity.clone(),
                five_digits(finding.truth),
                five_digits(finding.found),
            ]);
        }
        demos.push(json!({ "algorithm": entry.name, "findings": findings }));
    }
    Ok((json!({ "demos": demos }), table))
}

fn five_digits(value: f64) -> String {
    let decimals = (4.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    format!("{value:.decimals$}")
}
