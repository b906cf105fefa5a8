//! LALSimulation, as the user has installed it for Python. None of it is linked or shipped.
//!
//! Its functions hold Python's lock, and some end the process on bad parameters, so each core has a
//! process of its own. `lal_worker.py` describes their messages.

use super::{Generated, Generator, Source};
use crate::{Complex64, Params};
use scicube_core::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// `python -c` would import modules from the user's folder first.
const SCRIPT: &str = concat!(
    "import sys; sys.path[:] = filter(None, sys.path)\n",
    include_str!("lal_worker.py")
);

/// Parameters that the worker passes as arguments.
const ARGUMENTS: [&str; 6] = [
    "spin1x",
    "spin1y",
    "spin2x",
    "spin2y",
    "eccentricity",
    "mean_per_ano",
];
/// The others, and what follows `SimInspiralWaveformParamsInsert` in the name of each one's function.
/// A name's suffix, such as a body's number, is carried over.
const INSERTED: [(&str, &str); 14] = [
    ("phase_order", "PNPhaseOrder"),
    ("amplitude_order", "PNAmplitudeOrder"),
    ("spin_order", "PNSpinOrder"),
    ("tidal_order", "PNTidalOrder"),
    ("numrel_data", "NumRelData"),
    ("dquad_mon", "dQuadMon"),
    ("lambda_octu", "TidalOctupolarLambda"),
    ("quadfmode", "TidalQuadrupolarFMode"),
    ("octufmode", "TidalOctupolarFMode"),
    ("dchi", "NonGRDChi"),
    ("dalpha", "NonGRDAlpha"),
    ("dbeta", "NonGRDBeta"),
    ("dsigma", "NonGRDSigma"),
    ("dphi", "NonGRPhi"),
];

static PYTHON: OnceLock<OsString> = OnceLock::new();

/// The [`Generator`] of any model in LALSimulation. It runs the Python that `SCICUBE_PYTHON` names;
/// or else the one that has imported scicube, or `python3`.
#[derive(Default)]
pub struct Lal {
    idle: Mutex<Vec<Worker>>,
}

struct Worker {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    Version(String),
    Bins(usize),
    Error(String),
    Absent(String),
}

fn python() -> OsString {
    let named = std::env::var_os("SCICUBE_PYTHON").filter(|name| !name.is_empty());
    named.or(PYTHON.get().cloned()).unwrap_or("python3".into())
}

impl Worker {
    fn start() -> io::Result<Self> {
        let mut process = Command::new(python())
            .args(["-c", SCRIPT])
            .envs(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"].map(|name| (name, "1")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (requests, replies) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            process,
            requests,
            replies: BufReader::new(replies),
        })
    }

    fn ask(&mut self, request: &Value) -> io::Result<(Reply, Vec<Complex64>)> {
        self.requests.write_all(format!("{request}\n").as_bytes())?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let reply = serde_json::from_str(&line)?;
        let count = if let Reply::Bins(count) = reply {
            count
        } else {
            0
        };
        let mut parts = vec![[0u8; 8]; 2 * count];
        self.replies.read_exact(parts.as_flattened_mut())?;
        let bins = parts.as_chunks().0.iter();
        let bin =
            |&[re, im]: &[_; 2]| Complex64::new(f64::from_le_bytes(re), f64::from_le_bytes(im));
        Ok((reply, bins.map(bin).collect()))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Lal {
    /// Names the Python that is running this library.
    pub fn use_python(path: OsString) {
        PYTHON.get_or_init(|| path);
    }

    /// Whether it can pass a parameter of this name to a model.
    pub fn takes(name: &str) -> bool {
        ARGUMENTS.contains(&name) || Self::inserter(name).is_some()
    }

    pub(crate) fn inserter(name: &str) -> Option<String> {
        INSERTED.iter().find_map(|(start, function)| {
            let suffix = name.strip_prefix(start)?;
            let is_number = (suffix.trim_end_matches('l').bytes()).all(|own| own.is_ascii_digit());
            is_number.then(|| format!("{function}{}", suffix.to_uppercase()))
        })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A worker that fails is dropped, and the next request starts another.
    fn ask(&self, request: &Value) -> io::Result<(Reply, Vec<Complex64>)> {
        let idle = self.idle().pop();
        let mut worker = idle.map_or_else(Worker::start, Ok)?;
        let answer = worker.ask(request)?;
        self.idle().push(worker);
        Ok(answer)
    }
}

impl Generator for Lal {
    fn spectrum(&self, source: &Source<'_>, band: &Params) -> Generated {
        let inserted =
            (source.others.iter()).filter_map(|(name, value)| Some((Self::inserter(name)?, value)));
        let inserted = BTreeMap::from_iter(inserted);
        let request =
            json!({ "model": source.model, "row": source.keywords(band), "inserted": inserted });
        match self.ask(&request) {
            Ok((Reply::Error(cause), _)) => Err(format!("{} failed: {cause}", source.model)),
            Ok((_, bins)) => Ok(bins),
            Err(_) => Err(format!("{} ended LALSimulation's process", source.model)),
        }
    }

    fn check(&self, model: &str) -> Result<String> {
        let name = model.escape_debug();
        let cause = match self.ask(&json!({ "model": model })) {
            Ok((Reply::Version(version), _)) => return Ok(format!("LALSimulation {version}")),
            Ok((Reply::Absent(cause), _)) => cause,
            Err(cause) => cause.to_string(),
            Ok(_) => {
                let cause =
                    format!("the model `{name}` is not built in, nor is it LALSimulation's");
                return Err(Error::input(cause));
            }
        };
        Err(Error::input(format!(
            "the model `{name}` needs LALSimulation here: run `pip install lalsuite`, or set SCICUBE_PYTHON to a Python that has it ({}: {cause})",
            python().display()
        )))
    }
}
