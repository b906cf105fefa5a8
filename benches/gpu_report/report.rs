//! The steps of the report: checks side by side, then timings one at a time.

use crate::child::{self, Ended};
use crate::{Options, workloads};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

/// When the checks end, and when everything does, from the start; and the longest that one timing may take.
const CHECKS_END: Duration = Duration::from_secs(240);
const ALL_END: Duration = Duration::from_secs(460);
const LONGEST_STEP: Duration = Duration::from_secs(60);
const TEST_PROGRAMS: [&str; 2] = ["test-scicube", "test-core"];

struct Report<'a> {
    options: &'a Options,
    bundle: PathBuf,
    start: Instant,
    json: Value,
}

/// Whether every step passed.
pub fn write(options: &Options) -> Result<bool, Box<dyn Error>> {
    let program = std::env::current_exe()?;
    let mut report = Report {
        options,
        bundle: program
            .ancestors()
            .nth(2)
            .ok_or("this program is not in a bundle")?
            .into(),
        start: Instant::now(),
        json: json!({
            "version": env!("CARGO_PKG_VERSION"), "quick": options.quick, "passed": false,
            "card": nvidia("name"), "driver": nvidia("driver_version"), "devices": [],
            "checks": [], "tests": [], "rows": [], "workloads": [], "cupy": null, "steps": [],
        }),
    };
    report.save()?;
    let devices = report.devices();
    report.check(&devices);
    report.save()?;
    for device in &devices {
        report.time(device);
        report.save()?;
    }
    let steps = report.json["steps"].as_array().cloned().unwrap_or_default();
    let failed = steps.iter().filter(|step| step["passed"] != true).count();
    report.json["passed"] = (failed == 0).into();
    report.save()?;
    println!(
        "wrote report.json: {failed} of {} steps failed",
        steps.len()
    );
    Ok(failed == 0)
}

/// A property of the first NVIDIA card, if there is one.
fn nvidia(property: &str) -> Option<String> {
    let query = [&format!("--query-gpu={property}"), "--format=csv,noheader"];
    let output = Command::new("nvidia-smi")
        .args(query)
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .map(Into::into)
}

impl Report<'_> {
    fn save(&mut self) -> Result<(), Box<dyn Error>> {
        self.json["seconds"] = self.start.elapsed().as_secs_f64().into();
        let text = serde_json::to_vec_pretty(&self.json)?;
        Ok(scicube::formats::output::write_whole(
            "report.json".as_ref(),
            &text,
        )?)
    }

    fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(self.bundle.join("bin").join(program));
        command.args(words.split_whitespace());
        command
    }

    fn add(&mut self, key: &str, values: Value) {
        if let (Value::Array(all), Value::Array(values)) = (&mut self.json[key], values) {
            all.extend(values);
        }
    }

    fn step(&mut self, name: String, command: Command) -> Value {
        let ended = child::run(
            name,
            command,
            (self.start + ALL_END).min(Instant::now() + LONGEST_STEP),
        );
        self.add("steps", json!([ended.to_json()]));
        ended.json()
    }

    /// The devices to test, as `--device` spells them.
    fn devices(&mut self) -> Vec<String> {
        let found = self.step(
            "devices".into(),
            self.command("scicube", "devices --json --device cpu"),
        )["devices"]
            .take();
        self.add("devices", found.clone());
        let mut gpus = found.as_array().cloned().unwrap_or_default();
        gpus.retain(|device| device["kind"] != "cpu" && device["software"] != true);
        if let Some(gpu) = gpus.first() {
            self.json["card"] = gpu["name"].clone();
        }
        let spelt = |gpu: &Value| {
            format!(
                "{}:{}",
                gpu["kind"].as_str().unwrap_or_default(),
                gpu["number"]
            )
        };
        let mut gpus = Vec::from_iter(gpus.iter().map(spelt));
        if gpus.is_empty() {
            gpus.push("cpu".into());
        }
        match self.options.device.as_deref().map(str::to_lowercase) {
            Some(named) if named != "auto" => match named.parse::<usize>() {
                Ok(number) => vec![gpus.get(number).cloned().unwrap_or(named)],
                Err(_) => vec![named],
            },
            _ => gpus,
        }
    }

    fn check(&mut self, devices: &[String]) {
        let mut commands = Vec::new();
        let precision = if self.options.quick {
            "--precision f32"
        } else {
            ""
        };
        for device in devices {
            for entry in scicube::registry().entries() {
                let words = format!("check {} --device {device} {precision}", entry.name);
                commands.push((
                    words.trim().into(),
                    self.command("scicube", &format!("{words} --json")),
                ));
            }
            for program in TEST_PROGRAMS {
                commands.extend(self.tests(program, device));
            }
        }
        for ended in child::run_all(commands, self.start + CHECKS_END) {
            self.add("checks", ended.json()["checks"].take());
            self.add("tests", test_results(&ended));
            self.add("steps", json!([ended.to_json()]));
        }
    }

    /// A command for each module of a test program, which runs its tests for this device.
    fn tests(&mut self, program: &str, device: &str) -> Vec<(String, Command)> {
        let (kind, number) = device.split_once(':').unwrap_or((device, "0"));
        let listed = child::run(
            format!("{program} --list"),
            self.command(program, "--list"),
            self.start + CHECKS_END,
        );
        self.add("steps", json!([listed.to_json()]));
        let mut modules = BTreeMap::<_, Vec<_>>::new();
        for name in listed
            .stdout
            .lines()
            .filter_map(|line| line.strip_suffix(": test"))
        {
            let module = name.split("::").next().unwrap_or(name);
            let is_quick = module.ends_with("_reference") && name.ends_with("f32");
            if name.contains(&format!("::{kind}_")) && (is_quick || !self.options.quick) {
                modules.entry(module).or_default().push(name);
            }
        }
        let command = |(module, names): (&str, Vec<&str>)| {
            let mut command = self.command(program, "--include-ignored --test-threads 2 --exact");
            command
                .args(names)
                .env("CARGO_MANIFEST_DIR", &self.bundle)
                .env("SCICUBE_TEST_DEVICE", number);
            command
                .env_remove("SCICUBE_DATA")
                .envs(self.options.data.iter().map(|data| ("SCICUBE_DATA", data)));
            (format!("tests of {module} on {device}"), command)
        };
        modules.into_iter().map(command).collect()
    }

    fn time(&mut self, device: &str) {
        let quick = if self.options.quick { "--quick" } else { "" };
        for precision in ["f32", "f64"] {
            for name in workloads::names(self.options) {
                let words =
                    format!("--workload {name} --device {device} --precision {precision} {quick}");
                let command = self.command("gpu_report", &words);
                let figures = self.step(format!("{name} on {device} in {precision}"), command);
                self.add("workloads", Value::from_iter(figures.as_object().cloned()));
            }
        }
        if device.starts_with("cuda") && self.json["cupy"].is_null() {
            self.cupy(device);
        }
        // With two slow cores, the medium cases' references would not fit in the time that is left.
        let size = match (self.options.quick, device) {
            (true, _) => "tiny --repeat 1",
            (_, "cpu") => "small",
            _ => "medium",
        };
        for entry in scicube::registry().entries() {
            let words = format!("bench {} --device {device} --size {size}", entry.name);
            let rows = self.step(
                words.clone(),
                self.command("scicube", &format!("{words} --json")),
            )["rows"]
                .take();
            self.add("rows", rows);
        }
    }

    fn cupy(&mut self, device: &str) {
        let python = || Command::new("python3");
        let probe = python().args(["-c", "import cupy"]).output();
        if probe.is_ok_and(|probe| probe.status.success()) {
            let mut command = python();
            command.arg(self.bundle.join("cupy_baselines.py"));
            command.args([
                "--device",
                device.split_once(':').map_or("0", |(_, number)| number),
            ]);
            command.args(self.options.quick.then_some("--quick"));
            self.json["cupy"] = self.step("CuPy".into(), command);
        }
    }
}

/// Each test that a test program reported, with `passed`, or `skipped` where it lacked its data or its precision.
fn test_results(ended: &Ended) -> Value {
    let device = ended.name.rsplit(' ').next();
    let result = |line: &str| {
        let (name, result) = line.strip_prefix("test ")?.split_once(" ... ")?;
        Some(
            match ended.stderr.contains(&format!("SKIPPED {name}:")) && result == "ok" {
                true => json!({ "name": name, "device": device, "skipped": true }),
                false => json!({ "name": name, "device": device, "passed": result == "ok" }),
            },
        )
    };
    ended.stdout.lines().filter_map(result).collect()
}
