//! What a file says of one column.

use crate::error::excerpt;

/// What a file says of one column. Anything that it leaves unsaid is empty.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// As the file spells it.
    pub name: String,
    /// As the file spells it; for an astropy `Time`, its format, such as `mjd`.
    pub unit: String,
    /// The file's own words.
    pub description: String,
    /// The Virtual Observatory's term for the content, such as `phot.mag`.
    pub ucd: String,
    /// The name's letters and digits in lower case, without its unit.
    pub key: String,
    /// The column that says which of these cells are masked.
    pub(crate) mask: Option<usize>,
    /// The column that holds the rest of each number.
    pub(crate) addend: Option<usize>,
    /// Whether it is another column's mask or addend.
    pub(crate) is_part: bool,
}

impl Heading {
    /// Takes the unit from brackets after the name, if there are any.
    pub fn new(name: &str) -> Self {
        let (bare, unit) = name.split_once(['(', '[']).unwrap_or((name, ""));
        let letters = bare.chars().filter(|c| c.is_alphanumeric());
        let unit = unit.trim();
        Self {
            name: name.trim().to_owned(),
            key: letters.flat_map(char::to_lowercase).collect(),
            unit: unit.strip_suffix([')', ']']).unwrap_or(unit).trim().into(),
            ..Self::default()
        }
    }

    /// With this unit, unless it is empty.
    pub fn with_unit(mut self, unit: &str) -> Self {
        if !unit.trim().is_empty() {
            self.unit = unit.trim().to_owned();
        }
        self
    }

    /// The name, or failing that the column's number, as a flag would take it.
    pub fn label(&self, index: usize) -> String {
        if self.name.is_empty() {
            index.to_string()
        } else {
            excerpt(&self.name)
        }
    }

    /// The name without its unit.
    pub fn bare_name(&self) -> &str {
        self.name.split(['(', '[']).next().unwrap_or_default()
    }

    /// Whether its key is one of these.
    pub fn is(&self, keys: &[&str]) -> bool {
        keys.contains(&self.key.as_str())
    }

    /// Whether one of the name's words is among these.
    pub fn has_word(&self, wanted: &[&str]) -> bool {
        words(self.bare_name())
            .iter()
            .any(|word| wanted.contains(&word.as_str()))
    }
}

/// `psf`, `Flux` and `err2` of `psfFlux_err2`.
pub fn spelled_words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for character in text.chars() {
        if !previous.is_alphanumeric() || (previous.is_lowercase() && character.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_alphanumeric()) {
            word.push(character);
        }
        previous = character;
    }
    words.retain(|word| !word.is_empty());
    words
}

/// `psf`, `flux` and `err` of `psfFlux_err2`.
pub fn words(text: &str) -> Vec<String> {
    let letters = text.replace(|c: char| c.is_ascii_digit(), " ");
    let words = spelled_words(&letters);
    words.iter().map(|word| word.to_lowercase()).collect()
}
