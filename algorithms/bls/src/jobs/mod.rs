//! What a user can ask for, each as an algorithm.

mod search;
mod spectrum;

pub use search::BlsSearch;
pub use spectrum::Bls;
