//! When a task runs, what counts as a change, and how tasks are described and exchanged.

pub mod definition;
pub mod fetching;
pub mod news;
pub mod recipe;
pub mod results;
pub mod timetable;
pub mod transfer;
pub mod upgrade;
pub mod wording;
