//! A user's choice of frequencies.

use crate::{Automatic, Frequencies};
#[cfg(feature = "cli")]
use scicube_cli::values::{finite, positive, upper_end};
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A regular grid, or the ends of an automatic one as frequencies or as periods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Range {
    /// The first frequency, the step and the count.
    #[cfg_attr(feature = "cli", arg(long, value_name = "F0,DF,N", value_parser = finite))]
    #[cfg_attr(feature = "cli", arg(value_delimiter = ',', allow_hyphen_values = true, action = clap::ArgAction::Set))]
    pub grid: Option<Vec<f64>>,
    /// In place of the highest frequency.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = positive))]
    pub min_period: Option<f64>,
    /// In place of the lowest frequency.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", value_parser = upper_end))]
    pub max_period: Option<f64>,
    /// The rest of an automatic grid.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub automatic: Automatic,
}

impl Range {
    /// The frequencies that it describes, or a `list` in their place. Options that contradict each other are refused.
    pub fn frequencies(&self, list: Option<Vec<f64>>) -> Result<Frequencies> {
        let refusal = |name, cause| Err(Error::input(cause).in_argument(name));
        let mut automatic = self.automatic;
        for (name, period, frequency) in [
            ("min_period", self.min_period, &mut automatic.max_frequency),
            ("max_period", self.max_period, &mut automatic.min_frequency),
        ] {
            match (period, *frequency) {
                (Some(_), Some(_)) => {
                    return refusal(
                        name,
                        "give this end as a period or as a frequency, not both",
                    );
                }
                (Some(period), _) if period > 0.0 => *frequency = Some(period.recip()),
                (Some(_), _) => return refusal(name, "it must be positive"),
                _ => {}
            }
        }
        let has_range = automatic != Automatic::default();
        match (list, self.grid.as_deref()) {
            (None, None) => Ok(Frequencies::Automatic(automatic)),
            (Some(list), None) if !has_range => Ok(Frequencies::List(list)),
            (Some(_), _) => refusal(
                "frequencies",
                "give these or the options of a grid, not both",
            ),
            _ if has_range => refusal(
                "grid",
                "give this or the options of an automatic grid, not both",
            ),
            (_, Some(&[first, step, count])) if count >= 1.0 && count.fract() == 0.0 => {
                Ok(Frequencies::Regular {
                    first,
                    step,
                    count: count as usize,
                })
            }
            _ => refusal(
                "grid",
                "give the first frequency, the step and a whole count, as in 0.01,1e-4,50000",
            ),
        }
    }
}
