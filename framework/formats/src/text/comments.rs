//! What the comments above a text table say of it.

use super::records::LINE_ENDS;
use crate::Result;
use crate::table::{Heading, Keywords, describe_as_astropy};

/// The length of a FITS keyword, which is what comments copy.
const KEYWORD_LETTERS: usize = 8;
/// The units that are looked for in a sentence such as `time is in hours`.
const PLAIN_UNITS: &[&str] = &[
    "h",
    "hours",
    "min",
    "minutes",
    "s",
    "sec",
    "seconds",
    "years",
    "mag",
    "magnitudes",
    "mmag",
    "nm",
    "um",
    "microns",
    "ev",
];
const BRACKETS: [char; 4] = ['[', ']', '(', ')'];

/// Reads ECSV's header; or keywords, as in `# BJDREFI = 2457000`, and units.
pub fn read(above: &str, headings: &mut [Heading], keywords: &mut Keywords) -> Result<()> {
    let comments = above
        .split(LINE_ENDS)
        .filter_map(|line| line.trim_start().strip_prefix('#'));
    let is_signature = |comment: &str| comment.trim_start().to_uppercase().starts_with("%ECSV");
    if comments.clone().any(is_signature) {
        let below = comments
            .skip_while(|comment| !is_signature(comment))
            .skip(1);
        let lines = below.filter(|line| !line.starts_with('#'));
        let lines = Vec::from_iter(lines.map(|line| line.strip_prefix(' ').unwrap_or(line)));
        return describe_as_astropy(&lines.join("\n"), headings, keywords);
    }
    for comment in comments {
        if let Some((name, value)) = comment
            .split_once(['=', ':'])
            .filter(|own| own.0.trim().len() <= KEYWORD_LETTERS)
        {
            let value = value.split(" /").next().unwrap_or_default();
            keywords.set(name, value.trim_matches([' ', '\t', ',', ';', '\'', '"']));
        }
        for (column, unit) in units(comment, headings) {
            if headings[column].unit.is_empty() {
                unit.trim_matches(BRACKETS)
                    .trim_matches('-')
                    .clone_into(&mut headings[column].unit);
            }
        }
    }
    Ok(())
}

/// The columns and their units in `units: h, mag`, in `[h] [mag]`, or in `time is in hours`.
fn units<'a>(comment: &'a str, headings: &[Heading]) -> Vec<(usize, &'a str)> {
    let words = comment
        .split([' ', '\t', ',', ';', '|', ':', '='])
        .filter(|word| !word.is_empty());
    let is = |word: &str, any: &[&str]| {
        any.contains(
            &word
                .trim_matches(BRACKETS)
                .trim_end_matches('.')
                .to_lowercase()
                .as_str(),
        )
    };
    let is_bracketed = |word: &&str| word.starts_with(BRACKETS) && word.ends_with(BRACKETS);
    match &Vec::from_iter(words)[..] {
        [first, units @ ..] if is(first, &["unit", "units"]) && units.len() == headings.len() => {
            units.iter().copied().enumerate().collect()
        }
        units if units.len() == headings.len() && units.iter().all(is_bracketed) => {
            units.iter().copied().enumerate().collect()
        }
        [name, between @ .., unit]
            if is(unit, PLAIN_UNITS)
                && between
                    .iter()
                    .all(|word| is(word, &["is", "are", "in", "unit", "units", "of"])) =>
        {
            let key = Heading::new(name).key;
            let column = headings.iter().position(|own| {
                !key.is_empty() && [&own.key[..], &format!("{}s", own.key)].contains(&&key[..])
            });
            Vec::from_iter(column.map(|column| (column, unit.trim_end_matches('.'))))
        }
        _ => Vec::new(),
    }
}
