//! The generic commands and the common flags.

use crate::support::*;

#[test]
fn devices_lists_the_cpu() {
    let object = json("devices --device cpu", &[]);
    let cpu = object["devices"]
        .as_array()
        .unwrap()
        .iter()
        .find(|device| device["kind"] == "cpu")
        .unwrap();
    assert_eq!(cpu["precisions"], serde_json::json!(["f32", "f64"]));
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
    assert_refused("list --precision f16", &[], "half precision");
    assert_refused("list --out table.xlsx", &[], "csv");
    assert_refused("list --plot list.png", &[], "draws nothing");
}
