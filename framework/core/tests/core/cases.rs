//! Every key of a case is accounted for, whatever serde attributes a plugin uses.

use crate::support::*;
use scicube_core::{
    Algorithm, Case, Cost, Device, Precision, Real, Registry, Result, SampleSize, Verdict, Watch,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Default, Serialize, Deserialize)]
struct Options {
    order: u32,
    #[serde(default, alias = "color")]
    colour: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    limit: Option<f64>,
    #[serde(default)]
    labels: BTreeMap<String, f64>,
}

#[derive(Default, Serialize, Deserialize)]
struct Flattened {
    #[serde(flatten)]
    inner: Options,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Shape {
    Disc { radius: f64, height: Option<f64> },
}

struct Shapes;

impl Algorithm for Shapes {
    const NAME: &'static str = "shapes";
    const SUMMARY: &'static str = "Counts shapes";

    type Params = Options;
    type Setup = Flattened;
    type Input = Vec<Shape>;
    type Output = usize;
    type Plan<F: Real> = ();

    fn plan<F: Real>(_: &Device, _: &Options, _: &Flattened) -> Result<()> {
        Ok(())
    }
    fn run<F: Real>((): &mut (), shapes: &Vec<Shape>, _: &Watch) -> Result<usize> {
        Ok(shapes.len())
    }
    fn reference(case: &Case<Self>) -> Result<usize> {
        Ok(case.input.len())
    }
    fn sample(_: SampleSize, _: u64) -> Case<Self> {
        Case::new(Options::default(), Flattened::default(), Vec::new())
    }
    fn cost(_: &Case<Self>, _: Precision) -> Cost {
        Cost::default()
    }
    fn compare(_: &Case<Self>, got: &usize, want: &usize, _: Precision) -> Verdict {
        Verdict::within("the count", got.abs_diff(*want) as f64, 0.0)
    }
}

fn parse(case: &Value) -> Result<Value> {
    Registry::new()
        .with::<Shapes>()
        .get("shapes")?
        .parse(&case.to_string())?
        .to_json()
}

fn sound_case() -> Value {
    let options = json!({ "order": 2, "color": "", "limit": null, "labels": { "any/name": 1.0 } });
    let disc = json!({ "kind": "Disc", "radius": 1 });
    json!({ "params": options, "setup": options, "input": [disc, disc] })
}

#[test]
fn aliases_maps_and_the_extras_of_a_sample_are_known() {
    let mut case = sound_case();
    case["device"] = "cpu".into();
    case["precision"] = "f64".into();
    assert_eq!(parse(&case).unwrap()["setup"]["labels"]["any/name"], 1.0);
}

#[test]
fn an_unknown_key_is_refused_by_name() {
    for (place, key, words) in [
        (
            "",
            "parameters",
            "unknown key `parameters`; the keys there are params, setup, input",
        ),
        ("/params", "limits", "unknown key `limits` in params"),
        ("/params", "precision", "unknown key `precision` in params"),
        ("/setup", "limits", "unknown key `limits` in setup"),
        ("/input/1", "heigth", "unknown key `heigth` in input/1"),
    ] {
        for value in [json!(1.5), Value::Null] {
            let mut case = sound_case();
            case.pointer_mut(place).unwrap()[key] = value;
            assert_fails(parse(&case), words);
        }
    }
    let mut case = sound_case();
    case["params"] = json!({ "ordre": 2 });
    assert_fails(
        parse(&case),
        "unknown key `ordre` in params; and params: missing field `order`",
    );
}
