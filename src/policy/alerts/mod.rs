//! When notifications are sent to their channels.

pub mod limits;
pub mod outages;
mod report;
pub mod template;
