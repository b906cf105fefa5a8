//! `OUT.partial`: the finished part of a long run, from which `--resume` goes on.
//!
//! Its first line is a JSON object with the `format` and the `settings` that the result depends on.

use scicube_cli::{Failure, Outcome, Session};
use serde::Serialize;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

const FORMAT: u64 = 1;
const MOST_HEADER_BYTES: u64 = 4 << 30;

#[derive(clap::Args)]
pub struct Resuming {
    /// Go on from OUT.partial, if an interrupted run has left one
    #[arg(long)]
    resume: bool,
}

pub struct Partial {
    pub path: PathBuf,
    settings: Value,
    resume: bool,
}

impl Resuming {
    pub fn beside(&self, out: &Path, settings: Value, session: &Session) -> Partial {
        let path = out.with_added_extension("partial");
        session.resumes_from(&path);
        Partial {
            path,
            settings,
            resume: self.resume,
        }
    }

    /// `None` without `--out`. The precision is added to the settings.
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
            Some(out) => {
                let mut settings = settings();
                settings["precision"] = json!(session.precision());
                Ok(Some(self.beside(out, settings, session)))
            }
        }
    }
}

impl Partial {
    pub fn refusal(&self, fault: impl std::fmt::Display) -> Failure {
        Failure::input(format!(
            "{fault}; delete it to start anew, or choose another --out"
        ))
        .about(self.path.display())
    }

    /// The first line of an earlier run's file, and the file from there on.
    pub fn earlier(&self) -> Outcome<Option<(Value, BufReader<File>)>> {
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
        match settings
            .iter()
            .find(|(key, value)| self.settings[key] != **value)
        {
            _ if format != FORMAT => {
                Err(self.refusal(format!("has format {format}, from a later scicube")))
            }
            Some((key, _)) => Err(self.refusal(format!(
                "is from a run with another {}",
                key.replace('_', " ")
            ))),
            None => Ok(Some((header, file))),
        }
    }

    /// Replaces the file by a first line, which has the members of `more` too.
    pub fn start(&self, mut more: Value) -> Outcome {
        (more["format"], more["settings"]) = (FORMAT.into(), self.settings.clone());
        Session::write_now(&self.path, format!("{more}\n").as_bytes())
    }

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
