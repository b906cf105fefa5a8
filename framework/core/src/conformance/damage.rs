//! Bad inputs made from a good one, through its serde form.

use crate::json_nan::WithNan;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Each list in `input` damaged in each way, with a description. A variant that the input's
/// type cannot hold is left out.
pub(super) fn variants<T: Serialize + DeserializeOwned>(input: &T) -> Vec<(String, T)> {
    type Damage = fn(&mut Vec<Value>);
    let damages: [(&str, Damage); 7] = [
        ("empty", |list| list.clear()),
        ("one short", |list| drop(list.pop())),
        ("with one NaN", |list| list[0] = Value::Null),
        ("all NaN", |list| list.fill(Value::Null)),
        ("all zero", |list| list.fill(0.into())),
        ("with one negative", |list| list[0] = (-1).into()),
        ("with one huge", |list| list[0] = 1e300.into()),
    ];
    let good = serde_json::to_value(input).unwrap_or_default();
    let mut found = Vec::new();
    for pointer in lists(&good, "") {
        for (name, damage) in damages {
            let mut bad = good.clone();
            if let Some(Value::Array(list)) = bad.pointer_mut(&pointer) {
                damage(list);
            }
            if let Ok(input) = T::deserialize(WithNan(bad)) {
                found.push((format!("input{pointer} {name}"), input));
            }
        }
    }
    found
}

/// JSON pointers to the lists that are not empty, looking only into the first member of each.
fn lists(value: &Value, pointer: &str) -> Vec<String> {
    match value {
        Value::Array(list) if !list.is_empty() => [
            vec![pointer.to_owned()],
            lists(&list[0], &format!("{pointer}/0")),
        ]
        .concat(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| lists(field, &format!("{pointer}/{key}")))
            .collect(),
        _ => Vec::new(),
    }
}
