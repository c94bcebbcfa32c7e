//! When notifications are sent to their channels.

pub mod limits;
pub mod outages;
