//! Writes the simulated inputs of the benchmarks into a folder, for other programs to read:
//! `cargo run --release --example write_workloads FOLDER`.

use scicube::bls::sample::Survey;
use scicube::formats::output::{Column::Numbers, table_bytes, write_whole};
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("name a folder to write into")?,
    );
    std::fs::create_dir_all(&folder)?;
    for (name, survey) in [
        ("tess", Survey::Tess),
        ("kepler", Survey::Kepler),
        ("ground", Survey::Ground),
    ] {
        let star = survey.simulate(0);
        let (curve, grid) = (star.curve, star.grid);
        let error = curve.error.unwrap_or_default();
        for (part, columns) in [
            (
                "curve",
                vec![
                    ("time", Numbers(&curve.time)),
                    ("flux", Numbers(&curve.flux)),
                    ("flux_err", Numbers(&error)),
                ],
            ),
            ("periods", vec![("period", Numbers(&grid.periods))]),
            ("durations", vec![("duration", Numbers(&grid.durations))]),
        ] {
            let path = folder.join(format!("bls-{name}-{part}.csv"));
            write_whole(&path, &table_bytes(&path, &columns)?)?;
        }
    }
    Ok(())
}
