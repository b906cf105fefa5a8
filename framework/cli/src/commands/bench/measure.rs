//! The rows of one workload on one device.

use scicube_core::{
    Device, DeviceChoice, DeviceKind, Entry, Error, Errors, Peak, Precision, Prepared, Result,
    SampleSize, Timing, Watch, Workload,
};
use std::cell::OnceCell;

/// Where a workload lies in a sweep.
#[derive(Clone, Copy)]
pub struct Point {
    /// [`SIZE`], or the quantity of an algorithm's own sweep.
    pub sweep: &'static str,
    pub value: f64,
}

pub const SIZE: &str = "size";

/// One workload on one device in one precision.
pub struct Row {
    pub algorithm: &'static str,
    pub size: SampleSize,
    pub point: Option<Point>,
    pub items: u64,
    pub device: Device,
    pub precision: Precision,
    pub is_refused: bool,
    pub outcome: Result<Figures>,
}

pub struct Figures {
    pub timing: Timing,
    /// The warm time with the tolerance that f32 has by default.
    pub equal_tolerance_seconds: f64,
    /// f64's time over this one's: at each one's own tolerance, and at equal tolerance.
    pub speedups: [f64; 2],
    pub peak_share: (f64, &'static str),
    /// What the errors are against, "reference" or "f64"; nothing if there is neither.
    pub errors: Option<(&'static str, Errors)>,
    /// In the algorithm's own measure, where there is a reference.
    pub error: f64,
    pub fault: Option<String>,
}

impl Row {
    /// Why it has no figures, or why they are not to be trusted.
    pub fn reason(&self) -> Option<String> {
        match &self.outcome {
            Ok(figures) => figures.fault.clone(),
            Err(error) => Some(error.to_string()),
        }
    }

    /// The other precisions of its arrays.
    pub fn mixed_with(&self) -> Vec<Precision> {
        let used = self
            .outcome
            .iter()
            .flat_map(|own| &own.timing.profile.precisions);
        used.copied().filter(|&own| own != self.precision).collect()
    }
}

pub struct Trial<'a> {
    pub entry: &'a Entry,
    pub workload: &'a Workload,
    pub size: SampleSize,
    pub point: Option<Point>,
    pub device: &'a Device,
    pub peak: &'a Peak,
    pub runs: Option<usize>,
}

impl<'a> Trial<'a> {
    pub fn rows(&self, precisions: &[Precision]) -> Vec<Row> {
        let in_f64 = OnceCell::new();
        let is_hard = self.point.is_some_and(|point| point.sweep != SIZE);
        let row = |&precision: &Precision| {
            let allowed = self.entry.require(self.device, precision);
            let outcome = (allowed.clone()).and_then(|()| self.figures(precision, &in_f64));
            // A sample must run in every precision that is offered, but a harder case need not.
            let is_declined = matches!(outcome, Err(Error::Precision { .. } | Error::Input(_)));
            Row {
                algorithm: self.entry.name,
                size: self.size,
                point: self.point,
                items: self.workload.cost(precision).items,
                device: self.device.clone(),
                precision,
                is_refused: allowed.is_err() || is_hard && is_declined,
                outcome,
            }
        };
        let mut rows = Vec::from_iter(precisions.iter().map(row));
        let times = |own: &Figures| [own.timing.seconds, own.equal_tolerance_seconds];
        let double = rows.iter().find(|row| row.precision == Precision::F64);
        if let Some(double) = double.and_then(|row| row.outcome.as_ref().ok()).map(times) {
            for figures in rows.iter_mut().flat_map(|row| &mut row.outcome) {
                figures.speedups = [0, 1].map(|which| double[which] / times(figures)[which]);
            }
        }
        rows
    }

    /// On the CPU, if the device has no f64.
    fn solve_in_f64(&self) -> Result<Prepared<'a>> {
        let device = match self.device.require(Precision::F64) {
            Ok(()) => self.device.clone(),
            Err(_) => Device::open(DeviceChoice::Numbered(DeviceKind::Cpu, 0))?,
        };
        let mut plan = self.workload.plan(&device, Precision::F64)?;
        plan.run(&Watch::default()).map(|()| plan)
    }

    fn figures(
        &self,
        precision: Precision,
        in_f64: &OnceCell<Option<Prepared<'a>>>,
    ) -> Result<Figures> {
        let (timing, plan) = self.workload.time(self.device, precision, self.runs)?;
        let by_reference = match self.size {
            SampleSize::Large => Err(Error::NoReference),
            _ => plan.errors(),
        };
        let (errors, error, fault) = match by_reference {
            Err(Error::NoReference) => match in_f64.get_or_init(|| self.solve_in_f64().ok()) {
                Some(exact) => {
                    let errors = plan.errors_beside(exact)?;
                    let (error, verdict) = (errors.max, plan.verdict_beside(exact)?);
                    (Some(("f64", errors)), error, verdict.fault)
                }
                None => {
                    let verdict = plan.verdict_of_findings()?;
                    (None, f64::NAN, verdict.and_then(|own| own.fault))
                }
            },
            errors => {
                let (errors, verdict) = (errors?, plan.verdict()?);
                (Some(("reference", errors)), verdict.error, verdict.fault)
            }
        };
        // So that the next plan finds the memory as this one did.
        drop(plan);
        let loosened = (precision > Precision::F32)
            .then(|| (self.workload).plan_at_tolerance_of(Precision::F32, self.device, precision));
        let equal_tolerance_seconds = match loosened.flatten().transpose()? {
            Some(mut plan) => {
                plan.run(&Watch::default())?;
                let times = plan.time(self.runs)?;
                times[times.len() / 2]
            }
            None => timing.seconds,
        };
        Ok(Figures {
            peak_share: self.peak.share(&timing.profile),
            speedups: [f64::NAN; 2],
            timing,
            equal_tolerance_seconds,
            errors,
            error,
            fault,
        })
    }
}
