//! The numbers in an output, found through its serde form. That is CBOR here, since JSON has no NaN.

use ciborium::Value;
use serde::Serialize;
use std::collections::BTreeMap;

/// The numbers of each field, by its path. A list's members count as one field.
pub(crate) fn numbers_in(output: &impl Serialize) -> BTreeMap<String, Vec<f64>> {
    let mut fields = BTreeMap::new();
    if let Ok(value) = Value::serialized(output) {
        gather(&value, "output", &mut fields);
    }
    fields
}

/// The first field that holds NaN in `got` and not in `sound`.
pub(super) fn new_nan<T: Serialize>(got: &T, sound: &T) -> Option<String> {
    let has_nan = |numbers: &Vec<f64>| numbers.iter().any(|number| number.is_nan());
    let sound = numbers_in(sound);
    let is_new =
        |(field, numbers): &(String, _)| has_nan(numbers) && !sound.get(field).is_some_and(has_nan);
    Some(numbers_in(got).into_iter().find(is_new)?.0)
}

fn gather(value: &Value, name: &str, fields: &mut BTreeMap<String, Vec<f64>>) {
    let mut push = |number| match fields.get_mut(name) {
        Some(numbers) => numbers.push(number),
        None => drop(fields.insert(name.to_owned(), vec![number])),
    };
    match value {
        Value::Float(number) => push(*number),
        Value::Integer(number) => push(i128::from(*number) as f64),
        Value::Array(members) => members
            .iter()
            .for_each(|member| gather(member, name, fields)),
        Value::Map(members) => members.iter().for_each(|(key, member)| {
            gather(
                member,
                &format!("{name}/{}", key.as_text().unwrap_or("*")),
                fields,
            )
        }),
        _ => {}
    }
}
