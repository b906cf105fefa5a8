//! A whole problem, from another program's input file.

use super::{Axis, Spheres, Unit, mstm, read_spheres, yasf};
use crate::error::refuse;
use crate::{Error, Result, input};
use num_complex::Complex64;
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

/// The polarisation that a job asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Light {
    /// The mean of both.
    Unpolarized,
    /// E along e_θ.
    Tm,
    /// E along e_φ.
    Te,
}

/// The mean over orientations that a job asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Averaging {
    /// None.
    Fixed,
    /// The exact one.
    Exact,
    /// One over this many incident directions.
    Directions(usize),
}

/// What a YASF config or an MSTM 4 input asks for. `None` is whatever the file leaves open.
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
    /// The light's polar angle and azimuth, in degrees.
    pub direction: [f64; 2],
    /// Its polarisation.
    pub light: Light,
    /// The mean over orientations.
    pub averaging: Averaging,
    /// The highest multipole order.
    pub order: Option<usize>,
    /// The solver's relative residual.
    pub tolerance: Option<f64>,
    /// The solver's limit.
    pub max_iterations: Option<usize>,
    /// The number of scattering angles from 0° to 180°.
    pub angles: Option<usize>,
}

/// The files that a job names, which lie beside it.
pub(super) struct Beside<'a> {
    folder: &'a Path,
    pub spheres: Option<&'a Path>,
}

impl Beside<'_> {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn read_spheres(&self, name: &str, unit: Unit) -> Result<Spheres> {
        let named = self.path(name);
        if self.spheres.is_none() && !named.exists() {
            return Err(Error::bad_input(format!(
                "its spheres' file {} is missing; supply it with --spheres",
                named.display()
            )));
        }
        read_spheres(self.spheres.unwrap_or(&named), None, unit)
    }
}

/// Reads a YASF config in JSON or YAML, or an MSTM 4 input. `spheres` replaces the list that it names.
///
/// # Errors
/// If a file is unreadable, or a keyword that would change the answer is not supported.
pub fn read_job(path: &Path, spheres: Option<&Path>) -> Result<Job> {
    let read = || {
        let bytes = input::bytes(path)?;
        let (text, beside) = (
            input::text(&bytes)?,
            Beside {
                folder: path.parent().unwrap_or(Path::new("")),
                spheres,
            },
        );
        if text.trim().is_empty() {
            refuse!("is empty");
        }
        if mstm::is_input(&text) {
            mstm::parse(&text, &beside)
        } else {
            yasf::parse(&text, &beside)
        }
    };
    read().map_err(|error| error.in_file(path))
}
