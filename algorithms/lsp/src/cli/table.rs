//! The rows of `--peaks-only`: one for each peak, or with `--prewhiten` for each mode.

use crate::{Mode, Peak, Periodogram, Sinusoid};
use scicube_cli::batch::Cells;

type Field<T> = (&'static str, fn(&Periodogram, &T) -> Option<f64>);
/// With its name in the row of a mode, and in the row of a peak, where it is the solution's.
type SharedField = ([&'static str; 2], fn(&Sinusoid) -> Option<f64>);

fn flag(is_set: bool) -> Option<f64> {
    Some(is_set.into())
}

const OF_PEAK: [Field<Peak>; 10] = [
    ("frequency", |_, peak| Some(peak.frequency)),
    ("period", |_, peak| Some(peak.period)),
    ("power", |_, peak| Some(peak.power)),
    ("refined_frequency", |_, peak| Some(peak.refined_frequency)),
    ("false_alarm_probability", |_, peak| {
        peak.chance.false_alarm_probability
    }),
    ("bootstrap_probability", |found, peak| {
        Some(found.bootstrap.as_ref()?.probability(peak.power))
    }),
    ("log10_false_alarm_probability", |_, peak| {
        peak.chance.log10_false_alarm_probability
    }),
    ("alias_of", |_, peak| Some(peak.alias_of? as f64 + 1.0)),
    ("alias_of_solution", |_, peak| flag(peak.alias_of_solution)),
    ("whole_cycles_per_day", |_, peak| {
        flag(peak.whole_cycles_per_day)
    }),
];

const OF_SINUSOID: [SharedField; 9] = [
    (["frequency", "solution_frequency"], |own| {
        Some(own.frequency)
    }),
    (["frequency_error", "solution_frequency_error"], |own| {
        Some(own.frequency_error)
    }),
    (["period", "solution_period"], |own| Some(own.period)),
    (["period_error", "solution_period_error"], |own| {
        Some(own.period_error)
    }),
    (["amplitude", "solution_amplitude"], |own| {
        Some(own.amplitude)
    }),
    (["amplitude_error", "solution_amplitude_error"], |own| {
        Some(own.amplitude_error)
    }),
    (["phase", "solution_phase"], |own| Some(own.phase)),
    (["phase_error", "solution_phase_error"], |own| {
        Some(own.phase_error)
    }),
    (
        [
            "log10_false_alarm_probability",
            "solution_log10_false_alarm_probability",
        ],
        |own| own.chance.log10_false_alarm_probability,
    ),
];

const OF_MODE: [Field<Mode>; 3] = [
    ("snr", |_, mode| Some(mode.snr)),
    ("unresolved", |_, mode| flag(mode.unresolved)),
    ("residual_rms", |found, _| {
        Some(found.prewhitened.as_ref()?.residual_rms)
    }),
];

const OF_OBJECT: [Field<()>; 2] = [
    ("time_origin", |found, ()| Some(found.fit.time_origin)),
    ("points", |found, ()| Some(found.points as f64)),
];

pub fn names(has_modes: bool) -> Vec<&'static str> {
    let mut names = vec!["id", "status"];
    if has_modes {
        names.push("mode");
        names.extend(OF_SINUSOID.map(|field| field.0[0]));
        names.extend(OF_MODE.map(|field| field.0));
    } else {
        names.push("peak");
        names.extend(OF_PEAK.map(|field| field.0));
        names.extend(OF_SINUSOID.map(|field| field.0[1]));
        names.push("rival_period");
    }
    names.extend(OF_OBJECT.map(|field| field.0));
    names.extend(has_modes.then_some("combination"));
    names
}

/// An object with no peak or mode has one row.
pub fn cells(status: String, found: Option<&Periodogram>, has_modes: bool) -> Vec<Cells> {
    let width = names(has_modes).len() - 2 - usize::from(has_modes);
    let modes = found
        .and_then(|found| found.prewhitened.as_ref())
        .map_or(&[][..], |own| &own.modes);
    let mut rows = match found {
        None => vec![vec![None; width]],
        Some(_) if has_modes && modes.is_empty() => vec![vec![None; width - OF_OBJECT.len()]],
        Some(found) if has_modes => {
            Vec::from_iter((1..).zip(modes).map(|(number, mode): (u32, _)| {
                let of_sinusoid = OF_SINUSOID.map(|field| field.1(&mode.sinusoid));
                [
                    &[Some(number.into())],
                    &of_sinusoid[..],
                    &OF_MODE.map(|field| field.1(found, mode)),
                ]
                .concat()
            }))
        }
        Some(found) => Vec::from_iter((1..).zip(&found.peaks).map(|(number, peak): (u32, _)| {
            let best = found.solution.as_ref();
            let of_solution = OF_SINUSOID.map(|field| field.1(&best?.sinusoid));
            let rival = best.and_then(|best| Some(best.rival.as_ref()?.period));
            [
                &[Some(number.into())],
                &OF_PEAK.map(|field| field.1(found, peak))[..],
                &of_solution,
                &[rival],
            ]
            .concat()
        })),
    };
    if let Some(found) = found {
        rows.iter_mut()
            .for_each(|row| row.extend(OF_OBJECT.map(|field| field.1(found, &()))));
    }
    let numbers = |column: usize| {
        Cells::Numbers(
            rows.iter()
                .map(|row| row[column].unwrap_or(f64::NAN))
                .collect(),
        )
    };
    let combination = |row: usize| {
        modes
            .get(row)
            .and_then(|mode| mode.combination.clone())
            .unwrap_or_default()
    };
    let mut cells = vec![Cells::Text(vec![status; rows.len()])];
    cells.extend((0..width).map(numbers));
    cells.extend(has_modes.then(|| Cells::Text((0..rows.len()).map(combination).collect())));
    cells
}
