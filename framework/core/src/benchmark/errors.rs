//! Errors that mean the same in every precision.

use crate::Finding;

/// How far an output is from a more exact one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Errors {
    /// The largest difference in any of [`Algorithm::quantities`](crate::Algorithm::quantities),
    /// over the largest magnitude of that quantity.
    pub max: f64,
    /// The root mean square of the same, in the quantity where it is largest.
    pub rms: f64,
    /// The finding that differs most, and its relative difference.
    pub answer: Option<(String, f64)>,
}

/// 0 for two NaN, or two infinities of one sign; infinite if only one number is such.
fn difference(got: f64, want: f64) -> f64 {
    match (got - want).abs() {
        _ if got == want || got.is_nan() && want.is_nan() => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap,
    }
}

/// The largest finite magnitude, or 1 if that is 0.
fn scale(values: &[f64]) -> f64 {
    let sizes = values.iter().map(|value| value.abs());
    (sizes.filter(|size| size.is_finite() && *size > 0.0))
        .reduce(f64::max)
        .unwrap_or(1.0)
}

impl Errors {
    /// Each pair is what was got, then what is wanted. Lists of unequal length are infinitely far apart.
    pub(crate) fn new([got, want]: [Vec<Vec<f64>>; 2], findings: [Vec<Finding>; 2]) -> Self {
        let is_alike = got.iter().map(Vec::len).eq(want.iter().map(Vec::len));
        let [mut max, mut rms] = [if is_alike { 0.0 } else { f64::INFINITY }; 2];
        for (got, want) in got.iter().zip(&want).filter(|own| !own.1.is_empty()) {
            let scale = scale(want);
            let gaps = (got.iter().zip(want)).map(|(&got, &want)| difference(got, want) / scale);
            let squares: f64 = gaps.clone().map(|gap| gap * gap).sum();
            max = gaps.fold(max, f64::max);
            rms = (squares / want.len() as f64).sqrt().max(rms);
        }
        let [got, want] = findings;
        let answers = want.into_iter().enumerate().map(|(place, want)| {
            let got = got.get(place).map_or(f64::NAN, |own| own.found);
            let gap = difference(got, want.found) / scale(&[want.found]);
            (want.quantity, gap)
        });
        Self {
            max,
            rms: rms.min(max),
            answer: answers.rev().max_by(|a, b| a.1.total_cmp(&b.1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_quantity_is_measured_on_its_own_scale() {
        let got = vec![vec![1e9 + 1.0], vec![4.0, 1.0, f64::NAN, 2.0]];
        let want = vec![vec![1e9], vec![4.0, 0.0, f64::NAN, 2.0]];
        let findings = |period| {
            [("depth", 3.0), ("period", period)].map(|own| Finding::new(own.0, 0.0, own.1))
        };
        let errors = Errors::new([got, want], [2.5, 2.0].map(|own| findings(own).into()));
        assert_eq!((errors.max, errors.rms), (0.25, 0.125));
        assert_eq!(errors.answer, Some(("period".into(), 0.25)));
    }

    #[test]
    fn a_missing_number_is_infinitely_wrong() {
        for got in [vec![1.0], vec![1.0, f64::NAN]] {
            let errors = Errors::new([vec![got], vec![vec![1.0, 2.0]]], Default::default());
            assert_eq!([errors.max, errors.rms], [f64::INFINITY; 2]);
        }
    }
}
