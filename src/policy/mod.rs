//! The rules that several modules share, as pure functions.

pub mod alerts;
pub mod job;
pub mod script;
pub mod security;
pub mod task;
