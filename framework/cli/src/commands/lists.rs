//! `devices` and `list`.

use super::finish_with_table;
use crate::{Outcome, Session, Table};
use scicube_core::{Device, Precision, Registry};
use serde_json::json;

fn listed(precisions: &[Precision]) -> String {
    Vec::from_iter(precisions.iter().map(Precision::to_string)).join(" ")
}

pub fn devices(session: Session) -> Outcome {
    let mut table = Table::new(&["kind", "number", "precisions", "name"]);
    let mut devices = Vec::new();
    for device in Device::all() {
        let (name, kind, number) = (device.name(), device.kind(), device.number());
        let precisions = device.precisions();
        table.push([
            kind.to_string(),
            number.to_string(),
            listed(&precisions),
            name.into(),
        ]);
        devices.push(
            json!({ "name": name, "kind": kind, "number": number, "precisions": precisions, "software": device.is_software() }),
        );
    }
    finish_with_table(session, json!({ "devices": devices }), &table, "")
}

pub fn algorithms(registry: &Registry, session: Session) -> Outcome {
    let mut table = Table::new(&["name", "precisions", "summary"]);
    let mut algorithms = Vec::new();
    for entry in registry.entries() {
        let precisions = entry.precisions();
        table.push([entry.name.into(), listed(&precisions), entry.summary.into()]);
        algorithms.push(
            json!({ "name": entry.name, "summary": entry.summary, "precisions": precisions }),
        );
    }
    finish_with_table(session, json!({ "algorithms": algorithms }), &table, "")
}
