//! When notifications are sent to their channels, and how a task words them.

pub mod limits;
pub mod outages;
mod report;
pub mod template;
