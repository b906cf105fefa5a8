//! Every job through the registry, and what the front ends rely on there.

use crate::support::{assert_refused, json, scicube};
use scicube::matching::{Snr, SnrParams, Verify, Waveforms};
use scicube::{Algorithm, Device, Error, Precision, Registry, SampleSize, Watch, bls, lsp, ot};
use serde_json::Value;
use std::collections::BTreeSet;

scicube::conformance!(in scicube::registry());

/// A binary of the first release's tutorial.
const _: fn(Registry) -> std::process::ExitCode = scicube_cli::main;

fn cpu() -> Option<Device> {
    scicube::testing::device(scicube::DeviceKind::Cpu, Precision::F32)
}

/// A build of one precision runs this too.
#[test]
fn each_job_runs_its_own_sample_in_the_best_precision_built() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.json");
    let best = Precision::built().last().unwrap().to_string();
    let listed = json("list", &[]);
    let names = listed["algorithms"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["name"].as_str().unwrap());
    let names = Vec::from_iter(names);
    assert_eq!(
        names.join(" "),
        "bls bls-search lsp lsp-prewhiten match match-verify match-place match-snr ot ot-fit ot-score ot-locate mie mie-fields sum histogram"
    );
    for name in names {
        std::fs::write(&path, scicube(&format!("sample {name}"), &[]).stdout).unwrap();
        let found = json(&format!("run {name} --device cpu"), &[&path]);
        assert_eq!(
            (&found["precision"], found["output"].is_null()),
            (&Value::from(&best[..]), false),
            "{name}"
        );
    }
    if !cfg!(feature = "f64") {
        assert_refused(
            "demo --precision f64",
            &[],
            "turn on the cargo feature `f64`",
        );
    }
}

/// A kernel's type has its name in the program, with its precision.
#[test]
fn a_build_with_only_f32_holds_only_the_wider_kernels_that_the_manual_names() {
    let program = std::fs::read(env!("CARGO_BIN_EXE_scicube")).unwrap();
    let text = String::from_utf8_lossy(&program);
    let path_before = |(at, _): (usize, &str)| {
        let is_in_path = |letter: char| letter.is_ascii_alphanumeric() || "_:".contains(letter);
        let word = text[..at].rsplit(|letter| !is_in_path(letter)).next()?;
        Some(&word[word.rfind("scicube_")?..])
    };
    let mut wide = BTreeSet::from_iter(text.match_indices("<f64").filter_map(path_before));
    wide.retain(|path| !path.contains("::buffer::") && !path.contains("::reduce::"));
    let sweep = "scicube_ot::kernels::pairs::sweep::Sweep";
    match cfg!(feature = "f64") {
        true => assert!(wide.contains(sweep) && wide.len() > 40, "{wide:?}"),
        false => assert_eq!(wide, BTreeSet::from([sweep])),
    }
}

#[test]
fn null_in_a_case_is_a_reading_that_is_missing() {
    let Some(device) = cpu() else { return };
    let entry = scicube::registry().get("ot-locate").unwrap().clone();
    let mut case = entry.sample(SampleSize::Tiny, 0).to_json().unwrap();
    case["input"]["rows"][0][0] = Value::Null;
    let workload = entry.parse(&case.to_string()).unwrap();
    let mut plan = workload.plan(&device, Precision::F32).unwrap();
    plan.run(&Watch::default()).unwrap();
    let bits = &plan.output().unwrap()["next"][0]["information_bits"];
    assert!(bits[0].is_number() && bits[1].is_null(), "{bits}");

    case["params"]["top"] = "three".into();
    let refusal = entry.parse(&case.to_string()).err().unwrap().to_string();
    assert!(refusal.contains("params.top"), "{refusal}");
}

#[test]
fn a_refused_member_leaves_the_rest_of_its_batch() {
    let Some(device) = cpu() else { return };
    let case = lsp::Lsp::sample(SampleSize::Tiny, 0);
    let mut batch = vec![case.input[0].clone(); 5];
    batch[3].value.pop();
    let mut solver = case.open(&device, Precision::F32).unwrap();
    let Err(Error::Input(fault)) = solver.run(&batch, &Watch::default()) else {
        panic!("the batch is refused as a whole");
    };
    assert_eq!(fault.row, Some(3));
    let found = solver.run_each(&mut batch, &Watch::default()).unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(Result::is_ok)),
        [true, true, true, false, true]
    );
    assert_eq!(
        (found[3].as_ref().err(), batch.len()),
        (Some(&fault.cause), 5)
    );
}

#[test]
fn an_error_holds_its_argument_and_its_row() {
    let Some(device) = cpu() else { return };
    let mut case = Verify::sample(SampleSize::Tiny, 0);
    let mut signals = case.input.binaries().to_vec();
    signals[1].masses[0] = -1.0;
    case.input = Waveforms::Binaries(signals);
    let Err(Error::Input(fault)) = case.solve::<f32>(&device) else {
        panic!("a negative mass is refused");
    };
    assert_eq!((fault.argument, fault.row), (Some("signals"), Some(1)));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    std::fs::write(&path, "x,y\n1,2\n3,4\n5,six\n7,8\n").unwrap();
    let fault = scicube::formats::Table::open(&path)
        .unwrap()
        .numbers("y")
        .unwrap_err();
    assert_eq!((fault.file(), fault.line()), (Some(&*path), Some(4)));
}

#[test]
fn a_search_that_misses_its_planet_is_judged_wrong() {
    let Some(device) = cpu() else { return };
    let mut case = bls::BlsSearch::sample(SampleSize::Tiny, 0);
    case.params = bls::search::Options {
        min_period: Some(3.0),
        ..case.params
    };
    let reports = case.solve::<f32>(&device).unwrap();
    let period = &bls::BlsSearch::findings(SampleSize::Tiny, 0, &reports)[0];
    assert!((period.found - period.truth).abs() > period.tolerance.unwrap());
}

#[test]
fn the_filter_finds_the_signal_put_into_its_sample() {
    let Some(device) = cpu() else { return };
    let mut case = Snr::sample(SampleSize::Medium, 0);
    case.params = SnrParams {
        keep_series: true,
        ..case.params
    };
    let found = case.solve::<f32>(&device).unwrap();
    let (template, best) = (found.best.template, found.best.trigger);
    assert!(
        template == 0 && (best.snr - 20.0).abs() < 4.0 && (best.time - 20.0).abs() < 0.01,
        "{best:?}"
    );
    let highest = found
        .series
        .iter()
        .map(|own| own.1.norm())
        .fold(0.0, f64::max);
    assert!((highest - best.snr).abs() < 1e-3);
}

#[test]
fn a_map_with_ragged_rows_is_refused() {
    let refusal = serde_json::from_str::<ot::RadioMap>(r#"{"means": [[1, 2], [3]]}"#).unwrap_err();
    assert!(refusal.to_string().contains("differ in length"));
}
