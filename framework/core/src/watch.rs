use crate::{Error, Result};
use std::{ops::ControlFlow, sync::Arc};

type Observer = dyn Fn(f64) -> ControlFlow<()> + Send + Sync;
type Listener = dyn Fn(&str) + Send + Sync;

/// Hears of a long computation's progress, and may cancel it. The default ignores it.
#[derive(Clone, Default)]
pub struct Watch {
    observer: Option<Arc<Observer>>,
    listener: Option<Arc<Listener>>,
}

impl Watch {
    /// Calls `observer` with the fraction done, from 0 to 1. `Break` cancels the computation.
    pub fn new(observer: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self {
            observer: Some(Arc::new(observer)),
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
        match self.observer.clone() {
            Some(whole) => Self {
                listener: self.listener.clone(),
                ..Self::new(move |done| whole(from + done * (to - from)))
            },
            None => self.clone(),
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
