//! `ptx FOLDER` writes the PTX of every kernel as an H100 would launch it, and `kernels.json`,
//! which lists them for `assemble.py`.

mod stand_in;
mod tour;

use scicube::{Device, Precision, testing};
use serde_json::{Value, json};
use stand_in::{COMPILED, ONLY_COMPILES};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Does pieces of work, and keeps the kernels that each was the first to launch.
struct Recorder {
    device: Device,
    folder: PathBuf,
    precision: Precision,
    kernels: Vec<Value>,
}

impl Recorder {
    /// For work whose later launches depend on the results of earlier ones.
    fn run<T>(
        &mut self,
        variant: &str,
        work: impl FnOnce(&Device) -> scicube::Result<T>,
    ) -> Outcome {
        let outcome = work(&self.device);
        self.keep(variant)?;
        outcome.map_err(|error| format!("{variant} in {}: {error}", self.precision))?;
        Ok(())
    }

    /// For work that needs only to be launched. What it reads back is arbitrary, so it may fail.
    fn compile<T>(
        &mut self,
        variant: &str,
        work: impl FnOnce(&Device) -> scicube::Result<T>,
    ) -> Outcome {
        ONLY_COMPILES.store(true, Relaxed);
        drop(work(&self.device));
        let kept = self.keep(variant);
        ONLY_COMPILES.store(false, Relaxed);
        kept
    }

    fn keep(&mut self, variant: &str) -> Outcome {
        self.device.sync()?;
        for kernel in COMPILED.lock().unwrap().drain(..) {
            let mut entry = json!({ "type": kernel.name, "precision": self.precision, "variant": variant, "seconds": kernel.seconds });
            match kernel.outcome {
                Ok((ptx, shared)) => {
                    let file = format!("{}.ptx", self.kernels.len());
                    std::fs::write(self.folder.join(&file), ptx)?;
                    (entry["file"], entry["shared"]) = (file.into(), shared.into());
                }
                Err(error) => entry["error"] = error.into(),
            }
            self.kernels.push(entry);
        }
        Ok(())
    }
}

fn main() -> Outcome {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: ptx FOLDER")?);
    std::fs::create_dir_all(&folder)?;
    let device = stand_in::open();
    assert_eq!(device.limits(), &testing::gpus()[0].1);
    let mut recorder = Recorder {
        device,
        folder,
        precision: Precision::F32,
        kernels: Vec::new(),
    };
    tour::everything(&mut recorder)?;
    Ok(std::fs::write(
        recorder.folder.join("kernels.json"),
        serde_json::to_vec_pretty(&recorder.kernels)?,
    )?)
}
