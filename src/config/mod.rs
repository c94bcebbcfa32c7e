//! errand's folders, and its config file.

mod actor;
mod file;
mod home;
mod sections;

pub use actor::ConfigHandle;
pub use file::{ChosenModel, Config, KeyPlace};
pub use home::{Home, write_private};
pub use sections::{Keys, Pictures, Spend, Voice};
