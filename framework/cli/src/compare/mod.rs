//! `--compare-precisions`: one command in each precision, with the answers side by side.

mod differences;

use crate::{CommonFlags, Failure, Outcome, Table, rounded};
use differences::Difference;
use scicube_core::Precision;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use tempfile::TempDir;

/// What one of the runs shares with the comparison.
#[derive(Clone, Debug)]
pub(crate) struct Compared {
    printed: Arc<Mutex<Vec<u8>>>,
    notes: Arc<Mutex<HashSet<String>>>,
    /// All runs but the first write no file, and keep their finished part here.
    scratch: Option<Arc<TempDir>>,
}

impl Compared {
    pub fn writes_files(&self) -> bool {
        self.scratch.is_none()
    }

    pub fn partial_for(&self, path: &Path) -> Option<PathBuf> {
        Some(self.scratch.as_ref()?.path().join(path.file_name()?))
    }

    /// False for a note that an earlier run has given.
    pub fn is_new(&self, note: &str) -> bool {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        notes.insert(note.to_owned()) || self.writes_files()
    }

    fn take_printed(&self) -> Outcome<Value> {
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
        serde_json::from_slice(&std::mem::take(&mut *printed))
            .map_err(|error| Failure::other(format!("the command printed no JSON: {error}")))
    }
}

impl Write for Compared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.printed.lock().unwrap_or_else(PoisonError::into_inner)).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One precision's run.
struct Run {
    precision: Precision,
    /// The keys of the JSON object that are not answers.
    about: Value,
    answers: Outcome<Value>,
}

impl Run {
    fn new(precision: Precision, printed: Outcome<Value>) -> Self {
        let mut about = json!({ "precision": precision });
        let answers = printed.map(|mut printed| {
            for key in ["device", "precision", "timing"] {
                let own = printed
                    .as_object_mut()
                    .and_then(|all| all.shift_remove(key));
                about[key] = own.unwrap_or_default();
            }
            printed
        });
        Self {
            precision,
            about,
            answers,
        }
    }

    fn seconds(&self, key: &str) -> f64 {
        let seconds = self.about["timing"][key].as_f64();
        seconds.filter(|&own| own > 0.0).unwrap_or(f64::NAN)
    }
}

/// f32 and f64, as far as the build has them.
pub(crate) fn usual_precisions() -> Vec<Precision> {
    Precision::built()
        .filter(|&own| own >= Precision::F32)
        .collect()
}

/// Runs `command` as the flags say, then in each of `precisions`.
pub(crate) fn run(
    mut flags: CommonFlags,
    precisions: Vec<Precision>,
    mut command: impl FnMut(CommonFlags) -> Outcome,
) -> Outcome {
    let is_json = std::mem::replace(&mut flags.json, true);
    // The first run compiles the kernels.
    flags.repeat.get_or_insert(2);
    let mut compared = Compared {
        printed: Arc::default(),
        notes: Arc::default(),
        scratch: None,
    };
    let mut once = |precision, compared: &Compared| {
        let mut flags = flags.clone();
        flags.precision = flags
            .precision
            .filter(|_| compared.writes_files())
            .or(precision);
        flags.compared = Some(compared.clone());
        let outcome = command(flags);
        let printed = compared.take_printed();
        outcome.and(printed)
    };
    let mut object = once(None, &compared)?;
    let first = serde_json::from_value(object["precision"].clone())
        .map_err(|error| Failure::other(format!("the command named no precision: {error}")))?;
    let mut runs = vec![Run::new(first, Ok(object.clone()))];
    let scratch = tempfile::tempdir()
        .map_err(|error| Failure::other(format!("cannot make a temporary folder: {error}")))?;
    compared.scratch = Some(Arc::new(scratch));
    for precision in precisions.into_iter().filter(|&own| own != first) {
        runs.push(Run::new(precision, once(Some(precision), &compared)));
    }
    runs.sort_by_key(|run| run.precision);

    let mut answered = runs
        .iter()
        .filter_map(|run| Some((run, run.answers.as_ref().ok()?)));
    let (best, exact) = answered.next_back().expect("the first run has answers");
    let differences = Vec::from_iter(
        answered.map(|(run, answers)| (run.precision, differences::between(answers, exact))),
    );
    let text = if is_json {
        object["comparison"] = comparison(&runs, best, &differences);
        format!("{object}\n")
    } else {
        text(&runs, best, &differences)
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::other(format!("cannot print the result: {error}")))
        }
        _ => Ok(()),
    }
}

type Differences = [(Precision, Vec<Difference>)];

fn comparison(runs: &[Run], best: &Run, differences: &Differences) -> Value {
    let object = |run: &Run| {
        let mut object = run.about.clone();
        match &run.answers {
            Ok(answers) => object["answers"] = answers.clone(),
            Err(failure) => {
                object["refused"] = true.into();
                object["reason"] = failure.to_string().into();
            }
        }
        if let Some((_, own)) = differences.iter().find(|own| own.0 == run.precision) {
            object["differences"] = json!(own);
        }
        object
    };
    json!({ "against": best.precision, "runs": Vec::from_iter(runs.iter().map(object)) })
}

fn text(runs: &[Run], best: &Run, differences: &Differences) -> String {
    let mut text = String::new();
    for (precision, own) in differences {
        text += &format!(
            "{}\n",
            differences::table(own, [*precision, best.precision])
        );
    }
    let ratio = format!("{}'s time over it", best.precision);
    let mut times = Table::new(&["precision", "device", "first (ms)", "warm (ms)", &ratio]);
    let mut reasons = String::new();
    for run in runs {
        if let Err(failure) = &run.answers {
            let reason = failure.to_string().replace(char::is_control, " ");
            reasons += &format!("\nno answer in {}: {reason}\n", run.precision);
            continue;
        }
        let [first, warm] = ["first_seconds", "median_seconds"].map(|key| run.seconds(key));
        let figures = [
            1e3 * first,
            1e3 * warm,
            best.seconds("median_seconds") / warm,
        ];
        let device = run.about["device"].as_str().unwrap_or_default();
        let labels = [
            run.precision.to_string(),
            device.split(' ').take(1).collect(),
        ];
        let figures = figures.map(|own| {
            if own.is_nan() {
                String::new()
            } else {
                rounded(own, 3)
            }
        });
        times.push(labels.into_iter().chain(figures));
    }
    format!("{text}{times}{reasons}")
}
