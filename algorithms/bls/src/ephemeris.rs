use scicube_core::{Error, Result, check_positive};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// When a periodic box happens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ephemeris {
    /// The time from one transit to the next.
    pub period: f64,
    /// The length of a transit.
    pub duration: f64,
    /// The middle of any one transit.
    pub transit_time: f64,
}

impl Ephemeris {
    /// An ephemeris.
    pub fn new(period: f64, duration: f64, transit_time: f64) -> Self {
        Self {
            period,
            duration,
            transit_time,
        }
    }

    /// The time since the nearest mid-transit, from −period/2 to period/2.
    pub fn offset(&self, time: f64) -> f64 {
        let half = 0.5 * self.period;
        let shifted = time - self.transit_time + half;
        // The same bits as `rem_euclid`, whose library call is many times slower.
        let rest = (-(shifted / self.period).floor()).mul_add(self.period, shifted);
        (if rest < 0.0 { rest + self.period } else { rest }) - half
    }

    /// Whether `time` is in transit; the edges are not.
    pub fn contains(&self, time: f64) -> bool {
        self.offset(time).abs() < 0.5 * self.duration
    }

    /// The number of the nearest transit, 0 being the one at `transit_time`.
    pub fn epoch(&self, time: f64) -> i64 {
        ((time - self.transit_time) / self.period).round() as i64
    }

    /// The number of each transit with some of these ascending times within `reach` of its middle, and their rows.
    pub(crate) fn rows<'a>(
        self,
        time: &'a [f64],
        reach: f64,
    ) -> impl Iterator<Item = (i64, Range<usize>)> + 'a {
        let (mut done, mut epoch) = (0, i64::MIN);
        std::iter::from_fn(move || {
            loop {
                let next = ((time.get(done)? - reach - self.transit_time) / self.period).ceil();
                epoch = (next as i64).max(epoch + 1);
                let middle = self.transit_time + epoch as f64 * self.period;
                let start = done + time[done..].partition_point(|&time| time <= middle - reach);
                done = start + time[start..].partition_point(|&time| time < middle + reach);
                if start < done {
                    return Some((epoch, start..done));
                }
            }
        })
    }

    /// The same box every `multiple` periods, starting `shift` periods later.
    pub(crate) fn every(&self, multiple: f64, shift: f64) -> Self {
        Self::new(
            multiple * self.period,
            self.duration,
            self.transit_time + shift * self.period,
        )
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_positive("a period", self.period)?;
        check_positive("a duration", self.duration)?;
        if self.duration >= self.period || !self.transit_time.is_finite() {
            return Err(Error::input(format!(
                "{self:?} needs a finite transit time and a duration shorter than its period"
            )));
        }
        Ok(())
    }
}
