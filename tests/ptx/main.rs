//! `ptx FOLDER SM:DRIVER...` writes the PTX of every kernel as an H100 would launch it, for each
//! architecture and driver, and `kernels.json`, which lists them for `assemble.py`.

#[path = "../cuda/stand_in.rs"]
mod stand_in;
mod tour;

use scicube::{Device, Precision};
use serde_json::{Value, json};
use stand_in::{COMPILED, ONLY_COMPILES, TARGETS, Target};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

/// The manual says that every kernel runs on a device that binds one more than this.
const MOST_ARRAYS: usize = 15;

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
            let mut entry = json!({ "type": kernel.name, "precision": self.precision, "variant": variant, "sm": kernel.target.sm, "seconds": kernel.seconds });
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
    const USAGE: &str = "usage: ptx FOLDER SM:DRIVER..., as in 90:13000";
    let mut arguments = std::env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or(USAGE)?);
    let target = |text: String| {
        let (sm, driver) = text.split_once(':')?;
        Some(Target {
            sm: sm.parse().ok()?,
            driver: driver.parse().ok()?,
        })
    };
    let targets = arguments.map(target).collect::<Option<_>>().ok_or(USAGE)?;
    TARGETS.get_or_init(|| targets);
    std::fs::create_dir_all(&folder)?;
    let mut recorder = Recorder {
        device: stand_in::open().with_limits(|limits| limits.arrays_per_kernel = MOST_ARRAYS),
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
