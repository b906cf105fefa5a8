//! A [`Case`] from JSON, with every key accounted for. serde passes over a key that it does not
//! know, so a misspelt option would silently keep its default.

use crate::json_nan::WithNan;
use crate::{Algorithm, Case};
use serde::Deserialize;
use serde_ignored::Path;
use serde_json::Value;
use std::collections::HashSet;

/// What `sample --json` prints beside a case.
const BESIDE_A_CASE: [&str; 3] = ["/device", "/precision", "/timing"];

pub(crate) fn parse<A: Algorithm>(json: &str) -> Result<Case<A>, String> {
    let mut unknown = None;
    let given: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let mut note_unknown = |path: Path<'_>| {
        let pointer = pointer_to(&path);
        if unknown.is_none() && !BESIDE_A_CASE.contains(&&pointer[..]) {
            unknown = Some(pointer);
        }
    };
    let reader = serde_ignored::Deserializer::new(WithNan(given.clone()), &mut note_unknown);
    let parsed = serde_path_to_error::deserialize(reader);
    match (
        unknown.or_else(|| hidden_unknown_key(given, parsed.as_ref().ok()?)),
        parsed,
    ) {
        (None, parsed) => parsed.map_err(|error| error.to_string()),
        (Some(pointer), parsed) => {
            let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
            let key = key.replace("~1", "/").replace("~0", "~");
            let place = parent
                .strip_prefix('/')
                .map(|parent| format!(" in {parent}"));
            let advice = match parsed {
                Ok(case) => {
                    known_keys(&case, parent).map(|keys| format!("; the keys there are {keys}"))
                }
                Err(error) => Some(format!("; and {error}")),
            };
            Err(format!(
                "unknown key `{}`{}{}",
                key.escape_debug(),
                place.unwrap_or_default(),
                advice.unwrap_or_default()
            ))
        }
    }
}

fn join(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn pointer_to(path: &Path<'_>) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}/{index}", pointer_to(parent)),
        Path::Map { parent, key } => join(&pointer_to(parent), key),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => pointer_to(parent),
    }
}

fn known_keys<A: Algorithm>(case: &Case<A>, pointer: &str) -> Option<String> {
    let written = serde_json::to_value(case).ok()?;
    let keys = written.pointer(pointer)?.as_object()?.keys();
    Some(Vec::from_iter(keys.map(String::as_str)).join(", "))
}

/// Flattened structs and tagged or untagged enums drop keys where `serde_ignored` cannot see it.
/// Such a key is not written back, and its value makes no difference; an alias's does.
fn hidden_unknown_key<A: Algorithm>(mut given: Value, case: &Case<A>) -> Option<String> {
    let written = serde_json::to_value(case).ok()?;
    let mut suspects = Vec::new();
    unwritten_keys(&given, &written, "", &mut suspects);
    // A list's members are alike, so each of their keys is tried once.
    let mut tried = HashSet::new();
    suspects.retain(|pointer| {
        let parts = pointer
            .split('/')
            .filter(|part| part.parse::<usize>().is_err());
        !BESIDE_A_CASE.contains(&&pointer[..]) && tried.insert(Vec::from_iter(parts).join("/"))
    });
    suspects.into_iter().find(|pointer| {
        let mut swap = |value: Value| {
            let old = std::mem::replace(given.pointer_mut(pointer)?, value);
            let again =
                Case::<A>::deserialize(WithNan(given.clone())).and_then(serde_json::to_value);
            *given.pointer_mut(pointer)? = old;
            again.ok()
        };
        [Value::from("\0"), Value::from(true)]
            .into_iter()
            .all(|value| swap(value).as_ref() == Some(&written))
    })
}

fn unwritten_keys(given: &Value, written: &Value, pointer: &str, found: &mut Vec<String>) {
    match (given, written) {
        (Value::Object(given), Value::Object(written)) => {
            for (key, value) in given {
                match written.get(key) {
                    Some(own) => unwritten_keys(value, own, &join(pointer, key), found),
                    None => found.push(join(pointer, key)),
                }
            }
        }
        (Value::Array(given), Value::Array(written)) => {
            for (index, (value, own)) in given.iter().zip(written).enumerate() {
                if value.is_object() || value.is_array() {
                    unwritten_keys(value, own, &format!("{pointer}/{index}"), found);
                }
            }
        }
        _ => {}
    }
}
