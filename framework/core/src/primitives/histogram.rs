//! `histogram`

use super::{Compensated, mapped, sample_len, scaled, unit_for};
use crate::accumulate::{equal_edges, weigh};
use crate::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Sweep,
    Verdict, Watch, check_count, check_finite,
};
use serde::{Deserialize, Serialize};

const MOST_BINS: usize = 1 << 24;

/// The sum of the weights in each bin, as in `numpy.histogram`. NaN and values outside the range
/// are left out. Values, edges and weights are stored in `F`, so a value within a rounding of an
/// edge may fall in the bin above it.
pub struct Histogram;

/// Equal bins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binning {
    /// The first edge and the last. A bin holds its lower edge, and the last bin its upper edge too.
    pub range: [f64; 2],
    /// Their number.
    pub bins: usize,
}

/// Values, and a weight for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weighted {
    /// What is binned.
    pub values: Vec<f64>,
    /// What is added up.
    pub weights: Vec<f64>,
}

impl Binning {
    fn edges(&self) -> Vec<f64> {
        equal_edges(self.range[0]..=self.range[1], self.bins)
    }

    /// The bin of each value that has one, and its weight.
    fn sort<'a>(&self, input: &'a Weighted) -> impl Iterator<Item = (usize, f64, f64)> + use<'a> {
        let (edges, [low, high], bins) = (self.edges(), self.range, self.bins);
        (input.values.iter().zip(&input.weights))
            .filter(move |own| (low..=high).contains(own.0))
            .map(move |(&value, &weight)| {
                let above = edges.partition_point(|&edge| edge <= value);
                (above.min(bins) - 1, value, weight)
            })
    }
}

impl Algorithm for Histogram {
    const NAME: &'static str = "histogram";
    const SUMMARY: &'static str = "The sum of the weights in each of equal bins";

    type Params = Binning;
    type Setup = ();
    type Input = Weighted;
    type Output = Vec<f64>;
    type Plan<F: Real> = (Device, Binning);

    crate::compile_here!();

    fn plan<F: Real>(device: &Device, binning: &Binning, (): &()) -> Result<Self::Plan<F>> {
        check_count("the number of bins", binning.bins, 1..=MOST_BINS)?;
        let width = binning.range[1] - binning.range[0];
        if !(width.is_finite() && binning.edges().is_sorted_by(|a, b| a < b)) {
            return Err(Error::input(format!(
                "the range {:?} must be finite and rise enough for {} bins",
                binning.range, binning.bins
            )));
        }
        // Within so much of the range, a value may change bins.
        if binning.bins as f64 * F::PRECISION.epsilon() > 0.25 {
            return Err(Error::Precision {
                precision: F::PRECISION,
                reason: format!("it cannot tell {} bins apart", binning.bins),
            });
        }
        Ok((device.clone(), binning.clone()))
    }

    fn run<F: Real>(plan: &mut Self::Plan<F>, input: &Weighted, watch: &Watch) -> Result<Vec<f64>> {
        let (device, binning) = (plan.0.cancelled_by(watch), &plan.1);
        let Weighted { values, weights } = input;
        if values.len() != weights.len() {
            return Err(Error::input(format!(
                "there are {} values and {} weights",
                values.len(),
                weights.len()
            )));
        }
        let [low, high] = binning.range;
        let factor = unit_for(high - low).recip();
        // Rounding might bring a value from outside onto the last edge.
        let place = |value: f64| match (low..=high).contains(&value) {
            true => (value - low) * factor,
            false => -1.0,
        };
        // Rounded as the values are, so that one on an edge stays on it.
        let rounded = |edge| F::narrow(place(edge)).widen();
        let edges = Vec::from_iter(binning.edges().into_iter().map(rounded));
        let at_once = device.limits().batch_bytes() / size_of::<F>();
        let mut totals = vec![0.0; binning.bins];
        for (values, weights) in values.chunks(at_once).zip(weights.chunks(at_once)) {
            let (weights, unit) = scaled::<F>(&device, "the weights", weights)?;
            let values = mapped::<F>(&device, values, place)?;
            let sums = weigh(&values, &weights, &edges, F::PRECISION)?.to_f64()?;
            (totals.iter_mut().zip(sums)).for_each(|(total, sum)| *total += unit * sum);
        }
        check_finite("the sums of weights", &totals).map(|()| totals)
    }

    fn reference(case: &Case<Self>) -> Result<Vec<f64>> {
        let mut sums = vec![Compensated::default(); case.params.bins];
        for (bin, _, weight) in case.params.sort(&case.input) {
            sums[bin] = sums[bin].plus(weight);
        }
        Ok(sums.into_iter().map(Compensated::total).collect())
    }

    /// Values and weights are uniform from 0 to 1.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut uniform = || Vec::from_iter((0..sample_len(size)).map(|_| rng.f64()));
        let binning = Binning {
            range: [0.0, 1.0],
            bins: if size == SampleSize::Tiny { 2 } else { 20 },
        };
        let (values, weights) = (uniform(), uniform());
        Case::new(binning, (), Weighted { values, weights })
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let len = case.input.values.len() as u64;
        // The accumulator's copies of the bins.
        let copies = (40 << 20) + 64 * case.params.bins as u64;
        Cost::new(len, 2 * len * precision.bytes() as u64 + copies)
    }

    /// A bin may gain or lose the values that are within a rounding of its edges.
    fn compare(
        case: &Case<Self>,
        got: &Vec<f64>,
        want: &Vec<f64>,
        precision: Precision,
    ) -> Verdict {
        let (edges, epsilon) = (case.params.edges(), precision.epsilon());
        let mut slack = vec![0.0; edges.len()];
        for (bin, value, weight) in case.params.sort(&case.input) {
            slack[bin] += 4.0 * epsilon * weight.abs();
            if edges[bin + 1] - value <= epsilon * (edges[bin + 1] - edges[0]) {
                slack[bin] += weight.abs();
                slack[bin + 1] += weight.abs();
            }
        }
        let scale = (want.iter()).fold(f64::MIN_POSITIVE, |all, own| own.abs().max(all));
        let tolerance = slack.into_iter().fold(0.0, f64::max) / scale;
        Verdict::close("a bin", got, want, tolerance)
    }

    fn findings(size: SampleSize, _: u64, sums: &Vec<f64>) -> Vec<Finding> {
        let even = 0.5 * sample_len(size) as f64 / sums.len() as f64;
        let fullest = sums.iter().copied().fold(0.0, f64::max);
        vec![Finding::new("the fullest bin", even, fullest)]
    }

    fn sweeps() -> Vec<Sweep<Self>> {
        vec![Sweep::new(
            "bins",
            SampleSize::Medium,
            [3.0, 30.0, 250.0, 3e3, 3e4, 3e5],
            |case: &mut Case<Self>, bins| case.params.bins = bins as usize,
        )]
    }
}
