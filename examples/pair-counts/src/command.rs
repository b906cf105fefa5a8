use super::{PairCounts, Radii};
use scicube_cli::formats::Table;
use scicube_cli::{Outcome, Program, TableJob};

impl Radii {
    pub fn edges(&self) -> Vec<f64> {
        let edge = |k| self.least * (self.most / self.least).powf(k as f64 / self.bins as f64);
        (0..=self.bins).map(edge).collect()
    }
}

impl TableJob for PairCounts {
    const COLUMNS: &[&str] = &["from", "to", "pairs"];

    fn read(table: &Table) -> Outcome<Vec<[f64; 4]>> {
        let [x, y, z, weight] = ["x", "y", "z", "weight"].map(|name| table.numbers(name));
        let rows = x?.into_iter().zip(y?).zip(z?).zip(weight?);
        Ok(rows.map(|(((x, y), z), w)| [x, y, z, w]).collect())
    }

    fn columns(radii: &Radii, pairs: &Vec<f64>) -> Vec<Vec<f64>> {
        let edges = radii.edges();
        let (from, to) = (&edges[..radii.bins], &edges[1..]);
        vec![from.to_vec(), to.to_vec(), pairs.clone()]
    }
}

pub fn program() -> Program {
    Program::default()
        .named("pair-counts", "0.1.0", "Counts pairs of points")
        .with_table_job::<PairCounts>()
}
