//! A column of text.

use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// So few values, such as bands, are compared sooner than hashed.
const FEW: usize = 8;

/// The same for labels that differ only in case, spacing, Unicode form or a closing stop.
/// A space between digits counts.
pub fn label_key(label: &str) -> String {
    let mut key = String::new();
    for word in label
        .nfkc()
        .collect::<String>()
        .to_lowercase()
        .split_whitespace()
    {
        if key.ends_with(char::is_numeric) && word.starts_with(char::is_numeric) {
            key.push(' ');
        }
        key.push_str(word);
    }
    key.trim_end_matches(['.', ':']).to_owned()
}

/// A column of text, in which each distinct value is stored once.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// In order of first appearance.
    pub distinct: Vec<String>,
    /// For each row, an index into `distinct`.
    pub rows: Vec<usize>,
    index: HashMap<String, usize>,
}

impl Labels {
    pub(crate) fn repeated(label: &str, rows: usize) -> Self {
        let mut labels = Self::default();
        labels.rows = vec![labels.place(label); rows];
        labels
    }

    /// Adds a row.
    pub fn push(&mut self, label: &str) {
        let previous = self.rows.last().filter(|&&i| self.distinct[i] == label);
        let index = previous.copied().unwrap_or_else(|| self.place(label));
        self.rows.push(index);
    }

    /// Its index in `distinct`, to which it is added if it is new.
    pub(crate) fn place(&mut self, label: &str) -> usize {
        self.find(label).unwrap_or_else(|| {
            self.index.insert(label.to_owned(), self.distinct.len());
            self.distinct.push(label.to_owned());
            self.distinct.len() - 1
        })
    }

    /// The place here of each of the other's distinct values.
    pub(crate) fn places(&mut self, other: &Self) -> Vec<usize> {
        other.distinct.iter().map(|own| self.place(own)).collect()
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let places = self.places(other);
        self.rows.extend(other.rows.iter().map(|&own| places[own]));
    }

    /// A label's place among the distinct ones.
    pub fn find(&self, label: &str) -> Option<usize> {
        match self.distinct.len() {
            ..=FEW => self.distinct.iter().position(|own| own == label),
            _ => self.index.get(label).copied(),
        }
    }

    /// Each row's label.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(|&own| self.distinct[own].as_str())
    }
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut labels = Self::default();
        for text in texts {
            labels.push(text.as_ref().trim());
        }
        labels
    }
}
