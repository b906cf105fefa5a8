//! What the columns of a table of binaries say.

use super::binaries::Objection;
use super::names::{self, is, is_of_either};
use super::units::{ANGLES, FREQUENCIES, MASSES, PURE, Units, unit_size};
use crate::Parameter;
use scicube_formats::table::{Content, Heading, Table};
use scicube_formats::{Result, refuse};

/// A spin across the axis that is no larger is the rounding of a tilt of π.
const SPIN_ROUNDING: f64 = 1e-3;
/// A lambda that is negative by no more than this share of the other's is a rounded 0.
const LAMBDA_ROUNDING: f64 = 1e-5;

const ALIGNED_ONLY: &str = "the built-in models have only spins along the orbit's axis";

/// A table's columns. Each is used, skipped, or left to a generator.
pub(super) struct Reader<'a> {
    pub table: &'a Table,
    pub headings: Vec<Heading>,
    pub unread: Vec<usize>,
    pub notes: Vec<String>,
    pub others: Vec<(String, Vec<Parameter>)>,
    pub objections: Vec<Objection>,
}

pub(super) type Column = Option<Vec<f64>>;

impl Reader<'_> {
    pub fn find(&mut self, names: &[&str], body: usize) -> Result<Option<usize>> {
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

    pub fn take(&mut self, names: &[&str], body: usize, units: Units) -> Result<Column> {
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

    pub fn masses(&mut self) -> Result<Vec<[f64; 2]>> {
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

    pub fn keep(&mut self, name: &str, numbers: Vec<f64>) {
        let values = numbers.into_iter().map(Parameter::Number).collect();
        self.others.push((name.to_owned(), values));
    }

    /// Notes that the built-in models cannot give some `rows`. Those that take the parameter `name` can.
    fn object(&mut self, name: &str, cause: String, rows: impl Iterator<Item = bool>) {
        let rows = Vec::from_iter(rows.enumerate().filter(|own| own.1).map(|own| own.0));
        if !rows.is_empty() {
            let name = name.to_owned();
            self.objections.push(Objection { name, cause, rows });
        }
    }

    /// Each body's spin along the orbit's axis, and whether the table gives them across it too.
    pub fn spins(&mut self) -> Result<([Column; 2], bool)> {
        let phi_jl = self.take(names::PHI_JL, 0, ANGLES)?;
        let (mut aligned, mut has_components, mut has_tilts) = ([None, None], false, false);
        for (body, number) in [(0, 1), (1, 2)] {
            let across;
            (aligned[body], across) = self.spin_and_tilt(body)?;
            let azimuths = self.take(names::AZIMUTH, body, ANGLES)?;
            let mut has_own = false;
            for (names, axis) in names::IN_PLANE_SPINS.into_iter().zip(["x", "y"]) {
                let label =
                    (self.unread.iter().copied()).find(|&own| is(&self.headings[own], names, body));
                if let Some((label, numbers)) = label.zip(self.take(names, body, PURE)?) {
                    let (name, label) = (format!("spin{number}{axis}"), self.table.label(label));
                    let cause = format!(
                        "{label} is not 0, and {ALIGNED_ONLY}; {}",
                        advice(&label, true)
                    );
                    self.object(&name, cause, numbers.iter().map(|own| own.abs() >= 1e-12));
                    self.keep(&name, numbers);
                    has_own = true;
                }
            }
            has_components |= has_own;
            let Some((across, along)) = across.zip(aligned[body].clone()).filter(|_| !has_own)
            else {
                continue;
            };
            let rows = Vec::from_iter(across.iter().map(|&own| own > 0.0));
            let (name, cause) = match azimuths.is_some() || phi_jl.is_some() {
                true => (
                    format!("spin{number}x"),
                    format!("{ALIGNED_ONLY}; name a model that precesses"),
                ),
                false => (
                    String::new(),
                    "neither an azimuth nor phi_jl gives its direction".to_owned(),
                ),
            };
            self.object(
                &name,
                format!("tilt{number} is not 0 or π, and {cause}"),
                rows.into_iter(),
            );
            let pairs = |second: &[f64], part: fn(f64, f64) -> f64| {
                Vec::from_iter(
                    across
                        .iter()
                        .zip(second)
                        .map(|(&first, &second)| part(first, second)),
                )
            };
            if let Some(azimuths) = azimuths {
                self.keep(
                    &format!("spin{number}x"),
                    pairs(&azimuths, |size, angle| size * angle.cos()),
                );
                self.keep(
                    &format!("spin{number}y"),
                    pairs(&azimuths, |size, angle| size * angle.sin()),
                );
            } else {
                self.keep(&format!("a_{number}"), pairs(&along, f64::hypot));
                self.keep(&format!("tilt_{number}"), pairs(&along, f64::atan2));
            }
            has_tilts = true;
        }
        if let Some(angles) = phi_jl.filter(|_| !has_components) {
            self.keep("phi_jl", angles);
        }
        Ok((aligned, has_components || has_tilts))
    }

    /// A spin along the axis; and across it, if the table has its size or its tilt.
    fn spin_and_tilt(&mut self, body: usize) -> Result<(Column, Column)> {
        let aligned = self.take(names::ALIGNED_SPIN, body, PURE)?;
        let of_tilts = self
            .take(names::TILT, body, ANGLES)?
            .map(|tilts| tilts.iter().map(|tilt| tilt.cos()).collect());
        let cosines: Column = of_tilts.or(self.take(names::COS_TILT, body, PURE)?);
        let number = body + 1;
        let (sizes, along) = match (self.take(names::SPIN_SIZE, body, PURE)?, cosines, aligned) {
            (None, None, aligned) | (None, Some(_), aligned @ None) => return Ok((aligned, None)),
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
                return Ok((Some(sizes), None));
            }
            (Some(_), None, None) => refuse!(
                "a_{number} is the size of a spin, and no tilt_{number} gives its direction; call it spin{number}z if it lies along the orbit's axis"
            ),
        };
        let across = |(size, along): (&f64, &f64)| match (size * size - along * along).sqrt() {
            across if across > SPIN_ROUNDING => across,
            _ => 0.0,
        };
        let across = sizes.iter().zip(&along).map(across).collect();
        Ok((Some(along), Some(across)))
    }

    pub fn lambdas(&mut self, masses: &[[f64; 2]]) -> Result<Vec<[f64; 2]>> {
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

    /// Keeps the remaining columns for a generator, and objects to those that would change a built-in waveform.
    /// Spins that follow from those that the table gives along the axis, or `across` it too, are harmless.
    pub fn keep_unread(&mut self, along: bool, across: bool) -> Result<()> {
        for column in self.unread.clone() {
            let (heading, label) = (self.headings[column].clone(), self.table.label(column));
            let known = (names::OF_GENERATORS.iter()).position(|own| heading.is(own.1));
            let name = known.map_or(heading.bare_name().trim(), |own| {
                names::OF_GENERATORS[own].0
            });
            let name = match crate::Lal::takes(&heading.key) {
                true => &heading.key,
                false => name,
            };
            if known >= Some(names::OF_GENERATORS.len() - names::TEXT_COUNT) {
                let labels = self.table.labels(column)?;
                let texts = labels.iter().map(|text| Parameter::Text(text.to_owned()));
                self.others.push((name.to_owned(), texts.collect()));
                continue;
            }
            let order = names::ORDERS.iter().find(|own| own.0 == heading.key);
            let family = (names::FAMILIES.iter()).position(|own| heading.has_word(own.0));
            let is_harmless = is_of_either(&heading, names::HARMLESS)
                || (along
                    && (heading.is(names::OF_ALIGNED_SPINS) || (across && family == Some(0))));
            let reason = match (order, family) {
                (Some(_), _) => Some("the built-in models are of the highest post-Newtonian order"),
                (_, Some(family)) if !is_harmless => Some(names::FAMILIES[family].1),
                _ => None,
            };
            let size = match known {
                Some(place) if place < names::ANGLE_COUNT => unit_size(&heading, ANGLES),
                _ if name == "f_ref" => unit_size(&heading, FREQUENCIES),
                _ => Ok(1.0),
            };
            let numbers = match (self.table.column(column, Content::Anything), reason) {
                (Err(_), None) => continue,
                (numbers, _) => numbers?,
            };
            if let Some(reason) = reason {
                let is_usual = |number: f64| match order {
                    Some(order) => number == -1.0 || number >= order.1,
                    None => number.abs() < 1e-12,
                };
                let usual = if order.is_some() { -1 } else { 0 };
                let cause = format!(
                    "{label} is not {usual}, and {reason}; {}",
                    advice(&label, crate::Lal::takes(name))
                );
                self.object(
                    name,
                    cause,
                    numbers.iter().map(|&own| !own.is_nan() && !is_usual(own)),
                );
            }
            if known.is_some() && self.table.column(column, Content::Numbers).is_err() {
                // A cell that is no number stays text, for the generator to refuse.
                let (labels, size) = (self.table.labels(column)?, size?);
                let cell = |(label, number): (&str, f64)| match number.is_nan() && !label.is_empty()
                {
                    true => Parameter::Text(label.to_owned()),
                    false => Parameter::Number(number * size),
                };
                self.others.push((
                    name.to_owned(),
                    labels.iter().zip(numbers).map(cell).collect(),
                ));
            } else if !numbers.iter().all(|number| number.is_nan()) {
                let size = size?;
                self.keep(
                    name,
                    numbers.into_iter().map(|number| number * size).collect(),
                );
            }
        }
        Ok(())
    }
}

fn advice(label: &str, lal_takes_it: bool) -> String {
    let model = if lal_takes_it {
        "name a model that has it, or "
    } else {
        ""
    };
    format!("{model}ignore it with --skip-columns {label}")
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
