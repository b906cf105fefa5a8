//! The band, the step and the noise in which two sets of waveforms meet.

use super::Comparison;
use crate::{Band, Binary, Given, Noise, Params, Spectra, Waveforms};
#[cfg(feature = "cli")]
use scicube_cli::values::positive;
use scicube_core::{Error, Result, check_positive};
use serde::{Deserialize, Serialize};

/// Two steps in frequency agree if a row's last bin drifts by less than this.
const MOST_DRIFT: f64 = 0.01;

/// A user's options for comparing two sets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Comparing {
    /// Of time series, in Hz.
    #[cfg_attr(feature = "cli", arg(long, value_name = "HZ", value_parser = positive))]
    pub sample_rate: Option<f64>,
    /// Transform every pair at full resolution, with no screen.
    #[cfg_attr(feature = "cli", arg(long))]
    pub exhaustive: bool,
}

type Named = (&'static str, Given);

impl Comparing {
    /// Each set comes with the name of its argument, for errors. With no noise, arrays are taken as whitened.
    pub fn settle(
        &self,
        band: &Band,
        noise: Option<Noise>,
        sets: [Named; 2],
    ) -> Result<Comparison> {
        self.settle_with(band, noise, sets, false)
    }

    /// The same for a bank and its signals. The band ends where the signals have no more weight:
    /// a template that has much above that fits none of them.
    pub fn settle_for_fits(
        &self,
        band: &Band,
        noise: Option<Noise>,
        sets: [Named; 2],
    ) -> Result<Comparison> {
        self.settle_with(band, noise, sets, true)
    }

    fn settle_with(
        &self,
        band: &Band,
        noise: Option<Noise>,
        sets: [Named; 2],
        is_bank: bool,
    ) -> Result<Comparison> {
        let tables = sets.iter().map(|own| own.1.parameters());
        let tables = Vec::from_iter(tables.filter(|own| !own.is_empty()));
        let has_series = sets.iter().any(|(_, set)| matches!(set, Given::Series(_)));
        if self.sample_rate.is_some() && !has_series {
            return Err(Error::input("it is for time series, and there are none")
                .in_argument("sample_rate"));
        }
        band.delta_f
            .map_or(Ok(()), |step| check_positive("delta_f", step))?;
        let (noise, f_low) = match (noise, tables.len()) {
            (Some(noise), _) => (noise, band.f_low),
            (None, 0) => (Noise::white(), band.f_low.or(Some(0.0))),
            (None, 1) => {
                let cause = "arrays can be compared with masses and spins only under a noise curve";
                return Err(Error::input(cause).mended_by(&["asd", "psd"]));
            }
            (None, _) => (Noise::aligo_o4(), band.f_low),
        };
        let mut binaries = tables.concat();
        binaries.retain(|binary| binary.check().is_ok());
        let f_low = f_low.unwrap_or_else(|| Params::f_low_for(&binaries, &noise));
        let delta_f = self.step(band.delta_f, &sets, &binaries, f_low)?;
        let names = sets.each_ref().map(|own| own.0);
        let (mut sources, mut generator) = ([None, None], None);
        for (side, (name, set)) in sets.iter().enumerate() {
            if let Given::Sources(own) = set {
                let remedy: &[_] = [&["template_approximant"], &["signal_approximant"]][side];
                let checked = own
                    .check()
                    .map_err(|error| error.in_argument(name).mended_by(remedy));
                generator = Some(checked?);
                sources[side] = Some(own.clone());
            }
        }
        let [first, second] = sets.map(|(name, set)| {
            self.on_grid(set, delta_f.unwrap_or_default())
                .map_err(|error| error.in_argument(name))
        });
        let sets = [first?, second?];
        let bins = sets.iter().filter_map(|set| match set {
            Waveforms::Spectra { rows, .. } => rows.iter().map(Vec::len).max(),
            Waveforms::Binaries(_) => None,
        });
        let last = bins
            .max()
            .zip(delta_f)
            .map(|(bins, step)| bins.saturating_sub(1) as f64 * step);
        let of_signals =
            || is_bank.then(|| Params::f_high_for(sets[1].binaries(), &noise, f_low, delta_f));
        let band = Band {
            f_low: Some(f_low),
            f_high: band.f_high.or(last).or_else(of_signals),
            delta_f,
            ..*band
        };
        let params = Params {
            exhaustive: self.exhaustive,
            ..band.for_binaries(&binaries, &noise)
        };
        Ok(Comparison {
            params,
            noise,
            generator,
            names,
            sets,
            sources,
        })
    }

    /// The step that is `asked` for, or the spectra's. Otherwise series are padded to the longest, and to hold
    /// the binaries. With no arrays, it is left to the band.
    fn step(
        &self,
        asked: Option<f64>,
        sets: &[Named; 2],
        binaries: &[Binary],
        f_low: f64,
    ) -> Result<Option<f64>> {
        let mut step = asked;
        let mut longest = None::<f64>;
        for (name, set) in sets {
            match set {
                Given::Spectra(spectra) => {
                    let bins = spectra.rows.first().map_or(0, Vec::len) as f64;
                    if let (Some(own), Some(other)) = (spectra.delta_f, step)
                        && (own / other - 1.0).abs() * bins > MOST_DRIFT
                    {
                        let cause = format!(
                            "the frequency steps are unequal: its rows are {own} Hz apart, and the others' {other} Hz"
                        );
                        return Err(Error::input(cause).in_argument(name));
                    }
                    step = step.or(spectra.delta_f);
                }
                Given::Series(series) => {
                    let rate = series
                        .rate(self.sample_rate)
                        .map_err(|error| error.in_argument(name))?;
                    let samples = series.rows.first().map_or(0, Vec::len).next_multiple_of(2);
                    longest = Some((samples.max(2) as f64 / rate).max(longest.unwrap_or(0.0)));
                }
                Given::Binaries(_) | Given::Sources(_) => {}
            }
        }
        let spectra = sets
            .iter()
            .find(|(_, set)| matches!(set, Given::Spectra(_)));
        match (step, spectra, longest) {
            (Some(step), ..) => Ok(Some(step)),
            (_, Some((name, _)), _) => Err(Spectra::lack_of_step().in_argument(name)),
            (.., Some(seconds)) => Ok(Some(Params::delta_f_for_series(seconds, binaries, f_low))),
            _ => Ok(None),
        }
    }

    fn on_grid(&self, set: Given, delta_f: f64) -> Result<Waveforms> {
        let series = match set {
            Given::Binaries(binaries) => return Ok(Waveforms::Binaries(binaries)),
            Given::Sources(sources) => return Ok(Waveforms::Binaries(sources.binaries)),
            Given::Spectra(spectra) => {
                return Ok(Waveforms::Spectra {
                    delta_f,
                    rows: spectra.rows,
                });
            }
            Given::Series(series) => series,
        };
        let rate = series.rate(self.sample_rate)?;
        let (len, own) = (rate / delta_f, series.rows.first().map_or(0, Vec::len));
        if (len - len.round()).abs() < 1e-6 && len.round() as usize >= own {
            return Waveforms::from_series(&series.rows, rate, len.round() as usize);
        }
        Err(Error::input(format!(
            "the frequency steps are unequal: no padding of rows of {own} samples at {rate} Hz gives a step of {delta_f} Hz"
        )))
    }
}
