//! How two results in JSON differ, field by field.

use crate::{Table, rounded};
use scicube_core::Precision;
use serde::Serialize;
use serde_json::Value;
use std::collections::HashMap;

/// A list of up to so many whole numbers, such as the chosen sensors, is one answer.
const MOST_LISTED: usize = 12;

/// Past so many rows, only the fields that differ are shown.
const MOST_EQUAL_ROWS: usize = 10;

/// One key, in all the members of the lists that hold it.
#[derive(Serialize)]
pub struct Difference {
    /// Its path, without the places in lists.
    field: String,
    count: usize,
    /// Its first value in each result, the more exact one last.
    first: [Value; 2],
    /// Over the larger magnitude of the two. It is 1 for unequal values that are not both numbers.
    first_relative: f64,
    /// The largest difference over the field's largest magnitude, so that a 0 among them raises no alarm.
    largest_relative: f64,
    /// The places in lists at which that is.
    largest_at: Vec<usize>,
    /// That difference, which is infinite unless both are numbers, and that magnitude.
    #[serde(skip)]
    largest: [f64; 2],
}

#[derive(Default)]
struct Walk {
    fields: Vec<Difference>,
    known: HashMap<String, usize>,
    places: Vec<usize>,
}

/// The difference of two values, and their larger magnitude.
fn gap_and_size(own: &Value, exact: &Value) -> [f64; 2] {
    match own.as_f64().zip(exact.as_f64()) {
        Some((own, exact)) => [(own - exact).abs(), own.abs().max(exact.abs())],
        None if own == exact => [0.0; 2],
        None => [f64::INFINITY, 0.0],
    }
}

fn relative([gap, size]: [f64; 2]) -> f64 {
    if gap.is_infinite() {
        1.0
    } else {
        gap / size.max(f64::MIN_POSITIVE)
    }
}

fn is_listed(value: &Value) -> bool {
    (value.as_array()).is_some_and(|all| all.len() <= MOST_LISTED && all.iter().all(Value::is_u64))
}

impl Walk {
    fn visit(&mut self, field: &str, own: &Value, exact: &Value) {
        match (own, exact) {
            (Value::Object(a), Value::Object(b)) => {
                for key in b.keys().chain(a.keys().filter(|key| !b.contains_key(*key))) {
                    let path = format!("{field}.{key}");
                    self.visit(path.trim_start_matches('.'), &own[key], &exact[key]);
                }
            }
            (Value::Array(a), Value::Array(b)) if !(is_listed(own) && is_listed(exact)) => {
                if a.len() != b.len() {
                    self.record(
                        &format!("{field} (how many)"),
                        &a.len().into(),
                        &b.len().into(),
                    );
                }
                for (place, (own, exact)) in a.iter().zip(b).enumerate() {
                    self.places.push(place);
                    self.visit(field, own, exact);
                    self.places.pop();
                }
            }
            _ => self.record(field, own, exact),
        }
    }

    fn record(&mut self, field: &str, own: &Value, exact: &Value) {
        let [gap, size] = gap_and_size(own, exact);
        let Some(&known) = self.known.get(field) else {
            self.known.insert(field.to_owned(), self.fields.len());
            return self.fields.push(Difference {
                field: field.to_owned(),
                count: 1,
                first: [own.clone(), exact.clone()],
                first_relative: relative([gap, size]),
                largest_relative: relative([gap, size]),
                largest: [gap, size],
                largest_at: self.places.clone(),
            });
        };
        let known = &mut self.fields[known];
        known.count += 1;
        if gap > known.largest[0] {
            known.largest_at.clone_from(&self.places);
        }
        known.largest = [gap.max(known.largest[0]), size.max(known.largest[1])];
        known.largest_relative = relative(known.largest);
    }
}

/// Every field of either, in the order of `exact`.
pub fn between(own: &Value, exact: &Value) -> Vec<Difference> {
    let mut walk = Walk::default();
    walk.visit("", own, exact);
    walk.fields
}

/// With the digits that it takes to see the difference.
fn shown(value: &Value, relative: f64) -> String {
    match value {
        Value::Number(number) if number.is_f64() => {
            let digits = if relative > 0.0 {
                2.0 - relative.log10()
            } else {
                0.0
            };
            rounded(
                number.as_f64().unwrap_or(f64::NAN),
                digits.clamp(7.0, 12.0) as i32,
            )
        }
        Value::String(text) => text.clone(),
        Value::Object(_) => "present".into(),
        Value::Array(all) if !is_listed(value) => format!("{} values", all.len()),
        Value::Null => "none".into(),
        other => other.to_string(),
    }
}

/// The first numbers, and whatever differs.
pub fn table(differences: &[Difference], precisions: [Precision; 2]) -> String {
    let [own, exact] = precisions.map(|own| own.to_string());
    let mut table = Table::new(&[
        "answer",
        &own,
        &exact,
        "difference",
        "relative",
        "largest relative",
    ]);
    let short = |number: f64| {
        if number == 0.0 {
            "0".into()
        } else {
            format!("{number:.1e}")
        }
    };
    let mut rows = 0;
    for field in differences {
        let [own, exact] = &field.first;
        let has_numbers = exact.is_number() || exact[0].is_number();
        if field.largest_relative == 0.0 && !(has_numbers && rows < MOST_EQUAL_ROWS) {
            continue;
        }
        rows += 1;
        let gap = own
            .as_f64()
            .zip(exact.as_f64())
            .map(|(own, exact)| short(own - exact));
        let largest = match (field.count, field.largest_relative) {
            (1, _) => String::new(),
            (count, 0.0) => format!("0 of {count}"),
            (count, largest) => format!("{largest:.1e} of {count}, at {:?}", field.largest_at),
        };
        table.push([
            field.field.clone(),
            shown(own, field.first_relative),
            shown(exact, field.first_relative),
            gap.unwrap_or_default(),
            short(field.first_relative),
            largest,
        ]);
    }
    match differences.len() - rows {
        0 => table.to_string(),
        others => format!("{table}fields left out, which are the same in both: {others}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_field_has_its_first_value_and_its_worst() {
        let own =
            json!({ "peaks": [{ "power": 1.0 }, { "power": 3.0 }], "set": [1, 2], "more": 1 });
        let exact = json!({ "peaks": [{ "power": 1.0 }, { "power": 4.0 }, {}], "set": [1, 3] });
        let found = between(&own, &exact);
        let brief = found
            .iter()
            .map(|own| (&own.field[..], own.first_relative, own.largest_relative));
        assert_eq!(
            Vec::from_iter(brief),
            [
                ("peaks (how many)", 1.0 / 3.0, 1.0 / 3.0),
                ("peaks.power", 0.0, 0.25),
                ("set", 1.0, 1.0),
                ("more", 1.0, 1.0)
            ]
        );
        assert_eq!((found[1].count, &found[1].largest_at[..]), (2, &[1][..]));
    }
}
