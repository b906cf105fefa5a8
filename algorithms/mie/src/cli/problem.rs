//! From flags and files to spheres, indices and options.

use super::arguments::{Cluster, Media, Run};
use crate::files::{Material, Medium, Spheres, Unit, read_indices, read_job, read_spheres};
use crate::{Complex64, Optics, Params, Sphere};
use scicube_cli::{Failure, Outcome, Session};

/// Wavelengths times materials.
const MOST_INDICES: usize = 10_000_000;

pub struct Problem {
    pub spheres: Vec<Sphere>,
    pub optics: Vec<Optics>,
    pub params: Params,
    /// `None` where a job's lengths have none.
    pub unit: Option<Unit>,
}

/// Finds indices, and tells the user what it assumes.
struct Lookup<'a> {
    media: &'a Media,
    unit: Option<Unit>,
    session: &'a Session,
}

impl Lookup<'_> {
    /// `flag` is the one that can replace the medium.
    fn indices(&self, medium: &Medium, wavelengths: &[f64], flag: &str) -> Outcome<Vec<Complex64>> {
        match (medium, self.unit) {
            (Medium::Constant(index), _) => Ok(vec![*index; wavelengths.len()]),
            (Medium::File(path, axis), Some(unit)) => {
                let material = Material::read(path, self.media.material_unit.or(*axis))?;
                Ok(wavelengths
                    .iter()
                    .map(|&wavelength| material.index(wavelength, unit))
                    .collect::<Result<_, _>>()?)
            }
            (Medium::Url(url), _) => Err(Failure::input(format!(
                "{url} is not fetched: download {}, and give it as {flag} FILE",
                url.rsplit('/').next().unwrap_or(url)
            ))),
            _ => Err(Failure::input(
                "the job's lengths have no unit, so a material's file cannot be used: give numbers with --index and --host",
            )),
        }
    }

    fn host(&self, own: &Medium, wavelengths: &[f64]) -> Outcome<Vec<f64>> {
        let indices = self.indices(
            self.media.host.as_ref().unwrap_or(own),
            wavelengths,
            "--host",
        )?;
        if let Some((index, wavelength)) = indices
            .iter()
            .zip(wavelengths)
            .find(|(index, _)| Optics::lossless(**index).is_none())
        {
            return Err(Failure::input(format!(
                "the host has k = {} at the wavelength {wavelength}, and an absorbing host is not supported: give --host a real index",
                index.im
            )));
        }
        if let Some(loss) = indices
            .iter()
            .map(|index| index.im)
            .filter(|&loss| loss != 0.0)
            .reduce(f64::max)
        {
            self.session
                .note(format!("the host's k, at most {loss:.1e}, is taken as 0"));
        }
        Ok(indices.iter().map(|index| index.re).collect())
    }

    /// The flags' materials if there are any, else the file's own.
    fn optics(
        &self,
        spheres: &mut Spheres,
        own: Vec<Medium>,
        host: &Medium,
        wavelengths: &[f64],
    ) -> Outcome<Vec<Optics>> {
        let files = self
            .media
            .material
            .iter()
            .map(|path| Medium::File(path.clone(), None));
        let mut materials = Vec::from_iter(
            self.media
                .index
                .iter()
                .copied()
                .map(Medium::Constant)
                .chain(files),
        );
        if materials.is_empty() {
            materials = own;
        } else {
            self.forget_indices(spheres);
        }
        if materials.is_empty() {
            return Err(Failure::input(
                "the spheres need an index: give --index N,K or --material FILE",
            ));
        }
        if materials.len().saturating_mul(wavelengths.len()) > MOST_INDICES {
            return Err(Failure::input(format!(
                "the wavelengths times the materials are over the limit of {MOST_INDICES}"
            )));
        }
        let each = materials
            .iter()
            .map(|medium| self.indices(medium, wavelengths, "--material"))
            .collect::<Outcome<Vec<_>>>();
        let (each, host) = match (each, self.host(host, wavelengths)) {
            (Err(first), Err(second)) => return Err(Failure::input(format!("{first}; {second}"))),
            (each, host) => (each?, host?),
        };
        let optics = |(place, &wavelength)| {
            Optics::new(
                wavelength,
                host[place],
                each.iter().map(|own: &Vec<_>| own[place]).collect(),
            )
        };
        Ok(wavelengths.iter().enumerate().map(optics).collect())
    }

    fn forget_indices(&self, spheres: &mut Spheres) {
        if !spheres.indices.is_empty() {
            self.session
                .note("the first material given replaces the indices in the file");
            spheres.materials.fill(0);
        }
    }
}

impl Problem {
    fn new(
        list: &Spheres,
        scale: f64,
        optics: Vec<Optics>,
        params: Params,
        lookup: &Lookup<'_>,
    ) -> Self {
        let sphere = |row: usize| {
            Sphere::new(
                list.centres[row].map(|length| length * scale),
                list.radii[row] * scale,
                list.materials[row],
            )
        };
        let given = optics.first().map_or(0, |optics| optics.indices.len());
        let last = list.materials.iter().max().copied().unwrap_or(0);
        if given.saturating_sub(1) > last {
            lookup.session.note(format!(
                "{given} materials are given, and no sphere has a number above {last}"
            ));
        }
        Self {
            spheres: (0..list.radii.len()).map(sphere).collect(),
            optics,
            params,
            unit: lookup.unit,
        }
    }

    pub fn of_flags(arguments: &Cluster, session: &Session) -> Outcome<Self> {
        let Cluster { media, unit, .. } = arguments;
        let lookup = Lookup {
            media,
            unit: Some(*unit),
            session,
        };
        let vacuum = Medium::Constant(Complex64::ONE);
        let mut list = read_spheres(&arguments.spheres, arguments.sphere_columns.as_ref(), *unit)?;
        list.notes.iter().for_each(|note| session.note(note));
        let optics = if let Some(path) = &arguments.materials {
            lookup.forget_indices(&mut list);
            let rows = read_indices(path, *unit)?;
            let hosts = lookup.host(
                &vacuum,
                &Vec::from_iter(rows.iter().map(|row| row.wavelength)),
            )?;
            let rows = rows.into_iter().zip(hosts);
            rows.map(|(row, host)| {
                Optics::new(
                    row.wavelength,
                    row.host.filter(|_| media.host.is_none()).unwrap_or(host),
                    row.materials,
                )
            })
            .collect()
        } else {
            let own = list.indices.iter().copied().map(Medium::Constant).collect();
            lookup.optics(
                &mut list,
                own,
                &vacuum,
                &media.wavelengths().unwrap_or_default(),
            )?
        };
        let params = arguments.solving.over(Params::default())?;
        Ok(Self::new(&list, arguments.scale, optics, params, &lookup))
    }

    pub fn of_job(arguments: &Run, session: &Session) -> Outcome<Self> {
        let mut job = read_job(&arguments.config, arguments.spheres.as_deref())?;
        job.spheres.notes.iter().for_each(|note| session.note(note));
        let lookup = Lookup {
            media: &arguments.media,
            unit: job.unit,
            session,
        };
        let wavelengths = &arguments.media.wavelengths().unwrap_or(job.wavelengths);
        let optics = lookup.optics(&mut job.spheres, job.materials, &job.host, wavelengths)?;
        let params = arguments.solving.over(job.params)?;
        Ok(Self::new(&job.spheres, 1.0, optics, params, &lookup))
    }

    /// `name (nm²)`, for a `power` of `²`.
    pub fn label(&self, name: &str, power: &str) -> String {
        self.unit
            .map_or(name.to_owned(), |unit| format!("{name} ({unit}{power})"))
    }

    /// The radius of one sphere with the volume of all.
    pub fn volume_radius(&self) -> f64 {
        self.spheres
            .iter()
            .map(|sphere| sphere.radius.powi(3))
            .sum::<f64>()
            .cbrt()
    }
}
