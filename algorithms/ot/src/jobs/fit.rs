//! `ot-fit`

use crate::numbers::distance;
use crate::{Fitting, SensorSelection, Survey, SurveyedMap, sample};
use scicube_core::{
    Algorithm, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Watch,
};

/// A radio map from a survey's samples, as an [`Algorithm`]. It has no reference in plain loops, and
/// is judged by the levels and the noise that were put into its samples.
pub struct FitSurvey;

/// The side of the building's grid, its sensors, and the samples at each location.
fn sample_shape(size: SampleSize) -> (usize, usize, usize) {
    [(2, 2, 3), (8, 6, 4), (16, 24, 8), (32, 400, 16)][size as usize]
}

impl Algorithm for FitSurvey {
    const NAME: &'static str = "ot-fit";
    const SUMMARY: &'static str = "A radio map from a survey, with noise that holds on another day";
    const LEAST_PRECISION: Option<(Precision, &str)> = SensorSelection::LEAST_PRECISION;

    type Params = Fitting;
    type Setup = ();
    type Input = Survey;
    type Output = SurveyedMap;
    type Plan<F: Real> = (Device, Fitting);

    scicube_core::compile_here!();

    fn plan<F: Real>(device: &Device, params: &Fitting, (): &()) -> Result<Self::Plan<F>> {
        Ok((device.clone(), *params))
    }

    fn run<F: Real>(
        (device, fitting): &mut Self::Plan<F>,
        survey: &Survey,
        watch: &Watch,
    ) -> Result<SurveyedMap> {
        survey.fit::<F>(device, fitting, watch)
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (side, sensors, repeats) = sample_shape(size);
        let survey = sample::visit(&sample::building(side, sensors, 0), repeats, seed);
        Case::new(Fitting::default(), (), survey)
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let [samples, sensors] = case.input.readings.shape().map(|count| count as u64);
        let values = (sensors + 8) * (samples.min(4000) + 64 + sensors);
        Cost::new(
            samples * sensors,
            2 * values * precision.bytes() as u64 + (1 << 12),
        )
    }

    fn quantities(found: &SurveyedMap) -> Vec<Vec<f64>> {
        [&found.map.means, &found.map.covariance]
            .map(|own| own.as_slice().to_vec())
            .into()
    }

    fn findings(size: SampleSize, _: u64, found: &SurveyedMap) -> Vec<Finding> {
        let (side, sensors, _) = sample_shape(size);
        let truth = sample::building(side, sensors, 0);
        let noise = (0..sensors)
            .map(|sensor| found.map.covariance[sensor][sensor])
            .sum::<f64>();
        let apart = distance(found.map.means.as_slice(), truth.means.as_slice());
        let slack = if size == SampleSize::Tiny { 4.0 } else { 1.0 };
        vec![
            Finding::new(
                "noise on another day, dB",
                sample::VISIT.hypot(sample::REPEAT),
                (noise / sensors as f64).sqrt(),
            )
            .within(slack),
            Finding::new(
                "RMS error of the levels, dB",
                0.0,
                apart / (side as f64 * (sensors as f64).sqrt()),
            )
            .within(slack * sample::VISIT),
        ]
    }
}
