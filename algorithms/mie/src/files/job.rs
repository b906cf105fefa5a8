//! A whole problem, from another program's input file.

use super::{Axis, Spheres, Unit, read_spheres};
use crate::Params;
use num_complex::Complex64;
use scicube_formats::{Error, Result};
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

/// What a YASF config or an MSTM 4 input asks for.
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
}

/// The files that a job names, which lie beside it.
pub(super) struct Beside<'a> {
    pub folder: &'a Path,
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
