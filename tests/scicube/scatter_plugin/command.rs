use super::{PairCounts, Radii};
use scicube_cli::formats::Table;
use scicube_cli::{Outcome, Program, TableJob};

impl TableJob for PairCounts {
    const COLUMNS: &[&str] = &["radius", "pairs"];

    fn read(table: &Table) -> Outcome<Vec<[f64; 3]>> {
        let [x, y, z] = ["x", "y", "z"].map(|name| table.numbers(name));
        let rows = x?.into_iter().zip(y?).zip(z?);
        Ok(rows.map(|((x, y), z)| [x, y, z]).collect())
    }

    fn columns(radii: &Radii, within: &Vec<u64>) -> Vec<Vec<f64>> {
        let radius = (1..=radii.count).map(|k| k as f64 * radii.step);
        vec![radius.collect(), within.iter().map(|&n| n as f64).collect()]
    }
}

pub fn program() -> Program {
    Program::default()
        .named("pair-counts", "0.1.0", "Counts pairs of points")
        .with_table_job::<PairCounts>()
}
