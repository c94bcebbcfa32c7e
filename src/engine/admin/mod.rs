//! The commands and periodic work that maintain errand itself.

mod authorization;
mod backup;
mod credentials;
mod doctor;
mod machine;
mod memory;
mod metrics;
mod notion;
mod settings;
mod tools;
mod upkeep;

pub use authorization::Authorizing;
pub use backup::{restore, unpack};
pub use notion::NotionSync;
pub use upkeep::Activity;
