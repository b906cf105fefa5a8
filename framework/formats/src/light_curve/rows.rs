//! Reading a light curve's columns, and judging each row.

use std::collections::HashMap;

use super::clock::Clock;
use super::quality::Quality;
use super::roles::Roles;
use super::side_by_side::{View, views};
use super::{LightCurve, Options, names, scale};
use crate::columns::Choice;
use crate::error::refuse;
use crate::table::{Content, Heading, Labels, Table};
use crate::{Error, Result};

/// The Sun's log g, in cgs units.
const SOLAR_LOG_GRAVITY: f64 = 4.438;
/// Surveys write −99.99, 99.999 and the like for a missing magnitude.
const PLACEHOLDER_MAGNITUDE: f64 = 90.0;

/// The rows that a segment has on average, at least; and an instrument, which is surely one.
const LEAST_SEGMENT_ROWS: usize = 10;
const LEAST_INSTRUMENT_ROWS: usize = 2;

/// What a table says of all its rows.
#[derive(Clone)]
pub struct Facts {
    /// Its place among the file's tables.
    pub table: usize,
    /// The band of the whole table, if it names one.
    pub band: String,
    pub magnitudes: Option<bool>,
    pub velocities: bool,
    pub time_origin: Option<f64>,
    pub stellar_density: Option<f64>,
    pub error_name: Option<String>,
    /// The column of ids.
    pub id: Option<usize>,
}

/// Some rows, in days and in the value's unit.
pub struct Rows {
    pub facts: Facts,
    pub time: Vec<f64>,
    pub value: Vec<f64>,
    pub error: Option<Vec<f64>>,
    /// Errors that the user turned off, which still mark missing fluxes.
    pub ignored_error: Option<Vec<f64>>,
    pub flagged: Vec<bool>,
    pub ids: Labels,
    pub bands: Option<Labels>,
    /// The instrument, sector and the like of each row.
    pub segments: Option<Labels>,
    pub notes: Vec<String>,
    /// By the places of their ids.
    pub faults: HashMap<usize, Error>,
    pub limits: usize,
    /// The columns of flags whose meaning is guessed, and how many rows each has marked.
    pub guessed_flags: Vec<(String, usize)>,
}

impl Rows {
    /// `name` is the id of a curve that has none.
    pub fn read(table: &Table, options: &Options, name: &str) -> Result<Self> {
        let views = views(table, &options.columns);
        let mut rows = Self::of_band(table, &views[0], options, name)?;
        for view in &views[1..] {
            rows.append(Self::of_band(table, view, options, name)?)?;
        }
        Ok(rows)
    }

    fn of_band(
        table: &Table,
        View { band, headings }: &View,
        options: &Options,
        name: &str,
    ) -> Result<Self> {
        let roles = Roles::assign(table, headings, options)?;
        let quality = match options.keep_flagged {
            true => Vec::new(),
            false => Quality::find(table, headings, &roles, &options.columns.quality)?,
        };
        let find = |key: &str| headings.iter().position(|heading| heading.key == key);
        let value = &headings[roles.value];
        let ignored_error = find(&format!("{}err", value.key))
            .filter(|_| roles.error.is_none() && value.key.contains("flux"));
        // eleanor's one error is that of its raw flux.
        let has_raw_error = roles
            .error
            .is_some_and(|own| headings[own].key == "fluxerr")
            && value.key != "flux";
        let raw = find("rawflux").filter(|&raw| has_raw_error && raw != roles.value);
        let is_segment = |own: &usize| {
            (headings[*own].is(names::INSTRUMENT) || headings[*own].is(names::SEGMENT))
                && !roles.has(*own)
        };
        let segments = Vec::from_iter((0..headings.len()).filter(is_segment));

        let mut wanted = vec![
            (roles.time, Content::NumbersOrDates),
            (roles.value, Content::NumbersOrLimits),
        ];
        wanted.extend(roles.error.map(|column| (column, Content::Numbers)));
        wanted.extend(ignored_error.map(|column| (column, Content::Anything)));
        wanted.extend(raw.map(|column| (column, Content::Numbers)));
        wanted.extend(quality.iter().map(|own| (own.column, Content::Flags)));
        let labelled = Vec::from_iter(
            roles
                .id
                .into_iter()
                .chain(roles.band)
                .chain(segments.iter().copied()),
        );
        let cells = table.read_by_id(&wanted, &labelled, roles.id.is_some())?;
        let mut numbers = cells.numbers.into_iter();
        let mut labels = cells.labels.into_iter();
        let mut next = || numbers.next().unwrap_or_default();
        let mut time = next();
        let mut values = next();
        let mut error = roles.error.map(|_| next());
        let ignored_error = ignored_error.map(|_| next());
        if let Some((raw, errors)) = raw.map(|_| next()).zip(error.as_mut()) {
            for ((error, raw), value) in errors.iter_mut().zip(raw).zip(&values) {
                *error *= (value / raw).abs();
            }
        }

        let mut notes = vec![roles.note(table)];
        notes.extend(cells.notes);
        let clock = clock(
            table,
            &headings[roles.time],
            roles.time,
            &mut time,
            cells.has_dates,
            options,
            &mut notes,
        )?;
        let of_error = roles
            .error
            .map(|column| &headings[column])
            .zip(error.as_deref_mut());
        let magnitudes =
            scale::convert((value, &mut values), of_error, &mut notes)? || options.magnitudes;
        let is_unspecific = (table.is_positional() || value.is(names::UNSPECIFIC_VALUE))
            && value.unit.is_empty()
            && value.ucd.is_empty();
        let velocities = names::VELOCITY.contains(&scale::stem(value))
            || names::VELOCITY_UNITS.contains(&value.unit.as_str());

        let len = time.len();
        let mut flagged = vec![false; len];
        let mut guessed_flags = Vec::new();
        for own in quality {
            let marked = own.mark(table, &next(), &mut flagged)?;
            guessed_flags.extend(own.is_guessed.then(|| (table.label(own.column), marked)));
        }
        let name = table.keyword("OBJECT").unwrap_or(name);
        Ok(Self {
            facts: Facts {
                table: table.number,
                band: band_of_table(table).to_owned(),
                magnitudes: (magnitudes || !is_unspecific).then_some(magnitudes),
                velocities,
                time_origin: clock.origin,
                stellar_density: stellar_density(table),
                error_name: roles.error.map(|column| table.label(column)),
                id: roles.id,
            },
            time,
            value: values,
            error,
            ignored_error,
            flagged,
            ids: roles
                .id
                .and_then(|_| labels.next())
                .unwrap_or_else(|| Labels::repeated(name, len)),
            bands: (roles.band.and_then(|_| labels.next()))
                .or_else(|| Some(Labels::repeated(band.as_ref()?, len))),
            // A column such as `color` may be a measurement, with another value in each row.
            segments: labels
                .zip(segments)
                .filter(
                    |(own, column)| match headings[*column].is(names::INSTRUMENT) {
                        true => own.distinct.len() * LEAST_INSTRUMENT_ROWS <= len,
                        false => own.distinct.len() * LEAST_SEGMENT_ROWS <= len,
                    },
                )
                .map(|(own, _)| own)
                .reduce(|all, more| {
                    all.iter()
                        .zip(more.iter())
                        .map(|(a, b)| [a, b].join("\n"))
                        .collect()
                }),
            notes,
            faults: cells.faults,
            limits: cells.limits,
            guessed_flags,
        })
    }

    /// Adds the rows of another band.
    fn append(&mut self, mut more: Self) -> Result<()> {
        more.conform(&self.facts)?;
        more.count_from(self.facts.time_origin);
        for (place, fault) in more.faults {
            self.faults
                .entry(self.ids.place(&more.ids.distinct[place]))
                .or_insert(fault);
        }
        self.time.append(&mut more.time);
        self.value.append(&mut more.value);
        self.flagged.append(&mut more.flagged);
        self.error = self
            .error
            .take()
            .zip(more.error)
            .map(|(own, more)| [own, more].concat());
        self.ignored_error = self
            .ignored_error
            .take()
            .zip(more.ignored_error)
            .map(|(own, more)| [own, more].concat());
        self.ids.append(&more.ids);
        for (own, more) in [
            (&mut self.bands, more.bands),
            (&mut self.segments, more.segments),
        ] {
            match own.as_mut().zip(more) {
                Some((own, more)) => own.append(&more),
                None => *own = None,
            }
        }
        self.notes.append(&mut more.notes);
        self.limits += more.limits;
        self.guessed_flags.append(&mut more.guessed_flags);
        Ok(())
    }

    /// Checks that the rows are of the same kind as the file's first, and puts another table's on their clock.
    pub fn conform(&mut self, first: &Facts) -> Result<()> {
        if self.facts.magnitudes.unwrap_or(false) != first.magnitudes.unwrap_or(false) {
            refuse!(
                "some of its bands or tables hold magnitudes and others do not; choose one with --columns value=NAME"
            );
        }
        if self.facts.error_name.is_some() != first.error_name.is_some() {
            refuse!(
                "some of its bands or tables have errors and others do not; add --columns error=none"
            );
        }
        if self.facts.table != first.table {
            self.count_from(first.time_origin);
        }
        Ok(())
    }

    fn count_from(&mut self, origin: Option<f64>) {
        if let Some((own, common)) = self.facts.time_origin.zip(origin) {
            self.time.iter_mut().for_each(|time| *time += own - common);
            self.facts.time_origin = origin;
        }
    }

    pub fn band_names(&self) -> &[String] {
        let of_table = std::slice::from_ref(&self.facts.band);
        self.bands.as_ref().map_or(of_table, |own| &own.distinct)
    }

    pub fn segment_names(&self) -> &[String] {
        const UNNAMED: &[String] = &[String::new()];
        self.segments.as_ref().map_or(UNNAMED, |own| &own.distinct)
    }

    /// Adds a row's numbers to its curve and returns true, or counts it as dropped.
    pub fn add(&self, row: usize, curve: &mut LightCurve) -> bool {
        let value = self.value[row];
        let error = self.error.as_ref().map(|error| error[row]);
        let ignored_error = self.ignored_error.as_ref().map(|error| error[row]);
        let is_usable = self.time[row].is_finite()
            && value.is_finite()
            && error.is_none_or(|error| error.is_finite() && error > 0.0)
            && (value, ignored_error) != (0.0, Some(0.0))
            && !(curve.magnitudes && value.abs() >= PLACEHOLDER_MAGNITUDE);
        if self.flagged[row] {
            curve.dropped.flagged += 1;
        } else if is_usable {
            curve.time.push(self.time[row]);
            curve.value.push(value);
            if let Some((errors, error)) = curve.error.as_mut().zip(error) {
                errors.push(error);
            }
            return true;
        } else {
            curve.dropped.unusable += 1;
        }
        false
    }
}

/// Turns the times into days.
fn clock(
    table: &Table,
    heading: &Heading,
    column: usize,
    time: &mut [f64],
    has_dates: bool,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Clock> {
    let is_chosen = options.columns.time != Choice::Automatic;
    if table.is_positional() && !is_chosen && resembles_ids(time) {
        refuse!(
            "has no header, and column {column} repeats like an id, not a time; say which is which, as in --columns id=0,time=1,value=2"
        );
    }
    if has_dates {
        notes.push("dates are read as modified Julian dates".to_owned());
        return Ok(Clock::OF_DATES);
    }
    let clock = Clock::of(table, heading, time, is_chosen)?;
    if clock.per_day != 1.0 {
        time.iter_mut().for_each(|time| *time /= clock.per_day);
        notes.push(format!(
            "the times in column {} are converted to days",
            table.label(column)
        ));
    }
    Ok(clock)
}

fn band_of_table(table: &Table) -> &str {
    let name = table
        .keyword("EXTNAME")
        .filter(|name| names::BANDS.contains(&name.to_lowercase().as_str()));
    table
        .keyword("FILTER")
        .or(table.keyword("BAND"))
        .or(name)
        .unwrap_or("")
}

fn stellar_density(table: &Table) -> Option<f64> {
    let gravity = 10f64.powf(table.keyword_number("LOGG")? - SOLAR_LOG_GRAVITY);
    let density = gravity / table.keyword_number("RADIUS")?;
    (density.is_finite() && density > 0.0).then_some(density)
}

/// Whether there is a column of errors that is not empty or zero throughout.
pub fn has_errors(errors: Option<&Vec<f64>>) -> bool {
    errors.is_some_and(|errors| errors.iter().any(|&error| !error.is_nan() && error != 0.0))
}

/// Whole numbers, most of which equal the one before.
fn resembles_ids(column: &[f64]) -> bool {
    let repeats = column.windows(2).filter(|pair| pair[0] == pair[1]).count();
    2 * repeats > column.len() && column.iter().all(|number| number.fract() == 0.0)
}
