//! What a user can ask for, each as an algorithm.

mod pairs;
mod place;
mod snr;
mod verify;

pub use pairs::TemplateMatch;
pub use place::{Growth, Place, PlaceParams, Placed, Placing, Proposals, ProposalsInNoise};
pub use snr::{Snr, SnrParams, Triggers};
pub use verify::{BankInNoise, Verify};
