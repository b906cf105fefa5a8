//! Bad inputs made from a good one, through its serde form.

use serde::Serialize;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Error, Value};

/// JSON has no NaN, so this text stands for it until [`WithNan`] reads the value back.
const NAN: &str = "\0NaN";

/// Each list in `input` damaged in each way, with a description. A variant that the input's
/// type cannot hold is left out.
pub(super) fn variants<T: Serialize + DeserializeOwned>(input: &T) -> Vec<(String, T)> {
    type Damage = fn(&mut Vec<Value>);
    let damages: [(&str, Damage); 7] = [
        ("empty", |list| list.clear()),
        ("one short", |list| drop(list.pop())),
        ("with one NaN", |list| list[0] = NAN.into()),
        ("all NaN", |list| list.fill(NAN.into())),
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

struct WithNan(Value);

impl<'de> IntoDeserializer<'de, Error> for WithNan {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries<'de>(
    fields: serde_json::Map<String, Value>,
) -> MapDeserializer<'de, impl Iterator<Item = (String, WithNan)>, Error> {
    MapDeserializer::new(fields.into_iter().map(|(key, field)| (key, WithNan(field))))
}

impl<'de> Deserializer<'de> for WithNan {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::String(text) if text == NAN => visitor.visit_f64(f64::NAN),
            Value::Array(list) => {
                visitor.visit_seq(SeqDeserializer::new(list.into_iter().map(WithNan)))
            }
            Value::Object(fields) => visitor.visit_map(entries(fields)),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0 {
            Value::Object(fields) => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(fields)))
            }
            other => other.deserialize_enum(name, variants, visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
