//! Periodograms for a person.

use super::report::levels;
use super::source::Source;
use crate::{Baseline, Chance, Mode, Params, Peak, Periodogram, Sinusoid, Solution, drift};
use scicube_cli::{Table, rounded, with_error};

const NOTHING: &str = "-";

pub fn headers(has_modes: bool) -> Vec<&'static str> {
    let kind = if has_modes { "mode" } else { "peak" };
    vec![
        "object",
        kind,
        "period (d)",
        "frequency (1/d)",
        "amplitude",
        "phase (rad)",
        "power",
        "S/N",
        "false alarm",
        "by bootstrap",
        "",
    ]
}

/// The cells of a line, after its object and its name.
#[derive(Default)]
struct Line {
    period: String,
    frequency: String,
    amplitude: Option<String>,
    phase: Option<String>,
    power: Option<f64>,
    snr: Option<f64>,
    chance: Chance,
    remarks: Vec<String>,
}

impl Line {
    fn of_sinusoid(own: &Sinusoid) -> Self {
        Self {
            period: with_error(own.period, own.period_error),
            frequency: with_error(own.frequency, own.frequency_error),
            amplitude: Some(with_error(own.amplitude, own.amplitude_error)),
            chance: own.chance,
            ..Self::default()
        }
    }

    fn of_solution(found: &Periodogram, best: &Solution) -> Self {
        let harmonics = best.sinusoid.bands[0].sin.len();
        let is_daily = best
            .peak
            .is_some_and(|place| found.peaks[place].whole_cycles_per_day);
        let remarks = [
            (harmonics > 1).then(|| format!("{harmonics} harmonics")),
            is_daily.then(|| "whole cycles a day".to_owned()),
            drift::is_longer_than_the_data(found).then(|| "longer than the data".to_owned()),
            (best.rival.as_ref())
                .map(|rival| format!("{} d fits nearly as well", rounded(rival.period, 5))),
        ];
        Self {
            power: Some(best.power),
            remarks: remarks.into_iter().flatten().collect(),
            ..Self::of_sinusoid(&best.sinusoid)
        }
    }

    fn of_mode(mode: &Mode) -> Self {
        let remarks = [
            mode.combination.clone(),
            mode.unresolved.then(|| "unresolved".to_owned()),
        ];
        Self {
            phase: Some(with_error(mode.sinusoid.phase, mode.sinusoid.phase_error)),
            snr: Some(mode.snr),
            remarks: remarks.into_iter().flatten().collect(),
            ..Self::of_sinusoid(&mode.sinusoid)
        }
    }

    /// A peak that is not refined is known to a small share of its width.
    fn of_peak(found: &Periodogram, peak: &Peak) -> Self {
        let frequency = peak.refined_frequency;
        let digits = ((frequency * found.span).log10().floor().clamp(0.0, 12.0)) as i32 + 3;
        let alias = match peak.alias_of {
            _ if peak.alias_of_solution => Some("daily alias of the best".to_owned()),
            place => place.map(|place| format!("daily alias of peak {}", place + 1)),
        };
        let remarks = [
            alias,
            peak.whole_cycles_per_day
                .then(|| "whole cycles a day".to_owned()),
        ];
        Self {
            period: rounded(1.0 / frequency, digits),
            frequency: rounded(frequency, digits),
            power: Some(peak.power),
            chance: peak.chance,
            remarks: remarks.into_iter().flatten().collect(),
            ..Self::default()
        }
    }

    fn cells(self, id: &str, name: String, found: &Periodogram) -> Vec<String> {
        let by_formula = self
            .chance
            .log10_false_alarm_probability
            .map(|log| match log {
                _ if log < -300.0 && log.is_finite() => format!("1e{log:.0}"),
                _ => rounded(10f64.powf(log), 2),
            });
        let by_draws = found
            .bootstrap
            .as_ref()
            .zip(self.power)
            .map(|(draws, power)| match draws.probability(power) {
                0.0 => format!("< 1/{}", draws.maxima.len()),
                share => rounded(share, 2),
            });
        let (power, snr) = (
            self.power.map(|power| rounded(power, 4)),
            self.snr.map(|snr| rounded(snr, 3)),
        );
        let optional = [self.amplitude, self.phase, power, snr, by_formula, by_draws];
        let mut cells = vec![id.to_owned(), name, self.period, self.frequency];
        cells.extend(optional.map(|cell| cell.unwrap_or(NOTHING.to_owned())));
        cells.push(self.remarks.join("; "));
        cells
    }
}

/// The modes; or the solution in place of its peak, and then the other peaks.
pub fn lines(id: &str, found: &Periodogram) -> Vec<Vec<String>> {
    let mut lines = Vec::new();
    if let Some(prewhitened) = &found.prewhitened {
        let modes = (1..).zip(&prewhitened.modes);
        lines.extend(modes.map(|(number, mode)| (format!("f{number}"), Line::of_mode(mode))));
        if lines.is_empty() {
            lines.push((
                "none".to_owned(),
                Line {
                    remarks: vec!["no significant mode".to_owned()],
                    ..Line::default()
                },
            ));
        }
    } else {
        let best = found.solution.as_ref();
        lines.extend(best.map(|best| ("best".to_owned(), Line::of_solution(found, best))));
        let others = found
            .peaks
            .iter()
            .enumerate()
            .filter(|(place, _)| best.is_none_or(|best| best.peak != Some(*place)));
        lines.extend(
            others.map(|(place, peak)| ((place + 1).to_string(), Line::of_peak(found, peak))),
        );
        lines.truncate(found.peaks.len());
    }
    lines
        .into_iter()
        .map(|(name, line)| line.cells(id, name, found))
        .collect()
}

/// What follows the table of a single object.
pub fn details(source: &Source, found: &Periodogram, params: &Params) -> String {
    let mut text = String::new();
    if let Some(prewhitened) = &found.prewhitened {
        let origin = prewhitened.baseline.time_origin;
        return format!("\neach mode is amplitude·sin(2πf·(t − {origin}) + phase)\n")
            + &baseline(source, &prewhitened.baseline);
    }
    let levels = levels(found, params).into_iter();
    let levels =
        Vec::from_iter(levels.map(|(probability, power)| {
            format!("{}% at {}", 100.0 * probability, rounded(power, 4))
        }));
    if !levels.is_empty() {
        text += &format!(
            "\nfalse-alarm levels for white noise: {}\n",
            levels.join(", ")
        );
    }
    let Some(Solution {
        sinusoid,
        baseline: fitted,
        ..
    }) = &found.solution
    else {
        return text;
    };
    let aliases = [(sinusoid.frequency - 1.0).abs(), sinusoid.frequency + 1.0]
        .map(|frequency| rounded(1.0 / frequency, 6));
    let mut table = Table::new(&["band", "amplitude", "phase (rad)"]);
    for wave in &sinusoid.bands {
        table.push([
            source
                .bands
                .get(wave.band as usize)
                .map_or(NOTHING, String::as_str)
                .to_owned(),
            with_error(wave.amplitude, wave.amplitude_error),
            with_error(wave.phase, wave.phase_error),
        ]);
    }
    text += &format!(
        "daily aliases of the best: {} d and {} d\n",
        aliases[0], aliases[1]
    );
    text += &format!(
        "\nits first harmonic is amplitude·sin(2πf·(t − {}) + phase), with the highest value at t = {}\n{table}",
        fitted.time_origin,
        with_error(sinusoid.epoch, sinusoid.epoch_error)
    );
    text + &baseline(source, fitted)
}

fn baseline(source: &Source, baseline: &Baseline) -> String {
    let first = &baseline.zero_points[0];
    let mut headers = vec![
        "zero point".to_owned(),
        "points".to_owned(),
        "offset".to_owned(),
    ];
    headers.extend(first.jitter.map(|_| "jitter".to_owned()));
    headers.extend((1..=first.trend.len()).map(|degree| match degree {
        1 => "slope (1/d)".to_owned(),
        _ => format!("term in t^{degree}"),
    }));
    let mut table = Table::new(&Vec::from_iter(headers.iter().map(String::as_str)));
    for own in &baseline.zero_points {
        let label = source
            .label(own.band, own.segment)
            .unwrap_or(NOTHING.to_owned());
        let mut cells = vec![label, own.points.to_string(), rounded(own.offset, 6)];
        cells.extend(own.jitter.map(|jitter| rounded(jitter, 2)));
        cells.extend(
            own.trend
                .iter()
                .zip(&own.trend_error)
                .map(|(&value, &error)| with_error(value, error)),
        );
        table.push(cells);
    }
    let mut text = format!(
        "\n{table}\nresidual rms {}",
        rounded(baseline.residual_rms, 3)
    );
    text.extend(
        baseline
            .reduced_chi_squared
            .map(|reduced| format!("; reduced χ² {}", rounded(reduced, 3))),
    );
    text.extend(
        (!first.trend.is_empty())
            .then(|| format!("; the trend counts from t = {}", baseline.trend_origin)),
    );
    text + "\n"
}
