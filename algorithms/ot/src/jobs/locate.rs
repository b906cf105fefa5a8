//! `ot-locate`

use crate::validation::validate;
use crate::{
    Calibration, Fix, Network, NotHeard, RadioMap, Rule, SensorSelection, SurveyedMap, Truth,
    Validation, reference, sample,
};
use scicube_core::math::random::normal_from;
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Matrix, Precision, Real, Result, SampleSize,
    Variant, Verdict, Watch,
};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A reading this many deviations outside a sensor's levels is an outlier.
const OUTLYING: f64 = 10.0;
/// Less than this many bits is rounding.
const LEAST_BITS: f64 = 1e-5;

/// The likeliest locations given readings, and the sensor to wake next, as an [`Algorithm`].
pub struct Locate;

/// The options of [`Locate`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Locating {
    /// Use only these sensors' readings.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub subset: Vec<usize>,
    /// The likeliest locations listed for each row.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..)))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().top))]
    pub top: u32,
    /// Also choose the sensor to wake next. An empty reading is then one that is yet to be asked.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub waking: Option<Waking>,
    /// Whether to return [`Located::ln_posterior`].
    #[cfg_attr(feature = "cli", arg(skip))]
    pub keep_posterior: bool,
}

impl Default for Locating {
    fn default() -> Self {
        Self {
            subset: Vec::new(),
            top: 5,
            waking: None,
            keep_posterior: false,
        }
    }
}

/// The options for choosing the next sensor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Waking {
    /// Sensors that cannot be woken.
    pub exclude: Vec<usize>,
}

/// What sensors heard of some transmissions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Readings {
    /// A row for each transmission, with a reading for each sensor. NaN did not report; or, if the
    /// map's survey has such cells, was not heard.
    pub rows: Matrix,
    /// Whether each sensor was asked; all were by default.
    pub is_listed: Vec<bool>,
    /// Where each row came from, as far as that is known. It serves only to validate.
    pub truths: Vec<Option<Truth>>,
}

/// What one more sensor would tell.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NextSensor {
    /// The one that would tell most; none if no other would tell anything.
    pub sensor: Option<usize>,
    /// What it would tell.
    pub bits: f64,
    /// The same for each sensor; none for one that has reported.
    pub information_bits: Vec<Option<f64>>,
}

/// What [`Locate`] finds.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Located {
    /// For each row.
    pub fixes: Vec<Fix>,
    /// What was fitted to the rows, if the map has a survey.
    pub calibration: Option<Calibration>,
    /// How right the fixes are, if the readings hold their true places.
    pub validation: Option<Validation>,
    /// For each row, with [`Locating::waking`].
    pub next: Vec<NextSensor>,
    /// The row, the sensor and the value of each reading far outside its sensor's levels.
    pub outliers: Vec<(usize, usize, f64)>,
    /// Of the first row: the sensors used, and the logarithm of each location's probability.
    pub ln_posterior: Option<(Vec<usize>, Vec<f64>)>,
}

impl Locating {
    /// The readings to use, with those that were not heard below the floor.
    fn usable(&self, map: &RadioMap, not_heard: &NotHeard, readings: &Readings) -> Matrix {
        let mut rows = readings.rows.clone();
        let is_asked =
            |sensor| self.waking.is_none() && readings.is_listed.get(sensor) != Some(&false);
        not_heard.fill(
            map,
            &mut rows,
            &Vec::from_iter((0..map.covariance.len()).map(is_asked)),
        );
        let is_unused = |sensor: &usize| !self.subset.is_empty() && !self.subset.contains(sensor);
        for sensor in (0..rows.width()).filter(is_unused) {
            rows.iter_mut().for_each(|row| row[sensor] = f64::NAN);
        }
        rows
    }
}

impl Waking {
    fn choose(&self, information_bits: Vec<Option<f64>>) -> NextSensor {
        let all = information_bits
            .iter()
            .enumerate()
            .filter_map(|(sensor, bits)| Some((sensor, (*bits)?)));
        let open =
            all.filter(|(sensor, bits)| *bits > LEAST_BITS && !self.exclude.contains(sensor));
        let best = open.min_by(|a, b| b.1.total_cmp(&a.1));
        NextSensor {
            sensor: best.map(|own| own.0),
            bits: best.map_or(0.0, |own| own.1),
            information_bits,
        }
    }
}

fn outliers<F: Real>(network: &Network<'_, F>, rows: &Matrix) -> Vec<(usize, usize, f64)> {
    let map = &network.model.map;
    let floor = map.floor.unwrap_or(f64::MIN);
    let mut found = Vec::new();
    for (sensor, [low, _, high]) in network.model.spreads.iter().enumerate() {
        let slack = OUTLYING * map.covariance[sensor][sensor].sqrt();
        let is_outlying = |value: f64| {
            !value.is_nan() && !(low - slack..=high + slack).contains(&value.max(floor))
        };
        let own = rows
            .iter()
            .enumerate()
            .map(|(row, readings)| (row, sensor, readings[sensor]));
        found.extend(own.filter(|own| is_outlying(own.2)));
    }
    found
}

/// The side of the town, its sensors, and the rows. Row i is sent from location i.
fn sample_shape(size: SampleSize) -> (usize, usize, usize) {
    [(2, 3, 1), (7, 6, 3), (16, 10, 8), (64, 100, 4096)][size as usize]
}

impl Algorithm for Locate {
    const NAME: &'static str = "ot-locate";
    const SUMMARY: &'static str =
        "The likeliest locations given readings, and the sensor to wake next";
    const LEAST_PRECISION: Option<(Precision, &str)> = SensorSelection::LEAST_PRECISION;

    type Params = Locating;
    type Setup = SurveyedMap;
    type Input = Readings;
    type Output = Located;
    type Plan<F: Real> = (Network<'static, F>, Locating, NotHeard);

    scicube_core::compile_here!();

    fn plan<F: Real>(
        device: &Device,
        params: &Locating,
        setup: &SurveyedMap,
    ) -> Result<Self::Plan<F>> {
        let network = Network::of(device, Cow::Owned(setup.map.clone()), Rule::Ml)?;
        let excluded = params.waking.iter().flat_map(|waking| &waking.exclude);
        for &sensor in params.subset.iter().chain(excluded) {
            network.model.check_sensors(&[sensor])?;
        }
        Ok((network, params.clone(), setup.not_heard))
    }

    fn run<F: Real>(
        (network, params, not_heard): &mut Self::Plan<F>,
        readings: &Readings,
        watch: &Watch,
    ) -> Result<Located> {
        let rows = params.usable(&network.model.map, not_heard, readings);
        let share = if params.waking.is_some() { 0.0 } else { 1.0 };
        let calibrated = network.calibrated(&rows, &watch.stage(0.0, 0.5 * share))?;
        let fixes = match &calibrated {
            Some(own) => own.fixes(params.top as usize, &watch.stage(0.5 * share, share))?,
            None => network.locate(&rows, params.top as usize, &watch.stage(0.0, share))?,
        };
        let ln_posterior = |row: usize| match &calibrated {
            Some(own) => own.ln_posterior(row),
            None => network.ln_posterior(&rows[row]),
        };
        let mut found = Located {
            calibration: calibrated.as_ref().map(|own| own.calibration),
            validation: validate(&network.model, &fixes, &readings.truths)?,
            fixes,
            outliers: outliers(network, &rows),
            ..Located::default()
        };
        if let Some(waking) = &params.waking {
            for (row, levels) in rows.iter().enumerate() {
                watch.report(row as f64 / rows.len() as f64)?;
                let bits = network.information_under(levels, ln_posterior(row)?)?;
                found.next.push(waking.choose(bits));
            }
        }
        if params.keep_posterior && !rows.is_empty() {
            found.ln_posterior = Some((network.reporting(&rows[0])?, ln_posterior(0)?));
        }
        Ok(found)
    }

    /// It has each row's likeliest location and its probability, and the next sensors.
    fn reference(
        Case {
            params,
            setup,
            input,
        }: &Case<Self>,
    ) -> Result<Located> {
        let map = &setup.map;
        if map.survey.is_some() {
            return Err(Error::input("the reference is for a map without a survey"));
        }
        let whitened = |sensors: &[usize], rows: &mut dyn Iterator<Item = &[f64]>| {
            reference::whitened(map, sensors, rows).ok_or_else(|| {
                Error::input("the reference needs a covariance that is not singular")
            })
        };
        let mut found = Located::default();
        for row in params.usable(map, &setup.not_heard, input).iter() {
            let heard = Vec::from_iter((0..row.len()).filter(|&sensor| !row[sensor].is_nan()));
            let reading = whitened(&heard, &mut [row].into_iter())?.remove(0);
            let shares =
                reference::posterior(map, &whitened(&heard, &mut map.means.iter())?, &reading);
            let best = shares
                .iter()
                .copied()
                .enumerate()
                .min_by(|a, b| b.1.total_cmp(&a.1));
            found.fixes.push(Fix {
                best: Vec::from_iter(best),
                ..Fix::default()
            });
            let bits = |sensor: usize| {
                let points = whitened(&[&heard[..], &[sensor]].concat(), &mut map.means.iter())?;
                let levels = Vec::from_iter(points.iter().map(|point| point[heard.len()]));
                Ok(reference::information(&levels, &shares))
            };
            if let Some(waking) = &params.waking {
                let each = (0..row.len())
                    .map(|sensor| row[sensor].is_nan().then(|| bits(sensor)).transpose());
                found.next.push(waking.choose(each.collect::<Result<_>>()?));
            }
        }
        Ok(found)
    }

    /// Each sensor but the last has reported.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (side, sensors, rows) = sample_shape(size);
        let map = sample::town(side, sensors, false, 0);
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut rows = Matrix::from_iter(map.means.iter().take(rows));
        for row in rows.iter_mut() {
            for (sensor, level) in row.iter_mut().enumerate() {
                let normal = normal_from(|| rng.f64());
                *level += normal * map.covariance[sensor][sensor].sqrt();
            }
        }
        let params = Locating {
            subset: (0..sensors - 1).collect(),
            waking: (size != SampleSize::Large).then(Waking::default),
            ..Locating::default()
        };
        let setup = SurveyedMap {
            map,
            ..SurveyedMap::default()
        };
        Case::new(
            params,
            setup,
            Readings {
                rows,
                ..Readings::default()
            },
        )
    }

    fn cost(Case { setup, input, .. }: &Case<Self>, _: Precision) -> Cost {
        let [locations, sensors] = setup.map.shape();
        let rows = input.rows.len() as u64;
        // The map, a batch of distances and its readings, and at most 72 steps of an integral a location.
        let values = (locations + 32) * (sensors + 3 * 72)
            + (rows * (locations + 32)).min(1 << 23)
            + rows * sensors;
        Cost::new(
            rows * locations * sensors,
            8 * values + (1 << 16) + crate::survey::peak_bytes(&setup.map),
        )
    }

    fn compare(_: &Case<Self>, got: &Located, want: &Located, precision: Precision) -> Verdict {
        let tolerance = if precision == Precision::F64 {
            1e-8
        } else {
            1e-3
        };
        let fixes = Verdict::each("fixes", &got.fixes, &want.fixes, |got, want| {
            // Near ties may change places, so the reference's best is looked for among the first.
            let (location, probability) = want.best[0];
            let own = got
                .best
                .iter()
                .find(|own| own.0 == location)
                .map_or(f64::NAN, |own| own.1);
            let error = (own - probability)
                .abs()
                .max((got.best[0].1 - probability).abs());
            Verdict::within(
                "a probability",
                if own.is_nan() { own } else { error },
                tolerance,
            )
        });
        fixes.and(Verdict::each(
            "next sensors",
            &got.next,
            &want.next,
            |got, want| {
                Verdict::within(
                    "the bits",
                    (got.bits - want.bits).abs(),
                    tolerance.max(LEAST_BITS),
                )
            },
        ))
    }

    fn quantities(found: &Located) -> Vec<Vec<f64>> {
        vec![found.fixes.iter().map(|fix| fix.best[0].1).collect()]
    }

    fn findings(_: SampleSize, _: u64, found: &Located) -> Vec<Finding> {
        let beside = |(row, fix): (usize, &Fix)| {
            Finding::new(
                format!("the location of transmission {row}"),
                row as f64,
                fix.best[0].0 as f64,
            )
        };
        found.fixes.iter().enumerate().take(3).map(beside).collect()
    }

    fn variants() -> Vec<Variant<Self>> {
        let survey = || {
            let setup = SurveyedMap {
                map: crate::survey::sample_map(),
                ..SurveyedMap::default()
            };
            let readings = Readings {
                rows: setup.map.means.clone(),
                ..Readings::default()
            };
            Case::new(Locating::default(), setup, readings)
        };
        vec![
            Variant::new("a map", || Self::sample(SampleSize::Small, 0)),
            Variant::new("a survey", survey),
        ]
    }
}
