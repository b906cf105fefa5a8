//! The generic commands and the common flags.

use crate::support::*;
use scicube::{Device, Precision, SampleSize, ot};

#[test]
fn devices_lists_the_cpu() {
    let object = json("devices --device cpu", &[]);
    let cpu = object["devices"]
        .as_array()
        .unwrap()
        .iter()
        .find(|device| device["kind"] == "cpu")
        .unwrap();
    // Only some processors have bf16, which comes first.
    let precisions = cpu["precisions"].as_array().unwrap();
    assert_eq!(precisions[precisions.len() - 3..], ["f16", "f32", "f64"]);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bf16") {
        assert_eq!(precisions[0], "bf16");
    }
    assert!(object["device"].as_str().unwrap().starts_with("cpu"));
    assert_eq!(object["precision"], "f64");
}

#[test]
fn list_names_the_algorithms() {
    assert_eq!(json("list", &[])["algorithms"][0]["name"], "bls");
}

#[test]
fn demo_finds_what_was_put_in() {
    let object = json("demo bls --precision f32 --repeat 2", &[]);
    let period = &object["demos"][0]["findings"][0];
    assert_close(number(&period["found"]), number(&period["truth"]), 2e-3);
    assert_eq!(object["timing"]["repeat"], 2);
}

#[test]
fn bad_flags_are_refused() {
    assert_refused("demo nothing", &[], "unknown algorithm");
    assert_refused("list --device abacus", &[], "unknown device");
    assert_refused("list --device cuda:99", &[], "cuda");
    assert_refused("list --device 99", &[], "no GPU number 99");
    assert_refused("list --precision f8", &[], "unknown precision");
    assert_refused("bench --size huge", &[], "unknown size");
    assert_refused("sample bls --out case.csv", &[], "not a table");
    assert_refused("list --out table.xlsx", &[], "csv");
    assert_refused("list --plot list.png", &[], "draws nothing");
}

#[test]
fn run_takes_what_sample_prints() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["bls", "lsp", "match", "ot", "mie"] {
        let case = String::from_utf8(scicube(&format!("sample {name}"), &[]).stdout).unwrap();
        // As a Windows editor saves it.
        let path = file(
            &folder,
            "case.json",
            &format!("\u{feff}{}", case.replace('\n', "\r\n")),
        );
        let registry = scicube::registry();
        let workload = registry.get(name).unwrap().sample(SampleSize::Tiny, 0);
        let mut plan = workload
            .plan(
                &Device::open("cpu".parse().unwrap()).unwrap(),
                Precision::F64,
            )
            .unwrap();
        plan.run(&Default::default()).unwrap();
        assert_eq!(
            json(&format!("--device cpu run {name}"), &[&path])["output"],
            plan.output().unwrap()
        );
    }
    let cut = file(&folder, "cut.json", "{\"params\": {");
    assert_refused("run bls", &[&cut], "cut.json: not a case for bls: EOF");
}

#[test]
fn check_passes_or_gives_the_reason() {
    let object = json("check ot --device cpu", &[]);
    let checks = object["checks"].as_array().unwrap();
    assert_eq!(checks.len(), 4);
    for (check, is_half) in checks.iter().zip([true, true, false, false]) {
        assert_eq!(
            (check["passed"] == true, check["refused"] == true),
            (true, is_half),
            "{check}"
        );
    }
}

#[test]
fn every_algorithm_refuses_half_precision_with_its_reason() {
    for name in ["bls", "lsp", "match", "ot", "mie"] {
        assert_refused(
            &format!("demo {name} --device cpu --precision f16"),
            &[],
            "half precision cannot",
        );
    }
    assert_refused(
        "mie sphere --size-parameter 1 --index 1.5,0 --precision f16",
        &[],
        "half precision cannot",
    );
    let (device, map) = (Device::auto().unwrap(), ot::sample::town(2, 3, false, 0));
    let refusal = ot::Network::<scicube::bf16>::new(&device, &map, ot::Rule::Ml).err();
    assert!(
        matches!(refusal, Some(scicube::Error::Precision { .. })),
        "{refusal:?}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_machine_with_no_driver_works_and_says_what_is_missing() {
    let hidden = [
        "VK_ICD_FILENAMES",
        "VK_DRIVER_FILES",
        "__EGL_VENDOR_LIBRARY_FILENAMES",
        "CUDA_VISIBLE_DEVICES",
    ];
    let run = |line: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_scicube"));
        let output = command
            .args(line.split(' '))
            .envs(hidden.map(|name| (name, "/none")))
            .output()
            .unwrap();
        (
            output.status.code(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    for (line, code, words) in [
        ("devices", 0, "cpu"),
        ("demo ot --json", 0, "\"device\":\"cpu"),
        (
            "demo --device cuda",
            2,
            "needs an NVIDIA card and its driver",
        ),
        ("demo --device wgpu", 2, "needs a Vulkan"),
    ] {
        let (status, text) = run(line);
        assert!(
            status == Some(code) && text.contains(words) && !text.contains("panic"),
            "{line}: {text}"
        );
    }
}
