//! What astropy adds to a table: a header in YAML, and columns that are parts of others.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Heading, Keywords};
use crate::{Error, Result, input};

#[derive(Deserialize)]
#[serde(untagged)]
enum Node {
    Text(String),
    Whole(i64),
    Number(f64),
    List(Vec<Node>),
    Map(BTreeMap<String, Node>),
    Other(IgnoredAny),
}

impl Node {
    /// An ordered map is a list of maps.
    fn entries(&self) -> Vec<(&str, &Self)> {
        match self {
            Self::Map(map) if let Some(ordered) = map.get("omap") => ordered.entries(),
            Self::Map(map) => map.iter().map(|(key, node)| (key.as_str(), node)).collect(),
            Self::List(maps) => maps.iter().flat_map(Self::entries).collect(),
            _ => Vec::new(),
        }
    }

    fn get(&self, wanted: &str) -> Option<&Self> {
        let mut entries = self.entries().into_iter();
        entries.find_map(|(key, node)| key.eq_ignore_ascii_case(wanted).then_some(node))
    }

    fn scalar(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Whole(number) => Some(number.to_string()),
            Self::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.scalar()
    }
}

/// Adds the units, descriptions and keywords of the header that ECSV, Parquet and FITS files share.
pub fn describe(yaml: &str, headings: &mut [Heading], keywords: &mut Keywords) -> Result<()> {
    let root: Node = input::yaml(yaml).map_err(|error| {
        Error::bad_input(format!(
            "the header that gives its units is damaged: {error}"
        ))
    })?;
    let Some(Node::List(columns)) = root.get("datatype") else {
        return Err(Error::bad_input(
            "the header that gives its units lists no columns",
        ));
    };
    let meta = root.get("meta");
    let objects = meta.and_then(|meta| meta.get("__serialized_columns__"));
    for column in columns {
        let name = column.text("name").unwrap_or_default();
        let find =
            |matches: &dyn Fn(&str) -> bool| headings.iter().position(|own| matches(&own.name));
        let place =
            find(&|own| own == name.trim()).or(find(&|own| own.eq_ignore_ascii_case(&name)));
        let Some(heading) = place.map(|place| &mut headings[place]) else {
            continue;
        };
        let object = objects.and_then(|objects| objects.get(&name));
        let of_object = object.and_then(|object| {
            object.text("format").filter(|_| {
                object
                    .text("__class__")
                    .is_some_and(|class| class.to_lowercase().contains("time"))
            })
        });
        let ucd = column.get("meta").and_then(|meta| meta.text("ucd"));
        for (field, text) in [
            (&mut heading.unit, of_object.or(column.text("unit"))),
            (&mut heading.description, column.text("description")),
            (&mut heading.ucd, ucd),
        ] {
            if let Some(text) = text {
                *field = text;
            }
        }
    }
    for (name, node) in meta.map_or(Vec::new(), Node::entries) {
        if let Some(value) = node.scalar() {
            keywords.set(name, &value);
        }
    }
    Ok(())
}

/// Gives `flux` the mask in `flux.mask`, and makes one time of `time.jd1` and `time.jd2`.
pub(super) fn join_parts(headings: &mut [Heading]) {
    for part in 0..headings.len() {
        let Some((whole, suffix)) = headings[part].name.rsplit_once('.') else {
            continue;
        };
        let (whole, suffix) = (whole.to_owned(), suffix.to_lowercase());
        let find = |name: &str| {
            let exact = headings.iter().position(|own| own.name == name);
            exact.or(headings
                .iter()
                .position(|own| own.bare_name().trim().eq_ignore_ascii_case(name)))
        };
        match suffix.as_str() {
            "mask" if let Some(owner) = find(&whole) => headings[owner].mask = Some(part),
            "jd2" if let Some(owner) = find(&format!("{whole}.jd1")) => {
                headings[owner] = Heading {
                    addend: Some(part),
                    ..Heading::new(&whole).with_unit("JD")
                };
            }
            _ => continue,
        }
        headings[part].is_part = true;
    }
}
