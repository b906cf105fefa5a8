use crate::{Error, Result};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

type Observer = dyn Fn(f64) -> ControlFlow<()> + Send + Sync;
type Listener = dyn Fn(&str) + Send + Sync;

/// Hears of a long computation's progress, and may cancel it. The default ignores it.
#[derive(Clone, Default)]
pub struct Watch {
    observer: Option<Arc<Observer>>,
    /// Tells the first observer the latest fraction again, whatever it is given.
    repeater: Option<Arc<Observer>>,
    listener: Option<Arc<Listener>>,
}

impl Watch {
    /// Calls `observer` with the fraction done, from 0 to 1. `Break` cancels the computation.
    pub fn new(observer: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        let first = Arc::new((observer, AtomicU64::new(0)));
        let again = first.clone();
        Self {
            observer: Some(Arc::new(move |done| {
                first.1.store(done.to_bits(), Relaxed);
                first.0(done)
            })),
            repeater: Some(Arc::new(move |_| {
                again.0(f64::from_bits(again.1.load(Relaxed)))
            })),
            listener: None,
        }
    }

    /// The same watch, which also passes each [`Watch::remark`] to `listener`.
    pub fn with_remarks(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Arc::new(listener)),
            ..self
        }
    }

    /// Says how the work stands, such as a solver's residual. The text is made only if anyone listens.
    pub fn remark(&self, text: impl FnOnce() -> String) {
        if let Some(listener) = &self.listener {
            listener(&text());
        }
    }

    /// The watch for a stage that takes the whole from the fraction `from` to the fraction `to`.
    pub fn stage(&self, from: f64, to: f64) -> Self {
        self.mapped(move |done| from + done * (to - from))
    }

    /// The watch for a part, where `of_whole` turns its fraction into that of the whole.
    pub(crate) fn mapped(&self, of_whole: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        match self.observer.clone() {
            Some(whole) => Self {
                observer: Some(Arc::new(move |done| whole(of_whole(done)))),
                ..self.clone()
            },
            None => self.clone(),
        }
    }

    /// The watch for work whose share of the whole is unknown: it can be cancelled, and progress stays where it is.
    pub fn standstill(&self) -> Self {
        Self {
            observer: self.repeater.clone(),
            ..self.clone()
        }
    }

    /// Fails with [`Error::Cancelled`] if the observer asks to stop. Progress stays where it is.
    pub fn check_cancelled(&self) -> Result<()> {
        match &self.repeater {
            Some(repeater) if repeater(0.0).is_break() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// Reports the fraction done; fails with [`Error::Cancelled`] if the observer asks to stop.
    pub fn report(&self, done: f64) -> Result<()> {
        match &self.observer {
            Some(observer) if observer(done).is_break() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standstill_repeats_the_progress_and_can_be_cancelled() {
        let watch = Watch::new(|done| match done {
            0.75 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        let still = watch.stage(0.0, 0.1).standstill();
        assert!(still.report(0.75).is_ok());
        assert!(watch.stage(0.5, 1.0).report(0.5).is_err());
        assert!(matches!(still.report(0.0), Err(Error::Cancelled)));
    }
}
