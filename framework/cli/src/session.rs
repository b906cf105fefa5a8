//! What every command shares: its device and precision, notes, progress, timing and output.

use crate::compare::Compared;
use crate::interrupt::{self, Interruptible};
use crate::outputs::Outputs;
use crate::{Failure, Outcome, figure};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use scicube_core::{
    Algorithm, Case, Device, DeviceChoice, DeviceSelector, Precision, Solver, Watch,
};
use scicube_formats::output::{self, Column, Draft};
use serde_json::{Value, json};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A run shorter than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(700);
const PROGRESS_STEPS: u64 = 1_000_000;

type Fill<'a> = dyn FnMut(&mut dyn Write) -> io::Result<()> + 'a;

/// The flags that every command takes.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Common options", about = None, long_about = None)]
pub struct CommonFlags {
    /// auto (cpu, or a real GPU if the job repays its start), cpu, cuda[:N], wgpu[:N], a GPU's number, a list of those or all GPUs to share a batch, or checked[:gpu] to find a kernel's faults [default: auto]
    #[arg(long, global = true)]
    device: Option<DeviceChoice>,
    /// bf16, f16, f32 or f64 [default: f64, where the device has it]
    #[arg(long, global = true)]
    pub(crate) precision: Option<Precision>,
    /// Run in f32 and in f64, and show the answers side by side, with their differences and times; files are those of --precision
    #[arg(long, global = true)]
    pub(crate) compare_precisions: bool,
    #[arg(skip)]
    pub(crate) compared: Option<Compared>,
    /// Print one JSON object and nothing else
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Write the full table, as .csv, .npy or .parquet
    #[arg(long, global = true, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the result, as .svg or .png
    #[arg(long, global = true, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Compute N times, and report the first and the median time
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub(crate) repeat: Option<u32>,
    /// Work on at most N cores [default: those that a cluster's scheduler gave, or all]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<usize>,
    /// The `--out` that a command has taken away.
    #[arg(skip)]
    taken_out: Option<PathBuf>,
    /// The index of `--shard`, by which shards take a machine's GPUs in turn.
    #[arg(skip)]
    pub(crate) turn: usize,
}

impl CommonFlags {
    /// Takes `--out` away, for a command whose output is not a table: see [`Session::add_file`].
    pub fn take_out(&mut self) -> Option<PathBuf> {
        self.taken_out.clone_from(&self.out);
        self.out.take()
    }
}

/// One run of a command. Files are held back until [`Session::finish`], so that a command that
/// fails writes none. An output that is also an input or another output, or that another run is
/// writing, is refused.
pub struct Session {
    flags: CommonFlags,
    selector: DeviceSelector,
    precision: Precision,
    bar: ProgressBar,
    /// The seconds of each repetition.
    seconds: Vec<f64>,
    files: Vec<(PathBuf, Vec<u8>)>,
    outputs: Arc<Outputs>,
}

impl Session {
    /// Checks the output paths, opens the device and settles the precision.
    pub fn start(flags: CommonFlags) -> Outcome<Self> {
        let session = Self::for_any_precision(flags)?;
        let (device, precision) = (session.device(), &session.precision);
        precision.require_built()?;
        device.require(*precision)?;
        if session.flags.precision.is_none() && *precision != Precision::F64 {
            let lacking = Precision::F64
                .require_built()
                .map_or("this build".into(), |()| device.to_string());
            session.note(format!(
                "{lacking} has no f64, so the precision is {precision}"
            ));
        }
        Ok(session)
    }

    /// A session whose device need not have the precision, for a command that surveys several.
    pub(crate) fn for_any_precision(flags: CommonFlags) -> Outcome<Self> {
        for (path, extensions) in [
            (&flags.out, output::TABLE_EXTENSIONS),
            (&flags.plot, &["svg", "png"]),
        ] {
            path.as_ref()
                .map_or(Ok(()), |path| output::check_destination(path, extensions))?;
        }
        flags.precision.map_or(Ok(()), Precision::require_built)?;
        flags.threads.map_or(Ok(()), scicube_core::limit_threads)?;
        let selector = DeviceSelector::in_turn(flags.device.unwrap_or_default(), flags.turn)?;
        let precision = flags.precision.unwrap_or(selector.usual_precision());
        let style = ProgressStyle::with_template("{bar:40} {done}  {msg}")
            .unwrap_or(ProgressStyle::default_bar())
            .with_key("done", write_progress);
        let session = Self {
            seconds: vec![0.0; flags.repeat.unwrap_or(1) as usize],
            bar: ProgressBar::new(PROGRESS_STEPS).with_style(style),
            files: Vec::new(),
            outputs: Outputs::new(flags.compared.is_some()),
            flags,
            selector,
            precision,
        };
        let CommonFlags {
            out,
            taken_out,
            plot,
            ..
        } = &session.flags;
        for (flag, path) in [("--out", out), ("--out", taken_out), ("--plot", plot)] {
            if let Some(path) = path {
                session.claim_output(flag, path, &[])?;
            }
        }
        Ok(session)
    }

    /// Checks and locks a file that `flag` names for [`Session::add_file`], before the work. No
    /// `extensions` allows any.
    pub fn claim_output(&self, flag: &str, path: &Path, extensions: &[&str]) -> Outcome {
        output::check_destination(path, extensions)?;
        let unlocked = self.outputs.claim(flag, path)?;
        unlocked.into_iter().for_each(|note| self.note(note));
        Ok(())
    }

    /// Fails if an output would overwrite this file. The readers of `scicube_formats` ask by
    /// themselves: this is for other readers, and for files that are read after the work has begun.
    pub fn check_input(&self, path: &Path) -> Outcome {
        let checked = self.outputs.add_input(path);
        checked.map_err(|failure| failure.about(path.display()))
    }

    /// The devices that `--device` names, or else all of them.
    pub(crate) fn devices(&self) -> Outcome<Vec<Device>> {
        Ok(match self.flags.device {
            Some(choice) => Device::open(choice)?.members(),
            None => Device::all(),
        })
    }

    /// The precision that `--precision` names, or else all of this build's.
    pub(crate) fn precisions(&self) -> Vec<Precision> {
        match self.flags.precision {
            Some(precision) => vec![precision],
            None => Precision::built().collect(),
        }
    }

    /// The device that the work is on now. With `auto`, it may yet move to a GPU.
    pub fn device(&self) -> &Device {
        self.selector.device(self.precision)
    }

    /// What gives the work its device.
    pub fn selector(&self) -> &DeviceSelector {
        &self.selector
    }

    /// The precision to compute in.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Tells the user something, on standard error.
    pub fn note(&self, note: impl AsRef<str>) {
        let note = note.as_ref().replace(char::is_control, " ");
        if self.compared().is_some_and(|own| !own.is_new(&note)) {
            return;
        }
        self.bar
            .suspend(|| drop(writeln!(std::io::stderr(), "note: {note}")));
    }

    /// A watch that shows a long run's progress, if standard error is a terminal.
    pub fn watch(&self) -> Watch {
        let (bar, same_bar) = (self.bar.clone(), self.bar.clone());
        Watch::new(move |done| {
            if bar.elapsed() > PROGRESS_DELAY {
                bar.set_position((done * PROGRESS_STEPS as f64) as u64);
            }
            ControlFlow::Continue(())
        })
        .with_remarks(move |remark| {
            if same_bar.elapsed() > PROGRESS_DELAY {
                same_bar.set_message(remark.to_owned());
            }
        })
    }

    /// Runs `compute` as many times as `--repeat` says, and returns its last result. The times
    /// of several calls add up.
    pub fn timed<T, E>(
        &mut self,
        mut compute: impl FnMut(&DeviceSelector) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut repetition = 0;
        loop {
            let start = Instant::now();
            let result = compute(&self.selector)?;
            self.seconds[repetition] += start.elapsed().as_secs_f64();
            repetition += 1;
            if repetition == self.seconds.len() {
                return Ok(result);
            }
        }
    }

    /// An algorithm's plan in this precision.
    pub fn open<A: Algorithm<Params: Clone + Send, Setup: Clone + Send>>(
        &self,
        params: &A::Params,
        setup: &A::Setup,
    ) -> scicube_core::Result<Solver<A>> {
        self.selector.open(self.precision, params, setup)
    }

    /// Plans a case and runs it, with progress and `--repeat`.
    pub fn solve<A: Algorithm<Params: Clone + Send, Setup: Clone + Send>>(
        &mut self,
        case: &Case<A>,
    ) -> scicube_core::Result<A::Output> {
        let mut solver = self.open::<A>(&case.params, &case.setup)?;
        let watch = self.watch();
        self.timed(|_| solver.run(&case.input, &watch))
    }

    /// Whether `--plot` was given.
    pub fn wants_plot(&self) -> bool {
        self.flags.plot.is_some()
    }

    /// Whether `--out` was given.
    pub fn wants_table(&self) -> bool {
        self.flags.out.is_some()
    }

    /// The file that `--out` names.
    pub(crate) fn out_path(&self) -> Option<&Path> {
        self.flags.out.as_deref()
    }

    /// Under `--compare-precisions`, what this run shares with the others.
    pub(crate) fn compared(&self) -> Option<&Compared> {
        self.flags.compared.as_ref()
    }

    /// Whether `--json` was given.
    pub fn wants_json(&self) -> bool {
        self.flags.json
    }

    /// Names the file from which an interrupted run can go on. That outlives the session, and
    /// other runs are kept off for as long as the result is held.
    pub(crate) fn resumes_from(&self, partial: &Path) -> Outcome<Arc<Outputs>> {
        self.claim_output("the finished part", partial, &[])?;
        let _ = interrupt::PARTIAL.set(partial.to_owned());
        Ok(self.outputs.clone())
    }

    /// Writes a file now, whole or not at all.
    pub(crate) fn write_now(path: &Path, bytes: &[u8]) -> Outcome {
        let _writing = interrupt::hold();
        Ok(output::write_whole(path, bytes)?)
    }

    /// Gives the panels of the `--plot` file, in rows of `columns`.
    pub fn draw(&mut self, columns: usize, panels: Vec<figure::Panel>) -> Outcome {
        if let Some(path) = &self.flags.plot {
            let image = figure::render(path, columns, panels)?;
            self.files.push((path.clone(), image));
        }
        Ok(())
    }

    /// Gives the contents of any other file: see [`Session::claim_output`].
    pub fn add_file(&mut self, path: PathBuf, bytes: Vec<u8>) {
        self.files.push((path, bytes));
    }

    /// Gives the columns of the `--out` file.
    pub fn set_table(&mut self, columns: &[(&str, Column<'_>)]) -> Outcome {
        if let Some(path) = &self.flags.out {
            self.files
                .push((path.clone(), output::table_bytes(path, columns)?));
        }
        Ok(())
    }

    /// The same for columns of numbers.
    pub fn set_numbers(&mut self, columns: &[(impl AsRef<str>, impl AsRef<[f64]>)]) -> Outcome {
        self.set_table(&output::number_columns(columns))
    }

    /// Writes the files, then prints `text`, or with `--json` the object `fields` with the
    /// device, the precision and any timing added.
    pub fn finish(self, fields: Value, text: impl std::fmt::Display) -> Outcome {
        let is_json = self.flags.json;
        self.finish_in_parts(None, fields, |sink| {
            if is_json {
                Ok(())
            } else {
                write!(sink, "{text}")
            }
        })
    }

    /// The same for results too large to hold. `table` writes the `--out` file, and `print` the
    /// text, or with `--json` further members of the object, each after a comma.
    pub(crate) fn finish_in_parts(
        mut self,
        table: Option<&mut Fill<'_>>,
        fields: Value,
        print: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Outcome {
        self.bar.finish_and_clear();
        if self.compared().is_none_or(Compared::writes_files) {
            self.write_files(table)?;
        }
        let mut object =
            json!({ "device": self.device().to_string(), "precision": self.precision });
        let mut ending = String::new();
        if let Some(repeat) = self.flags.repeat {
            let first = self.seconds[0];
            self.seconds.sort_by(f64::total_cmp);
            let median = self.seconds[(self.seconds.len() - 1) / 2];
            object["timing"] =
                json!({ "repeat": repeat, "first_seconds": first, "median_seconds": median });
            ending = format!(
                "\n{repeat} runs on {} in {}: first {first:.4} s, median {median:.4} s\n",
                self.device(),
                self.precision
            );
        }
        if let (Value::Object(object), Value::Object(fields)) = (&mut object, fields) {
            object.extend(fields);
        }
        let mut opening = String::new();
        if self.flags.json {
            opening = object.to_string();
            ending = opening.split_off(opening.len() - 1) + "\n";
        }
        let mut sink: BufWriter<Box<dyn Write>> = BufWriter::new(match self.compared() {
            Some(compared) => Box::new(compared.clone()),
            None => Box::new(io::stdout().lock()),
        });
        let printed = (sink.write_all(opening.as_bytes()))
            .and_then(|()| print(&mut sink))
            .and_then(|()| sink.write_all(ending.as_bytes()))
            .and_then(|()| sink.flush());
        match printed {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::other(format!("cannot print the result: {error}")))
            }
            _ => Ok(()),
        }
    }

    /// No file replaces an earlier one until all are written.
    fn write_files(&self, table: Option<&mut Fill<'_>>) -> Outcome {
        for (number, (path, _)) in self.files.iter().enumerate() {
            let is_repeated = self.files[..number]
                .iter()
                .any(|(earlier, _)| earlier == path);
            if is_repeated || !self.outputs.has(path) {
                self.claim_output("the output", path, &[])?;
            }
        }
        let _writing = interrupt::hold();
        let mut drafts = Vec::new();
        if let Some((path, table)) = self.flags.out.as_ref().zip(table) {
            drafts.push(Draft::write(path, |sink| table(&mut Interruptible(sink)))?);
        }
        for (path, bytes) in &self.files {
            drafts.push(Draft::write(path, |sink| {
                Interruptible(sink).write_all(bytes)
            })?);
        }
        Ok(drafts.into_iter().try_for_each(Draft::commit)?)
    }
}

/// The share done, and the time left once there is anything to go by.
fn write_progress(state: &ProgressState, text: &mut dyn std::fmt::Write) {
    let _ = write!(text, "{:.1}%", 100.0 * state.fraction());
    if state.pos() > 0 {
        let _ = write!(text, ", {:#} left", indicatif::HumanDuration(state.eta()));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
