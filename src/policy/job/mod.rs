//! The rules of the agent's jobs.

pub mod graph;
pub mod recall;
pub mod route;
pub mod rows;
pub mod skill;
