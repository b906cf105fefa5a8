//! `bench`, its sweeps, and `--compare-precisions`.

use crate::support::*;
use scicube::{Device, Precision, Watch};
use serde_json::{Value, json};
use std::path::Path;

fn rows(line: &str) -> Vec<Value> {
    let mut object = json(&format!("bench {line} --device cpu --repeat 1"), &[]);
    serde_json::from_value(object["rows"].take()).unwrap()
}

fn in_precision<'a>(rows: &'a [Value], precision: &'a str) -> impl Iterator<Item = &'a Value> {
    rows.iter().filter(move |row| row["precision"] == precision)
}

#[test]
fn bench_compares_precisions() {
    let folder = tempfile::tempdir().unwrap();
    let [table, plot] = ["rows.csv", "rows.svg"].map(|name| folder.path().join(name));
    let line = format!(
        "bench lsp --size small --device cpu --repeat 1 --out {} --plot",
        table.display()
    );
    let object = json(&line, &[&plot]);
    let [_, half, single, double] = &object["rows"].as_array().unwrap()[..] else {
        panic!("{object}");
    };
    assert!(half["refused"] == true && half["reason"].as_str().unwrap().contains("at least f32"));
    for key in ["error", "error_max", "error_rms"] {
        assert!((1e-9..1e-4).contains(&number(&single[key])), "{single}");
        assert!(number(&double[key]) < 1e-9, "{double}");
    }
    assert!(number(&single["error_rms"]) < number(&single["error_max"]));
    assert_close(
        number(&single["speedup"]),
        number(&double["seconds"]) / number(&single["seconds"]),
        1e-12,
    );
    assert_eq!(
        (&single["against"], &single["peak_of"]),
        (&json!("reference"), &json!("operations"))
    );
    let kernels = single["kernels"].as_array().unwrap();
    let seconds = kernels.iter().map(|kernel| number(&kernel["seconds"]));
    assert_close(seconds.sum(), number(&single["kernel_seconds"]), 1e-9);
    assert!(
        kernels
            .iter()
            .any(|kernel| kernel["launched_at"].as_str().unwrap().contains("lsp"))
    );
    let table = std::fs::read_to_string(table).unwrap();
    assert!(table.starts_with(
        "algorithm,device,precision,seconds,compile_seconds,items_per_second,error,reason"
    ));
    assert!(
        std::fs::read_to_string(plot)
            .unwrap()
            .contains("lsp on cpu")
    );
}

#[test]
fn each_job_has_finite_errors_that_fall_with_the_precision() {
    let rows = rows("--size tiny");
    for (single, double) in in_precision(&rows, "f32").zip(in_precision(&rows, "f64")) {
        let [narrow, wide] = [single, double].map(|row| number(&row["error_max"]));
        assert!(
            narrow < 1e-2 && wide <= narrow.min(1e-7),
            "{single} {double}"
        );
        assert!(number(&single["answer_error"]) < 1e-2, "{single}");
    }
    let of = |name: &str| {
        in_precision(&rows, "f32")
            .find(|row| row["algorithm"] == name)
            .unwrap()
    };
    assert_eq!(
        [&of("bls")["against"], &of("bls-search")["against"]],
        ["reference", "f64"]
    );
}

#[test]
fn the_half_types_have_rows_that_say_what_they_add_in() {
    for name in ["sum", "histogram"] {
        let rows = rows(&format!("{name} --size small"));
        let errors = ["f16", "f32", "f64"]
            .map(|own| number(&in_precision(&rows, own).next().unwrap()["error_max"]));
        assert!(
            errors[0] < 0.02 && errors.is_sorted_by(|a, b| a > b),
            "{errors:?}"
        );
        assert_eq!(
            [&rows[1]["mixed_with"], &rows[2]["mixed_with"]],
            [&json!(["f32"]), &json!([])]
        );
    }
}

#[test]
fn a_sweep_has_every_size_and_shows_where_a_precision_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let plot = folder.path().join("sweep.svg");
    let rows = rows(&format!("bls --sweep --plot {}", plot.display()));
    let single = Vec::from_iter(in_precision(&rows, "f32"));
    let (sizes, cycles) = single.split_at(4);
    assert!(
        sizes
            .iter()
            .map(|row| &row["size"])
            .eq(["tiny", "small", "medium", "large"])
    );
    assert_eq!(sizes[3]["against"], "f64");
    for row in cycles {
        assert_eq!(row["refused"] == true, number(&row["value"]) > 2e5, "{row}");
    }
    let plot = std::fs::read_to_string(plot).unwrap();
    assert!(plot.contains("cycles in the span") && plot.contains("no f32"));
    assert_refused("bench ot-fit --sweep=hard --device cpu", &[], "no sweep");
}

#[test]
fn in_every_hard_direction_f32_is_right_or_refused() {
    for name in ["bls", "lsp", "match", "ot", "mie"] {
        let rows = rows(&format!("{name} --sweep=hard"));
        assert!(rows.len() >= 10);
        for row in rows.iter().filter(|row| row["refused"] != true) {
            // In BLS, one point may cross the edge of a bin.
            let most = if name == "bls" { 2e-3 } else { 1e-4 };
            assert!(
                row["failed"] != true && number(&row["error_max"]) < most,
                "{row}"
            );
        }
    }
}

#[test]
fn at_equal_tolerance_f64_is_only_as_exact_as_f32() {
    let device = Device::open("cpu".parse().unwrap()).unwrap();
    for name in ["lsp", "mie"] {
        let workload = scicube::registry()
            .get(name)
            .unwrap()
            .sample(scicube::SampleSize::Small, 0);
        let loose = workload.plan_at_tolerance_of(Precision::F32, &device, Precision::F64);
        let [usual, loose] = [workload.plan(&device, Precision::F64), loose.unwrap()].map(|plan| {
            let mut plan = plan.unwrap();
            plan.run(&Watch::default()).unwrap();
            plan.errors().unwrap().max
        });
        assert!(
            100.0 * usual < loose && loose < 1e-4,
            "{name}: {usual} and {loose}"
        );
    }
}

fn write_star(path: &Path) {
    let row = |k: u32| {
        let time = f64::from(k) + 0.4 * f64::from(k * k).sin();
        format!(
            "{time},{}\n",
            (2.1 * time).sin() + 0.3 * f64::from(k * k * k).cos()
        )
    };
    std::fs::write(
        path,
        format!("time,flux\n{}", String::from_iter((0..200).map(row))),
    )
    .unwrap();
}

#[test]
fn a_command_is_compared_on_the_users_file_and_writes_only_its_own_precision() {
    let folder = tempfile::tempdir().unwrap();
    let [star, alone, compared] =
        ["star.csv", "alone.csv", "compared.csv"].map(|name| folder.path().join(name));
    write_star(&star);
    let line = format!("lsp {} --device cpu", star.display());
    let answers = ["f32", "f64"]
        .map(|precision| json(&format!("{line} --precision {precision} --out"), &[&alone]));
    let object = json(&format!("{line} --compare-precisions --out"), &[&compared]);
    assert_eq!(
        std::fs::read(&alone).unwrap(),
        std::fs::read(&compared).unwrap()
    );
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 3);
    assert_eq!(object["objects"], answers[1]["objects"]);

    let runs = object["comparison"]["runs"].as_array().unwrap();
    assert!(
        runs.iter()
            .map(|run| &run["answers"]["objects"])
            .eq(answers.iter().map(|own| &own["objects"]))
    );
    assert!(
        runs.iter()
            .all(|run| number(&run["timing"]["median_seconds"]) > 0.0)
    );
    let [single, double] = answers
        .each_ref()
        .map(|own| number(&own["objects"][0]["peaks"][0]["power"]));
    let mut differences = runs[0]["differences"].as_array().unwrap().iter();
    let power = differences
        .find(|own| own["field"] == "objects.peaks.power")
        .unwrap();
    assert!(single != double);
    assert_close(
        number(&power["first_relative"]),
        (single / double - 1.0).abs(),
        1e-4,
    );

    let output = scicube(&format!("{line} --compare-precisions"), &[]);
    let [text, notes] = [output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap());
    assert!(
        text.contains("objects.peaks.period") && text.contains("warm (ms)"),
        "{text}"
    );
    assert_eq!(notes.matches("note: columns").count(), 1, "{notes}");
}

#[test]
fn a_comparison_says_why_a_precision_has_no_answer() {
    let folder = tempfile::tempdir().unwrap();
    let spheres = folder.path().join("spheres.csv");
    std::fs::write(&spheres, "x,y,z,r\n0,0,0,100\n6e6,0,0,100\n").unwrap();
    let line =
        "mie cluster --wavelength 600 --index 1.5,0 --lmax 3 --no-report --compare-precisions";
    let runs = &json(line, &[&spheres])["comparison"]["runs"];
    assert!(
        runs[0]["reason"].as_str().unwrap().contains("radians") && runs[1]["refused"] != true,
        "{runs}"
    );
}

#[test]
fn a_comparison_refuses_what_it_cannot_do_twice() {
    let folder = tempfile::tempdir().unwrap();
    let [star, out] = ["star.csv", "out.csv"].map(|name| folder.path().join(name));
    write_star(&star);
    assert_refused("lsp - --compare-precisions", &[], "only once");
    assert_refused("bench --compare-precisions", &[], "no answer to compare");
    assert_refused(
        "lsp --compare-precisions --resume --out",
        &[&out, &star],
        "leave out --resume",
    );
}
