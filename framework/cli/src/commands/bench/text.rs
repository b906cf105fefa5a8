//! The rows of `bench` for a person: a table of times, one of errors, and each reason once.

use super::measure::{Figures, Row, SIZE};
use super::report::mixed_with;
use crate::commands::short_name;
use crate::{Table, rounded};
use scicube_core::{Device, Error, Peak, Precision};

const TIMES: [&str; 10] = [
    "warm (ms)",
    "spread",
    "kernels",
    "transfers",
    "host",
    "compiling",
    "f64/this",
    "at equal tolerance",
    "of peak",
    "also uses",
];
const ERRORS: [&str; 5] = ["against", "largest error", "RMS", "in the answer", ""];

fn times(row: &Row, figures: &Figures) -> [String; 10] {
    let Figures {
        timing,
        peak_share: (share, bound),
        ..
    } = figures;
    let ms = |seconds: f64| match 1e3 * seconds {
        ms if ms < 1.0 => format!("{ms:.3}"),
        ms => rounded(ms, 3),
    };
    let [usual, equal] = figures.speedups.map(|ratio| match ratio.is_nan() {
        false if row.precision != Precision::F64 => format!("{ratio:.2}"),
        _ => String::new(),
    });
    [
        ms(timing.seconds),
        format!("{:.0}%", 100.0 * timing.spread),
        ms(timing.profile.kernel_seconds()),
        ms(timing.transfer_seconds()),
        ms(timing.host_seconds()),
        format!("{:.0}", 1e3 * timing.compile_seconds),
        usual,
        equal,
        match share.is_finite() {
            true => format!("{:.1}% {bound}", 100.0 * share),
            false => String::new(),
        },
        mixed_with(row),
    ]
}

/// Nothing for f64 against itself.
fn errors(row: &Row, figures: &Figures) -> Option<[String; 5]> {
    let (against, errors) = figures.errors.as_ref()?;
    let short = |error: f64| {
        if error == 0.0 {
            "0".into()
        } else {
            format!("{error:.1e}")
        }
    };
    let answer = errors.answer.as_ref();
    (*against != row.precision.to_string()).then(|| {
        [
            against.to_string(),
            short(errors.max),
            short(errors.rms),
            answer.map(|own| short(own.1)).unwrap_or_default(),
            (answer.filter(|own| own.1 > 0.0).map(|own| own.0.clone())).unwrap_or_default(),
        ]
    })
}

fn place(row: &Row) -> Option<String> {
    let point = row.point?;
    Some(match point.sweep {
        SIZE => row.size.to_string(),
        sweep => format!("{sweep} {:e}", point.value),
    })
}

pub fn text(rows: &[Row], peaks: &[(&Device, Peak)]) -> String {
    let is_sweep = rows.iter().any(|row| row.point.is_some());
    let names = ["algorithm", "device", "precision", "case"];
    let names = &names[..3 + usize::from(is_sweep)];
    let mut tables = [&TIMES[..], &ERRORS].map(|own| Table::new(&[names, own].concat()));
    for row in rows {
        let device = short_name(&row.device);
        let Ok(figures) = &row.outcome else { continue };
        let names = [row.algorithm.into(), device, row.precision.to_string()];
        let names = || names.clone().into_iter().chain(place(row));
        tables[0].push(names().chain(times(row, figures)));
        if let Some(errors) = errors(row, figures) {
            tables[1].push(names().chain(errors));
        }
    }
    let mut text = format!("{}\n", tables[0]);
    for (device, peak) in peaks {
        text += &format!(
            "{device} peaks at {} GB/s",
            rounded(1e-9 * peak.bytes_per_second, 3)
        );
        for (precision, rate) in &peak.operations_per_second {
            text += &format!(", {} GFLOP/s in {precision}", rounded(1e-9 * rate, 3));
        }
        text += "\n";
    }
    let reasons = reasons(rows);
    let gap = if reasons.is_empty() { "" } else { "\n" };
    format!("{text}\n{}{gap}{reasons}", tables[1])
}

/// Each once, after the algorithms and the precisions that it holds for.
fn reasons(rows: &[Row]) -> String {
    let mut reasons = Vec::<(String, [Vec<String>; 2])>::new();
    for row in rows {
        let reason = match (&row.outcome, row.reason()) {
            (_, None) => continue,
            (Err(Error::Precision { reason, .. }), _) if row.is_refused => {
                format!("refused: {reason}")
            }
            (_, Some(reason)) if row.is_refused => format!("refused: {reason}"),
            (_, Some(reason)) => format!("FAILED on {}: {reason}", short_name(&row.device)),
        };
        let known = reasons.iter().position(|own| own.0 == reason);
        let known = known.unwrap_or_else(|| {
            reasons.push((reason, Default::default()));
            reasons.len() - 1
        });
        let case = place(row).map_or(String::new(), |place| format!(" ({place})"));
        let names = [
            format!("{}{case}", row.algorithm),
            row.precision.to_string(),
        ];
        for (all, name) in reasons[known].1.iter_mut().zip(names) {
            all.extend((!all.contains(&name)).then_some(name));
        }
    }
    let line = |(reason, [cases, precisions]): &(String, [Vec<String>; 2])| {
        format!(
            "{} in {} {reason}\n",
            cases.join(", "),
            precisions.join(", ")
        )
    };
    reasons.iter().map(line).collect()
}
