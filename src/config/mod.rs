//! errand's folders, and its config file.

mod file;
mod home;

pub use file::{ChosenModel, Config, KeyPlace};
pub use home::{Home, write_private};
