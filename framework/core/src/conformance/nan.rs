//! NaN in an output, found through its serde form. That is CBOR here, since JSON has no NaN.

use ciborium::Value;
use serde::Serialize;
use std::collections::BTreeSet;

/// The first field that holds NaN in `got` and not in `sound`. A list's members count as one field.
pub(super) fn new_nan<T: Serialize>(got: &T, sound: &T) -> Option<String> {
    let [got, sound] = [got, sound].map(|output| {
        let mut fields = BTreeSet::new();
        if let Ok(value) = Value::serialized(output) {
            fields_with_nan(&value, "output", &mut fields);
        }
        fields
    });
    got.difference(&sound).next().cloned()
}

fn fields_with_nan(value: &Value, name: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Float(number) if number.is_nan() && !found.contains(name) => {
            found.insert(name.to_owned());
        }
        Value::Array(members) => members
            .iter()
            .for_each(|member| fields_with_nan(member, name, found)),
        Value::Map(fields) => fields.iter().for_each(|(key, field)| {
            fields_with_nan(
                field,
                &format!("{name}/{}", key.as_text().unwrap_or("*")),
                found,
            )
        }),
        _ => {}
    }
}
