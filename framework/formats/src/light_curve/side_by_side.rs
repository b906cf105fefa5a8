//! Bands that lie side by side, as in `time,g_mag,g_err,r_mag,r_err`.

use super::names::{BAND, BANDS, ERROR, VALUE};
use crate::columns::{Choice, Columns};
use crate::table::{Heading, Table, spelled_words};

/// Gaia's words between a band and what is measured.
const FILLERS: [&str; 2] = ["transit", "obs"];

/// The table's headings as one band sees them: its own without its name, and no other band's.
pub struct View {
    pub band: Option<String>,
    pub headings: Vec<Heading>,
}

/// The band as it is spelled, and the key without it. `Vmag` has one, as `V_mag` has.
fn split(heading: &Heading) -> Option<(String, String)> {
    let mut words = spelled_words(heading.bare_name());
    let (place, len) = words.iter().enumerate().find_map(|(place, word)| {
        let word = word.to_ascii_lowercase();
        let is_rest = |rest: &str| ["", "mag", "flux", "err", "magerr", "fluxerr"].contains(&rest);
        let band = BANDS
            .iter()
            .find(|band| word.strip_prefix(**band).is_some_and(is_rest))?;
        Some((place, band.len()))
    })?;
    let band = words[place].drain(..len).collect();
    let rest = words.iter().map(|word| word.to_lowercase());
    let rest: String = rest
        .filter(|word| !FILLERS.contains(&word.as_str()))
        .collect();
    Some((
        band,
        if rest.is_empty() {
            "value".into()
        } else {
            rest
        },
    ))
}

/// One for each band that is read; or one of the table as it is.
pub fn views(table: &Table, columns: &Columns) -> Vec<View> {
    let headings = table.headings();
    let parts = Vec::from_iter(
        headings
            .iter()
            .map(|own| split(own).filter(|_| !own.is_part)),
    );
    let has_usual_value = headings.iter().any(|own| own.is(VALUE) && own.key != "y");
    let is_long = match columns.band {
        Choice::Automatic => table.has(BAND),
        _ => columns.band != Choice::Ignored,
    };
    let mut bands = Vec::<&str>::new();
    if let Choice::Name(name) = &columns.value {
        bands.extend(
            table
                .find(name)
                .ok()
                .and_then(|column| Some(&parts[column].as_ref()?.0[..])),
        );
    } else if columns.value == Choice::Automatic && !has_usual_value && !is_long {
        let measured = || {
            parts
                .iter()
                .flatten()
                .filter(|own| VALUE.contains(&&own.1[..]))
        };
        let has_error = |band: &str| {
            parts
                .iter()
                .flatten()
                .any(|own| own.0 == band && ERROR.contains(&&own.1[..]))
        };
        // A bare `r` or `y` is as likely a coordinate.
        let are_many =
            !table.has(&["x"]) && measured().count() > 1 + usize::from(table.has(&["y"]));
        for (band, rest) in measured() {
            let is_clear = rest != "value" || are_many || (band != "y" && has_error(band));
            if is_clear && !bands.contains(&&band[..]) {
                bands.push(band);
            }
        }
    }
    if bands.is_empty() || table.is_positional() {
        let headings = headings.to_vec();
        return vec![View {
            band: None,
            headings,
        }];
    }
    let view = |band: &&str| {
        // `r` and `R` are one band unless both are measured.
        let is_own = |spelled: &str| {
            let is_measured = parts
                .iter()
                .flatten()
                .any(|own| own.0 == spelled && VALUE.contains(&&own.1[..]));
            spelled == *band || (!is_measured && spelled.eq_ignore_ascii_case(band))
        };
        let own_keys = Vec::from_iter(
            parts
                .iter()
                .flatten()
                .filter(|own| is_own(&own.0))
                .map(|own| &own.1),
        );
        let seen = |(heading, part): (&Heading, &Option<(String, String)>)| Heading {
            key: match part {
                Some((spelled, rest)) if is_own(spelled) => rest.clone(),
                Some((spelled, _)) if is_band(&parts, spelled) => String::new(),
                _ if own_keys.contains(&&heading.key) => String::new(),
                _ => heading.key.clone(),
            },
            ..heading.clone()
        };
        View {
            band: (bands.len() > 1).then(|| (*band).to_owned()),
            headings: headings.iter().zip(&parts).map(seen).collect(),
        }
    };
    bands.iter().map(view).collect()
}

/// The `h` of `time_h` is no band unless something is measured in it.
fn is_band(parts: &[Option<(String, String)>], spelled: &str) -> bool {
    let mut parts = parts.iter().flatten();
    parts.any(|own| own.0.eq_ignore_ascii_case(spelled) && VALUE.contains(&&own.1[..]))
}
