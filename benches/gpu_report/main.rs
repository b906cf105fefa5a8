//! The bundle's `run`.

mod child;
mod report;
mod workloads;

use clap::Parser;
use scicube::{Device, Precision};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Checks and times scicube on this machine's GPUs, and writes report.json in the current folder
#[derive(Parser)]
#[command(name = "run")]
struct Options {
    /// Only this device: cpu, cuda[:N] or wgpu[:N] [default: each real GPU, or cpu if there is none]
    #[arg(long)]
    device: Option<String>,
    /// A rehearsal: fewer cases, and small workloads
    #[arg(long)]
    quick: bool,
    /// A folder with data/ and reference/, for the cases on real measurements
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Time one workload in this process, and print its figures
    #[arg(long, hide = true, requires = "precision")]
    workload: Option<String>,
    #[arg(long, hide = true)]
    precision: Option<Precision>,
}

fn run(options: &Options) -> Result<bool, Box<dyn std::error::Error>> {
    let choice = options.device.as_deref().unwrap_or("auto").parse()?;
    if let Some(data) = options.data.as_ref().filter(|data| !data.is_dir()) {
        return Err(format!("--data: {} is not a folder", data.display()).into());
    }
    let Some((name, precision)) = options.workload.as_ref().zip(options.precision) else {
        return report::write(options);
    };
    let figures = workloads::time(name, &Device::open(choice)?, precision, options)?;
    println!("{figures}");
    Ok(figures["passed"] == true)
}

fn main() -> ExitCode {
    // The bundle's `scicube` is a link to this program, which spares it a copy of the plugins.
    let called = std::env::args_os().next().unwrap_or_default();
    if Path::new(&called).ends_with("scicube") {
        return scicube_cli::main(scicube::program());
    }
    match run(&Options::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
