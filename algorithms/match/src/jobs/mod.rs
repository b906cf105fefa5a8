//! What a user can ask for, each as an algorithm.

mod pairs;
mod place;
mod snr;
mod verify;

pub use pairs::TemplateMatch;
pub use place::{Growth, Place, PlaceParams, Placed, Placing, Proposals, ProposalsInNoise};
pub use snr::{Filtering, Snr, SnrParams};
pub use verify::{BankInNoise, Verify};
