//! From a job's files to spheres, indices and options.

use super::{Axis, Indices, Job, Material, Medium, Spheres, Unit};
use crate::{Complex64, Optics, Params, Sphere};
use scicube_formats::{Result, refuse};
use serde::Serialize;

/// Wavelengths times materials.
const MOST_INDICES: usize = 10_000_000;

/// What a user gives in place of a job's own.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// In vacuum.
    pub wavelengths: Option<Vec<f64>>,
    /// By the spheres' numbers; or none.
    pub materials: Vec<Medium>,
    /// What the first column of a material's table holds.
    pub material_unit: Option<Axis>,
    /// What surrounds the spheres.
    pub host: Option<Medium>,
}

/// All that a solve needs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// With their materials' numbers.
    pub spheres: Vec<Sphere>,
    /// One for each wavelength.
    pub optics: Vec<Optics>,
    /// The job's options.
    pub params: Params,
    /// `None` where the lengths have none.
    #[serde(skip)]
    pub unit: Option<Unit>,
    /// As [`Job::varied`].
    pub varied: Vec<(String, f64)>,
    /// What was assumed, for the user.
    #[serde(skip)]
    pub notes: Vec<String>,
}

impl Overrides {
    /// `flag` is the one that can replace the medium.
    fn indices(
        &self,
        medium: &Medium,
        wavelengths: &[f64],
        unit: Option<Unit>,
        flag: &str,
    ) -> Result<Vec<Complex64>> {
        match (medium, unit) {
            (Medium::Constant(index), _) => Ok(vec![*index; wavelengths.len()]),
            (Medium::File(path, axis), Some(unit)) => {
                let material = Material::read(path, self.material_unit.or(*axis))?;
                wavelengths
                    .iter()
                    .map(|&wavelength| material.index(wavelength, unit))
                    .collect()
            }
            (Medium::Url(url), _) => refuse!(
                "{url} is not fetched: download {}, and give it as {flag} FILE",
                url.rsplit('/').next().unwrap_or(url)
            ),
            _ => refuse!(
                "the job's lengths have no unit, so a material's file cannot be used: give numbers with --index and --host"
            ),
        }
    }

    fn hosts(
        &self,
        own: &Medium,
        wavelengths: &[f64],
        unit: Option<Unit>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<f64>> {
        let indices = self.indices(
            self.host.as_ref().unwrap_or(own),
            wavelengths,
            unit,
            "--host",
        )?;
        if let Some((index, wavelength)) = indices
            .iter()
            .zip(wavelengths)
            .find(|(index, _)| Optics::lossless(**index).is_none())
        {
            refuse!(
                "the host has k = {} at the wavelength {wavelength}, and an absorbing host is not supported: give --host a real index",
                index.im
            );
        }
        let loss = indices
            .iter()
            .map(|index| index.im)
            .filter(|&loss| loss != 0.0)
            .reduce(f64::max);
        notes.extend(loss.map(|loss| format!("the host's k, at most {loss:.1e}, is taken as 0")));
        Ok(indices.iter().map(|index| index.re).collect())
    }
}

fn forget_indices(spheres: &mut Spheres) {
    if !spheres.indices.is_empty() {
        spheres
            .notes
            .push("the first material given replaces the indices in the file".to_owned());
        spheres.materials.fill(0);
    }
}

impl Job {
    /// Spheres in vacuum, with any indices of their own, and no wavelengths yet.
    pub fn of_spheres(spheres: Spheres, unit: Unit) -> Self {
        Self {
            unit: Some(unit),
            wavelengths: Vec::new(),
            materials: spheres
                .indices
                .iter()
                .copied()
                .map(Medium::Constant)
                .collect(),
            host: Medium::Constant(Complex64::ONE),
            params: Params::default(),
            varied: Vec::new(),
            spheres,
        }
    }

    /// Looks up the indices at each wavelength.
    ///
    /// # Errors
    /// If a material is missing or does not reach a wavelength, or the host absorbs.
    pub fn problem(mut self, overrides: &Overrides) -> Result<Problem> {
        let wavelengths = overrides.wavelengths.as_ref().unwrap_or(&self.wavelengths);
        let mut materials = &self.materials;
        if !overrides.materials.is_empty() {
            materials = &overrides.materials;
            forget_indices(&mut self.spheres);
        }
        if materials.is_empty() {
            refuse!("the spheres need an index: give --index N,K or --material FILE");
        }
        if materials.len().saturating_mul(wavelengths.len()) > MOST_INDICES {
            refuse!("the wavelengths times the materials are over the limit of {MOST_INDICES}");
        }
        let each = materials
            .iter()
            .map(|medium| overrides.indices(medium, wavelengths, self.unit, "--material"));
        let (each, hosts) = match (
            each.collect::<Result<Vec<_>>>(),
            overrides.hosts(&self.host, wavelengths, self.unit, &mut self.spheres.notes),
        ) {
            (Err(first), Err(second)) => refuse!("{first}; {second}"),
            (each, hosts) => (each?, hosts?),
        };
        let optics = |(place, &wavelength)| {
            Optics::new(
                wavelength,
                hosts[place],
                each.iter().map(|own: &Vec<_>| own[place]).collect(),
            )
        };
        let optics = wavelengths.iter().enumerate().map(optics).collect();
        Ok(self.with(optics))
    }

    /// The same, with the wavelengths and the materials of a table.
    ///
    /// # Errors
    /// If the host does not reach a wavelength, or absorbs.
    pub fn problem_with(mut self, rows: Vec<Indices>, overrides: &Overrides) -> Result<Problem> {
        forget_indices(&mut self.spheres);
        let wavelengths = Vec::from_iter(rows.iter().map(|row| row.wavelength));
        let hosts =
            overrides.hosts(&self.host, &wavelengths, self.unit, &mut self.spheres.notes)?;
        let optics = |(row, host): (Indices, f64)| {
            Optics::new(
                row.wavelength,
                row.host
                    .filter(|_| overrides.host.is_none())
                    .unwrap_or(host),
                row.materials,
            )
        };
        Ok(self.with(rows.into_iter().zip(hosts).map(optics).collect()))
    }

    fn with(self, optics: Vec<Optics>) -> Problem {
        let Spheres {
            centres,
            radii,
            materials,
            mut notes,
            ..
        } = self.spheres;
        let given = optics.first().map_or(0, |optics| optics.indices.len());
        let last = materials.iter().max().copied().unwrap_or(0);
        if given.saturating_sub(1) > last {
            notes.push(format!(
                "{given} materials are given, and no sphere has a number above {last}"
            ));
        }
        Problem {
            spheres: (0..radii.len())
                .map(|row| Sphere::new(centres[row], radii[row], materials[row]))
                .collect(),
            optics,
            params: self.params,
            unit: self.unit,
            varied: self.varied,
            notes,
        }
    }
}
