//! Writes the simulated inputs of the benchmarks into a folder, for other programs to read:
//! `cargo run --release --example write_workloads FOLDER`.

use scicube::bls::sample::Survey;
use scicube::formats::output::{Column, table_bytes, write_whole};
use scicube::lsp::Frequencies;
use scicube::lsp::sample::Workload;
use scicube::{matching, mie, ot};
use std::path::{Path, PathBuf};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn write(folder: &Path, name: &str, columns: &[(&str, &[f64])]) -> Outcome {
    let path = folder.join(format!("{name}.csv"));
    let columns = Vec::from_iter(
        columns
            .iter()
            .map(|&(name, numbers)| (name, Column::Numbers(numbers))),
    );
    Ok(write_whole(&path, &table_bytes(&path, &columns)?)?)
}

fn bls(folder: &Path, name: &str, survey: Survey) -> Outcome {
    let star = survey.simulate(0);
    let (curve, grid) = (star.curve, star.grid);
    let error = curve.error.unwrap_or_default();
    write(
        folder,
        &format!("bls-{name}-curve"),
        &[
            ("time", &curve.time),
            ("flux", &curve.flux),
            ("flux_err", &error),
        ],
    )?;
    write(
        folder,
        &format!("bls-{name}-periods"),
        &[("period", &grid.periods)],
    )?;
    write(
        folder,
        &format!("bls-{name}-durations"),
        &[("duration", &grid.durations)],
    )
}

fn lsp(folder: &Path, name: &str, workload: Workload) -> Outcome {
    let simulation = workload.simulate(0);
    let [mut id, mut time, mut value, mut error] = [const { Vec::new() }; 4];
    for (number, series) in simulation.series.into_iter().enumerate() {
        time.extend(series.time);
        value.extend(series.value);
        error.extend(series.error.unwrap_or_default());
        id.resize(time.len(), number as f64);
    }
    write(
        folder,
        &format!("lsp-{name}-curves"),
        &[
            ("id", &id),
            ("time", &time),
            ("mag", &value),
            ("mag_err", &error),
        ],
    )?;
    let Frequencies::Regular { first, step, count } = simulation.frequencies else {
        return Err("the workload's grid is not regular".into());
    };
    write(
        folder,
        &format!("lsp-{name}-grid"),
        &[
            ("first", &[first]),
            ("step", &[step]),
            ("count", &[count as f64]),
        ],
    )
}

fn mie_spheres(folder: &Path, name: &str, spheres: &[mie::Sphere]) -> Outcome {
    let [x, y, z] =
        [0, 1, 2].map(|axis| Vec::from_iter(spheres.iter().map(|sphere| sphere.centre[axis])));
    let radii = Vec::from_iter(spheres.iter().map(|sphere| sphere.radius));
    write(
        folder,
        &format!("mie-{name}-spheres"),
        &[("x", &x), ("y", &y), ("z", &z), ("r", &radii)],
    )
}

fn binaries(folder: &Path, name: &str, binaries: &[matching::Binary]) -> Outcome {
    let [m1, m2, s1, s2] = [0, 1, 2, 3].map(|place| {
        Vec::from_iter(
            binaries
                .iter()
                .map(|binary| [binary.masses, binary.spins].as_flattened()[place]),
        )
    });
    write(
        folder,
        &format!("match-{name}"),
        &[
            ("mass1", &m1),
            ("mass2", &m2),
            ("spin1z", &s1),
            ("spin2z", &s2),
        ],
    )
}

fn radio_map(folder: &Path, side: usize, sensors: usize, is_correlated: bool) -> Outcome {
    let map = ot::sample::town(side, sensors, is_correlated, 0);
    let places = map
        .locations
        .into_iter()
        .flatten()
        .map(|place| place[..2].to_vec())
        .collect();
    let numbered = Vec::from_iter((0..sensors).map(|sensor| format!("s{sensor}")));
    for (part, rows, names) in [
        ("means", map.means, &numbered),
        ("cov", map.covariance, &numbered),
        ("locations", places, &vec!["x".to_owned(), "y".to_owned()]),
    ] {
        let columns = Vec::from_iter(
            (0..names.len()).map(|column| Vec::from_iter(rows.iter().map(|row| row[column]))),
        );
        write(
            folder,
            &format!("ot-{}-{part}", side * side),
            &Vec::from_iter(
                names
                    .iter()
                    .zip(&columns)
                    .map(|(name, column)| (name.as_str(), &column[..])),
            ),
        )?;
    }
    Ok(())
}

fn main() -> Outcome {
    let folder = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("name a folder to write into")?,
    );
    std::fs::create_dir_all(&folder)?;
    bls(&folder, "tess", Survey::Tess)?;
    bls(&folder, "kepler", Survey::Kepler)?;
    bls(&folder, "ground", Survey::Ground)?;
    lsp(&folder, "survey", Workload::Survey)?;
    lsp(&folder, "bootstrap", Workload::Bootstrap)?;
    lsp(&folder, "space", Workload::Space)?;
    binaries(&folder, "first", &matching::sample::neutron_stars(48, 0))?;
    binaries(&folder, "second", &matching::sample::neutron_stars(48, 1))?;
    binaries(&folder, "signals", &matching::sample::black_holes(100, 0))?;
    binaries(
        &folder,
        "many-signals",
        &matching::sample::black_holes(10_000, 1),
    )?;
    binaries(
        &folder,
        "many-templates",
        &matching::sample::black_holes(100_000, 2),
    )?;
    radio_map(&folder, 32, 100, false)?;
    radio_map(&folder, 40, 200, true)?;
    radio_map(&folder, 64, 100, false)?;
    radio_map(&folder, 142, 100, false)?;
    radio_map(&folder, 202, 100, false)?;
    mie_spheres(&folder, "large", &mie::sample::packing(20_000, 100.0, 0))
}
