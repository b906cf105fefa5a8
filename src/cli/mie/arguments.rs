//! The flags of `scicube mie cluster` and `scicube mie run`.

use super::values::{self, Wavelengths};
use clap::ArgAction::Set;
use clap::ValueEnum;
use scicube_cli::values::{finite, positive};
use scicube_cli::{Outcome, Session};
use scicube_formats::scattering::{Axis, Medium, SphereColumns, Unit};
use scicube_mie::{Complex64, Order, Orientation, Params, Part, Preconditioner};
use std::path::PathBuf;

/// Enough for the exact mean of a cluster about a wavelength across.
const USUAL_INCIDENCES: usize = 1000;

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
    pub fn wavelengths(&self) -> Option<Vec<f64>> {
        let lists = self.wavelength.as_ref()?;
        Some(lists.iter().flat_map(|list| &list.0).copied().collect())
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OrientationName {
    Fixed,
    Random,
}

#[derive(Clone, Copy, ValueEnum)]
enum PreconditionerName {
    Auto,
    None,
    Blocks,
}

#[derive(clap::Args)]
pub struct Solving {
    /// The highest multipole order [default: raised until the cross-sections change by under 1%]
    #[arg(long, value_name = "L")]
    lmax: Option<usize>,
    /// Solve again at two orders more, and report the change
    #[arg(long)]
    check_order: bool,
    /// Where the light goes: from +z, and about z, in degrees [default: 0,0]
    #[arg(long, value_name = "BETA,ALPHA", allow_hyphen_values = true, value_delimiter = ',', action = Set, value_parser = finite)]
    direction: Option<Vec<f64>>,
    /// tm (along x for light along z), te, unpolarized, or Re,Im,Re,Im of E_θ and E_φ [default: unpolarized]
    #[arg(long, alias = "polarisation", allow_hyphen_values = true, value_delimiter = ',', action = Set)]
    polarization: Option<Vec<String>>,
    /// random is the mean over all orientations [default: fixed]
    #[arg(long)]
    orientation: Option<OrientationName>,
    /// The most incident directions for that mean, or `exact` [default: 1000]
    #[arg(long, value_name = "N|exact", value_parser = values::incidences)]
    incidences: Option<Orientation>,
    /// The scattering angles from 0° to 180° [default: 181]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    angles: Option<u32>,
    /// The solver's relative residual [default: 1e-8 in f64, 1e-5 in f32]
    #[arg(long, value_name = "T")]
    tolerance: Option<f64>,
    /// For each solve [default: 2000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// blocks helps close metal spheres; auto starts it when a solve is slow
    #[arg(long, default_value = "auto")]
    preconditioner: PreconditionerName,
    /// For the solver's vectors, in MiB [default: 512]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    memory: Option<u32>,
}

impl Solving {
    /// `params`, with what the flags change.
    pub fn over(&self, params: Params) -> Result<Params, &'static str> {
        let mut params = params;
        params.order = match (
            self.lmax.map_or(params.order, Order::Fixed),
            self.check_order,
        ) {
            (Order::Fixed(order), true) => Order::Checked(order),
            (order, _) => order,
        };
        params.orientation = match (self.orientation, params.orientation) {
            (Some(OrientationName::Fixed), _) | (None, Orientation::Fixed) => Orientation::Fixed,
            (_, Orientation::Fixed) => self
                .incidences
                .unwrap_or(Orientation::Sampled(USUAL_INCIDENCES)),
            (_, own) => self.incidences.unwrap_or(own),
        };
        if params.orientation == Orientation::Fixed && self.incidences.is_some() {
            return Err("--incidences needs --orientation random");
        }
        params.direction = self
            .direction
            .as_deref()
            .map_or(Ok(params.direction), values::direction)?;
        params.polarization = self
            .polarization
            .as_deref()
            .map_or(Ok(params.polarization), values::polarization)?;
        params.angles = self.angles.map_or(params.angles, |angles| angles as usize);
        params.tolerance = self.tolerance.or(params.tolerance);
        params.max_iterations = self.max_iterations.unwrap_or(params.max_iterations);
        params.memory = self.memory.map_or(params.memory, |mebibytes| {
            (mebibytes as usize).saturating_mul(1 << 20)
        });
        params.preconditioner = match self.preconditioner {
            PreconditionerName::Auto => Preconditioner::Auto,
            PreconditionerName::None => Preconditioner::None,
            PreconditionerName::Blocks => Preconditioner::Blocks,
        };
        Ok(params)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum PartName {
    Total,
    Scattered,
    Internal,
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
    #[arg(long, default_value = "total")]
    field: PartName,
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
        ] {
            if let Some(path) = path {
                session.claim_output(flag, path, extensions)?;
            }
        }
        Ok(())
    }

    pub fn part(&self) -> Part {
        match self.field {
            PartName::Total => Part::Total,
            PartName::Scattered => Part::Scattered,
            PartName::Internal => Part::Internal,
        }
    }
}
