//! `devices` and `list`.

use super::finish_with_table;
use crate::{Outcome, Session, Table};
use indicatif::HumanBytes;
use scicube_core::{Device, KernelCache, Precision, Registry};
use serde_json::{Value, json};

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
    let (cache, line) = kernel_cache();
    let fields = json!({ "devices": devices, "cache": cache });
    finish_with_table(
        session,
        fields,
        &table,
        &format!("\nkernel cache: {line}\n"),
    )
}

fn kernel_cache() -> (Value, String) {
    match KernelCache::get() {
        Ok(cache) => {
            let (folder, bytes) = (cache.folder().display().to_string(), cache.bytes());
            let [held, most] = [bytes, KernelCache::MOST_BYTES].map(HumanBytes);
            let line = format!("{folder}, {held} of at most {most}");
            (json!({ "folder": folder, "bytes": bytes }), line)
        }
        Err(reason) => (json!({ "off": reason }), format!("off: {reason}")),
    }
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
