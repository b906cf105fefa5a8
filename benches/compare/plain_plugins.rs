//! Times the three example plugins on their large samples. For each, it writes the input and the
//! outputs into a folder as raw f64, and prints its name, its parameters and the median seconds.

#![allow(dead_code, unused_imports, reason = "the examples are whole programs")]

#[path = "../../examples/n_body.rs"]
mod n_body;
#[path = "../../examples/pair-counts/src/lib.rs"]
mod pair_counts;
#[path = "../../examples/stencil.rs"]
mod stencil;

use scicube::{Algorithm, Device, Matrix, Precision, Result, SampleSize, Watch};
use serde_json::json;
use std::path::Path;
use std::time::Instant;

fn time<A: Algorithm>(
    folder: &Path,
    input: fn(&A::Input) -> &[f64],
    output: fn(&A::Output) -> &[f64],
) -> Result<()> {
    let write = |part: &str, numbers: &[f64]| {
        let bytes = Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes()));
        std::fs::write(folder.join(format!("{}-{part}.f64", A::NAME)), bytes)
            .expect("the folder is writable")
    };
    let device = Device::open("cpu".parse()?)?;
    let case = A::sample(SampleSize::Large, 0);
    write("input", input(&case.input));
    let mut line = json!({ "name": A::NAME, "params": case.params });
    for precision in [Precision::F32, Precision::F64] {
        let mut plan = case.open(&device, precision)?;
        write(
            &precision.to_string(),
            output(&plan.run(&case.input, &Watch::default())?),
        );
        let mut seconds = Vec::new();
        for _ in 0..5 {
            let start = Instant::now();
            plan.run(&case.input, &Watch::default())?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        line[precision.to_string()] = seconds[2].into();
    }
    println!("{line}");
    Ok(())
}

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).expect("give a folder");
    let folder = Path::new(&folder);
    time::<pair_counts::PairCounts>(folder, |rows| rows.as_flattened(), |counts| counts)?;
    time::<n_body::NBody>(
        folder,
        |rows| rows.as_flattened(),
        |rows| rows.as_flattened(),
    )?;
    time::<stencil::Heat>(folder, Matrix::as_slice, Matrix::as_slice)
}
