//! The flags of `scicube mie cluster` and `scicube mie run`.

use super::values::{self, Wavelengths};
use crate::files::{
    Axis, Job, Medium, Overrides, Problem, SphereColumns, Unit, read_indices, read_spheres,
};
use crate::{Complex64, Part, Solving};
use clap::ArgAction::Set;
use scicube_cli::batch::{Resuming, Sharding};
use scicube_cli::values::{finite, positive};
use scicube_cli::{Outcome, Session};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Cluster {
    /// x, y, z and radius, and perhaps a material's number or n and k
    #[arg(value_name = "SPHERES")]
    pub spheres: PathBuf,
    /// The columns in order, from x, y, z, r, d, material, n, k and _; CELES has r,x,y,z,n,k
    #[arg(long, value_name = "ROLE,...")]
    pub sphere_columns: Option<SphereColumns>,
    /// Multiply the spheres' positions and radii by this
    #[arg(long, default_value_t = 1.0, value_name = "X", value_parser = positive)]
    pub scale: f64,
    /// Of every length and wavelength, read or written: nm, um, mm, cm, m or angstrom
    #[arg(long, default_value = "nm")]
    pub unit: Unit,
    /// A table of wavelength, n_medium, n0, k0, n1, k1 and so on
    #[arg(long, value_name = "FILE", conflicts_with_all = ["wavelength", "index", "material"], required_unless_present = "wavelength")]
    pub materials: Option<PathBuf>,
    #[command(flatten)]
    pub media: Media,
    #[command(flatten)]
    pub solving: Solving,
    #[command(flatten)]
    pub outputs: Outputs,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Run {
    /// A YASF .json or .yaml, or an MSTM 4 .inp
    #[arg(value_name = "CONFIG")]
    pub config: PathBuf,
    /// In place of the spheres that it lists or names
    #[arg(long, value_name = "FILE")]
    pub spheres: Option<PathBuf>,
    #[command(flatten)]
    pub media: Media,
    #[command(flatten)]
    pub solving: Solving,
    #[command(flatten)]
    pub outputs: Outputs,
}

#[derive(clap::Args)]
pub struct Media {
    /// In vacuum: a list, or COUNT even steps with both ends
    #[arg(long, alias = "wavelengths", value_name = "W,W,...|START:STOP:COUNT", value_delimiter = ',', action = Set, value_parser = values::wavelengths)]
    wavelength: Option<Vec<Wavelengths>>,
    /// The spheres' index n + ik, with k ≥ 0; once for each material
    #[arg(long, value_name = "N,K", allow_hyphen_values = true, value_parser = values::index, conflicts_with = "material")]
    pub index: Vec<Complex64>,
    /// A refractiveindex.info file, or a table of wavelength, n and k; one for each material
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub material: Vec<PathBuf>,
    /// What the first column of such tables holds: a unit of wavelength, 1/cm, eV or THz [default: its header's, else um]
    #[arg(long, value_name = "UNIT")]
    pub material_unit: Option<Axis>,
    /// The lossless medium round the spheres [default: 1]
    #[arg(long, value_name = "N|FILE", value_parser = values::host)]
    pub host: Option<Medium>,
}

impl Media {
    pub fn overrides(&self) -> Overrides {
        let files = self
            .material
            .iter()
            .map(|path| Medium::File(path.clone(), None));
        Overrides {
            wavelengths: self
                .wavelength
                .as_ref()
                .map(|lists| lists.iter().flat_map(|list| &list.0).copied().collect()),
            materials: self
                .index
                .iter()
                .copied()
                .map(Medium::Constant)
                .chain(files)
                .collect(),
            material_unit: self.material_unit,
            host: self.host.clone(),
        }
    }
}

impl Cluster {
    pub fn problem(&self) -> Outcome<Problem> {
        let mut list = read_spheres(&self.spheres, self.sphere_columns.as_ref(), self.unit)?;
        list.centres
            .iter_mut()
            .flatten()
            .chain(&mut list.radii)
            .for_each(|length| *length *= self.scale);
        let (job, overrides) = (Job::of_spheres(list, self.unit), self.media.overrides());
        Ok(match &self.materials {
            Some(path) => job.problem_with(read_indices(path, self.unit)?, &overrides)?,
            None => job.problem(&overrides)?,
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Outputs")]
pub struct Outputs {
    /// Leave out g and the phase function
    #[arg(long)]
    pub no_report: bool,
    /// Write the phase function, polarisation and Mueller matrix against angle, as .csv, .npy or .parquet
    #[arg(long, value_name = "FILE")]
    pub pattern: Option<PathBuf>,
    /// The x, y and z at which the near field is wanted
    #[arg(long, value_name = "FILE", conflicts_with = "plane")]
    pub points: Option<PathBuf>,
    /// Or a plane of points, as in y=0; --plot then draws the field on it
    #[arg(long, value_name = "AXIS=PLACE", value_parser = values::plane)]
    pub plane: Option<(usize, f64)>,
    /// The plane's half-width, or its two ranges [default: round the spheres]
    #[arg(long, value_name = "HALF|MIN,MAX,MIN,MAX", allow_hyphen_values = true, requires = "plane", value_delimiter = ',', action = Set, value_parser = finite)]
    pub extent: Option<Vec<f64>>,
    /// The points along the plane's longer side
    #[arg(long, default_value_t = 200, value_name = "N", requires = "plane", value_parser = clap::value_parser!(u32).range(2..=4000))]
    pub resolution: u32,
    /// Which near field: scattered is 0 inside the spheres, and internal 0 outside
    #[arg(long, value_enum, default_value_t)]
    pub field: Part,
    /// Write E at those points
    #[arg(long, value_name = "OUT.npy")]
    pub near_field: Option<PathBuf>,
    /// Write H there, times the impedance of vacuum
    #[arg(long, value_name = "OUT.npy")]
    pub near_field_h: Option<PathBuf>,
    /// The θ and φ, in degrees, in which the far field is wanted
    #[arg(long, value_name = "FILE")]
    pub directions: Option<PathBuf>,
    /// Write its amplitudes along e_θ and e_φ
    #[arg(long, value_name = "OUT.npy", requires = "directions")]
    pub far_field: Option<PathBuf>,
    /// Write its Stokes vectors and degrees of polarisation, as .csv, .npy or .parquet
    #[arg(long, value_name = "FILE", requires = "directions")]
    pub stokes: Option<PathBuf>,
    /// Write each sphere's scattered multipole coefficients
    #[arg(long, value_name = "OUT.npy")]
    pub coefficients: Option<PathBuf>,
    /// Write the whole cluster's T-matrix, in the tmat.h5 layout
    #[arg(long, value_name = "OUT.tmat.h5", alias = "t-matrix")]
    pub tmatrix: Option<PathBuf>,
    #[command(flatten)]
    pub sharding: Sharding,
    #[command(flatten)]
    pub resuming: Resuming,
}

impl Outputs {
    pub fn claim(&self, session: &Session) -> Outcome {
        let (table, array) = (scicube_formats::output::TABLE_EXTENSIONS, &["npy"][..]);
        for (flag, path, extensions) in [
            ("--pattern", &self.pattern, table),
            ("--near-field", &self.near_field, array),
            ("--near-field-h", &self.near_field_h, array),
            ("--far-field", &self.far_field, array),
            ("--stokes", &self.stokes, table),
            ("--coefficients", &self.coefficients, array),
            ("--tmatrix", &self.tmatrix, &["h5", "hdf5", "hdf"][..]),
        ] {
            if let Some(path) = path {
                session.claim_output(flag, path, extensions)?;
            }
        }
        Ok(())
    }
}
