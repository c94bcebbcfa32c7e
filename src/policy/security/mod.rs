//! What pages, scripts and outside programs may reach, and what must not leak.

pub mod guard;
pub mod relay;
pub mod risk;
pub mod scanner;
pub mod scrub;
