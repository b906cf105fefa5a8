//! The CUDA back end, on a mock of the driver. That runs no kernel, so no result from it is checked.
#![cfg(all(target_os = "linux", feature = "cpu", feature = "cuda"))]

#[path = "../cuda/mock.rs"]
mod mock;

use crate::support::{json, scicube, test_data};
use mock::{Driver, Machine};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Enough work for `auto` to leave one core for a GPU.
const LARGE_JOB: &str =
    "lsp --threads 1 --method direct --precision f32 --grid 0.01,0.00001,640000";

fn on(driver: &Driver, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scicube"));
    command
        .env("LD_LIBRARY_PATH", driver.folder())
        .env_remove("CUDA_VISIBLE_DEVICES")
        // A real card must not stand in for the mock's.
        .envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, "/none")))
        .arg("--json")
        .args(line.split_whitespace());
    command
}

fn light_curve() -> PathBuf {
    test_data("bls/tess_bjd/lightcurve.csv")
}

/// The JSON object, which is null after a failure, and the messages.
fn outcome(command: &mut Command) -> (Value, String) {
    let Output { stdout, stderr, .. } = command.output().unwrap();
    let messages = String::from_utf8_lossy(&stderr).into_owned();
    assert!(!messages.contains("panicked"), "{messages}");
    (
        serde_json::from_slice(&stdout).unwrap_or_default(),
        messages,
    )
}

fn kinds(listed: &Value) -> Vec<&str> {
    let devices = listed["devices"].as_array().unwrap().iter();
    devices.map(|own| own["kind"].as_str().unwrap()).collect()
}

fn sample(folder: &Path, name: &str, size: &str) -> PathBuf {
    let path = folder.join("case.json");
    std::fs::write(
        &path,
        scicube(&format!("sample {name} --size {size}"), &[]).stdout,
    )
    .unwrap();
    path
}

fn with_cards(cards: u32) -> Driver {
    Driver::of(&Machine {
        cards,
        ..Machine::default()
    })
}

#[test]
fn only_visible_cards_are_found() {
    let driver = with_cards(2);
    assert_eq!(
        kinds(&outcome(&mut on(&driver, "devices")).0),
        ["cuda", "cuda", "cpu"]
    );
    driver.take_counts();
    let hidden = |line: &str| outcome(on(&driver, line).env("CUDA_VISIBLE_DEVICES", ""));
    let (listed, messages) = hidden("devices");
    assert_eq!((kinds(&listed), &messages[..]), (vec!["cpu"], ""));
    assert!(
        hidden("list --device cuda")
            .1
            .contains("CUDA_VISIBLE_DEVICES is ``")
    );
    assert!(
        hidden("list --device all").0["device"]
            .as_str()
            .unwrap()
            .starts_with("cpu")
    );
    assert_eq!(driver.take_counts().cards_started, 0);
}

#[test]
fn a_driver_that_fails_to_start_is_reported() {
    let driver = Driver::of(&Machine {
        init_error: 803,
        ..Machine::default()
    });
    let cause = "NVIDIA's driver failed to start: the mock was told to fail (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)";
    for line in ["list --device cuda", "list --device all", "list --device 1"] {
        let (found, messages) = outcome(&mut on(&driver, line));
        assert!(
            found.is_null() && messages.contains(&format!("error: {cause}")),
            "{messages}"
        );
    }
    for (found, messages) in [
        outcome(&mut on(&driver, "devices")),
        outcome(on(&driver, LARGE_JOB).arg(light_curve())),
    ] {
        assert!(found["device"].as_str().unwrap().starts_with("cpu"));
        assert!(messages.contains(&format!("note: {cause}")), "{messages}");
    }
}

#[test]
fn auto_passes_over_a_card_that_is_taken() {
    let driver = Driver::of(&Machine {
        cards: 2,
        busy_cards: 0b01,
        ..Machine::default()
    });
    let cause = "cuda:0 failed to start: the mock was told to fail (CUDA_ERROR_DEVICE_UNAVAILABLE)";
    assert!(
        outcome(&mut on(&driver, "list --device cuda"))
            .1
            .contains(cause)
    );
    let (found, messages) = outcome(on(&driver, LARGE_JOB).arg(light_curve()));
    assert!(messages.contains(cause), "{messages}");
    assert_eq!(found["device"], "cuda:1 (mock of sm_90)");
}

#[test]
fn a_job_that_the_free_memory_cannot_hold_goes_back_to_the_cpu() {
    let driver = Driver::of(&Machine {
        free_bytes: 1 << 12,
        ..Machine::default()
    });
    let (found, messages) = outcome(on(&driver, LARGE_JOB).arg(light_curve()));
    assert!(
        messages.contains("so such work is done on cpu"),
        "{messages}"
    );
    assert_eq!(
        found,
        json(&format!("{LARGE_JOB} --device cpu"), &[&light_curve()])
    );
    let (found, messages) = outcome(
        on(&driver, LARGE_JOB)
            .args(["--device", "cuda"])
            .arg(light_curve()),
    );
    assert!(
        found.is_null() && messages.contains("out of memory"),
        "{messages}"
    );
}

#[test]
fn work_is_divided_to_fit_the_free_memory() {
    let launches = |free_bytes| {
        let driver = Driver::of(&Machine {
            free_bytes,
            ..Machine::default()
        });
        let line = "lsp --device cuda --precision f32 --grid 0.01,0.00001,8000000";
        let (found, messages) = outcome(on(&driver, line).arg(light_curve()));
        assert!(found.is_object(), "{messages}");
        driver.take_counts().launches
    };
    assert!(launches(256 << 20) > launches(80 << 30));
}

#[test]
fn shards_take_the_cards_in_turn() {
    let driver = with_cards(3);
    let started = [0, 1, 5].map(|shard| {
        let line = format!("{LARGE_JOB} --shard {shard}/6");
        outcome(on(&driver, &line).args([(); 6].map(|()| light_curve())));
        driver.take_counts().cards_started
    });
    assert_eq!(started, [0b001, 0b010, 0b100]);
}

#[test]
fn all_is_every_card() {
    let (found, _) = outcome(&mut on(&with_cards(2), "list --device all"));
    assert_eq!(
        found["device"],
        "cuda:0 (mock of sm_90), cuda:1 (mock of sm_90)"
    );
}

/// Drivers 535, 580 and 595. The oldest lacks the function with which newer ones time kernels.
#[test]
fn old_and_new_drivers_take_the_kernels() {
    let Some(ptxas) = std::env::var_os("SCICUBE_PTXAS") else {
        return scicube::testing::skip("SCICUBE_PTXAS is not set; `make test` sets it");
    };
    for (sm, version) in [(80, [12_020, 82]), (89, [13_000, 90]), (90, [13_020, 92])] {
        let driver = Driver::of(&Machine {
            sm,
            version,
            ptxas: Some(ptxas.clone().into()),
            ..Machine::default()
        });
        for name in ["bls", "lsp", "histogram"] {
            let case = sample(driver.folder(), name, "small");
            let (found, messages) =
                outcome(on(&driver, &format!("run {name} --device cuda")).arg(case));
            let counts = driver.take_counts();
            assert!(
                found.is_object() && counts.modules > 0,
                "{name} on {version:?}: {messages}"
            );
            assert!(
                counts.launches >= counts.modules && counts.reads > 0,
                "{counts:?}"
            );
            // LLVM 22 says that it does not know the newest driver's PTX, and writes an older one.
            let is_expected = |line: &str| line.starts_with("'+ptx92' is not");
            assert!(messages.lines().all(is_expected), "{messages}");
        }
        // Its check fails, since nothing is computed.
        outcome(&mut on(
            &driver,
            "bench sum --size tiny --precision f32 --repeat 1 --device cuda",
        ));
        assert!(driver.take_counts().launches > 1);
    }
}
