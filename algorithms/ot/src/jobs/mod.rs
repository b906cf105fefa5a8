//! What a user can ask for, each as an algorithm.

mod fit;
mod locate;
mod score;
mod select;

pub use fit::FitSurvey;
pub use locate::{Locate, Located, Locating, NextSensor, Readings, Waking};
pub use score::{ScoreParams, Scoring};
pub use select::{Params, SensorSelection};
