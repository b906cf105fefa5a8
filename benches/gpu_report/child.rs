//! Each step of the report is a process of its own, so that a crash or a hang costs only that step.

use rayon::prelude::*;
use serde_json::{Value, json};
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;
use wait_timeout::ChildExt;

/// What a step printed, and how it ended.
#[derive(Default)]
pub struct Ended {
    pub name: String,
    pub stdout: String,
    pub stderr: String,
    pub seconds: f64,
    pub failure: Option<String>,
}

impl Ended {
    /// The JSON that it printed; null if there is none.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_default()
    }

    pub fn to_json(&self) -> Value {
        let mut step =
            json!({ "name": self.name, "seconds": self.seconds, "passed": self.failure.is_none() });
        if let Some(failure) = &self.failure {
            let tail = |text: &str| {
                text[text.floor_char_boundary(text.len().saturating_sub(8000))..].to_owned()
            };
            step["failure"] = failure.as_str().into();
            step["stdout"] = tail(&self.stdout).into();
            step["stderr"] = tail(&self.stderr).into();
        }
        step
    }
}

/// Runs a command, and ends it at the deadline.
pub fn run(name: String, command: Command, deadline: Instant) -> Ended {
    let start = Instant::now();
    let mut ended = wait(command, deadline).unwrap_or_else(|error| Ended {
        failure: Some(error.to_string()),
        ..Ended::default()
    });
    (ended.name, ended.seconds) = (name, start.elapsed().as_secs_f64());
    eprintln!(
        "{}: {} ({:.1} s)",
        ended.name,
        ended.failure.as_deref().unwrap_or("ok"),
        ended.seconds
    );
    ended
}

fn wait(mut command: Command, deadline: Instant) -> io::Result<Ended> {
    if Instant::now() >= deadline {
        return Err(io::Error::other("not started: the time was up"));
    }
    let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
    let mut child = command
        .stdin(Stdio::null())
        .stdout(files[0].try_clone()?)
        .stderr(files[1].try_clone()?)
        .spawn()?;
    let failure = match child.wait_timeout(deadline.saturating_duration_since(Instant::now()))? {
        Some(status) => (!status.success()).then(|| status.to_string()),
        None => {
            child.kill()?;
            Some("stopped: the time was up".into())
        }
    };
    let [stdout, stderr] = files.each_mut().map(|file| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    });
    Ok(Ended {
        stdout: stdout?,
        stderr: stderr?,
        failure,
        ..Ended::default()
    })
}

/// Runs commands side by side, one for every two cores and at least two, in their order.
pub fn run_all(commands: Vec<(String, Command)>, deadline: Instant) -> Vec<Ended> {
    let workers = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .div_ceil(2)
        .clamp(2, 8);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(workers)
        .build()
        .expect("threads start");
    let jobs = commands.into_iter().enumerate().par_bridge();
    let mut ended: Vec<_> = pool.install(|| {
        jobs.map(|(place, (name, command))| (place, run(name, command, deadline)))
            .collect()
    });
    ended.sort_by_key(|(place, _)| *place);
    ended.into_iter().map(|(_, ended)| ended).collect()
}
