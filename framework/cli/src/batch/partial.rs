//! `OUT.partial`: the finished part of a long run, from which `--resume` goes on.
//!
//! Its first line is a JSON object with the `format`, the `revision` of the methods, and the `settings`
//! that the result depends on.

use crate::outputs::Outputs;
use crate::{Failure, Outcome, Session};
use serde::Serialize;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: u64 = 1;
/// Raised when the same files and flags come to give another result. scicube 0.1 wrote none.
const REVISION: u64 = 5;
const MOST_HEADER_BYTES: u64 = 4 << 30;

/// The flag `--resume`.
#[derive(clap::Args)]
pub struct Resuming {
    /// Go on from OUT.partial, if an interrupted run has left one
    #[arg(long)]
    resume: bool,
}

/// The file that holds a run's finished part.
pub struct Partial {
    /// `OUT.partial`
    pub path: PathBuf,
    /// The settings that are worked out from the files. If an earlier revision had others, all is redone.
    pub derived: &'static [&'static str],
    /// The settings that some files lack, and which are then taken to be this run's.
    pub optional: &'static [&'static str],
    settings: Value,
    resume: bool,
    _locks: Arc<Outputs>,
}

impl Resuming {
    /// The file beside `out`, for a run whose result depends on these settings and on the precision.
    pub fn beside(&self, out: &Path, mut settings: Value, session: &Session) -> Outcome<Partial> {
        if self.resume && session.compared().is_some() {
            return Err(Failure::input(
                "--compare-precisions does the whole job in each precision: leave out --resume",
            ));
        }
        let path = out.with_added_extension("partial");
        let elsewhere = session.compared().and_then(|own| own.partial_for(&path));
        let path = elsewhere.unwrap_or(path);
        settings["precision"] = json!(session.precision());
        Ok(Partial {
            _locks: session.resumes_from(&path)?,
            path,
            derived: &[],
            optional: &[],
            settings,
            resume: self.resume,
        })
    }

    /// The same beside the table; `None` without `--out`.
    pub fn beside_table(
        &self,
        settings: impl FnOnce() -> Value,
        session: &Session,
    ) -> Outcome<Option<Partial>> {
        match session.out_path() {
            None if self.resume => {
                Err(Failure::input("--resume needs the interrupted run's --out"))
            }
            None => Ok(None),
            Some(out) => self.beside(out, settings(), session).map(Some),
        }
    }
}

impl Partial {
    /// The failure for a file that cannot be gone on from.
    pub fn refusal(&self, fault: impl std::fmt::Display) -> Failure {
        Failure::input(format!(
            "{fault}; delete it to start anew, or choose another --out"
        ))
        .about(self.path.display())
    }

    /// Whether an earlier run, given its first line, read files or searched them otherwise than this one.
    pub(super) fn is_outdated(header: &Value) -> bool {
        header["revision"].as_u64().unwrap_or(0) < REVISION
    }

    /// The first line of an earlier run's file, and the file from there on. `None` if there is no such
    /// file, or none of its results is today's.
    pub fn earlier(&self, session: &Session) -> Outcome<Option<(Value, BufReader<File>)>> {
        let unreadable = |error: io::Error| self.refusal(format!("cannot be read: {error}"));
        let mut file = match File::options().read(true).append(true).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => BufReader::new(opened.map_err(unreadable)?),
        };
        if !self.resume {
            return Err(self.refusal("holds an interrupted run, which --resume goes on with"));
        }
        let mut line = Vec::new();
        (&mut file)
            .take(MOST_HEADER_BYTES)
            .read_until(b'\n', &mut line)
            .map_err(unreadable)?;
        let header: Value = serde_json::from_slice(&line)
            .map_err(|error| self.refusal(format!("is damaged: {error}")))?;
        let (Some(format), Some(settings)) =
            (header["format"].as_u64(), header["settings"].as_object())
        else {
            return Err(self.refusal("is not from scicube"));
        };
        if format != FORMAT || header["revision"].as_u64() > Some(REVISION) {
            return Err(self.refusal(format!("has format {format}, from a later scicube")));
        }
        let is_unrecorded = |key: &str| self.optional.contains(&key) && !settings.contains_key(key);
        let own = self
            .settings
            .as_object()
            .into_iter()
            .flat_map(|own| own.keys());
        let differs =
            |key: &&String| self.settings[key] != header["settings"][key] && !is_unrecorded(key);
        let is_revised =
            |key: &&String| Self::is_outdated(&header) && self.derived.contains(&&key[..]);
        let (revised, others): (Vec<_>, Vec<_>) = settings
            .keys()
            .chain(own)
            .filter(differs)
            .partition(is_revised);
        match (others.first(), revised.first()) {
            (Some(key), _) => Err(self.refusal(format!(
                "is from a run with another {}",
                key.replace('_', " ")
            ))),
            (None, Some(key)) => {
                session.note(format!(
                    "{} is from an earlier scicube, with another {}: all of it is redone",
                    self.path.display(),
                    key.replace('_', " ")
                ));
                Ok(None)
            }
            (None, None) => {
                for key in self.optional.iter().filter(|key| is_unrecorded(key)) {
                    session.note(format!(
                        "{} does not record its {}, which is taken to be this run's",
                        self.path.display(),
                        key.replace('_', " ")
                    ));
                }
                Ok(Some((header, file)))
            }
        }
    }

    /// Replaces the file by a first line, which has the members of `more` too.
    pub fn start(&self, mut more: Value) -> Outcome {
        more["format"] = FORMAT.into();
        more["revision"] = REVISION.into();
        more["settings"] = self.settings.clone();
        Session::write_now(&self.path, format!("{more}\n").as_bytes())
    }

    /// Removes the file, once the run is whole.
    pub fn remove(&self) -> Outcome {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Failure::other(format!("cannot be removed: {error}"))
                    .about(self.path.display()))
            }
            _ => Ok(()),
        }
    }
}

/// A checksum, to tell whether input is what an earlier run had.
pub fn fingerprint(input: &impl Serialize) -> u32 {
    struct Sum(crc32fast::Hasher);

    impl Write for Sum {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut sum = Sum(crc32fast::Hasher::new());
    // Plain data always encode, and the sum takes any bytes.
    let _ = ciborium::into_writer(input, BufWriter::new(&mut sum));
    sum.0.finalize()
}
