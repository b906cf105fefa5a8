use std::fmt;

/// Aligned columns of text, for a person to read.
#[derive(Clone, Debug)]
pub struct Table {
    /// The header comes first.
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with this header and no rows.
    pub fn new(header: &[&str]) -> Self {
        Self {
            rows: vec![header.iter().map(ToString::to_string).collect()],
        }
    }

    /// Adds a row. Control characters, which a terminal would obey, become blanks.
    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(
            cells
                .into_iter()
                .map(|cell| cell.replace(char::is_control, " "))
                .collect(),
        );
    }

    /// The name and the cells of each column.
    pub(crate) fn columns(&self) -> Vec<(&str, Vec<String>)> {
        let cells = |column: usize| {
            self.rows[1..]
                .iter()
                .map(|row| row.get(column).cloned().unwrap_or_default())
                .collect()
        };
        self.rows[0]
            .iter()
            .enumerate()
            .map(|(column, name)| (name.as_str(), cells(column)))
            .collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table
            .load_style(comfy_table::presets::NOTHING)
            .add_rows(&self.rows);
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        writeln!(f, "{}", table.trim_fmt())
    }
}
