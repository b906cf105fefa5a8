//! Tables of masses and spins: banks and injections.

use super::names::{self, is, is_of_either};
use scicube_formats::Result;
use scicube_formats::table::{Content, Heading, Table};
use scicube_formats::{excerpt, refuse};

/// A spin across the axis that is no larger is the rounding of a tilt of π.
const SPIN_ROUNDING: f64 = 1e-3;
/// A lambda that is negative by no more than this share of the other's is a rounded 0.
const LAMBDA_ROUNDING: f64 = 1e-5;

/// Each unit's size in the one that is used.
type Units = &'static [(f64, &'static [&'static str])];
const MASSES: Units = &[
    (
        1.0,
        &[
            "msun",
            "solmass",
            "msol",
            "m☉",
            "m⊙",
            "solarmass",
            "solarmasses",
            "solar",
            "modot",
        ],
    ),
    (1.0 / 1.988_409_870_698_051e30, &["kg"]),
];
pub(super) const FREQUENCIES: Units = &[(1.0, &["hz", "s-1", "1/s"]), (1e3, &["khz"])];
const DISTANCES: Units = &[
    (1.0, &["mpc"]),
    (1e3, &["gpc"]),
    (1e-3, &["kpc"]),
    (1e-6, &["pc"]),
];
const ANGLES: Units = &[
    (1.0, &["rad", "radian", "radians"]),
    (
        std::f64::consts::PI / 180.0,
        &["deg", "degree", "degrees", "°"],
    ),
];
const PURE: Units = &[(1.0, &["1", "dimensionless", "unitless"])];

/// One row of a bank.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// In solar masses, as the detector sees them.
    pub masses: [f64; 2],
    /// Along the orbit's axis.
    pub spins: [f64; 2],
    /// Tidal deformabilities; 0 if absent.
    pub lambdas: [f64; 2],
    /// Where the waveform starts, in Hz; 0 if unset.
    pub f_lower: f64,
    /// Where it ends; 0 if unset.
    pub f_final: f64,
    /// In Mpc; 1 if unset.
    pub distance: f64,
    /// In radians; 0 is face on.
    pub inclination: f64,
    /// In seconds. It is written to a bank, and never read.
    pub duration: f64,
    /// The model that the row names.
    pub approximant: Option<String>,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            masses: [0.0; 2],
            spins: [0.0; 2],
            lambdas: [0.0; 2],
            f_lower: 0.0,
            f_final: 0.0,
            distance: 1.0,
            inclination: 0.0,
            duration: 0.0,
            approximant: None,
        }
    }
}

/// A bank, or a list of signals.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binaries {
    /// At least one.
    pub rows: Vec<Parameters>,
    /// The model that the file as a whole implies, for rows that name none.
    pub approximant: Option<String>,
    /// How the file was read.
    pub notes: Vec<String>,
}

/// The size of a column's unit among `units`; 1 if it states none.
pub(super) fn unit_size(heading: &Heading, units: Units) -> Result<f64> {
    let spelled = heading
        .unit
        .to_lowercase()
        .replace([' ', '_', '^', '\\', '$'], "");
    match units.iter().find(|unit| unit.1.contains(&spelled.as_str())) {
        Some(unit) => Ok(unit.0),
        None if spelled.is_empty() => Ok(1.0),
        None => refuse!(
            "column {} is in `{}`; give it in {}",
            heading.label(0),
            excerpt(&heading.unit),
            units[0].1[0]
        ),
    }
}

/// A table's columns, each of which is used, skipped, harmless or 0.
struct Reader<'a> {
    table: &'a Table,
    headings: Vec<Heading>,
    unread: Vec<usize>,
    notes: Vec<String>,
}

type Column = Option<Vec<f64>>;

impl Reader<'_> {
    fn find(&mut self, names: &[&str], body: usize) -> Result<Option<usize>> {
        let mut found = self.unread.clone();
        found.retain(|&column| is(&self.headings[column], names, body));
        self.unread.retain(|column| !found.contains(column));
        // Samplers keep one number under several names.
        let agree = |columns: [usize; 2]| {
            let [first, second] =
                columns.map(|column| self.table.column(column, Content::Numbers).ok());
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-6 * a.abs().max(1.0);
            first
                .zip(second)
                .is_some_and(|(first, second)| first.iter().zip(&second).all(is_close))
        };
        let preferred = found.iter().copied().min_by_key(|&own| {
            names
                .iter()
                .position(|name| is(&self.headings[own], &[name], body))
        });
        let differs = |own: &&usize| {
            Some(**own) != preferred && preferred.is_some_and(|first| !agree([first, **own]))
        };
        if let Some((first, &other)) = preferred
            .zip(found.iter().find(differs))
            .filter(|_| names != names::INCLINATION)
        {
            refuse!(
                "two columns could be {}, and they differ; leave one out, as with --skip-columns {}",
                self.table.label(first),
                self.table.label(other)
            );
        }
        Ok(preferred)
    }

    fn take(&mut self, names: &[&str], body: usize, units: Units) -> Result<Column> {
        let Some(column) = self.find(names, body)? else {
            return Ok(None);
        };
        let size = unit_size(&self.headings[column], units)?;
        let mut cells = self.table.columns(&[column], Content::Numbers)?;
        cells.notes.retain(|note| !self.notes.contains(note));
        self.notes.append(&mut cells.notes);
        Ok(Some(
            cells.numbers[0]
                .iter()
                .map(|number| number * size)
                .collect(),
        ))
    }

    fn masses(&mut self) -> Result<Vec<[f64; 2]>> {
        let pairs =
            |first: Vec<f64>, second: Vec<f64>| first.into_iter().zip(second).map(<[f64; 2]>::from);
        if let (Some(first), Some(second)) = (
            self.take(names::MASS, 0, MASSES)?,
            self.take(names::MASS, 1, MASSES)?,
        ) {
            return Ok(pairs(first, second).collect());
        }
        if let Some(first) = self.take(names::SOURCE_MASS, 0, MASSES)?
            && let Some(second) = self.take(names::SOURCE_MASS, 1, MASSES)?
            && let Some(redshifts) = self.take(names::REDSHIFT, 0, PURE)?
        {
            return Ok(pairs(first, second)
                .zip(redshifts)
                .map(|(masses, z)| masses.map(|mass| mass * (1.0 + z)))
                .collect());
        }
        let of_ratio = |ratios: Vec<f64>| ratios.iter().map(|q| q / (1.0 + q).powi(2)).collect();
        let etas = match self.take(names::MASS_RATIO, 0, PURE)? {
            None => self.take(names::SYMMETRIC_RATIO, 0, PURE)?,
            ratios => ratios.map(of_ratio),
        };
        let (sizes, power) = match self.take(names::CHIRP_MASS, 0, MASSES)? {
            None => (self.take(names::TOTAL_MASS, 0, MASSES)?, 0.0),
            chirp_masses => (chirp_masses, -0.6),
        };
        let Some((sizes, etas)) = sizes.zip(etas) else {
            refuse!(
                "needs the columns mass1 and mass2; or those of the source, and a redshift; or mchirp or mtotal, and q or eta ({})",
                self.table.listing()
            );
        };
        let split = |[size, eta]: [f64; 2]| {
            let gap = if eta > 0.25 + 1e-6 {
                f64::NAN
            } else {
                (1.0 - 4.0 * eta).max(0.0).sqrt()
            };
            [1.0 + gap, 1.0 - gap].map(|share| 0.5 * share * size * eta.powf(power))
        };
        Ok(pairs(sizes, etas).map(split).collect())
    }

    fn aligned_spins(&mut self, body: usize) -> Result<Column> {
        let aligned = self.take(names::ALIGNED_SPIN, body, PURE)?;
        let of_tilts = self
            .take(names::TILT, body, ANGLES)?
            .map(|tilts| tilts.iter().map(|tilt| tilt.cos()).collect());
        let cosines: Column = of_tilts.or(self.take(names::COS_TILT, body, PURE)?);
        let number = body + 1;
        let (sizes, along) = match (self.take(names::SPIN_SIZE, body, PURE)?, cosines, aligned) {
            (None, None, aligned) | (None, Some(_), aligned @ None) => return Ok(aligned),
            (None, Some(cosines), Some(along)) => (
                along
                    .iter()
                    .zip(cosines)
                    .map(|(along, cosine)| along / cosine)
                    .collect(),
                along,
            ),
            (Some(sizes), Some(cosines), _) => (
                sizes.clone(),
                sizes
                    .iter()
                    .zip(cosines)
                    .map(|(size, cosine)| size * cosine)
                    .collect(),
            ),
            (Some(sizes), None, Some(along)) => (sizes, along),
            (Some(sizes), None, None) if sizes.iter().all(|&size| size == 0.0) => {
                return Ok(Some(sizes));
            }
            (Some(_), None, None) => refuse!(
                "a_{number} is the size of a spin, and no tilt_{number} gives its direction; call it spin{number}z if it lies along the orbit's axis"
            ),
        };
        let is_tilted =
            |(size, along): (&f64, &f64)| size * size - along * along > SPIN_ROUNDING.powi(2);
        if let Some(row) = sizes.iter().zip(&along).position(is_tilted) {
            refuse!(
                "row {row}, counting from 0: tilt{number} is not 0 or π, and only spins along the orbit's axis are modelled; give such waveforms as arrays"
            );
        }
        Ok(Some(along))
    }

    fn lambdas(&mut self, masses: &[[f64; 2]]) -> Result<Vec<[f64; 2]>> {
        let own = [
            self.take(names::LAMBDA, 0, PURE)?,
            self.take(names::LAMBDA, 1, PURE)?,
        ];
        let tilde = self.take(names::LAMBDA_TILDE, 0, PURE)?;
        let delta = self.take(names::DELTA_LAMBDA_TILDE, 0, PURE)?;
        let of_row = |(row, &masses): (usize, &[f64; 2])| {
            let lambdas = match (&own, &tilde) {
                ([None, None], Some(tilde)) => {
                    of_lambda_tilde(masses, tilde[row], delta.as_ref().map(|delta| delta[row]))
                }
                _ => own
                    .each_ref()
                    .map(|column| column.as_ref().map_or(0.0, |column| column[row])),
            };
            let rounding = LAMBDA_ROUNDING * lambdas[0].max(lambdas[1]).max(1.0);
            lambdas.map(|lambda| {
                if (-rounding..=0.0).contains(&lambda) {
                    0.0
                } else {
                    lambda
                }
            })
        };
        Ok(masses.iter().enumerate().map(of_row).collect())
    }

    /// Refuses a column that would change the waveform and is not used.
    fn check_unread(&self, has_spins: bool) -> Result<()> {
        for &column in &self.unread {
            let heading = &self.headings[column];
            let order = names::ORDERS.iter().find(|own| own.0 == heading.key);
            let family = names::FAMILIES.iter().find(|own| heading.has_word(own.0));
            let reason = match (order, family) {
                (Some(_), _) => "the models are of the highest post-Newtonian order",
                _ if is_of_either(heading, names::HARMLESS)
                    || (has_spins && heading.is(names::OF_ALIGNED_SPINS)) =>
                {
                    continue;
                }
                (_, Some(family)) => family.1,
                _ if is_of_either(heading, names::IN_PLANE_SPIN) => names::FAMILIES[0].1,
                _ => continue,
            };
            let is_usual = |&number: &f64| {
                order.map_or(number.abs() < 1e-12, |order| {
                    number == -1.0 || number >= order.1
                })
            };
            let numbers = self.table.column(column, Content::Anything)?;
            if let Some(row) = numbers
                .iter()
                .position(|number| !number.is_nan() && !is_usual(number))
            {
                refuse!(
                    "row {row}, counting from 0: {name} is not {}, and {reason}; give such waveforms as arrays, or ignore it with --skip-columns {name}",
                    if order.is_some() { -1 } else { 0 },
                    name = self.table.label(column)
                );
            }
        }
        Ok(())
    }
}

/// Inverts equations 5 and 6 of Wade et al. 2014, Phys. Rev. D 89, 103012, in which the first body is
/// the heavier. Without δΛ̃ the stars have one radius, so that Λ ∝ m⁻⁵, as in bilby.
fn of_lambda_tilde([first, second]: [f64; 2], tilde: f64, delta: Option<f64>) -> [f64; 2] {
    let eta = first * second / (first + second).powi(2);
    let gap = (first - second).abs() / (first + second);
    // The factors of Λ₁ + Λ₂ and of Λ₁ − Λ₂.
    let of_tilde = [
        1.0 + 7.0 * eta - 31.0 * eta * eta,
        gap * (1.0 + 9.0 * eta - 11.0 * eta * eta),
    ]
    .map(|own| own * 8.0 / 13.0);
    let of_delta = [
        gap * (1319.0 - 13272.0 * eta + 8944.0 * eta * eta),
        1319.0 - 15910.0 * eta + 32850.0 * eta * eta + 3380.0 * eta.powi(3),
    ]
    .map(|own| own / 2638.0);
    let ratio = (first.max(second) / first.min(second)).powi(5);
    let (other, value) = delta.map_or(([ratio - 1.0, ratio + 1.0], 0.0), |delta| (of_delta, delta));
    let determinant = of_tilde[0] * other[1] - of_tilde[1] * other[0];
    let sum = (tilde * other[1] - value * of_tilde[1]) / determinant;
    let difference = (value * of_tilde[0] - tilde * other[0]) / determinant;
    let difference = if first >= second {
        difference
    } else {
        -difference
    };
    [0.5 * (sum + difference), 0.5 * (sum - difference)]
}

impl Binaries {
    /// Reads all that a table says of its binaries, but for the `skipped` columns that it has.
    ///
    /// # Errors
    /// If it has no masses, or a column that would change the waveforms cannot be used.
    pub fn of_table(table: &Table, skipped: &[String]) -> Result<Self> {
        let mut reader = Reader {
            table,
            headings: table.headings().to_vec(),
            unread: table.data_columns(),
            notes: Vec::new(),
        };
        for column in skipped.iter().filter_map(|name| table.find(name).ok()) {
            reader.unread.retain(|&own| own != column);
        }
        if table.is_positional() {
            if reader.headings.len() != 4 {
                refuse!(
                    "has {} columns and no header: name them, as in mass1,mass2,spin1z,spin2z, or frequency,re,im, or time,strain",
                    reader.headings.len()
                );
            }
            reader.headings = ["mass1", "mass2", "spin1z", "spin2z"]
                .map(Heading::new)
                .into();
            reader
                .notes
                .push("the columns are taken as mass1, mass2, spin1z and spin2z".to_owned());
        }
        let masses = reader.masses()?;
        let spins = [reader.aligned_spins(0)?, reader.aligned_spins(1)?];
        let lambdas = reader.lambdas(&masses)?;
        let f_lower = reader.take(names::F_LOWER, 0, FREQUENCIES)?;
        let f_final = reader.take(names::F_FINAL, 0, FREQUENCIES)?;
        let distance = reader.take(names::DISTANCE, 0, DISTANCES)?;
        let inclination = reader.take(names::INCLINATION, 0, ANGLES)?;
        let models = reader
            .find(names::MODEL, 0)?
            .map(|column| table.labels(column))
            .transpose()?;
        reader.check_unread(spins.iter().all(Option::is_some))?;
        let numbers = [
            &spins[0],
            &spins[1],
            &f_lower,
            &f_final,
            &distance,
            &inclination,
        ];
        let lengths = numbers
            .into_iter()
            .flatten()
            .map(Vec::len)
            .chain(models.iter().map(|own| own.rows.len()));
        if lengths.into_iter().any(|len| len != masses.len()) {
            refuse!("its cells hold lists, where a binary has one number");
        }

        let mut models_of_rows = models.iter().flat_map(|models| models.iter());
        let row = |row: usize| {
            let at = |column: &Column| column.as_ref().map_or(0.0, |numbers| numbers[row]);
            let set = |column| Some(at(column)).filter(|&own| own != 0.0 && !own.is_nan());
            Parameters {
                masses: masses[row],
                spins: spins.each_ref().map(at),
                lambdas: lambdas[row],
                f_lower: set(&f_lower).unwrap_or(0.0),
                f_final: set(&f_final).unwrap_or(0.0),
                distance: set(&distance).unwrap_or(1.0),
                inclination: at(&inclination),
                duration: 0.0,
                approximant: models_of_rows
                    .next()
                    .filter(|name| !["", "None"].contains(name))
                    .map(String::from),
            }
        };
        let rows = (0..masses.len()).map(row).collect();
        // sbank writes `None` for TaylorF2.
        let of_sbank = models
            .as_ref()
            .and_then(|models| models.find("None"))
            .map(|_| "TaylorF2");
        let absent = (1..).zip(&spins).filter(|own| own.1.is_none());
        reader.notes.extend(
            absent.map(|(body, _)| format!("there is no column spin{body}z, so it is taken as 0")),
        );
        Ok(Self {
            rows,
            approximant: of_sbank.or(table.keyword("approximant")).map(String::from),
            notes: reader.notes,
        })
    }
}
