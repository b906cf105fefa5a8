//! A whole problem, from another program's input file.

use super::{Axis, Spheres, Unit, mstm, yasf};
use crate::Params;
use num_complex::Complex64;
use scicube_formats::{Error, Result, input, refuse};
use std::cell::RefCell;
use std::path::{Path, PathBuf};

/// Where a refractive index comes from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Medium {
    /// n + ik at every wavelength.
    Constant(Complex64),
    /// A file for [`Material::read`](super::Material::read).
    File(PathBuf, Option<Axis>),
    /// An address, which is never fetched.
    Url(String),
}

/// What a YASF config, or one run of an MSTM 4 input, asks for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// With the notes on the whole job.
    pub spheres: Spheres,
    /// Of all lengths. MSTM's have none.
    pub unit: Option<Unit>,
    /// In vacuum.
    pub wavelengths: Vec<f64>,
    /// By the spheres' numbers.
    pub materials: Vec<Medium>,
    /// What surrounds the spheres.
    pub host: Medium,
    /// The options that it sets, and the defaults.
    pub params: Params,
    /// The keywords that an MSTM loop steps, with their values in this run.
    pub varied: Vec<(String, f64)>,
}

/// The files that a job names, which lie beside it.
pub(super) struct Beside {
    folder: PathBuf,
    pub spheres: Option<PathBuf>,
    /// The runs of a sweep mostly share their file.
    last_read: RefCell<Option<(PathBuf, Spheres)>>,
}

impl Beside {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn read_spheres(
        &self,
        name: &str,
        read: impl FnOnce(&Path) -> Result<Spheres>,
    ) -> Result<Spheres> {
        let path = self.spheres.clone().unwrap_or_else(|| self.path(name));
        if self.spheres.is_none() && !path.exists() {
            return Err(Error::bad_input(format!(
                "its spheres' file {} is missing; supply it with --spheres",
                path.display()
            )));
        }
        let spheres = match self.last_read.take().filter(|(last, _)| *last == path) {
            Some((_, spheres)) => spheres,
            None => read(&path)?,
        };
        self.last_read.replace(Some((path, spheres.clone())));
        Ok(spheres)
    }
}

enum Source {
    Mstm(mstm::Runs),
    Yasf(Box<Job>),
}

/// The jobs of one file: one for a YASF config, and one for each run of an MSTM input.
pub struct Jobs {
    path: PathBuf,
    beside: Beside,
    source: Source,
}

impl Jobs {
    /// Reads a YASF config in JSON or YAML, or an MSTM 4 input. `spheres` replaces the list that it names.
    ///
    /// # Errors
    /// If the file is unreadable.
    pub fn read(path: &Path, spheres: Option<&Path>) -> Result<Self> {
        let beside = Beside {
            folder: path.parent().unwrap_or(Path::new("")).to_owned(),
            spheres: spheres.map(Path::to_owned),
            last_read: RefCell::default(),
        };
        let read = || {
            let bytes = input::bytes(path)?;
            let text = input::text(&bytes)?;
            if text.trim().is_empty() {
                refuse!("is empty");
            }
            match mstm::is_input(&text) {
                true => mstm::Runs::parse(&text).map(Source::Mstm),
                false => Ok(Source::Yasf(Box::new(yasf::parse(&text, &beside)?))),
            }
        };
        Ok(Self {
            source: read().map_err(|error| error.in_file(path))?,
            path: path.to_owned(),
            beside,
        })
    }

    /// The number of runs, which is at least 1.
    pub fn count(&self) -> usize {
        match &self.source {
            Source::Mstm(runs) => runs.len(),
            Source::Yasf(_) => 1,
        }
    }

    /// One run, from 0 to below the [`count`](Self::count).
    ///
    /// # Errors
    /// If a file that it names is unreadable, or a keyword that would change the answer is not supported.
    pub fn get(&self, run: usize) -> Result<Job> {
        match &self.source {
            Source::Mstm(runs) => {
                mstm::job(runs.get(run), &self.beside).map_err(|error| error.in_file(&self.path))
            }
            Source::Yasf(job) => Ok(Job::clone(job)),
        }
    }
}
