//! What a user can ask for, each as an algorithm.

mod fields;
mod responses;

pub use fields::{Fields, MieFields, Places};
pub use responses::Mie;
