//! The functions that serve any program.

use crate::{Object, Target, compute, exception, object, values};
use pyo3::prelude::*;
use scicube_cli::Program;
use scicube_core::{Device, Entry};
use serde_json::{Map, Value, json};
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::OnceLock;

static PROGRAM: OnceLock<fn() -> Program> = OnceLock::new();

/// Gives a module `run`, `sample`, `algorithms`, `devices`, `limit_threads`, `command` and `flags`,
/// for the algorithms and commands of `program`. A library can hold one such module.
pub fn add_to(module: &Bound<'_, PyModule>, program: fn() -> Program) -> PyResult<()> {
    PROGRAM.get_or_init(|| program);
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(sample, module)?)?;
    module.add_function(wrap_pyfunction!(algorithms, module)?)?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(limit_threads, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(flags, module)?)
}

fn program() -> Program {
    PROGRAM.get().map_or_else(Program::default, |make| make())
}

fn entry(name: &str) -> PyResult<Entry> {
    program().registry().get(name).cloned().map_err(exception)
}

/// The output of an algorithm for a case, which is a dictionary such as `sample` gives. Its lists may be arrays.
#[pyfunction]
#[pyo3(signature = (name, case, *, device = "auto", precision = None))]
fn run<'py>(
    name: &str,
    case: Object<'py>,
    device: &str,
    precision: Option<String>,
) -> PyResult<Object<'py>> {
    let py = case.py();
    let entry = entry(name)?;
    let case: Value = values::parse("case", &case)?;
    let Target {
        selector,
        precision,
    } = Target::named(py, device.to_owned(), precision)?;
    let output = compute(py, move |watch| {
        let workload = entry.parse(&case.to_string())?;
        selector.cancelled_by(watch).compute(precision, |device| {
            let mut plan = workload.plan(device, precision)?;
            plan.run(watch)?;
            plan.output()
        })
    })?;
    object(py, &output)
}

/// A simulated case of an algorithm: its `params`, `setup` and `input`.
#[pyfunction]
#[pyo3(signature = (name, *, size = "tiny", seed = 0))]
fn sample<'py>(py: Python<'py>, name: &str, size: &str, seed: u64) -> PyResult<Object<'py>> {
    let entry = entry(name)?;
    let size = size.parse().map_err(exception)?;
    object(
        py,
        &compute(py, move |_| {
            entry
                .require_sample()
                .and_then(|()| entry.sample(size, seed).to_json())
        })?,
    )
}

/// Each algorithm's `name`, `summary` and `precisions`, and whether it `is_batch`.
#[pyfunction]
fn algorithms(py: Python<'_>) -> PyResult<Object<'_>> {
    let describe = |entry: &Entry| json!({ "name": entry.name, "summary": entry.summary, "precisions": entry.precisions(), "is_batch": entry.is_batch });
    object(
        py,
        &Vec::from_iter(program().registry().entries().iter().map(describe)),
    )
}

/// Each device that opens, the preferred first.
#[pyfunction]
fn devices(py: Python<'_>) -> PyResult<Object<'_>> {
    let describe = |device: &Device| {
        json!({
            "name": device.name(), "kind": device.kind().to_string(), "number": device.number(),
            "is_software": device.is_software(), "precisions": device.precisions(),
        })
    };
    object(
        py,
        &compute(py, move |_| {
            Ok(Vec::from_iter(Device::all().iter().map(describe)))
        })?,
    )
}

/// Works on at most this many cores. It must come before the first computation.
#[pyfunction]
fn limit_threads(py: Python<'_>, count: usize) -> PyResult<()> {
    compute(py, move |_| scicube_core::limit_threads(count))
}

/// Runs the command line on these arguments, the program's name first, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| program().run(arguments));
    (0..=u8::MAX)
        .find(|&code| ExitCode::from(code) == status)
        .unwrap_or(1)
}

/// For each command, the `help`, the `default` and the `choices` of each option, by the name of its field.
#[pyfunction]
fn flags(py: Python<'_>) -> PyResult<Object<'_>> {
    fn gather(name: &str, command: &clap::Command, all: &mut Map<String, Value>) {
        let describe = |flag: &clap::Arg| {
            let default = flag
                .get_default_values()
                .first()
                .map(|own| own.to_string_lossy());
            let choices = flag.get_possible_values();
            let choices = Vec::from_iter(
                choices
                    .iter()
                    .map(|choice| choice.get_name())
                    .filter(|_| flag.get_action().takes_values()),
            );
            let help = flag.get_help().map(ToString::to_string);
            let own = json!({ "help": help, "default": default, "choices": choices });
            (flag.get_id().to_string(), own)
        };
        all.insert(
            name.trim().to_owned(),
            command.get_arguments().map(describe).collect(),
        );
        for inner in command.get_subcommands() {
            gather(&format!("{name} {}", inner.get_name()), inner, all);
        }
    }

    let mut all = Map::new();
    let mut definition = program().definition();
    definition.build();
    gather("", &definition, &mut all);
    object(py, &all)
}
