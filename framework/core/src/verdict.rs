//! Comparisons of an output with the reference.

use crate::Finding;

/// How an output compares with the reference.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The size of the difference, in the plugin's own measure.
    pub error: f64,
    /// What is wrong, if anything.
    pub fault: Option<String>,
}

impl Verdict {
    /// Passes if `error`, the difference in `what`, is at most `tolerance`. NaN fails.
    pub fn within(what: &str, error: f64, tolerance: f64) -> Self {
        let fault = (error.is_nan() || error > tolerance)
            .then(|| format!("{what} is off by {error:.2e}, more than {tolerance:.2e}"));
        Self { error, fault }
    }

    /// Passes if no value of `got` is further from that of `want` than `tolerance` times the
    /// largest magnitude in `want`. NaN, and lists of different lengths, fail.
    pub fn close(what: &str, got: &[f64], want: &[f64], tolerance: f64) -> Self {
        let scale = want
            .iter()
            .fold(f64::MIN_POSITIVE, |scale, value| scale.max(value.abs()));
        let errors = got
            .iter()
            .zip(want)
            .map(|(got, want)| (got - want).abs() / scale);
        let worst = errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0);
        Self::same_count(what, got.len(), want.len()).and(Self::within(what, worst, tolerance))
    }

    /// The verdicts on the members of two lists of `what`, joined by [`Verdict::and`]. Lists of
    /// different lengths fail.
    pub fn each<T>(what: &str, got: &[T], want: &[T], compare: impl Fn(&T, &T) -> Self) -> Self {
        let verdicts = got.iter().zip(want).map(|(got, want)| compare(got, want));
        verdicts.fold(Self::same_count(what, got.len(), want.len()), Self::and)
    }

    /// Passes if each finding that has a tolerance is within it, and there is one. The error is
    /// relative to the truth, unless that is 0.
    pub(crate) fn of_findings(findings: &[Finding]) -> Self {
        let verdicts = findings.iter().filter_map(|finding| {
            let error = (finding.found - finding.truth).abs();
            let scale = if finding.truth == 0.0 {
                1.0
            } else {
                finding.truth.abs()
            };
            Some(Self {
                error: error / scale,
                ..Self::within(&finding.quantity, error, finding.tolerance?)
            })
        });
        verdicts.reduce(Self::and).unwrap_or_else(|| {
            Self::failed("it has neither a reference nor a finding with a tolerance")
        })
    }

    fn same_count(what: &str, got: usize, want: usize) -> Self {
        match got == want {
            true => Self::within(what, 0.0, 0.0),
            false => Self::failed(format!("{what}: there are {got}, not {want}")),
        }
    }

    /// Fails for a reason that has no size.
    pub fn failed(fault: impl Into<String>) -> Self {
        Self {
            error: f64::INFINITY,
            fault: Some(fault.into()),
        }
    }

    /// The larger error and the first fault of the two.
    pub fn and(self, other: Self) -> Self {
        Self {
            error: std::cmp::max_by(self.error.abs(), other.error.abs(), f64::total_cmp),
            fault: self.fault.or(other.fault),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_from_a_truth_of_zero_is_absolute() {
        let error =
            |truth| Verdict::of_findings(&[Finding::new("level", truth, 1.5).within(2.0)]).error;
        assert_eq!([error(0.0), error(2.0)], [1.5, 0.25]);
    }
}
